"""Training ACTOR (paper 3) and Pose-DRL (paper 4): environments, networks and REINFORCE."""
