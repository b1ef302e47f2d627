"""A drive from `start` to `stop`: its states, its goals, and what ends it early."""

import math
from dataclasses import replace
from enum import Enum

import numpy as np

from avp.geometry.skeleton import Skeletons
from avp.robots.ground.drive import Drive, Odometry
from avp.robots.ground.scan import Scan
from avp.robots.missions import Mission
from avp.robots.surroundings import Surroundings
from avp.viewpoint.flight import Viewpoint

TICK = 0.05  # s; a tenth of the silence after which most bases brake
LONGEST_TICK = 0.2  # s that a stall of the host counts for
#: s of age at which each input stops the base. A 5 Hz scan is stamped as its sweep starts.
STALE_AFTER = {"odometry": 0.5, "scan": 0.7, "camera": 2.0, "tracker": 2.0}
LAPSE_PATIENCE = 3.0  # s of that, after which it takes another `start`
SHORTEST_STOP = 0.3  # s of commands to stop, in case some are lost
LONGEST_STOP = 3.0  # s
AT_REST = 0.05  # m/s, and rad/s


class State(Enum):
    WAITING = "waiting"
    DRIVING = "driving"
    STOPPING = "stopping"
    STOPPED = "stopped"


class Driver:
    """Call `tick` every `TICK` seconds, and all else from the same thread. Times are on the stamps' clock.

    Heights play no part: every position is moved to the height of the fence, which is flat.
    """

    def __init__(self, drive: Drive, surroundings: Surroundings) -> None:
        self.state = State.WAITING
        self.fault = ""  # what ended the last drive, if nobody asked for that
        self.odometry: Odometry | None = None
        self.camera_yaw = 0.0  # rad by which the camera looks to the left of the base
        self._drive, self._surroundings = drive, surroundings
        self._scan: Scan | None = None
        self._stamps: dict[str, float] = {}  # of each input's newest
        self.engaged = False  # whether the base is ours to command
        self._now = self._stopping = self._lapsed = 0.0

    @property
    def missing(self) -> str:
        """The first input that has not come, or is stale."""
        ages = {name: abs(self._now - self._stamps.get(name, -math.inf)) for name in STALE_AFTER}
        return next((name for name, age in ages.items() if age > STALE_AFTER[name]), "")

    @property
    def lapse(self) -> str:
        if not (name := self.missing):
            return ""
        if name not in self._stamps:
            return f"Nothing has come from the {name}."
        return f"The {name} is stale: its last stamp is {self._now - self._stamps[name]:.1f} s old."

    def moved(self, odometry: Odometry) -> None:
        self.odometry, self._stamps["odometry"] = odometry, odometry.stamp

    def scanned(self, scan: Scan) -> None:
        self._scan, self._stamps["scan"] = scan, scan.stamp
        self._surroundings.scanned(scan.hits)

    def filmed(self) -> None:
        """An image of the robot's own camera has been searched for people."""
        self._stamps["camera"] = self._now

    def see(self, skeletons: Skeletons) -> None:
        self._surroundings.see(skeletons)
        self._stamps["tracker"] = self._now

    def start(self) -> str:
        """Take command of the base, or return why not."""
        if self.state is not State.WAITING:
            return self._wrong_state()
        if reason := self.lapse or self._drive.problem:
            return reason
        odometry = self._level_odometry()
        if reason := self._surroundings.refusal(Viewpoint(odometry.position, odometry.position), self._now):
            return f"The robot cannot start where it stands. {reason}"
        self.fault, self._lapsed, self.engaged = "", 0.0, True
        self._drive.engage(odometry)
        self._enter(State.DRIVING)
        return ""

    def go_to(self, goal: Viewpoint) -> Mission:
        """A goal that is refused comes back done, and leaves the running one alone."""
        if reason := self._wrong_state() if self.state is not State.DRIVING else self.lapse:
            return Mission(goal, done=True, failure=reason)
        if np.isfinite([goal.position, goal.look_at]).all():  # any other is refused as it is
            position = self._level(goal.position)
            x, y, _ = goal.look_at - goal.position
            cos, sin = math.cos(self.camera_yaw), math.sin(self.camera_yaw)
            goal = Viewpoint(position, position + np.array([cos * x + sin * y, cos * y - sin * x, 0.0]))
        return self._drive.go_to(goal, self._level_odometry(), self._now)

    def cancel(self) -> None:
        self._drive.cancel("Cancelled.")

    def stop(self, fault: str = "") -> None:
        """Come to rest, then leave the base to others. Does nothing unless it is driving."""
        if self.state is State.DRIVING:
            self.fault = fault
            self._enter(State.STOPPING)
            self._halt()

    def emergency_stop(self) -> None:
        """For good. A base that is ours is told to stand for as long as `tick` is called."""
        self._enter(State.STOPPED)
        self._halt()

    def tick(self, now: float) -> None:
        dt = min(max(now - self._now, 1e-3), LONGEST_TICK)
        self._now = now
        if self.state is State.DRIVING:
            self._drive_on(dt)
        elif self.state is State.STOPPED:
            self._halt()
        elif self.state is State.STOPPING:
            # By the ticks too, since a simulator's clock may have stopped.
            self._stopping += max(dt, TICK)
            stands = self._halt() and not self._rolling()
            if (stands and self._stopping > SHORTEST_STOP) or self._stopping > LONGEST_STOP:
                self.fault = self.fault if stands else f"{self.fault} The base may not have stopped.".strip()
                self.engaged = False
                self._enter(State.WAITING)

    def _drive_on(self, dt: float) -> None:
        if lapse := self.lapse:
            self._lapsed += dt
            self._drive.halt(self._now, lapse)
            if self._lapsed > LAPSE_PATIENCE:
                self.stop(lapse)
            return
        assert self._scan is not None
        self._lapsed, odometry = 0.0, self._level_odometry()
        if not self._surroundings.limits.fence.contains(odometry.position):
            self.stop("The robot is outside the fence.")
        elif fault := self._drive.step(dt, self._now, odometry, self._scan):
            self.stop(fault)

    def _halt(self) -> bool:
        return not self.engaged or self._drive.halt(self._now, self._wrong_state())

    def _rolling(self) -> bool:
        odometry = self.odometry
        if odometry is None or self.missing == "odometry":
            return False
        return max(odometry.speed, abs(odometry.turn_rate)) > AT_REST

    def _level(self, position: np.ndarray) -> np.ndarray:
        fence = self._surroundings.limits.fence
        return np.append(position[:2], (fence.low[2] + fence.high[2]) / 2)

    def _level_odometry(self) -> Odometry:
        assert self.odometry is not None
        pose = self.odometry.pose.copy()
        pose[:3, 3] = self._level(pose[:3, 3])
        return replace(self.odometry, pose=pose)

    def _enter(self, state: State) -> None:
        self.state, self._stopping = state, 0.0

    def _wrong_state(self) -> str:
        doing = "waiting for a call to start" if self.state is State.WAITING else self.state.value
        return f"The robot is {doing}. {self.fault}".strip()
