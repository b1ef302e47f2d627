"""A flight from take-off to landing: its states, its goals, and what ends it early."""

import math
from enum import Enum

import numpy as np

from avp.geometry.skeleton import Skeletons
from avp.robots.missions import ARRIVED, Mission, Missions
from avp.robots.navigator import Navigator
from avp.robots.robot import Health, Robot, Telemetry
from avp.robots.surroundings import Surroundings
from avp.viewpoint.flight import Viewpoint
from avp.viewpoint.limits import FlightLimits

TICK = 0.05  # s
LONGEST_TICK = 0.2  # s; after a stall of the host, the setpoint goes on from where it was...
LONGEST_STALL = 2.0  # s ...unless it lasted so long that the drone is well on its way down
STALE_AFTER = 0.5  # s of telemetry's age
ASTRAY = 1.0  # m between the drone and its setpoint
TROUBLE_PATIENCE = 1.0  # s of stale telemetry or of being astray, before it comes down
BLIND_AFTER = 3.0  # s without images or skeletons, after which it holds; an AI-deck stalls for less...
BLIND_PATIENCE = 5.0  # s ...and after which it lands
WARM_AFTER = 3  # images processed in a row, before take-off; the first ones wait for engines to be built
#: s from the call to take off, for which each of `Health.doubts` may last. A filter needs time to converge.
CHECK_TIMEOUTS = {"battery": 1.0, "positioning": 5.0, "estimator": 10.0}
ARMING_TIMEOUT = 3.0  # s; the firmware gives the motors 2 s to spin up
TAKEOFF_TIMEOUT = 10.0  # s, on top of the climb's own time
LANDING_TIMEOUT = 12.0  # s, after which it lands where it is: a launcher waits only so long
TOUCHDOWN_DEPTH = 0.2  # m below the floor that a landing aims for, so as not to linger above it
HANDOVER_HEIGHT = 0.03  # m above the floor, from where the robot lands by itself


class State(Enum):
    CONNECTING = "connecting"
    GROUNDED = "grounded"
    TAKING_OFF = "taking_off"
    FLYING = "flying"
    LANDING = "landing"
    STOPPED = "stopped"


