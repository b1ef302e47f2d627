# Announces one instant of a replayed recording, so that each stage can wait for all of its views.
std_msgs/Header header

# The topic namespaces of the cameras that have a view at the header's stamp.
string[] cameras
