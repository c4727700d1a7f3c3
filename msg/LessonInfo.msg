# A stored lesson.
string id
builtin_interfaces/Time time  # when it was taught, by the wall clock
string[] classes
sensor_msgs/CompressedImage thumbnail  # JPEG, with the marked pixels coloured; empty unless asked for
