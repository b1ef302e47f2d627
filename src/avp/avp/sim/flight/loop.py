"""The offline flight loop: the real pilots, tracker and policies, on a clock of its own."""

from __future__ import annotations

from bisect import insort
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from copy import deepcopy
from operator import attrgetter
from typing import Protocol

import numpy as np

from avp.fusion.observation import Observation
from avp.fusion.tracker import Tracker
from avp.geometry.camera import Camera
from avp.geometry.skeleton import Skeletons
from avp.pipeline.measures import paired
from avp.robots.limits import REST_HEIGHT
from avp.robots.missions import Mission
from avp.robots.pilot import State
from avp.robots.robot import Telemetry
from avp.sim.flight.drones import Drone
from avp.sim.flight.filming import Filming
from avp.sim.flight.schedule import Exposure
from avp.sim.flight.setup import Setup
from avp.sim.flight_summary import Flight, Moment, Shot
from avp.sim.motion import Motion, Sampled
from avp.viewpoint.flight import Viewpoint
from avp.viewpoint.team import Team

_RESTING = 1.0  # s on the floor before the first image, in which the floor's height is read
_PATIENCE = 15.0  # s for a take-off or a landing
_STAMP = attrgetter("stamp")
_ROUNDING = 1e-9  # s


class Listener(Protocol):
    """Hears what the nodes would publish, at the time `now` at which they would."""

    def reported(self, now: float, robot: str, telemetry: Telemetry) -> None: ...

    def noted(self, now: float, moment: Moment) -> None: ...

    def fused(
        self, now: float, view: Observation, image: np.ndarray | None, skeletons: Skeletons
    ) -> None: ...


def fly(
    motion: Motion, policy: str | Team, seconds: float, setup: Setup | None = None, seed: int = 0
) -> Flight:
    """Take off, and follow the policy, by name or file, for `seconds`."""
    with Simulation(motion, setup or Setup(), seed) as simulation:
        simulation.follow(policy, seconds)
        return simulation.flight()


def team_for(policy: str, setup: Setup, seed: int) -> Team:
    return Team(policy, dict.fromkeys(setup.robots, setup.limits), seed)


