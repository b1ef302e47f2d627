"""ACTOR (paper 3) and Pose-DRL (paper 4): their state, and the trained agents. See docs/papers.md."""
