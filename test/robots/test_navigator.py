"""The safety logic on its own, with a robot that follows perfectly."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from avp.geometry.transforms import wrap_angle
from avp.robots.limits import flight_limits
from avp.robots.navigator import YAW_RATE, Navigator, refusal
from avp.robots.people import MEMORY, PeopleMemory, distance_to_segments
from avp.robots.route import shortest_route
from avp.viewpoint.flight import Viewpoint
from support.flight import crowd_at, people_at

DT = 0.05
LIMITS = flight_limits("sim")
NOBODY = crowd_at([])
CENTRE = np.array([0.0, 0.0, 1.0])
seeds = st.integers(0, 2**32 - 1)


def fly(navigator, seconds, crowd=NOBODY):
    return [navigator.step(DT, crowd) for _ in range(round(seconds / DT))]


def positions(setpoints):
    return np.array([setpoint.position for setpoint in setpoints])


@settings(max_examples=20)
@given(seeds, st.floats(0.1, 1.0))
def test_no_goals_or_people_break_the_fence_or_the_limits(seed, speed):
    random = np.random.default_rng(seed)
    size = random.uniform(0.1, 4, 3)
    limits = flight_limits("crazyflie", [*-size, *size], speed=speed)
    navigator = Navigator(limits, random.uniform(-size, size), 0.0)
    path, steps = [navigator.setpoint], []
    for _ in range(16):
        navigator.go_to(random.uniform(-6, 6, 3), random.uniform(-6, 6, 3))
        count = random.integers(4)
        crowd = crowd_at(random.uniform(-4, 4, (count, 2)), random.normal(0, 2, (count, 2)))
        for dt in random.uniform(0.01, 0.2, 6):
            steps.append(dt)
            path.append(navigator.step(dt, crowd))

    def rate(values):
        return np.linalg.norm(np.diff(values, axis=0), axis=1) / steps

    assert limits.fence.contains(positions(path), margin=-1e-9).all()
    assert rate(positions(path)).max() <= speed + 1e-6
    assert rate([setpoint.velocity for setpoint in path]).max() <= 2.5 * speed
    assert rate([setpoint.acceleration for setpoint in path]).max() <= 26 * speed
    turns = wrap_angle(np.diff([setpoint.yaw for setpoint in path]))
    assert np.abs(turns / steps).max() <= YAW_RATE + 1e-6


@settings(max_examples=20)
@given(seeds)
def test_it_goes_around_people_who_stand_still(seed):
    random = np.random.default_rng(seed)
    crowd = crowd_at(random.uniform(-1.2, 1.2, (random.integers(1, 4), 2)))
    start, goal = np.array([[-3.5, random.uniform(-3, 3), 1.0], [3.5, random.uniform(-3, 3), 2.0]])
    navigator = Navigator(LIMITS, start, 0.0)
    navigator.go_to(goal, CENTRE)
    path = positions(fly(navigator, 15, crowd))
    assert crowd.distances(path[:, :2], 0.0).min() >= LIMITS.clearance
    assert np.linalg.norm(path[-1] - goal) < 0.05


@settings(max_examples=20)
@given(seeds, st.floats(0.3, 1.2), st.floats(-0.5, 0.5))
def test_holding_position_it_gives_way_to_a_walker_and_comes_back(seed, pace, miss):
    angle = np.random.default_rng(seed).uniform(0, 2 * np.pi)
    along, across = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    navigator = Navigator(LIMITS, CENTRE, 0.0)
    for now in np.arange(0, 7 / pace, DT):
        walker = (pace * now - 3.5) * along + miss * across
        position = navigator.step(DT, crowd_at(walker, pace * along)).position
        assert np.linalg.norm(position[:2] - walker) >= LIMITS.clearance
    assert np.linalg.norm(fly(navigator, 8)[-1].position - CENTRE) < 0.05


@pytest.mark.parametrize("heading", [0.0, 0.3, -0.6])
def test_it_keeps_the_clearance_from_someone_who_sets_off_before_their_track_shows_it(heading):
    navigator = Navigator(LIMITS, np.array([0.5, 0.0, 1.5]), 0.0)
    pace = 0.9 * LIMITS.speed  # head-on, a faster walker outruns it
    start, velocity = np.array([-2.0, 0.0]), pace * np.array([np.cos(heading), np.sin(heading)])
    navigator.go_to(np.array([-0.4, 0.0, 1.5]))

    def tracked(position, velocity):
        return replace(crowd_at(position, velocity), deviations=np.array([0.06]))  # one camera's best

    fly(navigator, 5, tracked(start, np.zeros(2)))
    for now in np.arange(0, 3.5, DT):
        walker = start + velocity * np.clip(now - 0.2, 0, None)  # the mean of gathering pace
        position = navigator.step(DT, tracked(walker, velocity * (now > 0.4))).position
        assert np.linalg.norm(position[:2] - walker) >= LIMITS.clearance


@pytest.mark.parametrize(("deviation", "wider"), [(0.2, 0.4), (5.0, 0.6), (np.nan, 0.6), (np.inf, 0.6)])
def test_an_uncertain_track_gets_a_wider_berth_up_to_a_limit(deviation, wider):
    def nearest(people):
        memory, navigator = PeopleMemory(), Navigator(LIMITS, np.array([-3.5, 0.0, 1.5]), 0.0)
        memory.add(people)
        navigator.go_to(np.array([-1.5, 0.0, 1.5]))
        return np.linalg.norm(positions(fly(navigator, 6, memory.crowd(0.0)))[:, :2], axis=1).min()

    exact, vague = people_at(0.0, [0, 0]), people_at(0.0, [0, 0])
    exact.covariance[..., 2, 2] = 1.0  # height does not count
    vague.covariance[..., 0, 0] = deviation**2
    assert nearest(vague) - nearest(exact) == pytest.approx(wider, abs=0.05)


def test_against_the_fence_it_steps_aside():
    navigator = Navigator(LIMITS, np.array([3.8, 0.0, 1.5]), 0.0)
    for x in np.arange(0, 3.8, DT):
        position = navigator.step(DT, crowd_at([x, 0], [1, 0])).position
        assert np.linalg.norm(position[:2] - [x, 0]) >= LIMITS.clearance


def test_giving_way_on_take_off_does_not_drag_it_along_the_floor():
    navigator = Navigator(LIMITS, np.zeros(3), 0.0)
    navigator.go_to(CENTRE)
    x, y, z = fly(navigator, 1, crowd_at([1, 0], [-1, 0]))[-1].position
    assert np.hypot(x, y) > 0.25 and z > 0.25


def test_it_waits_where_people_block_the_way():
    corridor = flight_limits("sim", [-4, -1, 0.5, 4, 1, 2.5])
    navigator = Navigator(corridor, np.array([-3.0, 0.0, 1.5]), 0.0)
    navigator.go_to(np.array([3.0, 0.0, 1.5]))
    path = positions(fly(navigator, 15, crowd_at([0, 0])))
    assert np.linalg.norm(path[:, :2], axis=1).min() >= corridor.clearance


def test_an_orbit_of_goals_twice_a_second_is_one_smooth_motion_facing_the_centre():
    navigator = Navigator(LIMITS, np.array([-3.0, 0.0, 1.5]), 0.0)
    path = []
    for angle in np.pi + 0.12 * np.arange(60):
        navigator.go_to(np.array([3 * np.cos(angle), 3 * np.sin(angle), 1.5]), CENTRE)
        path += fly(navigator, 0.5, crowd_at([0, 0]))
    path = path[100:]
    speeds = [np.linalg.norm(setpoint.velocity) for setpoint in path]
    assert 0.65 < min(speeds) < max(speeds) < 0.8
    assert max(np.linalg.norm(setpoint.acceleration) for setpoint in path) < 0.4
    x, y, _ = (CENTRE - positions(path)).T
    assert np.abs(wrap_angle(np.arctan2(y, x) - [setpoint.yaw for setpoint in path])).max() < 0.02


@settings(max_examples=50)
@given(seeds)
def test_a_route_is_clear_and_inside_the_fence(seed):
    random = np.random.default_rng(seed)
    centres = random.uniform(-2, 2, (random.integers(6), 2))
    start, goal = np.array([-3.9, random.uniform(-4, 4)]), np.array([3.9, random.uniform(-4, 4)])
    route = shortest_route(start, goal, centres, np.full(len(centres), 1.5), LIMITS.fence)
    assert np.array_equal(route[[0, -1]], [start, goal])
    assert np.abs(route).max() <= 4
    assert (distance_to_segments(centres, route[:-1, None], route[1:, None]) >= 1.5).all()


@pytest.mark.parametrize(
    ("position", "look_at", "reason"),
    [
        ([np.nan, 0, 1], CENTRE, "finite"),
        ([-3, 0, 1], [np.inf, 0, 0], "finite"),
        ([4.01, 0, 1], CENTRE, "(4.01, 0, 1) is outside the fence"),
        ([-3, 0, 0.2], CENTRE, "outside the fence"),
        ([-1, 0, 2.5], CENTRE, "1.00 m from a person"),
        ([2.2, 0, 1], CENTRE, "1.20 m from a person or their path"),
    ],
)
def test_unsafe_goals_are_refused_with_the_reason(position, look_at, reason):
    crowd = crowd_at([0, 0], [1, 0])
    assert reason in refusal(Viewpoint(np.array(position), np.array(look_at)), LIMITS, crowd)
    assert refusal(Viewpoint(np.array([-1.5, 0, 1]), CENTRE), LIMITS, crowd) == ""


def test_someone_lost_counts_until_newer_skeletons_have_long_lacked_them():
    memory = PeopleMemory()
    memory.add(people_at(10.0, [1, 1], [1, 0]))
    assert len(memory.crowd(1000.0).positions) == 1
    memory.add(people_at(12.0, []))
    last_seen_and_heading = np.array([[1.0, 1.0], [3.0, 1.0]])
    assert memory.crowd(12.0).distances(last_seen_and_heading, 0.0) == pytest.approx(0)
    memory.add(people_at(10.1 + MEMORY, []))
    assert len(memory.crowd(10.1 + MEMORY).positions) == 0


def test_a_person_with_missing_hips_and_no_velocity_still_counts():
    people = people_at(0.0, [[1, 2], [3, 3]], [[np.nan, np.inf], [0, 0]])
    people.joints[0, 11:] = people.joints[1] = np.nan
    memory = PeopleMemory()
    memory.add(people)
    assert memory.crowd(0.0).heading_for(1.0).tolist() == [[1, 2]]
