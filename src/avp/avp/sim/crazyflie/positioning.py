"""How the Kalman filter's estimate and variance answer to measurements, and to the lack of them."""

import numpy as np

from avp.sim.crazyflie.dynamics import STEP
from avp.sim.crazyflie.faults import Faults
from avp.sim.crazyflie.vehicle import Vehicle

SETTLED_VARIANCE = 1e-4  # m^2
#: m/s^2 of error in dead reckoning. Sideways it is a third of a degree of tilt.
BIAS = np.array([0.05, -0.03, 0.02])
FIX_LASTS = 0.1  # s for which an external pose holds the estimate
EXTERNAL_GAIN = 0.5  # share of the way to an external pose that the estimate goes


class Positioning:
    """Moves the vehicle's `offset`. It models no filter: only position, and only these effects."""

    def __init__(self, vehicle: Vehicle, faults: Faults) -> None:
        self._vehicle, self._faults = vehicle, faults
        self._unaided = 0.0  # s since the last measurement

    @property
    def variance(self) -> float:
        return SETTLED_VARIANCE + float(BIAS @ BIAS) * (self._unaided**2 / 2) ** 2

    def measure(self, position: np.ndarray) -> None:
        """Take an external position."""
        offset = self._vehicle.offset
        offset[:3] += EXTERNAL_GAIN * (position - self._vehicle.position - offset[:3])
        offset[3:] = self._unaided = 0.0

    def step(self) -> None:
        faults, offset = self._faults, self._vehicle.offset
        if faults.positioning_lost:
            self._unaided += STEP
            if self._unaided > FIX_LASTS:
                offset[3:] += STEP * BIAS
                offset[:3] += STEP * offset[3:]
        elif self._unaided:
            offset[:] = self._unaided = 0.0
        if any(faults.drift):
            offset[:3] += STEP * np.array(faults.drift)
