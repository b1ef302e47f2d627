import numpy as np
import pytest

from avp.geometry.skeleton import pelvis
from avp.training.exam import HeldOut
from avp.training.trainer import Exam
from avp.viewpoint.rig import GreedyCamera
from support.scenes import modelled_scene


def held_out(scene, one_target):
    return HeldOut([scene], Exam("monocular", "hip_aligned_mm", (2,), one_target=one_target), 1)


def test_everyone_is_the_target_in_turn(monkeypatch):
    scene, places = modelled_scene(people=3, cameras=4, frames=3), []
    of_all = held_out(scene, False).marks("greedy", 2)
    of_each = held_out(scene, True).marks("greedy", 2)
    assert of_each.errors_mm == pytest.approx(of_all.errors_mm) and of_each.views.tolist() == [2]

    class Follower(GreedyCamera):
        follow = staticmethod(places.append)

    monkeypatch.setattr("avp.training.exam.rig_policy", lambda *_: Follower())
    held_out(scene, True).marks("follower", 2)
    np.testing.assert_allclose(places, pelvis(scene.frames()[0].labels.joints))


@pytest.mark.parametrize(
    ("cameras", "labels", "views"), [(4, True, [2, "auto"]), (4, False, [2]), (11, False, [2, 4, "auto"])]
)
def test_a_policy_is_never_given_all_the_views_that_it_is_measured_by(cameras, labels, views):
    scene = modelled_scene(1, cameras, 3, labels=labels)
    assert HeldOut([scene], Exam("filter", "error_mm", (2, 4, "auto")), 1).views == views
