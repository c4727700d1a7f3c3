"""A 1080p camera that leaves the middleware's settings alone: default_camera.py TOPIC reliable|best_effort"""

import array
import sys
import time

import rclpy
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import Image

rclpy.init(args=[])
node = rclpy.create_node("camera")
publisher = node.create_publisher(
    Image, sys.argv[1], QoSProfile(depth=5, reliability=ReliabilityPolicy[sys.argv[2].upper()])
)
frame = Image(height=1080, width=1920, encoding="bgr8", step=3 * 1920, data=array.array("B", bytes(1080 * 1920 * 3)))
frame.header.frame_id = sys.argv[2]
while rclpy.ok():
    frame.header.stamp.sec += 1
    publisher.publish(frame)
    time.sleep(0.1)
