# One person's 3d pose, in metres.

# Stays with the person.
uint32 id

# COCO's order: nose, eyes, ears, shoulders, elbows, wrists, hips, knees, ankles; left before right.
geometry_msgs/Point[17] joints

# A row-major 3x3 matrix for each joint, in square metres.
float64[153] covariance

# Of the trunk, in metres a second.
geometry_msgs/Vector3 velocity
