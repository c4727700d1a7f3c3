# The regions of one mask, largest first, with that mask's header.
std_msgs/Header header
Object[] objects
