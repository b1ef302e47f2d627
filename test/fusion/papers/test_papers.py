from dataclasses import replace
from itertools import combinations

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.spatial.transform import Rotation

from avp.errors import InputError
from avp.fusion.observation import Observation
from avp.fusion.papers.methods import fusion_by_name
from avp.fusion.papers.monocular import poses_in_world
from avp.fusion.papers.person import Person
from avp.fusion.papers.rays import column_medians
from avp.fusion.papers.values import sightings_in
from avp.geometry.skeleton import JOINT, pelvis
from avp.geometry.transforms import invert
from avp.perception.detections import Detections
from avp.pipeline.measures import score
from avp.sim.ring import ring
from support.tracking import ids_in, observe, standing, walking

CAMERAS = ring(4)
WRIST = JOINT["left_wrist"]
CLOTHES = np.eye(4) * 0.98 + 0.1  # each about 1 long, and far from the others
BOTH = pytest.mark.parametrize("name", ["pairwise", "monocular"])


def seen(camera, truth, clothes=None):
    """A perfect view, with monocular 3d along each person's line of sight, and with appearance."""
    monocular = []
    for joints in truth.joints:
        sight, down = joints.mean(axis=0) - camera.position, camera.rotation[:, 1]
        turn, _ = Rotation.align_vectors([(0, 0, 1), (0, 1, 0)], [sight, down], weights=[1e6, 1])
        monocular.append(turn.apply(joints - pelvis(joints)))
    found = Detections(
        camera.project(truth.joints),
        np.full((len(truth), 17), 2.0),
        np.ones(len(truth)),
        np.reshape(monocular, (-1, 17, 3)),
        CLOTHES[truth.ids - 1] if clothes is None else np.array(clothes),
    )
    return Observation(truth.stamp, camera, found)


def all_views(truth):
    return [seen(camera, truth) for camera in CAMERAS]


def fuse(name, instants):
    fusion, frames = fusion_by_name(name), []
    for observations in instants:
        fusion.update(observations)
        frames.append(fusion.skeletons())
    return frames


@pytest.mark.parametrize(("name", "tolerance"), [("pairwise", 1e-9), ("monocular", 0.01)])
def test_perfect_views_give_the_truth(name, tolerance):
    truth = standing([(0, 0), (1.2, 0.5), (-1, 1)])
    (people,) = fuse(name, [all_views(truth)])
    assert people.ids.tolist() == [1, 2, 3]
    np.testing.assert_allclose(people.joints, truth.joints, atol=tolerance)


def test_pairwise_is_the_median_of_opencvs_pairs():
    views, random = all_views(standing([(0.3, 0)])), np.random.default_rng(0)
    for view in views:
        view.detections.keypoints[:] += random.normal(0, 4, (1, 17, 2))
    matrices = [view.camera.intrinsics.K @ invert(view.camera.T_world_camera)[:3] for view in views]
    pixels = [view.detections.keypoints[0].T for view in views]
    pairs = np.array(
        [
            cv2.triangulatePoints(matrices[a], matrices[b], pixels[a], pixels[b]).T
            for a, b in combinations(range(4), 2)
        ]
    )
    expected = np.median(pairs[..., :3] / pairs[..., 3:], axis=0)
    np.testing.assert_allclose(fuse("pairwise", [views])[0].joints[0], expected, atol=0.005)


@pytest.mark.parametrize("fault", [(np.nan, np.nan), (-50, 300), (640, 5)])  # missing, outside, far off
def test_a_joint_that_is_not_triangulated_is_the_mean_at_first_and_later_the_last(fault):
    truths = [standing([(0.1 * step, 0)], step / 2) for step in range(3)]
    instants = [all_views(truth)[:2] for truth in truths]
    for step in (0, 2):
        instants[step][1].detections.keypoints[0, WRIST] = fault
    first, _, last = (people.joints[0] for people in fuse("pairwise", instants))
    np.testing.assert_allclose(first[WRIST], np.delete(first, WRIST, axis=0).mean(axis=0))
    np.testing.assert_allclose(last[WRIST], truths[1].joints[0, WRIST], atol=1e-9)
    np.testing.assert_allclose(pelvis(last), pelvis(truths[2].joints[0]), atol=1e-9)


def test_the_last_monocular_estimate_has_one_vote_in_the_median():
    def wrist_height(views):
        before, after = standing([(0, 0)]), standing([(0, 0)])
        after.joints[0, WRIST, 2] += 0.4
        joints = fuse("monocular", [all_views(before), all_views(replace(after, stamp=0.5))[:views]])[
            1
        ].joints
        return joints[0, WRIST, 2] - before.joints[0, WRIST, 2]

    assert [wrist_height(1), wrist_height(2)] == pytest.approx([0.2, 0.4], abs=0.01)


def test_a_second_view_corrects_the_distance_of_someone_small():
    truth = standing([(0, 0)])
    views = all_views(truth)[:2]
    for view in views:
        view.detections.monocular[:] *= 1.15
    fusion, misses = fusion_by_name("monocular"), []
    for view in views:
        fusion.update([view])
        misses.append(np.linalg.norm(pelvis(fusion.skeletons(unconfirmed=True).joints - truth.joints)))
    assert misses[0] > 0.5 and misses[1] < 0.1


