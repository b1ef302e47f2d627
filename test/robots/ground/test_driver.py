import numpy as np
import pytest

from avp.geometry.fence import Fence
from avp.geometry.transforms import wrap_angle
from avp.robots.ground.driver import LAPSE_PATIENCE, STALE_AFTER, State
from support.ground import Yard, goal

REAR = np.abs(np.arange(-180, 180)) > 120
BOTH = pytest.mark.parametrize("nav2", [False, True], ids=["cmd_vel", "nav2"])


def yaw_error(yard, yaw):
    return abs(wrap_angle(yard.driver.odometry.yaw - yaw))


def under_way(nav2=False, **options):
    yard = Yard(nav2, **options).started()
    mission = yard.driver.go_to(goal(3, 0))
    yard.run(1.5)
    assert yard.base.speeds[0] > 0.2
    return yard, mission


@BOTH
def test_nothing_is_commanded_before_start_or_after_stop(nav2):
    yard = Yard(nav2)
    assert "waiting for a call to start" in yard.finish(goal(0, 0)).failure
    yard.driver.stop()
    yard.run(0.5)
    assert not yard.commands and not yard.nav2.errands

    mission = yard.started().driver.go_to(goal(0, 0))
    yard.run(1.5)
    yard.driver.stop()
    yard.run(2, lambda: yard.driver.state is State.WAITING)
    assert "stopping" in mission.failure and yard.driver.fault == "" and abs(yard.base.speeds[0]) < 0.06
    yard.commands.clear()
    yard.driver.emergency_stop()
    yard.run(0.5)
    assert not yard.commands


@BOTH
@pytest.mark.parametrize("camera_yaw", [0.0, np.pi / 2])
def test_it_arrives_with_its_camera_on_the_target(nav2, camera_yaw):
    yard = Yard(nav2).started()
    yard.driver.camera_yaw = camera_yaw
    mission = yard.finish(goal(-2, 1, look_at=(-2, -9)))
    assert mission.done and mission.failure == ""
    assert np.linalg.norm(yard.position - [-2, 1]) < 0.25
    assert yaw_error(yard, -np.pi / 2 - camera_yaw) < (0.25 if nav2 else 0.06)
    assert (np.abs(np.reshape(yard.commands, (-1, 2))) <= [0.5, 1.0]).all()


@BOTH
def test_unsafe_goals_are_refused_and_leave_the_running_one(nav2):
    yard, mission = under_way(nav2, obstacles=(Fence(np.array([0.0, -3, 2]), np.array([1.0, -2, 3])),))
    yard.people = [(0, 3)]
    yard.run(0.1)
    unbounded = goal(0, 0)
    unbounded.position[2] = np.nan
    for view, reason in [
        (goal(4.5, 0), "outside the fence"),
        (goal(0, 2.5), "clearance"),
        (goal(0.5, -2.5), "obstacle"),
        (goal(0, 0, (np.inf, 0)), "finite"),
        (unbounded, "finite"),
    ]:
        assert reason in yard.driver.go_to(view).failure
    assert not mission.done


@BOTH
@pytest.mark.parametrize("source", STALE_AFTER)
def test_a_dead_input_stops_it_and_takes_a_new_start(nav2, source):
    yard, mission = under_way(nav2)
    yard.dead = {source}
    yard.run(STALE_AFTER[source] + 0.5)
    assert f"{source} is stale" in mission.failure and yard.base.speeds[0] == 0
    assert source in yard.driver.go_to(goal(3, 0)).failure
    yard.run(LAPSE_PATIENCE + 0.5)
    assert yard.driver.state is State.WAITING and source in yard.driver.fault
    assert source in yard.driver.start()
    yard.dead = set()
    yard.run(0.5)
    assert yard.base.speeds[0] == 0 and yard.driver.start() == ""


@BOTH
def test_a_short_lapse_only_ends_the_goal(nav2):
    yard, mission = under_way(nav2)
    yard.dead = {"scan"}
    yard.run(1.2)
    yard.dead = set()
    yard.run(1)
    assert mission.done and abs(yard.base.speeds[0]) < 0.1
    assert yard.finish(goal(-1.5, 0)).failure == ""


@BOTH
def test_an_emergency_stop_is_for_good(nav2):
    yard, mission = under_way(nav2)
    yard.driver.emergency_stop()
    yard.run(0.4)
    assert yard.base.speeds[0] == 0 and "stopped" in mission.failure and "stopped" in yard.driver.start()


