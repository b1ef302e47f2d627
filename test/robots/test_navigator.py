"""The rules of motion on their own, with a robot that follows perfectly."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numba.core.dispatcher import Dispatcher

from avp.geometry.transforms import wrap_angle
from avp.robots import avoidance, gaze, hazards, route, sight, smoothing, unseen
from avp.robots.bodies import GLANCE_RATE
from avp.robots.limits import flight_limits
from avp.robots.navigator import UNSEEN_SPEED, Wheels
from avp.robots.people import distance_to_segments
from avp.robots.rehearsal import rehearse
from support.navigation import DT, LIMITS, Run

CENTRE = np.array([0.0, 0.0, 1.0])
seeds = st.integers(0, 2**32 - 1)


def boxes(random, count):
    """Between x = -2.5 and 2.5, with a way past them."""
    lows = random.uniform(-2.5, 1.5, (count, 2))
    highs = lows + random.uniform(0.02, 1.0, (count, 2))
    return np.column_stack([lows, np.zeros(count), highs, np.ones(count)]).ravel().tolist()


@settings(max_examples=40)
@given(seeds, st.floats(0.1, 1.0))
def test_no_goals_or_people_break_the_fence_or_the_limits(seed, speed):
    random = np.random.default_rng(seed)
    size = random.uniform(0.1, 4, 3)
    run = Run(random.uniform(-size, size), flight_limits("crazyflie", [*-size, *size], speed=speed))
    steps = random.uniform(0.01, 0.2, (16, 6))
    for some in steps:
        run.navigator.go_to(random.uniform(-6, 6, 3), random.uniform(-6, 6, 3))
        count = random.integers(4)
        run.people = random.uniform(-4, 4, (count, 2)), random.normal(0, 2, (count, 2))
        for dt in some:
            run.step(dt)

    def rate(values):
        return np.linalg.norm(np.diff(values, axis=0), axis=1) / steps.ravel()

    assert run.limits.fence.contains(run.path, margin=-1e-9).all()
    assert rate(run.path[:, :2]).max() <= speed + 1e-6
    assert rate([each.velocity[:2] for each in run.setpoints]).max() <= 3.7 * speed
    assert rate([each.acceleration[:2] for each in run.setpoints]).max() <= 51 * speed
    turns = wrap_angle(np.diff([each.yaw for each in run.setpoints]))
    assert np.abs(turns / steps.ravel()).max() <= GLANCE_RATE + 1e-6


@settings(max_examples=30)
@given(seeds, st.sampled_from([None, Wheels()]))
def test_no_goals_or_people_drive_it_into_an_obstacle(seed, wheels):
    random = np.random.default_rng(seed)
    run = Run([-3.2, 0, 1], flight_limits("sim", obstacles=boxes(random, 5)), wheels)
    for _ in range(8):
        run.navigator.go_to(random.uniform(-4, 4, 3), CENTRE)
        run.people = random.uniform(-4, 4, (1, 2)), random.normal(0, 1, (1, 2))
        run.run(1.5)
    assert run.limits.obstacle_distances(run.path).min() > 0.25
    assert run.limits.fence.contains(run.path).all()


@settings(max_examples=20)
@given(seeds, st.sampled_from([None, Wheels()]))
def test_it_goes_around_obstacles(seed, wheels):
    random = np.random.default_rng(seed)
    run = Run([-3.5, random.uniform(-3, 3), 1], flight_limits("sim", obstacles=boxes(random, 4)), wheels)
    goal = np.array([3.5, random.uniform(-3, 3), 1])
    run.navigator.go_to(goal, CENTRE)
    assert np.linalg.norm(run.run(25)[-1] - goal) < 0.11


def test_it_finds_its_way_out_of_a_dead_end():
    walls = [1, -2, 0, 1.1, 2, 3, -2, 2, 0, 1.1, 2.1, 3, -2, -2.1, 0, 1.1, -2, 3]
    run = Run([0, 0, 1], flight_limits("sim", obstacles=walls))
    run.navigator.go_to(np.array([3.0, 0, 1]))
    assert run.run(22)[-1] == pytest.approx([3, 0, 1], abs=0.05)


@settings(max_examples=20)
@given(seeds)
def test_it_goes_around_people_who_stand_still(seed):
    random = np.random.default_rng(seed)
    people = random.uniform(-1.0, 1.0, (random.integers(1, 4), 2))
    run, goal = Run([-3.5, random.uniform(-3, 3), 1.0]), np.array([3.5, random.uniform(-3, 3), 2.0])
    run.people = people, None
    run.navigator.go_to(goal, CENTRE)
    path = run.run(25)
    assert np.linalg.norm(path[:, None, :2] - people, axis=-1).min() >= LIMITS.clearance
    assert np.linalg.norm(path[-1] - goal) < 0.05


@settings(max_examples=20)
@given(seeds, st.floats(0.3, 1.2), st.floats(-0.5, 0.5))
def test_holding_position_it_gives_way_to_a_walker_and_comes_back(seed, pace, miss):
    angle = np.random.default_rng(seed).uniform(0, 2 * np.pi)
    along, across = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    run = Run(CENTRE)
    assert run.walk_by(miss * across - 3.5 * along, pace * along, 7 / pace) >= LIMITS.clearance
    assert not run.cornered
    run.people = [], None
    assert np.linalg.norm(run.run(12)[-1] - CENTRE) < 0.05


@pytest.mark.parametrize("heading", [0.0, 0.3, -0.6])
@pytest.mark.parametrize(("pace", "kept"), [(0.9, 1.5), (1.2, 1.0)])
def test_it_escapes_someone_who_sets_off_before_their_track_shows_it(heading, pace, kept):
    run, start = Run([0.5, 0.0, 1.5]), np.array([-2.0, 0.0])
    velocity = pace * np.array([np.cos(heading), np.sin(heading)])
    run.navigator.go_to(np.array([-0.4, 0.0, 1.5]))
    run.people, run.deviation = (start, None), 0.06  # one camera's best
    run.run(5)
    for time in np.arange(0, 4, DT):
        walker = start + velocity * max(time - 0.2, 0)  # the mean of gathering pace
        run.people = walker, velocity * (time > 0.4)
        assert np.linalg.norm(run.step().position[:2] - walker) >= kept


@pytest.mark.parametrize(("deviation", "wider"), [(0.2, 0.4), (5.0, 0.6), (np.nan, 0.6), (np.inf, 0.6)])
def test_an_uncertain_track_gets_a_wider_berth_up_to_a_limit(deviation, wider):
    def nearest(deviation):
        run = Run([-3.5, 0.0, 1.5])
        run.people, run.deviation = ([0, 0], None), deviation
        run.navigator.go_to(np.array([-1.5, 0.0, 1.5]))
        return np.linalg.norm(run.run(6)[:, :2], axis=1).min()

    assert nearest(deviation) - nearest(0.0) == pytest.approx(wider, abs=0.05)


def test_against_the_fence_it_steps_aside():
    run = Run([3.8, 0.0, 1.5])
    assert run.walk_by([0, 0], [1, 0], 3.8) >= LIMITS.clearance and not run.cornered


def test_giving_way_on_take_off_does_not_drag_it_along_the_floor():
    run = Run([0, 0, 0])
    run.navigator.go_to(CENTRE)
    run.people = [1.8, 0], None
    path = run.run(3)
    assert path[-1, 0] < -0.1 and np.abs(path[path[:, 2] < 0.05, :2]).max() < 0.01


def test_it_waits_where_people_block_the_way():
    run = Run([-3.0, 0.0, 1.5], flight_limits("sim", [-4, -1, 0.5, 4, 1, 2.5]))
    run.navigator.go_to(np.array([3.0, 0.0, 1.5]))
    run.people = [0, 0], None
    assert np.linalg.norm(run.run(15)[:, :2], axis=1).min() >= LIMITS.clearance and not run.cornered


@pytest.mark.parametrize("pace", [0.5, 1.2])
def test_cornered_it_is_down_before_the_walker_comes_within_a_metre(pace):
    run = Run([2.0, 0.0, 0.0], flight_limits("sim", [-4, -0.5, 0.5, 4, 0.5, 2.5]))
    run.navigator.go_to(np.array([2.0, 0.0, 2.0]))
    run.run(4)
    walker, landing = -2.0, False
    while run.step().position[2] > 0.05:
        assert run.path[-1, 0] - walker > 1.0
        walker += pace * DT
        run.people = [walker, 0], [pace, 0]
        if run.cornered and not landing:
            landing = True
            run.navigator.descend(-0.2)
    assert walker > 1.0


def test_it_ducks_for_someone_who_then_stops_and_climbs_again():
    run = Run([3.5, 0.0, 0.0], flight_limits("sim", [-4, -0.5, 0.5, 4, 0.5, 2.5]))
    run.navigator.go_to(np.array([3.5, 0.0, 2.0]))
    run.run(4)
    run.walk_by([-3, 0], [1.2, 0], 2)
    run.people = [-0.6, 0], None
    heights = run.run(7)[:, 2]
    assert heights.min() < 1.7 and heights[-1] > 1.95 and not run.cornered


def test_it_keeps_low_for_a_while_after_someone_has_walked_at_it():
    run = Run([0.0, 0.0, 0.0])
    run.navigator.go_to(np.array([0.0, 0.0, 2.3]), np.array([-3.0, 0.0, 1.0]))
    run.run(5)
    run.walk_by([-3, 0.1], [1.2, 0], 6)
    run.people = [], None
    assert run.run(10)[-1, 2] == pytest.approx(1.3, abs=0.05)
    assert run.run(15)[-1, 2] > 2.2 and not run.cornered


def test_cornered_on_wheels_it_stops():
    run = Run([3.5, 0.0, 1.0], flight_limits("sim", [-4, -0.5, 0.5, 4, 0.5, 2.5]), Wheels())
    run.walk_by([0, 0], [1, 0], 3)
    assert run.navigator.cornered and not run.setpoints[-1].velocity.any()


def test_a_landing_moves_clear_of_where_someone_was_lost():
    run = Run([0, 0, 0])
    run.navigator.go_to(np.array([0.0, 0.0, 1.5]))
    run.run(4)
    run.people = [1.0, 0], None
    run.step()
    run.people = [], None
    run.navigator.descend(-0.2)
    path = run.run(3)
    assert np.linalg.norm(path[path[:, 2] < 0.03][0, :2] - [1, 0]) >= LIMITS.clearance


@settings(max_examples=30)
@given(seeds)
def test_robots_keep_apart_whatever_their_goals_and_whoever_chases_them(seed):
    random = np.random.default_rng(seed)
    runs = [Run([x, random.uniform(-3, 3), 1.0]) for x in (-2, 0, 2)]
    for _ in range(4):
        goal, people = random.uniform(-3, 3, 3), (random.uniform(-4, 4, (1, 2)), random.normal(0, 1, (1, 2)))
        for run in runs:
            run.navigator.go_to(goal)
            run.people = people
        for _ in range(50):
            Run.step_together(runs)
    for one, other in pairwise([*runs, runs[0]]):
        assert np.linalg.norm((one.path - other.path)[:, :2], axis=1).min() > 0.65


def test_two_robots_change_places():
    ends = np.array([[-2.0, 0, 1], [2, 0, 1]])
    runs = [Run(end) for end in ends]
    for run, end in zip(runs, ends[::-1], strict=True):
        run.navigator.go_to(end)
    for _ in range(300):
        Run.step_together(runs)
    assert np.array([run.path[-1] for run in runs]) == pytest.approx(ends[::-1], abs=0.05)
    assert np.linalg.norm(runs[0].path - runs[1].path, axis=1).min() >= LIMITS.separation


def test_a_silent_robot_on_the_floor_gets_more_room_for_good():
    run = Run([-3, 0, 2])
    run.surroundings.robot_at("drone2", 0.0, np.zeros(3))
    run.run(30)
    run.navigator.go_to(np.array([3.0, 0, 2]))
    path = run.run(16)
    assert np.linalg.norm(path[:, :2], axis=1).min() > 1.45 and path[-1, 0] > 2.9


@pytest.mark.parametrize(("look_at", "speed"), [([9, 0, 1], 1.0), ([-3, 9, 1], UNSEEN_SPEED)])
def test_it_goes_slowly_where_its_camera_has_not_looked(look_at, speed):
    run = Run([-3, 0, 1], filming=True)
    run.navigator.go_to(run.path[0], np.array(look_at))
    run.run(8)
    run.navigator.go_to(np.array([-1.1, 0, 1]))
    run.run(5)
    assert max(each.velocity[0] for each in run.setpoints) == pytest.approx(speed, abs=0.08)


def test_with_nobody_to_film_it_looks_along_a_long_way():
    run = Run([0, -3.5, 1], filming=True)
    run.navigator.go_to(np.array([0, 3.5, 1]), np.array([9.0, 0, 1]))
    run.run(4)
    assert run.setpoints[-1].yaw == pytest.approx(np.pi / 2, abs=0.1) and run.setpoints[-1].velocity[1] > 0.9
    run.run(9)
    assert run.navigator.heading_error < 0.01


def test_it_looks_for_someone_who_left_its_view_and_then_faces_its_target_again():
    run = Run([0, 0, 1.3], filming=True)
    run.navigator.go_to(run.path[0], np.array([9.0, 0, 1]))
    run.walk_by([2.8, 0], [0, 1], 2.6)
    run.people = [], None
    run.run(20)
    assert max(each.yaw for each in run.setpoints[60:]) > 0.3 and run.navigator.heading_error < 0.01


def test_an_orbit_of_goals_twice_a_second_is_one_smooth_motion_facing_the_centre():
    run = Run([-2.7, 0.0, 1.5])
    run.people = [0, 0], None
    for angle in np.pi + 0.09 * np.arange(60):
        run.navigator.go_to(np.array([2.7 * np.cos(angle), 2.7 * np.sin(angle), 1.5]), CENTRE)
        run.run(0.5)
    steady = run.setpoints[100:]
    speeds = [np.linalg.norm(each.velocity) for each in steady]
    assert 0.42 < min(speeds) < max(speeds) < 0.55
    assert max(np.linalg.norm(each.acceleration) for each in steady) < 0.4
    x, y, _ = (CENTRE - run.path[100:]).T
    assert np.abs(wrap_angle(np.arctan2(y, x) - [each.yaw for each in steady])).max() < 0.02


@settings(max_examples=50)
@given(seeds)
def test_a_route_is_clear_and_inside_the_fence(seed):
    random = np.random.default_rng(seed)
    centres = random.uniform(-2, 2, (random.integers(6), 2))
    start, goal = (-3.9, random.uniform(-4, 4)), (3.9, random.uniform(-4, 4))
    walls, fence = hazards.posts(centres, 1.5), np.array([-4.0, -4, 4, 4])
    way = np.array([start, *route.shortest_route(start, goal, hazards.NO_MOVERS, 0.0, walls, fence)])
    assert tuple(way[-1]) == goal and np.abs(way).max() <= 4
    assert (distance_to_segments(centres, way[:-1, None], way[1:, None]) >= 1.5).all()


def test_nothing_is_left_to_compile_in_the_air():
    rehearse()
    limits = flight_limits("sim", [-4, -4, 0, 4, 4, 2], 1, 1, [0, 0, 0, 1, 1, 1, 2, 2, 0, 3, 3, 1], 1)
    for wheels in (None, Wheels(1, 1)):
        run = Run([-3, 0, 1], limits, wheels, filming=True)
        run.surroundings.scanned(np.asfortranarray([[1, 3], [2, 3], [3, 3]], np.float32))
        run.surroundings.robot_at("drone2", 0, np.array([3, -3, 1]))
        run.navigator.go_to(np.array([3, 1, 1]), np.array([0, 0, 1]))
        run.walk_by([-1, 2], [0, 1], 1)
        run.navigator.descend(0)
        run.step(1)
    modules = avoidance, gaze, hazards, route, sight, smoothing, unseen
    kernels = {each for module in modules for each in vars(module).values() if isinstance(each, Dispatcher)}
    assert max(len(each.signatures) for each in kernels) == 1
