from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from avp.fusion.tracker import Tracker
from avp.geometry.skeleton import Skeletons
from avp.geometry.transforms import rigid
from avp.sim.ring import ring
from avp.viewpoint.chooser import Chooser
from avp.viewpoint.policies import rig_policy
from avp.viewpoint.rig import Situation
from avp.viewpoint.scout_state import ScoutState
from support.scenes import modelled_scene
from support.tracking import standing

RING = ring(8, 0)
ABOUT_TURN = np.diag([-1.0, 1, -1, 1])


def views_taken(scene, views):
    chooser, tracker = Chooser(rig_policy("scout"), views), Tracker()
    return [chooser.look(tracker, frame.views) for frame in scene.frames()]


def unsure(places, sigma=0.2):
    people = standing(places)
    return replace(people, covariance=people.covariance + sigma**2 * np.eye(3))


@settings(max_examples=15)
@given(st.floats(-3, 3), st.tuples(*[st.floats(-50, 50)] * 3), st.permutations(range(3)))
def test_the_state_ignores_where_the_world_is_and_the_order_of_people(angle, shift, order):
    people, turn = unsure([(0, 0), (1, 0.5), (-0.6, 1)]), Rotation.from_euler("z", angle).as_matrix()
    moved = replace(people, joints=people.joints @ turn.T + shift).select(order)
    rig = [replace(each, T_world_camera=rigid(turn, np.array(shift)) @ each.T_world_camera) for each in RING]
    here, _ = ScoutState().features(Situation(people, RING, [2]))
    there, _ = ScoutState().features(Situation(moved, rig, [2]))
    np.testing.assert_allclose(there, here[:, order], atol=1e-3)


def test_a_person_collapsed_onto_a_lens_gives_finite_features():
    people = Skeletons.exact(0.0, np.broadcast_to(RING[0].position, (2, 17, 3)))
    assert all(np.isfinite(each).all() for each in ScoutState().features(Situation(people, RING, [1])))


def test_it_does_not_choose_a_camera_that_faces_away():
    rig = [replace(each, T_world_camera=each.T_world_camera @ ABOUT_TURN) for each in RING]
    for facing in range(len(RING)):
        cameras = [*rig[:facing], RING[facing], *rig[facing + 1 :]]
        assert rig_policy("scout").choose(Situation(unsure([(0, 0)]), cameras)) == facing


def test_it_stops_only_if_it_may_and_is_sure():
    def choice(sigma, may_stop):
        return rig_policy("scout").choose(Situation(unsure([(0, 0)], sigma), RING, [0], may_stop=may_stop))

    assert choice(0.015, may_stop=False) not in (None, 0)
    assert choice(0.3, may_stop=True) not in (None, 0)
    assert max(map(len, views_taken(modelled_scene(1, 12), "auto"))) < 8


def test_a_crowd_gets_more_views_than_one_person():
    one, five = (np.mean(list(map(len, views_taken(modelled_scene(n, 12), "auto")))) for n in (1, 5))
    assert five > one + 1


@pytest.mark.parametrize(("height", "seconds"), [(50, 3), (0, 27)])
def test_a_camera_that_shows_nobody_still_gets_its_turn(height, seconds):
    """Soon if no other camera shows what it faces, and else in the end."""
    away = rigid(np.eye(3), np.array([0, 0, height])) @ RING[5].T_world_camera @ ABOUT_TURN
    scene = modelled_scene(1, [*RING[:4], replace(RING[5], T_world_camera=away)], frames=2 * seconds)
    turns = sum(4 in taken for taken in views_taken(scene, 2))
    assert 1 <= turns <= 2
