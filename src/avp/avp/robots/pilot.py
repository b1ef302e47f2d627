"""A flight from take-off to landing: its states, its goals, and what ends it early."""

import math
from enum import Enum

import numpy as np

from avp.geometry.skeleton import Skeletons
from avp.robots.missions import ARRIVED, Mission, Missions
from avp.robots.navigator import Navigator
from avp.robots.robot import Robot, Telemetry
from avp.robots.surroundings import Surroundings
from avp.viewpoint.flight import FlightLimits, Viewpoint

TICK = 0.05  # s; a tenth of the silence after which a Crazyflie stops holding its position
LONGEST_TICK = 0.2  # s; after a stall of the host, the setpoint goes on from where it was
STALE_AFTER = 0.5  # s of telemetry's age
ASTRAY = 1.0  # m between the drone and its setpoint
TROUBLE_PATIENCE = 1.0  # s of stale telemetry or of being astray, before it lands
BLIND_AFTER = 2.0  # s without skeletons, after which it does not take off...
BLIND_PATIENCE = 5.0  # s ...and after which it lands
ARMING_TIMEOUT = 3.0  # s
TAKEOFF_TIMEOUT = 10.0  # s, on top of the climb's own time
HANDOVER_HEIGHT = 0.3  # m above the floor, from where the robot lands by itself


class State(Enum):
    CONNECTING = "connecting"
    GROUNDED = "grounded"
    TAKING_OFF = "taking_off"
    FLYING = "flying"
    LANDING = "landing"
    STOPPED = "stopped"


