# A connected region of one class.
uint16 id
string name
float32 score  # mean confidence, from 0 to 1
sensor_msgs/RegionOfInterest box
float32 centroid_x  # in pixels; (0, 0) is the centre of the top left one
float32 centroid_y
uint32 area  # in pixels

# The median of the region's visible surface, in metres in the camera's optical frame. NaN without depth.
bool has_position
geometry_msgs/Point position
