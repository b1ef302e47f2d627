from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from avp.geometry.skeleton import MIRROR
from avp.viewpoint.papers.glimpse import FEATURES, NOBODY, detections_of, glimpse, traits
from avp.viewpoint.papers.settings import ActorSettings, PoseDrlSettings
from avp.viewpoint.papers.sphere import canvas, move
from avp.viewpoint.papers.state import COVER, Knowledge, mirrored, state
from support.scenes import modelled_scene

seeds, counts = st.integers(0, 10_000), st.integers(2, 40)


def random_rig(seed, count):
    """With two rows of padding, and some cameras taken, the first among them."""
    random = np.random.default_rng(seed)
    angles = np.vstack([random.uniform([-np.pi, -1.5], [np.pi, 1.5], (count, 2)), np.full((2, 2), np.nan)])
    return angles[None], np.arange(count + 2)[None] < random.integers(1, count), np.array([0])


@given(seeds, counts, st.floats(-np.pi, np.pi))
def test_the_canvas_counts_every_camera_and_turns_with_the_agent(seed, count, turn):
    angles, taken, here = random_rig(seed, count)
    bins = canvas(angles, taken, here)
    np.testing.assert_allclose(bins.sum(axis=(2, 3)), [[taken.sum(), count]], rtol=1e-5)
    assert bins[0, 0, 2, 0] >= 1  # the agent's own camera
    angles[..., 0] = (angles[..., 0] + turn + np.pi) % (2 * np.pi) - np.pi
    np.testing.assert_allclose(canvas(angles, taken, here), bins, atol=1e-5)


@given(seeds, counts)
def test_a_turn_reaches_the_camera_it_points_at_unless_that_was_taken(seed, count):
    angles, taken, here = random_rig(seed, count)
    for aim in range(count):
        (camera,), (revisit,) = move(angles, taken, here, angles[:, aim] - angles[:, 0] + [2 * np.pi, 0])
        assert revisit == taken[0, aim]
        assert camera < count and not taken[0, camera] and (revisit or camera == aim)


@pytest.fixture(scope="module")
def frame():
    return modelled_scene(people=3, frames=1).frames()[0]


def test_detections_go_to_their_people_with_sides_swapped_too(frame):
    view, joints = max(frame.views, key=lambda view: len(view.detections)), frame.labels.joints
    rows = detections_of(joints, view)
    assert sorted(rows) == [0, 1, 2]
    misses = np.linalg.norm(view.camera.project(joints) - view.detections.keypoints[rows], axis=-1)
    assert np.nanmedian(misses) < 0.03 * view.camera.intrinsics.focal
    assert list(detections_of(joints[:, MIRROR], view)) == list(rows)
    assert list(detections_of(joints + np.array([0, 0, 2.5]), view)) == [NOBODY] * 3


def test_vague_keypoints_and_those_outside_the_image_are_not_detected(frame):
    view = frame.views[0]
    keypoints, sigma = view.detections.keypoints.copy(), np.ones_like(view.detections.sigma)
    keypoints[0, 5:8], sigma[0, 5] = [[50, 50], [-3, 50], [60, 60]], 500
    seen = glimpse(replace(view, detections=replace(view.detections, keypoints=keypoints, sigma=sigma)))
    assert seen.detected[0] & 0b111 == 0b100


def test_the_mirrored_state_is_the_state_of_the_mirrored_world(frame):
    random, seen, sides = np.random.default_rng(0), glimpse(frame.views[0]), np.arange(12) ^ 1
    angles, taken, here = random_rig(0, 9)
    rows, found = np.array([[0, len(seen.places)]]), traits(frame.views[0])
    joints, poses = random.random((1, 12)) < 0.5, random.normal(size=(1, 6, 12, 3))
    known = Knowledge(seen.places, seen.clarity, found, rows, angles, taken, here, joints, here, poses)
    image = replace(
        known,
        places=(seen.places * [-1, 1] + [1, 0]).astype(np.float32),
        traits=found * np.append(np.ones(FEATURES + 2), -1).astype(np.float32),
        angles=angles * [-1, 1],
        triangulated=joints[:, sides],
        poses=poses[:, :, sides] * [1, -1, 1],
    )
    wanted = state(image, PoseDrlSettings())
    for name, part in mirrored(state(known, PoseDrlSettings())).items():
        np.testing.assert_allclose(part, wanted[name], atol=1e-5)


def test_features_are_painted_where_their_person_is(frame):
    view = frame.views[0]
    seen = glimpse(view)
    places = np.full_like(seen.places, (0.99, 0.3))
    known = Knowledge(places, seen.clarity, traits(view), np.array([[0, 1], [0, 0]]), None, None, None)
    (painted, empty), *others = state(known, ActorSettings(state="features")).values()
    assert not others and not empty.any()
    assert np.argwhere(painted.any(axis=-1)).tolist() == [[1, 7]]
    np.testing.assert_allclose(
        painted[1, 7, :FEATURES] / painted[1, 7, COVER], view.detections.features[0], rtol=1e-5
    )
