# One person in one image. The joints are in the order of Skeleton.msg.

# x and y of each joint, in pixels of the raw image; NaN where missing.
float32[34] keypoints

# Each joint's standard deviation along each axis, in pixels; infinite where missing.
float32[17] sigma

# From 0 to 1: is this a person?
float32 score

# x, y and z of each joint, in metres about the pelvis: x right, y down, z along the line of sight.
# Empty if the network gives no 3d pose.
float32[<=51] monocular

# Features whose Euclidean distance is small for the same person. May be empty.
float32[] appearance

# A summary of the keypoint network's last feature map, which learned policies read. It means something else for
# each network. May be empty.
float32[] features
