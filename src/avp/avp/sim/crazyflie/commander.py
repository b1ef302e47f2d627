"""The firmware's commanders and supervisor: who steers, and whether the motors may run."""

from dataclasses import dataclass, replace

import numpy as np
from cflib.crazyflie import supervisor

from avp.sim.crazyflie.vehicle import STEP, Target

LEVEL_AFTER = 0.5  # s without a streamed setpoint
LOCK_AFTER = 2.0  # s without one


@dataclass(frozen=True)
class _Landing:
    start: Target
    height: float
    duration: float

    def at(self, elapsed: float) -> Target:
        """The high-level planner's curve: no velocity, acceleration or jerk at either end."""
        t = elapsed / self.duration
        share = t**4 * (35 - 84 * t + 70 * t**2 - 20 * t**3)
        x, y, z = self.start.position
        return replace(self.start, position=np.array([x, y, z + share * (self.height - z)]))


class Commander:
    """Needs arming, as the brushless models do. Streamed setpoints outrank the high-level commander."""

    def __init__(self) -> None:
        self.armed = False
        self.locked = False  # until reboot
        self.motors_on = False
        self._streaming = False
        self._setpoint: Target | None = None
        self._landing: _Landing | None = None
        self._elapsed = 0.0  # s since the last setpoint, or since the landing began

    @property
    def supervisor_info(self) -> int:
        bits = {
            supervisor.BIT_CAN_BE_ARMED: not self.armed and not self.locked,
            supervisor.BIT_IS_ARMED: self.armed,
            supervisor.BIT_CAN_FLY: self.armed and not self.locked,
            supervisor.BIT_IS_FLYING: self.motors_on,
            supervisor.BIT_IS_LOCKED: self.locked,
            supervisor.BIT_HL_CONTROL_ACTIVE: self._landing is not None,
        }
        return sum(is_set << bit for bit, is_set in bits.items())

    def stream(self, setpoint: Target | None) -> None:
        """Take a low-level setpoint. None is zero thrust."""
        self._streaming, self._setpoint, self._landing, self._elapsed = True, setpoint, None, 0.0

    def end_stream(self) -> None:
        """Hand over to the high-level commander. Until it has a plan, the last setpoint stays and ages."""
        self._streaming = False

    def land(self, start: Target, height: float, duration: float) -> None:
        if not self._streaming and self._landing is None:
            self._setpoint, self._landing, self._elapsed = None, _Landing(start, height, duration), 0.0

    def step(self) -> Target | None:
        """Advance by `STEP`, and say what the controller steers for. None turns the motors off."""
        self._elapsed += STEP
        if self._landing is not None and self._elapsed >= self._landing.duration:
            self._landing = None
        target = self._setpoint if self._landing is None else self._landing.at(self._elapsed)
        if self._setpoint is not None and self._elapsed > LEVEL_AFTER:
            self.locked |= self.motors_on and self._elapsed > LOCK_AFTER
            target = replace(self._setpoint, level=True)
        self.motors_on = target is not None and self.armed and not self.locked
        return target if self.motors_on else None
