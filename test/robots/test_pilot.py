"""A flight's states, on a clock of the test's own."""

from dataclasses import replace

import numpy as np
import pytest

from avp.geometry.transforms import rigid
from avp.robots.limits import flight_limits
from avp.robots.pilot import TICK, Pilot, State
from avp.robots.robot import Health, Telemetry
from avp.viewpoint.flight import Viewpoint
from support.flight import people_at


class Flight:
    """A robot that is exactly where it is told to be, and its pilot."""

    def __init__(self, start=(-3.0, 0.0, 0.0), **settings):
        self.position = np.array(start)
        self.health = Health(4.0, armed=False)
        self.airborne = self.silent = self.stuck = self.blind = False
        self.people = []
        self.can_arm = True
        self.stops = 0
        self.released_at = None
        self.now = 100.0
        self.pilot = Pilot(self, flight_limits("sim"), **settings)
        self.run(TICK)

    def arm(self):
        self.health = replace(self.health, armed=self.can_arm)

    def follow(self, setpoint):
        self.airborne = True
        if not self.stuck:
            self.position = setpoint.position

    def land(self):
        if self.airborne:
            self.airborne, self.released_at = False, self.position

    def emergency_stop(self):
        self.stops += 1

    def run(self, seconds):
        for _ in range(round(seconds / TICK)):
            self.now += TICK
            if not self.silent:
                self.telemetry = Telemetry(self.now, rigid(np.eye(3), self.position))
            self.pilot.tick(self.now)
            if not self.blind:
                self.show(self.people)

    def show(self, people):
        self.people = people
        self.pilot.see(people_at(self.now, people))

    def go_to(self, *position):
        return self.pilot.go_to(Viewpoint(np.array(position, dtype=float), np.zeros(3)))


@pytest.fixture
def flight():
    flight = Flight()
    assert flight.pilot.take_off() == ""
    flight.run(4)
    assert flight.pilot.state is State.FLYING
    return flight


def test_nothing_moves_before_take_off():
    flight = Flight()
    assert flight.go_to(0, 0, 1).failure == "The drone is grounded."
    flight.run(5)
    assert not flight.health.armed and not flight.airborne


def test_take_off_is_refused_with_the_reason():
    assert "outside the fence" in Flight(start=(5.0, 0.0, 0.0)).pilot.take_off()
    assert "above the height" in Flight(start=(0.0, 0.0, 2.0)).pilot.take_off()
    flight = Flight()
    flight.show([-2, 0])
    assert "from a person" in flight.pilot.take_off()
    flight.health = replace(flight.health, problem="The battery is low.")
    assert "battery" in flight.pilot.take_off()
    flight.silent = True
    flight.run(1)
    assert "stale" in flight.pilot.take_off()
    assert not flight.health.armed


@pytest.mark.parametrize("height", [-1.0, 0.5, 9.0])
def test_take_off_ends_inside_the_fence(height):
    flight = Flight(takeoff_height=height)
    flight.pilot.take_off()
    flight.run(6)
    assert flight.pilot.state is State.FLYING
    assert 0.5 < flight.position[2] < 2.5


def test_a_drone_that_does_not_arm_stays_down():
    flight = Flight()
    flight.can_arm = False
    flight.pilot.take_off()
    flight.run(4)
    assert (flight.pilot.state, flight.pilot.fault) == (State.GROUNDED, "The drone did not arm.")


def test_a_new_goal_replaces_the_running_one_but_a_refused_one_does_not(flight):
    first, second = flight.go_to(3, 3, 1), flight.go_to(-3, 2, 2)
    assert flight.go_to(9, 0, 1).done
    assert first.failure == "Replaced by a new goal." and not second.done
    flight.run(6)
    assert second.done and not second.failure
    assert flight.position == pytest.approx([-3, 2, 2], abs=0.02)


def test_goals_at_the_very_limits_are_reached(flight):
    flight.show([0, 0])
    for goal in [(-2.0, 0, 1.5), (-4, 4, 2.5)]:
        mission = flight.go_to(*goal)
        flight.run(9)
        assert mission.done and not mission.failure


def test_a_goal_between_the_clearance_and_the_berth_waits_outside_and_is_given_up(flight):
    flight.show([0, 0])
    mission = flight.go_to(-1.5, 0, 1.5)
    flight.run(5)
    assert not mission.done
    flight.run(15)
    assert "in the way" in mission.failure
    assert 2.1 < np.linalg.norm(flight.position[:2]) < 2.3


def test_a_goal_that_someone_comes_to_stand_on_is_given_up(flight):
    mission = flight.go_to(1, 0, 1.5)
    flight.show([1, 0])
    flight.run(25)
    assert "in the way" in mission.failure
    assert np.linalg.norm(flight.position[:2] - [1, 0]) >= 1.5


def test_a_short_silence_holds_position_and_a_long_one_lands(flight):
    mission = flight.go_to(3, 0, 1.5)
    flight.silent = True
    flight.run(0.8)
    assert "stale" in mission.failure and "stale" in flight.go_to(0, 0, 1).failure
    flight.silent = False
    flight.run(2)
    assert flight.pilot.state is State.FLYING
    flight.silent = True
    flight.run(2)
    assert (flight.pilot.state, flight.pilot.fault) == (State.GROUNDED, "Telemetry is stale.")


def test_without_skeletons_it_lands_and_does_not_take_off(flight):
    flight.blind = True
    flight.run(4)
    assert flight.pilot.state is State.FLYING
    flight.run(5)
    assert (flight.pilot.state, flight.pilot.fault) == (State.GROUNDED, "No skeletons have come for 5 s.")
    assert "No skeletons are coming" in flight.pilot.take_off()
    flight.show([])
    assert flight.pilot.take_off() == ""


def test_a_drone_that_does_not_follow_lands(flight):
    flight.stuck = True
    flight.go_to(3, 0, 1.5)
    flight.run(4)
    assert flight.pilot.state is State.GROUNDED and "does not follow" in flight.pilot.fault


def test_a_low_battery_lands(flight):
    flight.health = replace(flight.health, problem="The battery is low.")
    flight.run(4)
    assert flight.pilot.state is State.GROUNDED and flight.released_at[2] < 0.3


def test_a_landing_moves_away_from_someone_and_cannot_be_restarted(flight):
    flight.show([-3, 1.2])
    for _ in range(15):
        flight.pilot.land()
        flight.run(0.2)
    assert flight.pilot.state is State.GROUNDED
    assert np.linalg.norm(flight.released_at[:2] - [-3, 1.2]) >= 1.5


def test_an_emergency_stop_is_repeated_until_the_drone_confirms_it(flight):
    flight.pilot.emergency_stop()
    flight.run(2 * TICK)
    flight.health = replace(flight.health, halted=True)
    flight.run(1)
    assert flight.stops == 3
    assert flight.pilot.take_off() == "The drone is stopped."
