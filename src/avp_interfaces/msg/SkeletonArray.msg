# Everyone who is tracked at the header's stamp, in the header's frame.
std_msgs/Header header
Skeleton[] skeletons
