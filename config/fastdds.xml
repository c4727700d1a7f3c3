<?xml version="1.0" encoding="UTF-8"?>
<!-- Fast DDS settings for large pictures, when both ends use them. The default shared-memory segment, 512 KB, is
     smaller than one frame. Name this file in FASTRTPS_DEFAULT_PROFILES_FILE for the camera's driver and the node. -->
<profiles xmlns="http://www.eprosima.com">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>amwi_shared_memory</transport_id>
      <type>SHM</type>
      <segment_size>33554432</segment_size>
    </transport_descriptor>
    <transport_descriptor>
      <transport_id>amwi_udp</transport_id>
      <type>UDPv4</type>
      <!-- Linux caps this at net.core.rmem_max. -->
      <receiveBufferSize>16777216</receiveBufferSize>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="amwi" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>amwi_shared_memory</transport_id>
        <transport_id>amwi_udp</transport_id>
      </userTransports>
      <useBuiltinTransports>false</useBuiltinTransports>
      <!-- A newcomer often misses the answer to its greeting, and waits for the next announcement: by default, 3 s. -->
      <builtin>
        <discovery_config>
          <leaseAnnouncement><sec>1</sec></leaseAnnouncement>
        </discovery_config>
      </builtin>
    </rtps>
  </participant>
  <data_writer profile_name="amwi_writer" is_default_profile="true">
    <!-- A lost message is noticed at the next heartbeat, which by default is 3 s away. -->
    <times>
      <heartbeatPeriod>
        <sec>0</sec>
        <nanosec>100000000</nanosec>
      </heartbeatPeriod>
    </times>
  </data_writer>
</profiles>
