"""What a robot knows, and the goals that it refuses."""

import numpy as np
import pytest

from avp.robots.hazards import WEIGHT
from avp.robots.limits import flight_limits
from avp.robots.people import MEMORY, PeopleMemory
from avp.robots.surroundings import SEEN_FOR, Surroundings
from avp.robots.unseen import GUESSES, MISSED_FOR
from avp.viewpoint.flight import Viewpoint
from support.flight import people_at
from support.navigation import LIMITS, camera_at

CENTRE = np.array([0.0, 0.0, 1.0])
FURNISHED = flight_limits("sim", obstacles=[2, 2, 0, 3, 3, 0.8])


@pytest.mark.parametrize(
    ("position", "look_at", "reason"),
    [
        ([np.nan, 0, 1], CENTRE, "finite"),
        ([-3, 0, 1], [np.inf, 0, 0], "finite"),
        ([4.01, 0, 1], CENTRE, "(4.01, 0, 1) is outside the fence"),
        ([-3, 0, 0.2], CENTRE, "outside the fence"),
        ([-1, 0, 2.5], CENTRE, "1.00 m from a person"),
        ([2.2, 0, 1], CENTRE, "1.20 m from a person or their path"),
        ([2.5, 2.5, 2], CENTRE, "obstacle"),
        ([3.2, 2.5, 0.6], CENTRE, "obstacle"),
        ([-3, -2.2, 2.5], CENTRE, "0.80 m from drone2"),
    ],
)
def test_unsafe_goals_are_refused_with_the_reason(position, look_at, reason):
    surroundings = Surroundings(FURNISHED)
    surroundings.see(people_at(0.0, [0, 0], [1, 0]))
    surroundings.robot_at("drone2", 0.0, np.array([-3.0, -3, 0]))
    surroundings.robot_at("drone2", 0.0, np.full(3, np.nan))
    assert reason in surroundings.refusal(Viewpoint(np.array(position), np.array(look_at)), 0.0)
    assert surroundings.refusal(Viewpoint(np.array([-1.5, 0, 1]), CENTRE), 0.0) == ""


def test_a_take_off_waits_for_a_walker_who_is_still_far_off():
    surroundings = Surroundings(LIMITS)
    surroundings.see(people_at(0.0, [-3.5, 0], [1, 0]))
    assert surroundings.refusal(Viewpoint(CENTRE, CENTRE), 0.0) == ""
    assert "their path" in surroundings.take_off_refusal(np.zeros(3), 1.0, 0.0)


def test_a_camera_shows_nothing_aside_behind_people_or_obstacles_or_for_ever():
    surroundings = Surroundings(FURNISHED)
    assert not surroundings.has_seen(0.0, 1.0, 1.0, 0.0)
    surroundings.looked(0.0, camera_at([-2, 1, 1], 0))
    surroundings.see(people_at(0.0, [0, 0]))
    assert surroundings.has_seen(0.0, 1.0, 1.0, 0.0) and surroundings.has_seen(-1.0, 0.5, 1.0, 0.0)
    for x, y in [(-3.0, 1.0), (-1.5, 3.0), (2.0, -1.0), (3.8, 3.0)]:
        assert not surroundings.has_seen(x, y, 1.0, 0.0)
    assert not surroundings.has_seen(0.0, 1.0, 1.0, SEEN_FOR + 0.1)


def guesses_after(seconds, place, velocity, then=()):
    """Someone is seen once by a camera at the origin that faces +x, and `then` others are."""
    surroundings = Surroundings(LIMITS)
    for now in np.arange(0, seconds, 0.1):
        surroundings.looked(now, camera_at(CENTRE, 0))
        people = people_at(now, place, velocity) if now == 0 else people_at(now, then if now > 0.5 else [])
        people.ids[:] += now > 0
        surroundings.see(people)
    movers, _ = surroundings.hazards(now, 0.4, guesses=True)
    return movers[movers[:, WEIGHT] < 0.1, :2]


def test_whoever_walks_out_of_view_may_be_anywhere_out_of_view_for_a_while():
    guesses = guesses_after(6, [2.5, 1.9], [0, 1])
    assert len(guesses) == GUESSES and guesses.std(axis=0).min() > 0.5 and np.abs(guesses).max() <= 4
    assert (np.abs(np.arctan2(guesses[:, 1], guesses[:, 0])) > 0.4).mean() > 0.9
    assert len(guesses_after(MISSED_FOR + 0.5, [2.5, 1.9], [0, 1])) == 0


def test_nobody_is_looked_for_who_vanished_in_plain_view_or_came_back_under_another_id():
    assert len(guesses_after(1, [3, 0], [0, 0])) == 0
    assert len(guesses_after(1, [2.5, 1.9], [0, 1], then=[2.8, 1.9])) == 0


def test_a_track_that_leaps_to_someone_else_or_drifts_back_into_view_finds_nobody():
    for place, deviation, guesses in [([3, -1], 0.0, GUESSES), ([2.9, 2], 0.3, GUESSES), ([2.9, 2], 0.1, 0)]:
        surroundings = Surroundings(LIMITS)
        for now, people in enumerate([[2.5, 1.9], [2.5, 2.4], place]):
            surroundings.looked(now / 10, camera_at(CENTRE, 0))
            skeletons = people_at(now / 10, people)
            skeletons.covariance[..., 0, 0] = deviation**2
            surroundings.see(skeletons)
        assert (surroundings.hazards(0.2, 0.4, guesses=True)[0][:, WEIGHT] < 0.1).sum() == guesses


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


def test_a_scan_is_thinned_and_replaces_the_last():
    surroundings = Surroundings(LIMITS)
    surroundings.scanned(np.array([[1.0, 1.0], [1.001, 1.0], [np.nan, 0], [np.inf, 1], [2, 1]]))
    assert surroundings.hazards(0.0, 0.4, guesses=False)[1].tolist() == [[1, 1, 1, 1, 0.4], [2, 1, 2, 1, 0.4]]
    surroundings.scanned(np.zeros((0, 2)))
    assert len(surroundings.hazards(0.0, 0.4, guesses=False)[1]) == 0
