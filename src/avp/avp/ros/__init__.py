"""ROS 2: nodes, message conversion and the node graphs."""