@BOTH
def test_identity_goes_by_appearance_and_outlasts_an_absence(name):
    swapped = standing([(1, 1), (0, 0)], 0.5)
    alone = [standing([(1, 1)], stamp) for stamp in (1, 4)]
    truths = [standing([(0, 0), (1, 1)]), swapped, *alone, standing([(1, 1), (-1, 0)], 9)]
    frames = fuse(name, map(all_views, truths))
    assert [people.ids.tolist() for people in frames] == [[1, 2], [1, 2], [1, 2], [1], [1, 2]]
    np.testing.assert_allclose(pelvis(frames[1].joints), pelvis(swapped.joints), atol=0.1)


@BOTH
def test_a_match_over_the_threshold_is_neither_fused_nor_a_newcomer(name):
    disguised = [seen(camera, standing([(0.1, 0)], 0.5), CLOTHES[3:]) for camera in CAMERAS]
    before, after = fuse(name, [all_views(standing([(0, 0)])), disguised])
    np.testing.assert_array_equal(after.joints, before.joints)
    assert (np.linalg.eigvalsh(after.covariance - before.covariance) > 0).all()


def test_someone_half_out_of_the_image_is_matched_by_the_other_half():
    truth = standing([(0, 0)])
    views = [seen(CAMERAS[0], truth, [[0.5] * 4]), seen(CAMERAS[1], truth, [[0.5, 0.5, 0, 0]])]
    assert len(fuse("pairwise", [views])[0]) == 1


def test_the_model_is_the_median_of_ten_features():
    person = Person(None)
    (sighting,) = sightings_in(seen(CAMERAS[0], standing([(0, 0)])))
    for value in (*range(9), 1000):
        person.add(replace(sighting, appearance=np.array([float(value)])), 0.0)
    assert person.model == [4.5]


@BOTH
def test_views_may_come_one_at_a_time_or_twice(name):
    instants = [all_views(truth) for truth in walking(2, fps=2)]
    fusion = fusion_by_name(name)
    for views, together in zip(instants, fuse(name, instants), strict=True):
        for view in [*views, views[0]]:
            fusion.update([view])
            people = fusion.skeletons(view.stamp, unconfirmed=True)
            assert len(people) == 2 and np.isfinite(people.joints).all()
            assert (np.linalg.eigvalsh(people.covariance) > 0).all()
        np.testing.assert_array_equal(fusion.skeletons().joints, together.joints)


@BOTH
def test_one_view_leaves_most_doubt_along_its_line_of_sight(name):
    fusion = fusion_by_name(name)
    fusion.update(all_views(standing([(0, 0)])))
    fusion.update(all_views(standing([(0, 0)], 0.5))[:1])
    widest = np.linalg.eigh(fusion.skeletons().covariance[0, WRIST])[1][:, -1]
    assert abs(widest @ CAMERAS[0].rotation[:, 2]) > 0.9


def test_keypoints_alone_are_matched_by_geometry():
    truths = walking(3, seconds=2)
    frames = fuse("pairwise", observe(CAMERAS, truths))
    result = score(frames, truths)
    assert result.error_mm < 45
    assert (result.recall, result.identity_switches, len(ids_in(frames))) == (1, 0, 3)
    assert result.coverage > 0.85


def test_monocular_refuses_keypoints_alone():
    with pytest.raises(InputError, match="2d keypoints only"):
        fuse("monocular", observe(CAMERAS, walking()[:1]))


@BOTH
def test_a_fork_goes_on_as_the_original_would_and_leaves_it_alone(name):
    instants = [all_views(truth) for truth in walking(2, fps=2, seconds=3)]
    fusion = fusion_by_name(name)
    for views, expected in zip(instants, fuse(name, instants), strict=True):
        fusion.fork().update(all_views(standing([(1, 1), (-1, 0), (0, 1)], views[0].stamp)))
        fusion.update(views[:1])
        fusion = fusion.fork()
        fusion.update(views[1:])
        np.testing.assert_array_equal(fusion.skeletons().joints, expected.joints)
        np.testing.assert_array_equal(fusion.skeletons().ids, expected.ids)


def test_without_temporal_fusion_a_missed_joint_has_no_backup():
    fusion, views = fusion_by_name("pairwise", temporal=False), all_views(standing([(0, 0)], 0.5))[:2]
    views[1].detections.keypoints[0, WRIST] = np.nan
    fusion.update(all_views(standing([(0, 0)])))
    fusion.update(views[:1])
    assert not len(fusion.skeletons())
    fusion.update(views[1:])
    people = fusion.skeletons()
    assert people.ids.tolist() == [1]
    np.testing.assert_allclose(people.joints[0, WRIST], np.delete(people.joints[0], WRIST, 0).mean(axis=0))


def test_a_views_poses_keep_their_rows():
    truth = standing([(0, 0), (1, 1)])
    view = seen(CAMERAS[0], truth)
    view.detections.keypoints[0, 1:] = np.nan
    poses = poses_in_world(view)
    assert np.isnan(poses[0]).all()
    np.testing.assert_allclose(poses[1], truth.joints[1] - pelvis(truth.joints[1]), atol=0.02)


@given(
    arrays(
        float,
        st.tuples(st.integers(1, 40), st.just(3)),
        elements=st.one_of(st.floats(-9, 9), st.just(np.nan)),
    )
)
@pytest.mark.filterwarnings("ignore:All-NaN")
def test_median_is_numpys(values):
    np.testing.assert_allclose(column_medians(values), np.nanmedian(values, axis=0), atol=1e-12)
