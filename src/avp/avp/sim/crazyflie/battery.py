"""A single-cell battery, and what the firmware's power management says of it."""

import numpy as np

from avp.robots.crazyflie_monitor import LOW_POWER, ON_BATTERY
from avp.sim.crazyflie.dynamics import FULL_THRUST, GRAVITY, MASS, STEP

ENDURANCE = 420.0  # s of hovering; Bitcraze's figure for a Crazyflie 2.1 with no decks
HOVER_THRUST = MASS * GRAVITY / FULL_THRUST
SAG = 0.45  # V under a hover's load
#: The shape of a lithium polymer cell's discharge: charge left, and volts at rest.
CHARGES, VOLTS = np.array([0.0, 0.03, 0.1, 0.2, 0.5, 1.0]), np.array([3.2, 3.45, 3.65, 3.72, 3.84, 4.2])
LOW_VOLTS, LOW_TIME = 3.2, 5.0  # the firmware reports low power after this many seconds below this


class Battery:
    def __init__(self) -> None:
        self.charge = 1.0  # share left; at 0 the motors stop
        self._load = 0.0  # 1 in a hover
        self._last_good = 0.0  # s on the firmware's clock

    def drain(self, thrust: float) -> None:
        """Supply a share of the most thrust for one step."""
        self._load = thrust / HOVER_THRUST
        self.charge -= self._load * STEP / ENDURANCE

    def read(self, now: float) -> tuple[float, int]:
        """The volts, and `pm.state`."""
        volts = float(np.interp(self.charge, CHARGES, VOLTS)) - SAG * self._load
        if volts > LOW_VOLTS:
            self._last_good = now
        return volts, LOW_POWER if now - self._last_good > LOW_TIME else ON_BATTERY
