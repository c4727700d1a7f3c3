# Every class that a mask can hold, background (0) included. An id never changes its meaning.
std_msgs/Header header
Label[] labels
