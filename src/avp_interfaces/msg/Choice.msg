# One step of a policy that switches among fixed cameras. The stamp is the instant's.
std_msgs/Header header

# The topic namespace of the camera to look through. Empty opens the instant, and asks for a Belief before any view.
string camera

# The instant is over. There is then no camera.
bool enough

# Who is known so far, to place the crops in that camera's image.
SkeletonArray known
