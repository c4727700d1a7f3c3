# The answer to one Support, with that support's header and id.
std_msgs/Header header
string id

# True once the lesson is stored and the masks reflect it.
bool accepted

# What was learnt, or the cause of the refusal.
string message

# The ids that the lesson's classes have in masks.
Label[] labels
