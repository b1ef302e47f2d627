import numpy as np
import pytest

from avp.robots.external_pose import ExternalPose
from avp.robots.pilot import State
from support.flight import OfflineFlight, assert_landed, captured

GOOD = np.array([1.0, 2.0, 0.5, 0.0, 0.0, 0.0, 1.0])


@pytest.mark.parametrize(
    ("age", "numbers", "reason"),
    [
        (0.0, GOOD * [np.nan, 1, 1, 1, 1, 1, 1], "not finite"),
        (0.0, GOOD * [1000, 1000, 1000, 1, 1, 1, 1], "millimetres"),
        (0.0, GOOD * [1, 1, 1, 0, 0, 0, 0], "quaternion"),
        (0.3, GOOD, "0.30 s ago"),
        (-5.0, GOOD, "clock"),
    ],
)
def test_a_bad_pose_is_not_sent_and_is_reported(age, numbers, reason):
    external = ExternalPose("/mocap")
    assert not external.accept(10.0 - age, numbers, 10.0, moving=False)
    assert reason in external.doubt(10.0, None)
    assert external.accept(10.1, GOOD, 10.1, moving=False) and external.doubt(10.1, None) == ""


def test_a_fast_system_is_thinned_and_an_overtaken_pose_dropped():
    external = ExternalPose("/mocap")
    assert 50 <= sum(external.accept(now, GOOD, now, False) for now in np.arange(0, 1, 1 / 360)) <= 67
    assert not external.accept(0.95, GOOD, 1.05, moving=False)


@pytest.mark.parametrize("failure", ["stopped", "very same numbers", "not finite", "from the pose"])
def test_it_flies_by_motion_capture_and_sinks_when_that_fails(failure):
    flight = OfflineFlight()
    flight.faults.positioning_lost, flight.drone.monitor.external = True, ExternalPose("/mocap")
    robot, now, random = flight.drone.robot, flight.drone.now, np.random.default_rng(0)
    flight.each_tick = lambda: robot.locate(now(), captured(flight.drone.pose, random))
    mission = flight.take_off().go_to(-1, 1, 1)
    flight.run(8)
    assert mission.done and flight.position == pytest.approx([-1, 1, 1], abs=0.08)

    last = captured(flight.drone.pose, random)
    if failure == "from the pose":  # a deck that is wrong outweighs the external poses
        flight.firmware.positioning.measure = lambda position: None
        flight.faults.positioning_lost, flight.faults.drift = False, (0.3, 0.0, 0.0)
    else:
        numbers = last if failure == "very same numbers" else last * np.nan
        flight.each_tick = lambda: failure == "stopped" or robot.locate(now(), numbers)
    flight.reach(State.GROUNDED)
    flight.run(0.2)
    assert failure in flight.pilot.fault
    assert_landed(flight.firmware, 1.5)
