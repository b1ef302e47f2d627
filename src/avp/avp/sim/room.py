"""The room's plan. Its floor is z = 0 and its middle is the origin."""

import math

HALF_WIDTH = 5.0  # m from the middle to each wall
HEIGHT = 3.2  # m
CLEAR_HALF_WIDTH = 4.1  # m; no furniture stands nearer to the middle than this, along x or y
TAKEOFF_SPOT = (-3.0, 0.0)  # m
#: Each drone's x, y and yaw. All but the first stand in corners, 2 m from the stage of four people.
TAKEOFF_SPOTS = (
    (*TAKEOFF_SPOT, 0.0),
    (3.0, 3.0, -0.75 * math.pi),
    (3.0, -3.0, 0.75 * math.pi),
    (-3.0, 3.0, -0.25 * math.pi),
    (-3.0, -3.0, 0.25 * math.pi),
)

#: Each wall's turn about z, in quarter turns, from the wall at y = +HALF_WIDTH.
NORTH, WEST, SOUTH, EAST = range(4)
