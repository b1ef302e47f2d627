"""What a Crazyflie's log says of its pose and its health. It needs no clock."""

import math
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import replace
from statistics import median

import numpy as np
from cflib.crazyflie import supervisor

from avp.robots.external_pose import ExternalPose
from avp.robots.robot import Health, Telemetry, pose_from_angles

POSE_PERIOD_MS = 30
HEALTH_PERIOD_MS = 100
POSE_VARIABLES = [f"stateEstimate.{name}" for name in ("x", "y", "z", "roll", "pitch", "yaw")]
LOAD = "acc.z"  # in g; it goes with the pose, in the 2 bytes that are left of a log block's 26
VARIANCES = ["kalman.varX", "kalman.varY", "kalman.varZ"]
HEALTH_VARIABLES = ["pm.vbatMV", "pm.state", "supervisor.info", "stabilizer.thrust", *VARIANCES]

ON_BATTERY, CHARGING, CHARGED, LOW_POWER = range(4)  # of `pm.state`
PID_CONTROLLER = 1  # of `stabilizer.controller`
KALMAN_ESTIMATOR = 2  # of `stabilizer.estimator`

GRAVITY = 9.81  # m/s^2
TAKEOFF_VOLTS = 3.75  # at rest; about a quarter of the charge
LANDING_VOLTS = 3.1  # for half of a second's readings; the firmware warns at 3.2 V, but only after 5 s
TAKEOFF_DEVIATION = 0.1  # m of position, by the Kalman filter's own account...
LOST_DEVIATION = 0.15  # m ...and in flight
JUMP = 0.3  # m between two poses, on top of what this speed explains:
FASTEST = 3.0  # m/s
LOSS_LASTS = 1.0  # s for which a jump, or a pose that is not finite, is reported
RESTING_POSES = 30  # about a second
RESTING_SHIFT = 0.05  # m between the means of their two halves
RESTING_TILT = math.radians(15)
HOVER_SAMPLES = 100  # reports, or 10 s, over which a hover's thrust is measured...
FEWEST_HOVER_SAMPLES = 5  # ...and the fewest that will do
LEAST_THRUST = 20000.0  # the least that the firmware's position controller asks for: it lifts no drone


