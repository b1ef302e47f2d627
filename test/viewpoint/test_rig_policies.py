from dataclasses import replace

import numpy as np
import pytest

from avp.errors import InputError
from avp.geometry.camera import Camera, Intrinsics
from avp.geometry.transforms import look_at, wrap_angle
from avp.viewpoint.gain import Candidates, expected_gains
from avp.viewpoint.policies import RIG_POLICIES, default_rig_policy, rig_policy
from avp.viewpoint.rig import Situation
from support.tracking import standing

LENS = Intrinsics.from_field_of_view(1280, 720, 1.4)
ANGLES = np.radians(np.arange(0, 360, 45))
RING = [
    Camera(
        str(index),
        LENS,
        look_at(np.array([4 * np.cos(angle), 4 * np.sin(angle), 1.2]), np.array([0, 0, 1.0])),
    )
    for index, angle in enumerate(ANGLES)
]


def unsure_along_x(places):
    people = standing(places)
    return replace(people, covariance=people.covariance + np.diag([0.3, 0.02, 0.02]) ** 2)


def choose(policy, people, count):
    taken = []
    for _ in range(count):
        taken.append(policy.choose(Situation(people, RING, taken)))
    return taken


@pytest.mark.parametrize("name", RIG_POLICIES)
@pytest.mark.parametrize("places", [[], [(0, 0)]])
def test_no_camera_is_taken_twice_and_the_seed_settles_the_order(name, places):
    order = choose(rig_policy(name, 3), unsure_along_x(places), 8)
    assert sorted(order) == list(range(8))
    assert order == choose(rig_policy(name, 3), unsure_along_x(places), 8)


def test_greedy_looks_across_the_uncertain_direction():
    assert choose(rig_policy("greedy"), unsure_along_x([(0, 0)]), 1)[0] in (2, 6)


def test_a_hidden_person_gains_little():
    gains = expected_gains(unsure_along_x([(0, 0), (0, 1)]), Candidates.of(RING))
    assert gains[2, 0] < 0.3 * gains[6, 0]


def test_nothing_is_gained_behind_the_camera():
    assert expected_gains(unsure_along_x([(6, 0)]), Candidates.of(RING))[0, 0] == 0


def test_greedy_goes_round_all_cameras_while_it_knows_nobody():
    policy = rig_policy("greedy")
    assert {choose(policy, standing([]), 1)[0] for _ in RING} == set(range(8))


def test_max_azim_follows_the_papers_angles():
    taken = choose(rig_policy("max_azim", 1), standing([]), 8)
    wanted = np.radians([0, 90, 180, 270, 45, 135, 225, 315])
    np.testing.assert_allclose(wrap_angle(ANGLES[taken] - ANGLES[taken[0]] - wanted), 0, atol=1e-9)


def test_an_unknown_policy_lists_the_known_ones():
    with pytest.raises(InputError, match=r"'gredy'.*Did you mean 'greedy'.*max_azim"):
        rig_policy("gredy")


def test_scout_is_the_default_in_domes_and_for_stopping():
    assert [default_rig_policy(*case) for case in ((31, 3), (5, "auto"), (5, 3))] == [
        "scout",
        "scout",
        "greedy",
    ]
