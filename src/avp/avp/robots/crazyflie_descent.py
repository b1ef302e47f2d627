"""A descent that needs no position, velocity or height: only attitude and thrust."""

import math

from avp.robots.robot import Setpoint

GRAVITY = 9.81  # m/s^2
BRAKING_TIME = 0.8  # s in which the last known velocity is turned into...
SINK_SPEED = 0.5  # m/s ...this one, straight down
#: m/s^2 by which thrust then falls short of a hover's, and how much more each second. The shortfall beats
#: the air's drag, and as it grows, any error in the hover's thrust.
SHORTFALL, SHORTFALL_GROWTH = 0.1, 0.07
SPARE_HEIGHT = 1.0  # m more that it allows for, before...
FADE_TIME = 1.5  # s ...the thrust fades to nothing


class BlindDescent:
    """It starts from the last setpoint, since the estimate is what has failed."""

    def __init__(self, last: Setpoint, floor: float) -> None:
        x, y, z = last.velocity / BRAKING_TIME
        cos, sin = math.cos(last.yaw), math.sin(last.yaw)
        self._braking = (-cos * x - sin * y, cos * y - sin * x, -z - SINK_SPEED / BRAKING_TIME)
        height = max(last.position[2] - floor, 0.0)
        self.duration = BRAKING_TIME + (height + SPARE_HEIGHT) / SINK_SPEED + FADE_TIME

    def at(self, elapsed: float) -> tuple[float, float, float]:
        """The tilt forward and to the right in radians, and the thrust as a share of a hover's."""
        if elapsed < BRAKING_TIME:
            forward, right, up = self._braking
        else:
            forward, right, up = 0.0, 0.0, -SHORTFALL - SHORTFALL_GROWTH * (elapsed - BRAKING_TIME)
        up += GRAVITY
        thrust = math.hypot(forward, right, up) / GRAVITY * min((self.duration - elapsed) / FADE_TIME, 1.0)
        return math.atan2(forward, up), math.atan2(right, up), thrust
