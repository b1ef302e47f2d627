"""Helpers for tests of flight."""

import time

import numpy as np

from avp.geometry.camera import Camera, Intrinsics
from avp.geometry.skeleton import JOINT_COUNT, Skeletons
from avp.geometry.transforms import look_at, quaternion
from avp.robots.limits import flight_limits
from avp.robots.pilot import TICK, Pilot, State
from avp.viewpoint.flight import Viewpoint


def people_at(stamp, positions, velocities=None):
    """Everyone's joints in one point, a metre above (N, 2) positions."""
    positions = np.reshape(positions, (-1, 2)).astype(float)
    velocities = np.zeros_like(positions) if velocities is None else np.reshape(velocities, (-1, 2))
    centres = np.column_stack([positions, np.ones(len(positions))])
    joints = np.repeat(centres[:, None], JOINT_COUNT, axis=1)
    return Skeletons.exact(stamp, joints, np.column_stack([velocities, np.zeros(len(positions))]))


def wait_for(condition, timeout=60.0):
    """Wait for the condition to give something true, and return that."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"The condition did not hold within {timeout} s."
        time.sleep(0.02)
    return result


class OfflineFlight:
    """A pilot and the real driver over the simulated firmware, with a camera that sees `people`."""

    def __init__(self, limits=None, takeoff_height=1.5, handheld=False, **drone):
        from avp.sim.crazyflie.offline import OfflineCrazyflie  # only these tests need cflib

        self.drone = OfflineCrazyflie(**drone)
        self.firmware, self.faults = self.drone.firmware, self.drone.firmware.faults
        self.pilot = Pilot(self.drone.robot, limits or flight_limits("sim"), takeoff_height, handheld)
        self.people = []
        self.filming = self.tracking = True
        self.each_tick = lambda: None
        self.run(0.3)

    @property
    def position(self):
        return self.firmware.vehicle.position

    def run(self, seconds, until=lambda: False):
        for _ in range(round(seconds / TICK)):
            self.drone.wait(TICK)
            self.each_tick()
            self.pilot.tick(self.drone.now())
            show(self.pilot, self.drone.now(), self.people, self.filming, self.tracking)
            if until():
                break

    def reach(self, state, within=30.0):
        """Run until the pilot is in that state, and return the seconds that it took."""
        began = self.drone.now()
        self.run(within, until=lambda: self.pilot.state is state)
        assert self.pilot.state is state, (self.pilot.state, self.pilot.fault)
        return self.drone.now() - began

    def take_off(self):
        assert self.pilot.take_off() == ""
        self.reach(State.FLYING)
        return self

    def go_to(self, *position):
        return self.pilot.go_to(Viewpoint(np.array(position, dtype=float), np.zeros(3)))


#: It sees the whole room from above, so that the drone need not look where it is going.
OVERHEAD = Camera(
    "overhead", Intrinsics.from_field_of_view(640, 640, 2.4), look_at(np.array([0, 0.01, 5]), np.zeros(3))
)


def show(pilot, now, people=(), filming=True, tracking=True):
    """What the camera and the tracker tell a pilot after each image."""
    if filming:
        pilot.filmed()
        pilot.surroundings.looked(now, OVERHEAD)
    if tracking:
        pilot.see(people_at(now, people))


def assert_landed(firmware, speed=1.0):
    """It has flown, is down with its motors off, and they did not stop in the air. 1 m/s is a 5 cm drop."""
    assert firmware.vehicle.on_floor and not firmware.motors_on
    assert 0 < firmware.vehicle.hardest_touchdown < speed
    assert firmware.highest_cut < 0.03


def captured(pose, random):
    """A pose as motion capture gives it: x, y, z and a quaternion."""
    return np.append(pose[:3, 3] + random.normal(0, 3e-4, 3), quaternion(pose))
