"""A simulated base among people whose places are known, and a Nav2 that knows none of our rules."""

import numpy as np

from avp.geometry.camera import Camera, Intrinsics
from avp.geometry.fence import Fence
from avp.geometry.transforms import wrap_angle
from avp.robots.ground.nav2_drive import Nav2Drive
from avp.robots.ground.velocity_drive import VelocityDrive
from avp.robots.navigator import Wheels
from avp.robots.surroundings import Surroundings
from avp.sim.ground_base import DifferentialDrive, camera_mount
from avp.sim.ground_rover import Rover
from avp.sim.ground_scanner import Scanner, outline
from avp.viewpoint.flight import Viewpoint
from avp.viewpoint.limits import FlightLimits
from support.flight import people_at

LENS = Intrinsics.from_field_of_view(640, 480, 1.4)
FENCE = Fence(np.array([-4.0, -4.0, 0.0]), np.array([4.0, 4.0, 0.05]))


def goal(x, y, look_at=(9.0, 0.0)):
    return Viewpoint(np.array([x, y, 1.3]), np.array([*look_at, 1.0]))


def steer(pose, place, yaw, speed):
    """A plain controller's speed and turn rate towards a pose, or None within Nav2's default tolerances."""
    x, y = place - pose[:2, 3]
    far = np.hypot(x, y) > 0.2
    turn = wrap_angle((np.arctan2(y, x) if far else yaw) - np.arctan2(pose[1, 0], pose[0, 0]))
    if not far and abs(turn) < 0.2:
        return None
    return speed * float(far and abs(turn) < 0.3), float(np.clip(3 * turn, -1, 1))


class FakeNav2:
    ready, answers = True, True

    def __init__(self, base):
        self.base, self.speed, self.via, self.errands = base, 0.5, [], []

    def send(self, errand):
        self._end("Nav2 gave up the goal.")  # it aborts a goal that is replaced
        self.errands.append(errand)

    def cancel_all(self):
        self._end("Nav2's goal was cancelled.")

    def tick(self, now):
        if not self.errands or (errand := self.errands[-1]).done or not self.answers:
            return
        errand.heard = now
        if self.via and np.linalg.norm(self.via[0] - self.base.odometry[:2, 3]) < 0.3:
            self.via.pop(0)
        if command := steer(
            self.base.odometry, np.array([*self.via, errand.place][0]), errand.yaw, self.speed
        ):
            self.base.command(*command)
        else:
            self._end("")

    def _end(self, failure):
        if self.errands and not self.errands[-1].done and self.answers:
            self.errands[-1].done, self.errands[-1].failure = True, failure
            self.base.command(0.0, 0.0)


class Yard(Rover):
    """`dead` names the inputs that have stopped. `blind` masks beams. `boxes` show only in the scan."""

    def __init__(self, nav2=False, boxes=(), start=(-3.0, 0.0, 0.0), **limits):
        base, self.limits = DifferentialDrive(0, start), FlightLimits(FENCE, **{"speed": 0.5, **limits})
        self.surroundings, self.nav2 = Surroundings(self.limits), FakeNav2(base)
        self.commands, self.path, self.dead, self.blind = [], [], set(), slice(0)
        self.people, self.velocities = np.zeros((0, 2)), None
        if nav2:
            self.drive = Nav2Drive(self.surroundings, 0.25, self.nav2)
        else:
            self.drive = VelocityDrive(self.surroundings, Wheels(), self._command)
        self._scanner = self.scanner_for(boxes)
        super().__init__(base, self, self.drive, self.surroundings)
        self.run(0.2)

    @staticmethod
    def scanner_for(boxes):
        return Scanner(
            np.concatenate([outline(*np.reshape(box, (2, 2))) for box in [(-5, -5, 5, 5), *boxes]])
        )

    def put(self, *boxes):
        self._scanner = self.scanner_for(boxes)

    @property
    def camera(self):
        return Camera("camera", LENS, self.base.odometry @ camera_mount())

    @property
    def position(self):
        return self.base.pose[:2, 3]

    def scan(self, pose, people):
        ranges = self._scanner.scan(pose, people)
        ranges[self.blind] = np.nan
        return ranges

    def report_odometry(self):
        if "odometry" not in self.dead:
            super().report_odometry()

    def report_scan(self, people):
        if "scan" not in self.dead:
            super().report_scan(people)

    def run(self, seconds, until=lambda: False):
        end = self.now + seconds
        while self.now < end - 1e-6 and not until():
            if self.velocities is not None:
                self.people = self.people + 0.05 * np.array(self.velocities)
            people = people_at(self.now, self.people, self.velocities)
            if "tracker" not in self.dead:
                self.driver.see(people)
            if "camera" not in self.dead:
                self.driver.filmed()
                self.surroundings.looked(self.now, self.camera)
            self.nav2.tick(self.now)
            self.tick(people)
            self.path.append(self.position)

    def started(self):
        assert self.driver.start() == ""
        return self

    def finish(self, view, seconds=40):
        mission = self.driver.go_to(view)
        self.run(seconds, lambda: mission.done)
        return mission

    def _command(self, speed, turn_rate):
        self.commands.append((speed, turn_rate))
        self.base.command(speed, turn_rate)