@BOTH
def test_it_brakes_for_what_appears_in_its_way(nav2):
    yard, _ = under_way(nav2)
    wall = yard.position[0] + 0.7
    yard.put((wall, -5, wall + 0.1, 5))
    yard.run(4)
    assert np.max(yard.path, axis=0)[0] < wall - 0.25 and np.min(yard.path, axis=0)[0] < wall - 0.5


def test_it_goes_around_people_and_what_the_scan_shows():
    yard = Yard(boxes=[(-2.2, -0.3, -1.8, 0.3)]).started()
    assert yard.finish(goal(-0.8, 0)).failure == ""
    path = np.array(yard.path)
    assert np.linalg.norm(path - np.clip(path, [-2.2, -0.3], [-1.8, 0.3]), axis=1).min() > 0.25

    yard = Yard().started()
    yard.people = [(0, 0.2)]
    assert yard.finish(goal(3, 0)).failure == ""
    assert np.linalg.norm(np.array(yard.path) - yard.people, axis=1).min() > 1.5


@pytest.mark.parametrize("rear_is_covered", [True, False])
def test_it_reverses_only_into_what_the_scan_covers(rear_is_covered):
    yard = Yard(start=(0, 0, 0))
    yard.blind = REAR & (not rear_is_covered)
    yard.run(0.2)
    assert yard.started().finish(goal(-1.5, 0.3)).failure == ""
    assert (np.min(yard.commands, axis=0)[0] < 0) == rear_is_covered


def test_it_backs_away_from_a_walker():
    yard = Yard(start=(0, 0, 0)).started()
    yard.people, yard.velocities = [(3, 0)], [(-0.4, 0)]
    yard.run(6)
    assert np.linalg.norm(yard.position - yard.people[0]) > 1.5


def test_it_does_not_start_outside_the_fence_or_beside_someone():
    assert "outside the fence" in Yard(start=(-4.2, 0, 0)).driver.start()
    yard = Yard()
    yard.people = [(-2, 0)]
    yard.run(0.2)
    assert "clearance" in yard.driver.start()


@pytest.mark.parametrize(
    ("via", "people", "rule"), [((-2.5, 4.7), [], "fence"), ((0, 0), [(0.5, 0)], "clearance of a person")]
)
def test_nav2_is_stopped_before_it_breaks_a_rule_however_often_the_goal_comes(via, people, rule):
    yard = Yard(nav2=True)
    yard.people, yard.nav2.via = np.reshape(people, (-1, 2)), [np.array(via)]
    assert rule in yard.started().finish(goal(-3, -2)).failure
    for _ in range(60):
        yard.driver.go_to(goal(-3, -2))
        yard.run(0.5)
    path = np.array(yard.path)
    assert np.abs(path).max() < 4
    assert np.linalg.norm(path[:, None] - yard.people, axis=-1).min(initial=9) > 1.5


def test_nav2_may_leave_someone_who_has_come_close():
    yard = Yard(nav2=True, start=(0, 0, np.pi)).started()
    yard.people = [(1, 0)]
    yard.run(0.2)
    assert "clearance" in yard.finish(goal(3.5, 0)).failure
    assert yard.finish(goal(-2, 0)).failure == ""


def test_nav2_is_stopped_when_it_reverses_blind():
    yard, mission = under_way(nav2=True)
    yard.blind, yard.nav2.speed = REAR, -0.15  # its BackUp recovery
    yard.run(1)
    assert "does not cover" in mission.failure and yard.base.speeds[0] == 0


def test_a_nav2_that_speeds_or_falls_silent_ends_the_drive():
    yard, _ = under_way(nav2=True)
    yard.nav2.speed = 0.8
    yard.run(1.5)
    assert "speed is 0.5" in yard.driver.fault and yard.base.speeds[0] == 0

    yard, _ = under_way(nav2=True)
    yard.nav2.answers = False
    yard.run(7)
    assert "not answered" in yard.driver.fault and "may not have stopped" in yard.driver.fault


def test_nav2_is_sent_a_repeated_goal_once():
    yard, first = under_way(nav2=True)
    assert yard.finish(goal(3, 0.02)).failure == ""
    assert first.failure == "Replaced by a new goal." and len(yard.nav2.errands) == 1
