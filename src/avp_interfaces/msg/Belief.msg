# The tracker's answer to a Choice.

# Everyone, at the view's stamp or else the instant's. Those whom only one view has shown have the id 0.
SkeletonArray people

# The camera whose view has just been fused, and that view. Both are empty when an instant opens.
string camera
DetectionArray view