class Monitor:
    """One thread feeds it, and calls `on_telemetry`. Any may read it."""

    def __init__(
        self,
        on_telemetry: Callable[[Telemetry], None] = lambda telemetry: None,
        external: ExternalPose | None = None,
    ) -> None:
        self.external = external
        self.telemetry: Telemetry | None = None
        self.health: Health | None = None
        self.health_stamp = -math.inf
        self.driven = False  # whether anything asks the motors for thrust
        self.plan_stored = False  # whether the last write of a plan succeeded
        self.speed_gained = np.zeros(3)  # m/s; the sum of the accelerations so far, in the world
        self._load = 1.0
        self._on_telemetry = on_telemetry
        self._volts: deque[float] = deque(maxlen=1000 // HEALTH_PERIOD_MS)
        self._positions: deque[list[float]] = deque(maxlen=RESTING_POSES)
        self._hover_thrusts: deque[float] = deque(maxlen=HOVER_SAMPLES)
        self._rested = 0  # poses since the motors last ran
        self._loss, self._loss_ends = "", -math.inf

    def hover_thrust(self) -> float:
        """The thrust, of 65535, that gives 1 g. It errs low: the end of a 95% interval for the median."""
        thrusts = sorted(self._hover_thrusts.copy())
        if len(thrusts) < FEWEST_HOVER_SAMPLES:
            return LEAST_THRUST
        return thrusts[max(int(len(thrusts) / 2 - math.sqrt(len(thrusts))), 0)]

    def write_answered(self, answer: bytes) -> None:
        self.plan_stored = answer[5] == 0

    def pose_logged(self, stamp: float, values: Mapping[str, float]) -> None:
        numbers = [values[name] for name in POSE_VARIABLES]
        if not math.isfinite(sum(numbers) + values[LOAD]):
            self._lose(stamp, "The drone's estimate of its pose is not finite.")
            return
        position, (roll, pitch, yaw) = numbers[:3], map(math.radians, numbers[3:])
        if self.telemetry is not None:
            step = math.dist(position, self._positions[-1])
            if step > JUMP + FASTEST * abs(stamp - self.telemetry.stamp):
                self._lose(stamp, f"The drone's estimate of its position jumped by {step:.1f} m.")
        self._positions.append(position)
        self._rested = 0 if self.driven else self._rested + 1
        x, y, z = position
        pose = pose_from_angles(x, y, z, roll, -pitch, yaw)  # pitch is logged inverted
        self._load = values[LOAD]
        acceleration = GRAVITY * self._load * pose[:3, 2] - (0.0, 0.0, GRAVITY)
        self.speed_gained = self.speed_gained + POSE_PERIOD_MS / 1000 * acceleration
        self.telemetry = Telemetry(stamp, pose)
        self._on_telemetry(self.telemetry)

    def health_logged(self, stamp: float, values: Mapping[str, float]) -> None:
        def is_set(bit: int) -> bool:
            return bool(int(values["supervisor.info"]) >> bit & 1)

        volts, power = values["pm.vbatMV"] / 1000, int(values["pm.state"])
        self._volts.append(volts)
        thrust = values["stabilizer.thrust"]
        self.driven = thrust > 0 or is_set(supervisor.BIT_HL_CONTROL_ACTIVE)
        if not self.driven:
            self._hover_thrusts.clear()
        elif thrust > 0 and self._load > 0:
            self._hover_thrusts.append(thrust / self._load)
        halted = is_set(supervisor.BIT_IS_LOCKED) or is_set(supervisor.BIT_IS_CRASHED)
        problem = ""
        if halted:
            problem = "The firmware has locked the motors; restart the drone."
        elif is_set(supervisor.BIT_IS_TUMBLED):
            problem = "The drone is not upright."
        elif power >= LOW_POWER or median(self._volts) < LANDING_VOLTS:
            problem = f"The battery is low, at {volts:.2f} V."

        variances = [values[name] for name in VARIANCES]
        external = "" if self.external is None else self.external.doubt(stamp, self.telemetry)
        lost = external or self._positioning_doubt(stamp, variances, LOST_DEVIATION)
        checks = {
            "battery": _battery_doubt(volts, power),
            "positioning": lost or self._positioning_doubt(stamp, variances, TAKEOFF_DEVIATION),
            "estimator": self._estimator_doubt(),
        }
        doubts = {name: reason for name, reason in checks.items() if reason}
        armed = is_set(supervisor.BIT_CAN_FLY) and self.plan_stored
        self.health_stamp, self.health = stamp, Health(volts, armed, problem, halted, lost, doubts)

    def _lose(self, stamp: float, reason: str) -> None:
        self._loss, self._loss_ends = reason, stamp + LOSS_LASTS
        if self.health is not None:  # the controller is chasing the error, so this cannot wait for a report
            self.health = replace(self.health, lost=reason)

    def _positioning_doubt(self, stamp: float, variances: list[float], deviation: float) -> str:
        if not any(variances):
            return "The drone's Kalman filter is not running: it needs a positioning deck, or external_pose."
        if not all(variance < deviation**2 for variance in variances):
            return f"The drone is unsure of its position by more than {deviation} m; check its positioning."
        return self._loss if stamp < self._loss_ends else ""

    def _estimator_doubt(self) -> str:
        if self.driven:
            return "The drone's motors are running already."
        if self._rested < RESTING_POSES or self.telemetry is None:
            return "The drone has not been at rest for a second."
        earlier, later = np.reshape(self._positions, (2, -1, 3)).mean(axis=1)
        if (shift := math.dist(earlier, later)) > RESTING_SHIFT:
            return f"The drone's estimate moves by {shift:.2f} m in half a second; let it stand still."
        if (tilt := math.acos(min(self.telemetry.pose[2, 2], 1.0))) > RESTING_TILT:
            return f"The drone's estimate is tilted by {math.degrees(tilt):.0f} degrees; stand it level."
        return ""


def _battery_doubt(volts: float, power: int) -> str:
    if power in (CHARGING, CHARGED):
        return "The drone's USB cable is plugged in."
    if volts < TAKEOFF_VOLTS:
        return f"The battery is at {volts:.2f} V, and take-off needs {TAKEOFF_VOLTS} V."
    return ""