class Simulation:
    """A flight that goes on one decision at a time. Only `error` and `flight` tell the truth."""

    def __init__(self, motion: Motion, setup: Setup, seed: int = 0, listener: Listener | None = None) -> None:
        self.setup, self.seed, self.now, self._listener = setup, seed, _RESTING, listener
        self.skeletons = Skeletons.nobody(0.0)  # the newest published
        self.views: dict[str, Observation] = {}  # each robot's newest
        seeds = np.random.default_rng([seed, 2]).integers(2**31, size=len(setup.starts)).tolist()
        self.drones = [
            Drone(name, start, setup, own_seed)
            for name, start, own_seed in zip(setup.robots, setup.starts, seeds, strict=True)
        ]
        self.pilots = {drone.name: drone.pilot for drone in self.drones}
        resting = [report.position[2] for drone in self.drones for report in self._advance(drone)]
        self.tracker = Tracker(floor=float(np.median(resting)) - REST_HEIGHT)
        self._motion = motion if isinstance(motion, Sampled) else Sampled(motion)
        self._opened = ExitStack()
        self._filming = Filming(self._motion, self.drones, setup, seed, _RESTING, self._opened)
        self._waiting = list(self.drones)  # those that have yet to take off
        self._ticks = round(_RESTING / setup.tick)
        self._instants = int(np.ceil(_RESTING * setup.frame_rate))
        self._moments: list[Moment] = []
        self._estimates: list[Skeletons] = []
        self._shots: list[Shot] = []
        self._start: float | None = None
        self._end = np.inf

    def __enter__(self) -> Simulation:
        return self

    def __exit__(self, *_: object) -> None:
        self._opened.close()

    @property
    def cameras(self) -> dict[str, Camera]:
        """Of the drones that take goals, as they last reported."""
        flying = (drone for drone in self.drones if drone.pilot.state is State.FLYING)
        return {drone.name: camera for drone in flying if (camera := drone.camera())}

    @property
    def idle(self) -> list[np.ndarray]:
        """Where the other drones last reported themselves."""
        resting = (drone for drone in self.drones if drone.pilot.state is not State.FLYING)
        return [camera.position for drone in resting if (camera := drone.camera())]

    def fork(self) -> Simulation:
        """A copy that goes on by itself, with the same luck. It needs the modelled detector."""
        setup = self.setup
        if setup.errors is None:
            raise ValueError("A rendered flight cannot be forked.")
        shared = [
            setup,
            *vars(setup).values(),
            *setup.fixed,
            self._motion,
            self.skeletons,
            *self.views.values(),
        ]
        copies: dict[int, object] = {id(value): value for value in shared}
        copies |= {id(past): past.copy() for past in (self._moments, self._estimates, self._shots)}
        copies[id(self.tracker)] = self.tracker.fork()
        return deepcopy(self, copies)

    def take_off(self) -> None:
        """Run until all fly. One that people keep on the floor for long takes off when it can."""
        if self._start is None:
            self._run_until(lambda: all(pilot.state is State.FLYING for pilot in self.pilots.values()))
            self._start = self.now

    def step(self, goals: Mapping[str, Viewpoint]) -> dict[str, Mission]:
        """Send the goals, and run for one period."""
        missions = {robot: self.pilots[robot].go_to(goal) for robot, goal in goals.items()}
        for _ in range(round(self.setup.period / self.setup.tick)):
            self._tick()
        return missions

    def follow(self, policy: str | Team, seconds: float) -> None:
        """Take off if need be, and let the policy decide for `seconds`."""
        setup = self.setup
        team = team_for(policy, setup, self.seed) if isinstance(policy, str) else policy
        self.take_off()
        for _ in range(max(round(seconds / setup.period), 1)):
            self.step(team.next_viewpoints(self.skeletons, self.cameras, self.views, setup.fixed, self.idle))

    def land(self) -> None:
        self._end, self._waiting = self._scored_until, []
        for pilot in self.pilots.values():
            pilot.land()
        self._run_until(lambda: not any(pilot.state is State.LANDING for pilot in self.pilots.values()))

    def error(self, since: float) -> float:
        """The mean capped error in metres, of the instants whose images were due after `since`, up to now."""
        flight, total, poses = self.flight(), 0.0, 0
        for moment in reversed(self._moments):
            truth = moment.people
            if truth.stamp <= self._scored_until - (self.now - since):
                break
            if truth.stamp <= self._scored_until:
                total, poses = total + paired(flight.estimate_at(truth.stamp), truth)[1], poses + len(truth)
        return total / max(poses, 1)

    def flight(self) -> Flight:
        """So far. It shares its lists with the simulation."""
        start = self.now if self._start is None else self._start
        faults = {name: pilot.fault for name, pilot in self.pilots.items() if pilot.fault}
        end = min(self._end, self._scored_until)
        return Flight(self._moments, self._estimates, start, end, self._shots, faults)

    @property
    def _scored_until(self) -> float:
        """Later images are still on their way."""
        return self.now - self.setup.delay + _ROUNDING

    def _run_until(self, done: Callable[[], bool]) -> None:
        deadline = self.now + _PATIENCE
        while not done() and self.now < deadline:
            self._tick()

    def _tick(self) -> None:
        self._ticks += 1
        self.now = now = self._ticks * self.setup.tick
        for drone in self.drones:
            self._advance(drone)
        posed_until = min(drone.true.newest_stamp for drone in self.drones)
        self._note_truth(posed_until)
        for exposure in self._filming.arrivals(now + _ROUNDING, posed_until):
            self._fuse(exposure)
        for drone in self.drones:
            drone.pilot.tick(now)
        if self._waiting:
            self._waiting = [drone for drone in self._waiting if not drone.robot.airborne]
            for drone in self._waiting:
                drone.pilot.take_off()

    def _advance(self, drone: Drone) -> list[Telemetry]:
        reports = drone.advance(self.now)
        for other in self.drones:
            if reports and other is not drone:
                other.pilot.surroundings.robot_at(drone.name, reports[-1].stamp, reports[-1].position)
        if self._listener:
            for report in reports:
                self._listener.reported(self.now, drone.name, report)
        return reports

    def _note_truth(self, until: float) -> None:
        while (instant := self._instants / self.setup.frame_rate) <= until:
            self._instants += 1
            poses = {drone.name: drone.true_pose(instant) for drone in self.drones}
            states = {name: pilot.state.value for name, pilot in self.pilots.items()}
            self._moments.append(Moment(self._motion.at(instant), poses, states))
            if self._listener:
                self._listener.noted(self.now, self._moments[-1])

    def _fuse(self, exposure: Exposure) -> None:
        if (perceived := self._filming.perceive(exposure, self.skeletons)) is None:
            return
        robot, shot, fused, image = perceived
        view = shot.view
        self.tracker.update([fused])
        self.skeletons = self.tracker.skeletons(view.stamp)
        insort(self._estimates, self.skeletons, key=_STAMP)
        self._shots.append(shot)
        if robot:
            self.views[robot] = view
            self.pilots[robot].filmed()
        for pilot in self.pilots.values():
            pilot.see(self.skeletons)
            pilot.surroundings.looked(view.stamp, view.camera)
        if self._listener:
            self._listener.fused(self.now, view, image, self.skeletons)
