"""One drone of an offline flight: its pilot, and where it was, in truth and by its own account."""

from collections.abc import Sequence
from copy import copy
from typing import Protocol

import numpy as np

from avp.geometry.camera import Camera
from avp.geometry.pose_history import PoseHistory
from avp.robots.pilot import Pilot
from avp.robots.robot import Robot, Telemetry
from avp.sim.flight.quick_drone import QuickDrone
from avp.sim.flight.setup import Setup


class Aircraft(Protocol):
    @property
    def robot(self) -> Robot: ...

    def advance(self, now: float) -> list[tuple[Telemetry, np.ndarray]]:
        """What it has reported since the last call, each with the true pose at that stamp."""


class _History(PoseHistory):
    def __deepcopy__(self, _: object) -> PoseHistory:
        """Past poses never change, so forks share them."""
        fork = copy(self)
        fork._stamps, fork._poses = self._stamps.copy(), self._poses.copy()
        return fork


class Drone:
    def __init__(self, name: str, start: Sequence[float], setup: Setup, seed: int) -> None:
        self.name, self.camera_name, self.seed = name, f"/{name}/camera", seed
        self.aircraft = _aircraft(start, setup, seed)
        self.robot = self.aircraft.robot
        self.pilot = Pilot(self.robot, setup.limits)
        self.reported, self.true = _History(), _History()
        self._setup = setup

    def advance(self, now: float) -> list[Telemetry]:
        reports = self.aircraft.advance(now)
        for telemetry, true_pose in reports:
            self.reported.add(telemetry.stamp, telemetry.pose)
            self.true.add(telemetry.stamp, true_pose)
        return [telemetry for telemetry, _ in reports]

    def camera(self, stamp: float = np.inf) -> Camera | None:
        """Where it reported its camera at `stamp`, or last. None where its reports have a gap."""
        setup, pose = self._setup, self.reported.at(min(stamp, self.reported.newest_stamp))
        if pose is None:
            return None
        return Camera(
            self.camera_name, setup.lens, pose @ setup.mount, setup.position_noise, setup.angle_noise
        )

    def true_pose(self, time: float) -> np.ndarray:
        pose = self.true.at(time)
        assert pose is not None, f"The pose at {time} s is not known."
        return pose

    def true_camera(self, time: float) -> Camera:
        setup = self._setup
        return Camera(self.camera_name, setup.lens, self.true_pose(time) @ setup.mount @ setup.hidden_turn)


def _aircraft(start: Sequence[float], setup: Setup, seed: int) -> Aircraft:
    x, y, yaw = (*start, 0.0)[:3]
    if setup.quick:
        return QuickDrone(seed, (x, y), setup.position_noise, setup.angle_noise, yaw)
    from avp.sim.crazyflie.offline import OfflineCrazyflie  # cflib and rotorpy are slow to import

    return OfflineCrazyflie(seed, (x, y), setup.position_noise, setup.angle_noise, yaw)
