"""Depth from the floor, bone lengths and monocular 3d."""

from dataclasses import replace

import numpy as np
import pytest

from avp.geometry.camera import Camera, Intrinsics
from avp.geometry.skeleton import pelvis
from avp.geometry.transforms import look_at, rigid
from avp.pipeline.measures import score
from avp.sim.modelled_detector import KeypointErrors
from support.tracking import observe, standing, track, walking

LENS = Intrinsics.from_field_of_view(640, 480, 1.4)
CLEAN = KeypointErrors(sigma=0.012, swapped=0, outliers=0, missing=0)


def camera_at(angle):
    return Camera(
        "drone", LENS, look_at(np.array([4 * np.cos(angle), 4 * np.sin(angle), 1.6]), np.array([0, 0, 0.9]))
    )


def view_with_monocular(camera, truth, random, error):
    (view,) = observe([camera], [truth], random.integers(2**31), CLEAN)[0]
    monocular = (truth.joints - pelvis(truth.joints)[:, None]) @ camera.rotation
    monocular += random.normal(0, error, monocular.shape)
    return replace(view, detections=replace(view.detections, monocular=monocular))


def thigh(people):
    return np.linalg.norm(people.joints[0, 11:13] - people.joints[0, 13:15], axis=-1).mean()


@pytest.mark.parametrize("size", [0.8, 1.0, 1.15])
def test_the_floor_tells_a_fixed_camera_how_far_and_how_tall_someone_is(size):
    truths = [replace(truth, joints=size * truth.joints) for truth in walking(1, seconds=8)]
    estimates = track(observe([camera_at(0)], truths, errors=CLEAN), floor=0.0)
    offsets = [
        pelvis(ours.joints - true.joints) for ours, true in zip(estimates[50:], truths[50:], strict=True)
    ]
    assert np.linalg.norm(offsets, axis=-1).mean() < 0.2
    assert thigh(estimates[-1]) == pytest.approx(thigh(truths[-1]), rel=0.12)


def test_people_do_not_shrink_when_nothing_fixes_their_size():
    estimates = track(observe([camera_at(0)], walking(1, seconds=60, fps=10), errors=CLEAN))
    sizes = [thigh(people) for people in estimates if len(people)]
    assert np.mean(sizes[-100:]) == pytest.approx(np.mean(sizes[:100]), rel=0.15)


def test_a_circling_camera_with_a_noisy_pose():
    random = np.random.default_rng(0)
    truths = [standing([(0, 0)], frame / 10) for frame in range(120)]
    instants = []
    for truth in truths:
        camera = camera_at(0.25 * truth.stamp)
        view = view_with_monocular(camera, truth, random, 0.08)
        reported = rigid(camera.rotation, camera.position + random.normal(0, 0.02, 3))
        instants.append([replace(view, camera=Camera("drone", LENS, reported, 0.02, 0.005))])
    assert score(track(instants, floor=0.0)[40:], truths[40:]).error_mm < 130


def test_monocular_3d_tells_an_arm_held_forward_from_one_held_back():
    camera, random = camera_at(0), np.random.default_rng(0)
    for reach in (0.5, -0.5):
        truths = [standing([(0, 0)], frame / 10) for frame in range(30)]
        instants = []
        for truth in truths:
            truth.joints[0, [7, 9]] = truth.joints[0, 5] + np.outer([0.52, 1], [reach, 0, -0.1])
            instants.append([view_with_monocular(camera, truth, random, 0.03)])
        joints = track(instants, floor=0.0)[-1].joints[0]
        assert joints[9, 0] - joints[5, 0] == pytest.approx(reach, abs=0.15)
