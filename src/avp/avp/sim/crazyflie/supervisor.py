"""The firmware's supervisor: whether the motors may run."""

import math

from cflib.crazyflie import supervisor as bits

from avp.sim.crazyflie.dynamics import STEP
from avp.sim.crazyflie.vehicle import Target, Tilt

LEVEL_AFTER = 0.5  # s without a setpoint
LOCK_AFTER = 2.0  # s without one
FLYING_LASTS = 2.0  # s after the last thrust
PREFLIGHT_TIMEOUT = 30.0  # s after which arming lapses, if it has not flown...
LANDED_TIMEOUT = 3.0  # s ...and once it no longer counts as flying


class Supervisor:
    """It needs arming, as the brushless models do. With `arms_itself` it is a brushed one."""

    def __init__(self) -> None:
        self.arms_itself = False
        self.armed = False
        self.locked = False  # until reboot
        self.crashed = False
        self._tumbled = False
        self._flown = False  # since arming
        self._idle = math.inf  # s since the last thrust, or since arming

    @property
    def flying(self) -> bool:
        return self.armed and self._flown and self._idle < FLYING_LASTS

    @property
    def info(self) -> int:
        """Its part of the log's `supervisor.info`."""
        return (
            self._can_arm() << bits.BIT_CAN_BE_ARMED
            | self.armed << bits.BIT_IS_ARMED
            | self.arms_itself << bits.BIT_IS_AUTO_ARMED
            | self.armed << bits.BIT_CAN_FLY
            | self.flying << bits.BIT_IS_FLYING
            | self._tumbled << bits.BIT_IS_TUMBLED
            | self.locked << bits.BIT_IS_LOCKED
            | self.crashed << bits.BIT_IS_CRASHED
        )

    def request_arming(self, wanted: bool) -> None:
        """Disarming is never refused, in the air either."""
        if wanted and self._can_arm():
            self.armed, self._flown, self._idle = True, False, 0.0
        elif not wanted:
            self.armed = False

    def step(self, setpoint: Target | Tilt | None, age: float, tumbled: bool) -> Target | Tilt | None:
        """Advance by `STEP`, and say what is left of a setpoint of that age. None turns the motors off."""
        self._tumbled = tumbled
        self._idle += STEP
        if self.flying:
            self.locked |= age > LOCK_AFTER
            self.crashed |= tumbled
        lapsed = self._idle > (FLYING_LASTS + LANDED_TIMEOUT if self._flown else PREFLIGHT_TIMEOUT)
        if self.locked or tumbled or lapsed:
            self.armed = False
        if self.arms_itself:
            self.request_arming(True)
        if setpoint is None or not self.armed:
            return None
        self._flown, self._idle = True, 0.0
        if age <= LEVEL_AFTER:
            return setpoint
        return setpoint._replace(level=True) if isinstance(setpoint, Target) else Tilt(0, 0, setpoint.thrust)

    def _can_arm(self) -> bool:
        return not (self.armed or self.locked or self.crashed or self._tumbled)
