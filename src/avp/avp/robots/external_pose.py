"""Poses from motion capture: which to pass on to a drone, and whether it can be steered by them."""

import math
from collections import deque

import numpy as np

from avp.robots.robot import Telemetry

OLDEST = 0.2  # s; the firmware takes a pose for the present one, so this is 0.2 m at full speed
SILENCE = 0.5  # s without a usable pose, after which the position counts as lost
PERIOD = 0.015  # s at least between two poses sent; the radio carries the commands too
FARTHEST = 100.0  # m; beyond it the firmware resets its estimator
DISAGREEMENT = 0.5  # m between a pose and the drone's estimate...
DISAGREEMENT_CHECKS = 3  # ...in so many checks in a row, as one pose may be an outlier
FROZEN_AFTER = 0.5  # s of the very same numbers: a real measurement always has some noise


class ExternalPose:
    """Stamps are on the host's clock. One thread may call `accept`, and another `doubt`."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._refusal = "none has come"
        self._stamp = self._sent = self._changed = -math.inf
        self._numbers = np.full(7, np.nan)
        self._gaps: deque[float] = deque(maxlen=DISAGREEMENT_CHECKS)

    def accept(self, stamp: float, numbers: np.ndarray, now: float, moving: bool) -> bool:
        """Whether to send this position and quaternion. `moving`: it cannot be exactly where it was."""
        if not moving or not np.array_equal(numbers, self._numbers):
            self._changed = now
        if not np.isfinite(numbers).all():
            self._refusal = "the last was not finite"
        elif np.abs(numbers[:3]).max() > FARTHEST:
            self._refusal = f"the last was over {FARTHEST:g} m away, as if in millimetres"
        elif abs(math.hypot(*numbers[3:]) - 1) > 0.01:
            self._refusal = "the last one's orientation was no unit quaternion"
        elif abs(now - stamp) > OLDEST:
            self._refusal = f"the last was stamped {now - stamp:.2f} s ago, by this computer's clock"
        elif now - self._changed > FROZEN_AFTER:
            self._refusal = "they repeat the very same numbers"
        elif stamp > self._stamp or self._stamp > now + OLDEST:  # in order, or the clock was set back
            self._stamp, self._numbers, self._refusal = stamp, numbers, "they have stopped"
            if abs(now - self._sent) >= PERIOD:
                self._sent = now
                return True
        return False

    def doubt(self, now: float, telemetry: Telemetry | None) -> str:
        """Why the drone cannot be steered by these poses, or nothing."""
        if now - self._stamp > SILENCE:
            return f"No usable pose on {self._name}: {self._refusal}."
        if telemetry is not None:
            self._gaps.append(math.dist(self._numbers[:3], telemetry.position))
            if min(self._gaps) > DISAGREEMENT:
                return f"The drone's estimate is {self._gaps[-1]:.1f} m from the pose on {self._name}."
        return ""
