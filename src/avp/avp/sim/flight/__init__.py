"""Whole flights without ROS or a wall clock: for evaluation, safety trials and training."""
