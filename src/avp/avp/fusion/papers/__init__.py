"""The fusion and matching of ACTOR (paper 3) and Pose-DRL (paper 4), as baselines. See docs/papers.md."""
