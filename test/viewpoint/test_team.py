"""Teams that jump half a metre towards each goal, around people who stand still."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from avp.geometry.camera import Camera, Intrinsics
from avp.geometry.fence import Fence
from avp.geometry.transforms import look_at, wrap_angle
from avp.robots.surroundings import Surroundings
from avp.viewpoint.flight import bearing, direction, heading
from avp.viewpoint.formation import formation
from avp.viewpoint.gain import Candidates, after_views, expected_gains
from avp.viewpoint.limits import FlightLimits
from avp.viewpoint.policies import FLIGHT_POLICIES
from avp.viewpoint.team import Team
from support.tracking import standing

LIMITS = FlightLimits(Fence(np.array([-4, -4, 0.5]), np.array([4, 4, 2.5])))
PILLAR = Fence(np.array([-0.5, -3.4, 0]), np.array([0.5, -2.2, 3]))
LENS = Intrinsics.from_field_of_view(640, 480, 1.4)
MIDDLE = np.array([0.0, 0.0, 1.0])


def facing(position, target=MIDDLE):
    return Camera("camera", LENS, look_at(position, np.append(target[:2], position[2] - 0.5)))


def at(degrees):
    return facing(3 * direction(np.radians(degrees)) + (0, 0, 1.5))


def people_at(places, stamp=0.0):
    people = standing(places, stamp)
    return replace(people, covariance=np.broadcast_to(0.05**2 * np.eye(3), people.covariance.shape))


def fly(policy, degrees, steps=40, limits=LIMITS, places=((0, 0),), **others):
    """Each round's cameras and goals."""
    cameras = {f"drone{number}": at(angle) for number, angle in enumerate(degrees)}
    team, rounds = Team(policy, dict.fromkeys(cameras, limits)), []
    for step in range(steps):
        goals = team.next_viewpoints(people_at(places, step / 2), cameras, **others)
        rounds.append((cameras, goals))
        ways = {name: goal.position - cameras[name].position for name, goal in goals.items()}
        cameras = {
            name: facing(cameras[name].position + way / max(2 * np.linalg.norm(way), 1), goals[name].look_at)
            for name, way in ways.items()
        }
    return rounds


def degrees_apart(first, second):
    return abs(np.degrees(wrap_angle(bearing(first.position) - bearing(second.position))))


@pytest.mark.parametrize("start", [30, 175])
@pytest.mark.parametrize("policy", ["greedy", "orbit", "hover", "random", "max_azim", "actor"])
def test_two_drones_come_to_look_from_about_a_right_angle_apart(policy, start):
    angles = [degrees_apart(*cameras.values()) for cameras, _ in fly(policy, [0, start])[15:]]
    assert np.median(np.abs(np.subtract(angles, 90))) < 25


@pytest.mark.parametrize("policy", ["greedy", "hover"])
def test_a_drone_looks_across_a_fixed_cameras_line_of_sight(policy):
    fixed = at(0)
    angles = [
        degrees_apart(cameras["drone0"], fixed) for cameras, _ in fly(policy, [170], fixed=[fixed])[15:]
    ]
    assert np.median(np.abs(np.subtract(angles, 90))) < 25


def test_greedy_drones_share_out_people_who_do_not_fit_in_one_image():
    places = [(0, 3.5), (0, -3.5)]
    narrow = FlightLimits(Fence(np.array([-2, -1.5, 0.5]), np.array([2, 1.5, 2.5])))
    cameras, _ = fly("greedy", [0, 180], 20, narrow, places)[-1]
    shown = np.array([camera.sees(people_at(places).joints).mean(axis=1) for camera in cameras.values()])
    assert (shown.max(axis=0) > 0.9).all()


@pytest.mark.parametrize("policy", FLIGHT_POLICIES)
def test_the_safety_layer_accepts_every_goal_among_obstacles_and_robots(policy):
    limits, landed = replace(LIMITS, obstacles=(PILLAR,), separation=1.3), np.array([0.0, 2.7, 0.0])
    for step, (cameras, goals) in enumerate(fly(policy, [180, 220, 0], 30, limits, idle=[landed])):
        for name, goal in goals.items():
            known = Surroundings(limits)
            known.see(people_at([(0, 0)], step / 2))
            known.robot_at("landed", step / 2, landed)
            for other in cameras.keys() - {name}:
                known.robot_at(other, step / 2, cameras[other].position)
            assert known.refusal(goal, step / 2) == ""
        for first, second in combinations(goals.values(), 2):
            assert np.linalg.norm((first.position - second.position)[:2]) >= limits.separation


def test_an_orbit_passes_an_obstacle():
    rounds = fly("orbit", [180], limits=replace(LIMITS, obstacles=(PILLAR,)))
    assert (
        wrap_angle(np.diff([bearing(cameras["drone0"].position) for cameras, _ in rounds])).sum() > 2 * np.pi
    )


@pytest.mark.parametrize("policy", FLIGHT_POLICIES)
def test_a_robot_that_is_lost_is_forgotten_and_may_come_back(policy):
    cameras = {"first": at(0), "second": at(90)}
    team = Team(policy, dict.fromkeys(cameras, LIMITS))
    for step, present in enumerate([["first", "second"], ["second"], [], ["first", "second"]]):
        goals = team.next_viewpoints(people_at([(0, 0)], step / 2), {name: cameras[name] for name in present})
        assert list(goals) == present
        if present == ["second"]:
            assert not team.policies["second"].company.robots


def test_with_nobody_in_view_every_robot_turns_on_the_spot():
    rounds = fly("greedy", [0, 90], 14, places=[])
    for name, first in rounds[0][0].items():
        np.testing.assert_allclose(rounds[-1][0][name].position, first.position)
        assert wrap_angle(np.diff([heading(cameras[name]) for cameras, _ in rounds])).sum() > 2 * np.pi


@pytest.mark.parametrize("policy", FLIGHT_POLICIES)
def test_a_robot_that_cannot_climb_keeps_its_cameras_height(policy):
    flat = FlightLimits(Fence(np.array([-4, -4, 0.98]), np.array([4, 4, 1.02])))
    assert {goals["drone0"].position[2] for _, goals in fly(policy, [0], 4, flat)} == {1.5}


def test_a_view_is_worth_less_once_another_has_seen_the_same():
    people = people_at([(0, 0)])
    people = replace(people, covariance=9 * people.covariance)
    choices = Candidates.of([at(0), at(90)])
    same, across = expected_gains(after_views(people, Candidates.of([at(0)])), choices)[:, 0]
    assert across > 5 * same
    away = Candidates.of([facing(np.array([3.0, 0, 1.5]), np.array([9.0, 0, 1]))])
    np.testing.assert_array_equal(after_views(people, away).covariance, people.covariance)


@settings(max_examples=60)
@given(st.lists(st.floats(-np.pi, np.pi), min_size=1, max_size=4))
def test_a_formation_is_spread_and_stays_as_it_is(azimuths):
    places = formation(np.array(azimuths))
    assert all(abs(wrap_angle(one - other)) > np.pi / 2 - 1e-6 for one, other in combinations(places, 2))
    np.testing.assert_allclose(wrap_angle(formation(wrap_angle(places)) - places), 0, atol=1e-6)
