"""The sections of `amwi bench` that need no ROS."""
