from dataclasses import replace

import numpy as np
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
    about_turn = np.diag([-1.0, 1, -1, 1])
    rig = [replace(each, T_world_camera=each.T_world_camera @ about_turn) for each in RING]
    for facing in range(len(RING)):
        cameras = [*rig[:facing], RING[facing], *rig[facing + 1 :]]
        assert rig_policy("scout").choose(Situation(unsure([(0, 0)]), cameras)) == facing


def test_it_stops_only_if_it_may_and_is_sure():
    def choice(sigma, may_stop):
        return rig_policy("scout").choose(Situation(unsure([(0, 0)], sigma), RING, [0, 2], may_stop=may_stop))

    assert choice(0.015, may_stop=True) is None
    assert choice(0.015, may_stop=False) not in (None, 0, 2)
    assert choice(0.3, may_stop=True) not in (None, 0, 2)


def test_a_crowd_gets_more_views_than_one_person():
    def views(people):
        chooser, tracker = Chooser(rig_policy("scout"), "auto"), Tracker()
        return np.mean(
            [len(chooser.look(tracker, frame.views)) for frame in modelled_scene(people, 12).frames()]
        )

    assert views(5) > views(1) + 1


def test_every_camera_gets_a_turn_in_the_end():
    """Even one that faces away from everyone, for it may show a newcomer."""
    frames = modelled_scene(
        1,
        [*RING[:4], replace(RING[5], T_world_camera=RING[5].T_world_camera @ np.diag([-1.0, 1, -1, 1]))],
        frames=40,
    ).frames()
    chooser, tracker = Chooser(rig_policy("scout"), 2), Tracker()
    assert {index for frame in frames for index in chooser.look(tracker, frame.views)} == set(range(5))
