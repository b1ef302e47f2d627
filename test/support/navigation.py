"""A navigator, its surroundings, and a robot that follows it perfectly."""

import numpy as np

from avp.geometry.camera import Camera, Intrinsics
from avp.geometry.transforms import look_at
from avp.robots.limits import flight_limits
from avp.robots.navigator import Navigator
from avp.robots.surroundings import Surroundings
from support.flight import people_at

DT = 0.05
LIMITS = flight_limits("sim")
LENS = Intrinsics.from_field_of_view(640, 480, 1.4)


def camera_at(position, yaw):
    position = np.array(position, float)
    return Camera("camera", LENS, look_at(position, position + np.array([np.cos(yaw), np.sin(yaw), 0])))


class Run:
    def __init__(self, start, limits=LIMITS, wheels=None, filming=False):
        self.limits, self.wheels, self.filming = limits, wheels, filming
        self.navigator = Navigator(limits, np.array(start), 0, wheels)
        self.surroundings = Surroundings(limits)
        self.people = [], None  # positions and velocities; None sends no skeletons
        self.deviation = 0.0  # m, of their positions
        self.setpoints = [self.navigator.setpoint]
        self.now, self.cornered = 0.0, False

    @property
    def path(self):
        return np.array([each.position for each in self.setpoints])

    def step(self, dt=DT):
        self.now += dt
        last = self.setpoints[-1]
        if self.wheels:
            self.navigator.moved_to(last.position + dt * last.velocity, last.yaw + dt * last.yaw_rate)
        if self.filming:
            self.surroundings.looked(self.now, camera_at(last.position, last.yaw))
        if self.people is not None:
            people = people_at(self.now, *self.people)
            people.covariance[..., 0, 0] = self.deviation**2
            self.surroundings.see(people)
        self.setpoints.append(self.navigator.step(dt, self.now, self.surroundings))
        self.cornered |= self.navigator.cornered
        return self.setpoints[-1]

    def run(self, seconds):
        """The positions passed."""
        return np.array([self.step().position for _ in range(round(seconds / DT))])

    def walk_by(self, start, velocity, seconds):
        """How near that person came."""
        nearest = np.inf
        for time in np.arange(0, seconds, DT):
            self.people = np.add(start, time * np.array(velocity)), velocity
            nearest = min(nearest, np.linalg.norm(self.step().position[:2] - self.people[0]))
        return nearest

    @staticmethod
    def step_together(runs):
        """Each hears of the others a step late."""
        reports = [(run.now, run.setpoints[-1].position) for run in runs]
        for run in runs:
            for number, report in enumerate(reports):
                if runs[number] is not run:
                    run.surroundings.robot_at(f"drone{number}", *report)
            run.step()