class Pilot:
    """Call `tick` every `TICK` seconds, and all else from the same thread. Times are on telemetry's clock."""

    def __init__(
        self, robot: Robot, limits: FlightLimits, takeoff_height: float = 1.5, handheld: bool = False
    ) -> None:
        self.state = State.CONNECTING
        self.fault = ""  # what ended the last flight, if nobody asked for that
        self._robot = robot
        self.surroundings = Surroundings(limits)
        self._missions = Missions(self.surroundings)
        self._last_seen = self._last_filmed = -math.inf  # when skeletons last came, and an image's result
        self._images = 0  # in a row
        self._limits = limits
        self._takeoff_height = takeoff_height
        self._handheld = handheld
        self._navigator: Navigator | None = None  # while it sends setpoints
        self._arming_began: float | None = None
        self._sinking = False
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
        return bool(self.blindness())

    @property
    def checking(self) -> bool:
        """Whether a take-off still waits for its checks, or for the motors."""
        return self.state is State.TAKING_OFF and self._navigator is None

    def blindness(self, patience: float = BLIND_AFTER) -> str:
        """What has not come for so many seconds, or nothing."""
        if self._now - self._last_seen > patience:
            return f"No skeletons have come for {patience:g} s."
        if self._now - self._last_filmed > patience:
            return f"No image from the drone's camera has been processed for {patience:g} s."
        return ""

    def see(self, skeletons: Skeletons) -> None:
        """Take the tracker's latest. It flies only while these keep coming, with people in them or not."""
        self.surroundings.see(skeletons)
        self._last_seen = self._now

    def filmed(self) -> None:
        """Call for each image of the drone's own camera that has been searched for people."""
        self._images = 1 if self._now - self._last_filmed > BLIND_AFTER else self._images + 1
        self._last_filmed = self._now

    def take_off(self) -> str:
        """Start the checks that lead to a take-off, or return why not. If one fails, `fault` says why."""
        telemetry, health = self._robot.telemetry, self._robot.health
        if self._handheld:
            return "The drone is handheld: its motors stay off."
        if self.state is not State.GROUNDED or telemetry is None or health is None:
            return self._wrong_state()
        if reason := self._hindrance(telemetry, health):
            return reason
        self.fault, self._troubled, self._arming_began, self._sinking = "", 0.0, None, False
        self._enter(State.TAKING_OFF)
        return ""

    def go_to(self, goal: Viewpoint) -> Mission:
        """A goal that is refused comes back done, and leaves the running one alone."""
        if self.state is not State.FLYING or self._navigator is None:
            return Mission(goal, done=True, failure=self._wrong_state())
        if reason := "Telemetry is stale." if self.stale else self.blindness():
            return Mission(goal, done=True, failure=reason)
        return self._missions.start(goal, self._navigator, self._now)

    def cancel(self, reason: str = "Cancelled.") -> None:
        """Drop the running goal, and hold position."""
        self._missions.cancel(reason)

    def land(self) -> None:
        """Does nothing unless the drone is flying or taking off."""
        if self.checking:
            self._robot.land()
            self._enter(State.GROUNDED)
        elif self._navigator is not None and self.state is not State.LANDING:
            self._enter(State.LANDING)
            self._navigator.descend(self._floor - TOUCHDOWN_DEPTH)

    def emergency_stop(self) -> None:
        self._robot.emergency_stop()
        self._navigator = None
        self._enter(State.STOPPED)

    def tick(self, now: float) -> None:
        gap, self._now = now - self._now, now
        telemetry, health = self._robot.telemetry, self._robot.health
        if telemetry is None or health is None:
            return
        if self.state is State.STOPPED:
            if not health.halted:  # the command may have been lost
                self._robot.emergency_stop()
        elif health.halted:
            self.fault = self.fault or health.problem
            self.emergency_stop()
        elif self.state is State.CONNECTING:
            self._enter(State.GROUNDED)
        elif self._navigator is not None:
            self._watch(gap, telemetry, health)
            if self._navigator is not None:
                self._fly(self._navigator, min(max(gap, 1e-3), LONGEST_TICK), telemetry)
        elif self.state is State.TAKING_OFF:
            self._check(telemetry, health)
        elif self.state is State.LANDING and not self._robot.airborne:
            self._robot.land()
            self._enter(State.GROUNDED)
        elif self.state is State.LANDING and self._sinking:
            self._robot.sink()

    def _hindrance(self, telemetry: Telemetry, health: Health) -> str:
        """What forbids a take-off outright."""
        if self.stale:
            return "Telemetry is stale."
        if reason := health.problem or self.blindness():
            return reason
        if self._images < WARM_AFTER:
            return f"Inference is not warm yet: {self._images} of {WARM_AFTER} images have been processed."
        if "positioning" in health.doubts:  # so where it stands means nothing yet
            return ""
        height = self._above(telemetry)[2]
        if telemetry.position[2] >= height:
            return f"The drone stands at z = {telemetry.position[2]:.2f} m, above the height of take-off."
        return self.surroundings.take_off_refusal(telemetry.position, height, self._now)

    def _check(self, telemetry: Telemetry, health: Health) -> None:
        """Wait on the floor for each check to pass, then for the motors."""
        overdue = [name for name in health.doubts if self.seconds_in_state > CHECK_TIMEOUTS[name]]
        if reason := self._hindrance(telemetry, health):
            self._abandon(reason)
        elif self._arming_began is None and overdue:
            self._abandon(f"The {overdue[0]} check failed. {health.doubts[overdue[0]]}")
        elif self._arming_began is None:
            if not health.doubts:
                self._arming_began = self._now
                self._robot.arm()
        elif health.armed:
            self._floor = telemetry.position[2]
            self._navigator = Navigator(self._limits, telemetry.position, telemetry.yaw)
            self._navigator.go_to(self._above(telemetry))
        elif self._now - self._arming_began > ARMING_TIMEOUT:
            self._abandon(f"The drone did not arm within {ARMING_TIMEOUT:g} s.")
        else:
            self._robot.arm()

    def _watch(self, gap: float, telemetry: Telemetry, health: Health) -> None:
        """End the flight, in the best way that still works, if something has failed."""
        assert self._navigator is not None
        astray = math.dist(telemetry.position, self._navigator.setpoint.position) > ASTRAY
        trouble = "Telemetry is stale." if self.stale else "The drone does not follow its setpoints." * astray
        self._troubled = self._troubled + min(gap, LONGEST_TICK) if trouble else 0.0
        if gap > LONGEST_STALL:
            self._hand_over(f"This computer stalled for {gap:.1f} s.")
        elif health.lost:
            self._hand_over(health.lost, sink=True)
        elif self._troubled > TROUBLE_PATIENCE:
            self._hand_over(trouble, sink=not self.stale)
        elif self.state is State.LANDING:
            if self.seconds_in_state > LANDING_TIMEOUT:
                self._hand_over("")
        elif reason := health.problem or self.blindness(BLIND_PATIENCE):
            self._abandon(reason)
        elif reason := trouble or self.blindness():
            self.cancel(reason)

    def _fly(self, navigator: Navigator, dt: float, telemetry: Telemetry) -> None:
        setpoint = navigator.step(dt, self._now, self.surroundings)
        self._robot.follow(setpoint)
        if navigator.cornered and self.state is not State.LANDING:
            self._abandon("Cornered: there was no way to keep clear.")

        if self.state is State.LANDING:
            if setpoint.position[2] < self._floor + HANDOVER_HEIGHT:
                self._hand_over("")
        elif self.state is State.TAKING_OFF:
            height = self._above(telemetry)[2]
            if telemetry.position[2] > max(height - ARRIVED, self._limits.fence.low[2]):
                self._enter(State.FLYING)
            elif self._climb_is_overdue(height):
                self._abandon("The drone did not reach the height of take-off.")
        else:
            self._missions.judge(dt, telemetry.position)

    def _climb_is_overdue(self, height: float) -> bool:
        assert self._arming_began is not None
        return self._now - self._arming_began > TAKEOFF_TIMEOUT + (height - self._floor) / self._limits.speed

    def _hand_over(self, fault: str, sink: bool = False) -> None:
        """Have the robot come down where it is: on its own estimate, or else with none."""
        self.fault, self._navigator, self._sinking = self.fault or fault, None, sink
        if self.state is not State.LANDING:
            self._enter(State.LANDING)
        if sink:
            self._robot.sink()
        else:
            self._robot.land()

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
