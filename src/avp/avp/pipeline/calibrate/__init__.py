"""Calibration: a lens from a board, a rig from the people in it, and a mount from a flight."""
