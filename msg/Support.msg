# A lesson: a picture, and a mask that marks things in it.
std_msgs/Header header

# Optional. A repeated id is learnt once; the same id with other content is refused.
string id

# Left empty, it is the recent camera frame whose stamp is header.stamp.
sensor_msgs/Image image

# mono8 or mono16, of the image's size. 0 is "none of the listed classes"; 255, unless listed, is unlabelled.
sensor_msgs/Image mask

# The mask's values and their class names. A known class with no pixels says "none here".
Label[] labels
