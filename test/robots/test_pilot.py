"""A flight's states and faults: the real driver and the simulated firmware, on a clock of the test's own."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from avp.robots.limits import flight_limits
from avp.robots.pilot import CHECK_TIMEOUTS, TICK, State
from avp.ros.stop_order import STOP_TIMEOUT
from support.flight import OfflineFlight, assert_landed


@pytest.fixture
def flight():
    return OfflineFlight().take_off()


def distance(flight, place):
    return np.linalg.norm(flight.position[:2] - place)


def test_nothing_moves_before_take_off_or_when_handheld():
    flight = OfflineFlight(handheld=True)
    assert flight.go_to(0, 0, 1).failure == "The drone is grounded."
    assert "handheld" in flight.pilot.take_off()
    flight.pilot.land()
    flight.run(5)
    assert not flight.firmware.supervisor.armed and flight.firmware.battery.charge == 1


def test_take_off_is_refused_with_the_reason():
    assert "outside the fence" in OfflineFlight(start=(5.0, 0.0)).pilot.take_off()
    flight = OfflineFlight()
    flight.people = [-2, 0]
    flight.run(0.2)
    assert "from a person" in flight.pilot.take_off()
    flight.faults.tumbled = True
    flight.run(0.2)
    assert "not upright" in flight.pilot.take_off()
    flight.faults.mute = True
    flight.run(1)
    assert "stale" in flight.pilot.take_off()
    assert not flight.firmware.supervisor.armed


def test_take_off_waits_for_inference_to_be_warm():
    flight = OfflineFlight()
    flight.filming = False
    flight.run(4)
    assert "No image from the drone's camera" in flight.pilot.take_off()
    for _ in range(2):
        flight.pilot.filmed()
        assert "not warm" in flight.pilot.take_off()
    flight.pilot.filmed()
    assert flight.pilot.take_off() == ""


@pytest.mark.parametrize(
    ("check", "reason", "spoil"),
    [
        ("battery", "needs 3.75 V", lambda firmware: setattr(firmware.battery, "charge", 0.15)),
        ("positioning", "unsure", lambda firmware: setattr(firmware.faults, "positioning_lost", True)),
        ("positioning", "not running", lambda f: f.parameters.values.update({"stabilizer.estimator": 1})),
        ("estimator", "stand still", lambda firmware: setattr(firmware.faults, "drift", (0.25, 0, 0))),
    ],
)
def test_each_check_times_out_with_its_reason(check, reason, spoil):
    flight = OfflineFlight()
    spoil(flight.firmware)
    flight.run(2.5)
    assert flight.pilot.take_off() == ""
    assert flight.reach(State.GROUNDED) == pytest.approx(CHECK_TIMEOUTS[check], abs=2 * TICK)
    assert flight.pilot.fault.startswith(f"The {check} check failed.") and reason in flight.pilot.fault
    assert not flight.firmware.supervisor.armed


def test_a_check_that_passes_in_time_lets_it_fly_unless_someone_has_come_near():
    for people, state in [([], State.FLYING), ([-2.5, 0], State.GROUNDED)]:
        flight = OfflineFlight()
        flight.faults.positioning_lost = True
        flight.run(2.5)
        flight.pilot.take_off()
        flight.run(2)
        assert flight.pilot.checking and not flight.firmware.motors_on
        flight.faults.positioning_lost, flight.people = False, people
        flight.reach(state)


def test_a_drone_that_does_not_arm_stays_down():
    flight = OfflineFlight()
    flight.faults.refuses_arming = True
    flight.pilot.take_off()
    flight.reach(State.GROUNDED)
    assert flight.pilot.fault == "The drone did not arm within 3 s." and flight.firmware.battery.charge == 1


@pytest.mark.parametrize("arms_itself", [False, True])
def test_it_flies_again_after_a_landing_and_after_another_clients_zero_thrust(arms_itself):
    flight = OfflineFlight()
    flight.firmware.supervisor.arms_itself = arms_itself
    flight.firmware.commander.stream(None)
    for _ in range(2):
        flight.take_off().pilot.land()
        flight.reach(State.GROUNDED)
        assert_landed(flight.firmware)
    flight.run(10)
    assert flight.firmware.supervisor.armed == arms_itself and not flight.firmware.supervisor.locked


@pytest.mark.parametrize("height", [-1.0, 0.5, 9.0])
def test_take_off_ends_inside_the_fence(height):
    flight = OfflineFlight(takeoff_height=height).take_off()
    flight.run(2)
    assert 0.5 < flight.position[2] < 2.5


def test_a_new_goal_replaces_the_running_one_but_a_refused_one_does_not(flight):
    first, second = flight.go_to(3, 3, 1), flight.go_to(-3, 2, 2)
    assert flight.go_to(9, 0, 1).done
    assert first.failure == "Replaced by a new goal." and not second.done
    flight.run(8)
    assert second.done and not second.failure
    assert flight.position == pytest.approx([-3, 2, 2], abs=0.06)


def test_goals_at_the_very_limits_are_reached(flight):
    flight.people = [0, 0]
    for goal in [(-2.0, 0, 1.5), (-4, 4, 2.5)]:
        mission = flight.go_to(*goal)
        flight.run(15, until=lambda mission=mission: mission.done)
        assert mission.done and not mission.failure


def test_a_goal_that_someone_comes_to_stand_on_is_given_up(flight):
    mission = flight.go_to(1, 0, 1.5)
    flight.people = [1, 0]
    flight.run(25)
    assert "in the way" in mission.failure
    assert distance(flight, [1, 0]) >= 1.5


def test_a_short_silence_holds_position_and_a_long_one_lands(flight):
    mission = flight.go_to(3, 0, 1.5)
    flight.faults.lose_radio()
    flight.run(0.8)
    assert "stale" in mission.failure and "stale" in flight.go_to(0, 0, 1).failure
    flight.faults.deaf = flight.faults.mute = False
    flight.run(3)
    assert flight.pilot.state is State.FLYING and flight.position[2] == pytest.approx(1.5, abs=0.1)
    flight.faults.mute = True
    flight.reach(State.GROUNDED)
    assert flight.pilot.fault == "Telemetry is stale."
    assert_landed(flight.firmware)


@pytest.mark.parametrize(("dead", "fault"), [("filming", "No image from"), ("tracking", "No skeletons")])
def test_blind_it_holds_and_then_lands(flight, dead, fault):
    mission = flight.go_to(3, 3, 1.5)
    setattr(flight, dead, False)
    flight.run(2.8)
    assert not mission.done
    flight.run(1)
    assert mission.failure.startswith(fault) and flight.pilot.state is State.FLYING
    flight.reach(State.GROUNDED)
    assert flight.pilot.fault.startswith(fault) and flight.pilot.take_off().startswith(fault)
    assert_landed(flight.firmware)


def test_left_alone_it_hovers_until_the_battery_is_low_and_then_lands(flight):
    flight.firmware.battery.charge = 0.2
    assert flight.reach(State.GROUNDED, within=90) > 30
    assert "battery is low" in flight.pilot.fault and flight.firmware.battery.charge > 0.05
    assert_landed(flight.firmware)


def test_with_the_host_gone_it_stops_descends_and_turns_its_motors_off(flight):
    flight.go_to(3, 0, 1.5)
    flight.run(3)
    place = flight.position[:2]
    flight.drone.wait(0.9)
    assert flight.position[2] == pytest.approx(1.5, abs=0.1)
    flight.drone.wait(8)
    assert_landed(flight.firmware)
    assert distance(flight, place) < 0.7


def test_after_a_long_stall_of_the_host_it_does_not_climb_again(flight):
    flight.drone.wait(2.5)
    height = flight.position[2]
    flight.each_tick = lambda: np.testing.assert_array_less(flight.position[2], height)
    flight.reach(State.GROUNDED)
    assert "stalled" in flight.pilot.fault
    assert_landed(flight.firmware)


def test_a_drone_that_does_not_follow_comes_down(flight):
    flight.faults.drift = (2.5, 0.0, 0.0)
    flight.reach(State.GROUNDED)
    flight.run(0.2)
    assert "does not follow" in flight.pilot.fault
    assert_landed(flight.firmware, 1.5)


def test_a_descent_without_positioning_brakes_and_ignores_the_estimate():
    flight = OfflineFlight(yaw=1.0).take_off()
    flight.go_to(3, 3, 1.5)
    flight.run(3)
    flight.faults.positioning_lost = True
    flight.reach(State.LANDING)
    flight.run(0.1)
    place = flight.position[:2]
    flight.firmware.vehicle.offset[:] = [20, -20, -5, 3, 3, -3]
    flight.reach(State.GROUNDED)
    flight.run(0.2)
    assert_landed(flight.firmware, 1.5)
    assert distance(flight, place) < 0.8


FAULTS = {
    "radio": lambda flight: flight.faults.lose_radio(),
    "deaf": lambda flight: setattr(flight.faults, "deaf", True),
    "mute": lambda flight: setattr(flight.faults, "mute", True),
    "positioning": lambda flight: setattr(flight.faults, "positioning_lost", True),
    "jump up": lambda flight: np.copyto(flight.firmware.vehicle.offset, [1, 0, 0.5, 0, 0, 0]),
    "jump down": lambda flight: np.copyto(flight.firmware.vehicle.offset, [0, 0, -1, 0, 0, 0]),
    "battery": lambda flight: setattr(flight.firmware.battery, "charge", 0.05),
    "camera": lambda flight: setattr(flight, "filming", False),
    "land": lambda flight: flight.pilot.land(),
}


@pytest.mark.parametrize("fault", FAULTS)
@settings(max_examples=5, deadline=None)
@given(ticks=st.integers(0, 120), seed=st.integers(0, 99))
def test_whenever_a_fault_comes_the_motors_run_until_the_drone_is_down(fault, ticks, seed):
    flight = OfflineFlight(seed=seed)
    flight.pilot.take_off()
    flight.run(5, until=lambda: flight.firmware.motors_on)
    flight.run(ticks * TICK, until=lambda: flight.pilot.state is State.FLYING)
    flight.go_to(0, 2, 2.3)
    flight.run(max(ticks - 40, 0) * TICK)
    FAULTS[fault](flight)
    flight.each_tick = lambda: np.testing.assert_array_less(flight.position[2], 2.8)
    flight.run(25, until=lambda: not flight.firmware.motors_on)
    assert_landed(flight.firmware, 2.0)


def test_a_landing_moves_away_from_where_someone_was_and_cannot_be_restarted(flight):
    flight.people = [-3, 1.2]
    flight.run(TICK)
    flight.people, flight.each_tick = [], flight.pilot.land
    flight.reach(State.GROUNDED)
    assert_landed(flight.firmware)
    assert distance(flight, [-3, 1.2]) >= 1.5


def test_cornered_it_lands():
    flight = OfflineFlight(flight_limits("sim", [-3.5, -0.5, 0.5, -2.5, 0.5, 2.0])).take_off()
    flight.people = [-2.6, 0.0]
    flight.reach(State.GROUNDED)
    assert flight.pilot.fault.startswith("Cornered")
    assert_landed(flight.firmware)


def test_a_landing_from_5_m_at_a_crawl_fits_in_a_launchers_shutdown():
    flight = OfflineFlight(flight_limits("sim", [-4, -4, 0.5, 4, 4, 5], speed=0.2), takeoff_height=5)
    flight.pilot.take_off()
    flight.reach(State.FLYING, within=60)
    flight.pilot.land()
    assert flight.reach(State.GROUNDED) < STOP_TIMEOUT / 2
    assert_landed(flight.firmware)


def test_an_emergency_stop_is_repeated_until_the_drone_confirms_it(flight):
    flight.faults.deaf = True
    flight.pilot.emergency_stop()
    flight.run(0.3)
    assert flight.firmware.motors_on
    flight.faults.deaf = False
    flight.run(0.2)
    assert flight.firmware.supervisor.locked and flight.firmware.highest_cut > 1
    assert flight.pilot.take_off() == "The drone is stopped."
