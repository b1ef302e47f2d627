"""The firmware's high-level planner: its landing, and compressed trajectories from its memory."""

import math
import struct
from dataclasses import dataclass

from avp.sim.crazyflie.vehicle import Target

MEMORY_SIZE = 4096  # bytes
_UNITS = (1e-3, 1e-3, 1e-3, math.radians(0.1))  # of a stored x, y, z and yaw
_CONSTANT, _LINEAR = 0, 1


@dataclass(frozen=True)
class Landing:
    """The motors stop when it ends, wherever the drone is."""

    start: Target
    height: float
    duration: float

    def at(self, elapsed: float) -> Target:
        """No velocity, acceleration or jerk at either end."""
        t = elapsed / self.duration
        share = t**4 * (35 - 84 * t + 70 * t**2 - 20 * t**3)
        x, y, z = self.start.position
        return Target((x, y, z + share * (self.height - z)), self.start.yaw)


class Trajectory:
    """Constant and linear pieces. As in the firmware, each is read from the memory when its time comes."""

    def __init__(self, memory: bytearray, offset: int) -> None:
        self._memory, self._next = memory, offset + 8
        start = struct.unpack_from("<4h", memory, offset)
        self._end = [unit * value for unit, value in zip(_UNITS, start, strict=True)]
        self._begins = self._duration = 0.0
        self._read_piece()

    def at(self, elapsed: float) -> Target | None:
        """After the end it holds the last point. None where the firmware's arithmetic gives NaN."""
        while self._duration and elapsed >= self._begins + self._duration:
            self._read_piece()
        if not self._moves:
            return self._first
        if not self._duration:
            return None
        share = (elapsed - self._begins) / self._duration
        x, y, z, yaw = (a + share * (b - a) for a, b in zip(self._start, self._end, strict=True))
        return Target((x, y, z), yaw)

    def _read_piece(self) -> None:
        kinds, milliseconds = struct.unpack_from("<BH", self._memory, self._next)
        self._next += 3
        self._begins, self._duration = self._begins + self._duration, milliseconds / 1000
        x, y, z, yaw = self._start = self._end.copy()
        self._first, self._moves = Target((x, y, z), yaw), kinds != _CONSTANT
        for axis, unit in enumerate(_UNITS):
            if kinds >> 2 * axis & 3 == _LINEAR:
                self._end[axis] = unit * struct.unpack_from("<h", self._memory, self._next)[0]
                self._next += 2