class Pilot:
    """Call `tick` every `TICK` seconds, and all else from the same thread. Times are on telemetry's clock."""

    def __init__(self, robot: Robot, limits: FlightLimits, takeoff_height: float = 1.5) -> None:
        self.state = State.CONNECTING
        self.fault = ""  # what ended the last flight, if nobody asked for that
        self._robot = robot
        self.surroundings = Surroundings(limits)
        self._missions = Missions(self.surroundings)
        self._last_seen = -math.inf  # when skeletons last came
        self._limits = limits
        self._takeoff_height = takeoff_height
        self._navigator: Navigator | None = None  # while setpoints stream
        self._now = self._state_began = self._floor = self._troubled = 0.0

    @property
    def seconds_in_state(self) -> float:
        return self._now - self._state_began

    @property
    def stale(self) -> bool:
        telemetry = self._robot.telemetry
        return telemetry is None or self._now - telemetry.stamp > STALE_AFTER

    @property
    def blind(self) -> bool:
        return self._now - self._last_seen > BLIND_AFTER

    def see(self, skeletons: Skeletons) -> None:
        """Take the tracker's latest. It flies only while these keep coming, with people in them or not."""
        self.surroundings.see(skeletons)
        self._last_seen = self._now

    def take_off(self) -> str:
        """Start, or return why not."""
        telemetry, health = self._robot.telemetry, self._robot.health
        if self.state is not State.GROUNDED or telemetry is None or health is None:
            return self._wrong_state()
        if self.stale:
            return "Telemetry is stale."
        above = self._above(telemetry)
        if reason := health.problem or self.surroundings.take_off_refusal(
            telemetry.position, above[2], self._now
        ):
            return reason
        if self.blind:
            return "No skeletons are coming, so the drone cannot keep clear of people."
        if telemetry.position[2] >= above[2]:
            return f"The drone stands at z = {telemetry.position[2]:.2f} m, above the height of take-off."
        self.fault, self._floor, self._troubled = "", telemetry.position[2], 0.0
        self._robot.arm()
        self._enter(State.TAKING_OFF)
        return ""

    def go_to(self, goal: Viewpoint) -> Mission:
        """A goal that is refused comes back done, and leaves the running one alone."""
        if self.state is not State.FLYING or self._navigator is None:
            return Mission(goal, done=True, failure=self._wrong_state())
        if self.stale:
            return Mission(goal, done=True, failure="Telemetry is stale.")
        return self._missions.start(goal, self._navigator, self._now)

    def cancel(self, reason: str = "Cancelled.") -> None:
        """Drop the running goal, and hold position."""
        self._missions.cancel(reason)

    def land(self) -> None:
        """Does nothing unless the drone is flying or taking off."""
        if self.state in (State.TAKING_OFF, State.FLYING):
            self._enter(State.LANDING)
            if self._navigator is None:
                self._robot.land()
            else:
                self._navigator.descend(self._floor + HANDOVER_HEIGHT / 2)

    def emergency_stop(self) -> None:
        self._robot.emergency_stop()
        self._navigator = None
        self._enter(State.STOPPED)

    def tick(self, now: float) -> None:
        dt = min(max(now - self._now, 1e-3), LONGEST_TICK)
        self._now = now
        telemetry, health = self._robot.telemetry, self._robot.health
        if telemetry is None or health is None:
            return
        if self.state is State.STOPPED:
            if not health.halted:  # the command may have been lost
                self._robot.emergency_stop()
        elif health.halted:
            self.fault = health.problem
            self.emergency_stop()
        elif self.state is State.CONNECTING:
            self._enter(State.GROUNDED)
        elif self._navigator is not None:
            if health.problem:
                self._abandon(health.problem)
            elif self._now - self._last_seen > BLIND_PATIENCE and self.state is not State.LANDING:
                self._abandon(f"No skeletons have come for {BLIND_PATIENCE:g} s.")
            self._fly(self._navigator, dt, telemetry)
        elif self.state is State.LANDING and not self._robot.airborne:
            self._robot.land()
            self._enter(State.GROUNDED)
        elif self.state is State.TAKING_OFF and health.armed:
            self._navigator = Navigator(self._limits, telemetry.position, telemetry.yaw)
            self._navigator.go_to(self._above(telemetry))
        elif self.state is State.TAKING_OFF and self.seconds_in_state > ARMING_TIMEOUT:
            self._abandon("The drone did not arm.")

    def _fly(self, navigator: Navigator, dt: float, telemetry: Telemetry) -> None:
        setpoint = navigator.step(dt, self._now, self.surroundings)
        self._robot.follow(setpoint)
        if navigator.cornered and self.state is not State.LANDING:
            self._abandon("Cornered: there was no way to keep clear.")

        trouble = ""
        if self.stale:
            trouble = "Telemetry is stale."
        elif np.linalg.norm(telemetry.position - setpoint.position) > ASTRAY:
            trouble = "The drone does not follow its setpoints."
        self._troubled = self._troubled + dt if trouble else 0.0
        if trouble:
            self.cancel(trouble)
        if self._troubled > TROUBLE_PATIENCE:
            self._abandon(trouble)

        if self.state is State.LANDING:
            if self._troubled > TROUBLE_PATIENCE or setpoint.position[2] < self._floor + HANDOVER_HEIGHT:
                self._robot.land()
                self._navigator = None
        elif self.state is State.TAKING_OFF:
            height = self._above(telemetry)[2]
            if telemetry.position[2] > max(height - ARRIVED, self._limits.fence.low[2]):
                self._enter(State.FLYING)
            elif self.seconds_in_state > TAKEOFF_TIMEOUT + (height - self._floor) / self._limits.speed:
                self._abandon("The drone did not reach the height of take-off.")
        else:
            self._missions.judge(dt, telemetry.position)

    def _above(self, telemetry: Telemetry) -> np.ndarray:
        """Where a take-off from here ends."""
        fence = self._limits.fence
        return np.append(telemetry.position[:2], np.clip(self._takeoff_height, fence.low[2], fence.high[2]))

    def _abandon(self, fault: str) -> None:
        self.fault = self.fault or fault
        self.land()

    def _enter(self, state: State) -> None:
        self.state, self._state_began = state, self._now
        self._missions.end(self._wrong_state())

    def _wrong_state(self) -> str:
        return f"The drone is {self.state.value.replace('_', ' ')}. {self.fault}".strip()
