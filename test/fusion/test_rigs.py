"""Fixed cameras, with modelled keypoints."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from avp.fusion.birth import MOST_TRACKS
from avp.fusion.observation import Observation
from avp.fusion.tracker import Tracker
from avp.geometry.camera import Camera, Intrinsics
from avp.geometry.skeleton import FACE, pelvis
from avp.geometry.transforms import apply, rigid
from avp.perception.detections import Detections
from avp.pipeline.measures import score
from avp.sim.modelled_detector import KeypointErrors
from avp.sim.ring import ring
from support.tracking import ids_in, observe, standing, track, walking

K = Intrinsics.from_field_of_view(1280, 720, 1.5).K


def test_four_people_are_found_followed_and_placed():
    truths = walking(4)
    estimates = track(observe(ring(5), truths))
    result = score(estimates, truths)
    assert result.error_mm < 30
    assert (result.recall, result.identity_switches, result.ghosts) == (1, 0, 0)
    assert ids_in(estimates) == [1, 2, 3, 4]


def test_faces_are_triangulated():
    truths = walking(1)
    estimates = track(observe(ring(4), truths))
    errors = [
        ours.joints[0, FACE] - true.joints[0, FACE] for ours, true in zip(estimates, truths, strict=True)
    ]
    assert np.linalg.norm(errors, axis=-1).mean() < 0.035


@pytest.mark.parametrize(
    "lens",
    [
        Intrinsics(K, 1280, 720, np.array([-0.35, 0.12, 0, 0, 0])),
        Intrinsics(K, 1280, 720, np.array([0.1, -0.05, 0.01, 0]), fisheye=True),
    ],
    ids=["barrel", "fisheye"],
)
def test_strong_distortion_costs_no_accuracy(lens):
    truths = walking()
    assert score(track(observe(ring(4, radius=3.5, lens=lens), truths)), truths).error_mm < 30


@pytest.mark.parametrize("seed", range(4))
def test_swapped_left_and_right_are_undone(seed):
    truths = walking(2, seed)
    estimates = track(observe(ring(4), truths, seed, KeypointErrors(swapped=0.2)))
    assert score(estimates[10:], truths[10:]).error_mm < 35


def test_one_view_a_frame_is_enough():
    truths = walking(3)
    instants = [[views[frame % 4]] for frame, views in enumerate(observe(ring(4), truths))]
    result = score(track(instants)[8:], truths[8:])
    assert result.error_mm < 45
    assert result.identity_switches == 0


def test_two_frames_a_second():
    truths = walking(3, seconds=10, fps=2)
    result = score(track(observe(ring(4), truths)), truths)
    assert result.error_mm < 40
    assert result.identity_switches == 0


def test_views_at_one_stamp_may_come_together_or_one_by_one():
    instants = observe(ring(4), walking())
    apart = track([[view] for views in instants for view in views])[3::4]
    assert score(apart[5:], track(instants)[5:]).error_mm < 3


def test_people_who_cross_keep_their_ids():
    truths = [standing([(x, 0.3), (-x, -0.3)], frame / 25) for frame, x in enumerate(np.linspace(-2, 2, 90))]
    result = score(track(observe(ring(3), truths)), truths)
    assert (result.recall, result.identity_switches) == (1, 0)


@pytest.mark.parametrize("size", [0.6, 1.15])
def test_children_and_giants(size):
    truths = [replace(truth, joints=size * truth.joints) for truth in walking()]
    assert score(track(observe(ring(4), truths))[5:], truths[5:]).error_mm < 30


def test_someone_lying_down():
    lying = rigid(np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]]), [0, 0.8, 0.25])
    truths = [standing([(0, 0)], frame / 25) for frame in range(40)]
    truths = [replace(truth, joints=apply(lying, truth.joints)) for truth in truths]
    assert score(track(observe(ring(4), truths))[5:], truths[5:]).error_mm < 35


def test_the_worlds_origin_and_the_clocks_do_not_matter():
    shift, later = np.array([300.0, -20.0, 7.0]), 1.8e9
    instants = observe(ring(4), walking())
    moved = [
        [
            Observation(
                view.stamp + later,
                replace(
                    view.camera, T_world_camera=rigid(view.camera.rotation, view.camera.position + shift)
                ),
                view.detections,
            )
            for view in views
        ]
        for views in instants
    ]
    np.testing.assert_allclose(track(moved)[-1].joints - shift, track(instants)[-1].joints, atol=2e-3)


def test_what_only_one_camera_of_a_rig_sees_is_not_a_person():
    cameras, truths = ring(4), [standing([(0, 0)], frame / 25) for frame in range(50)]
    with_poster = observe(cameras[:1], [standing([(0, 0), (-1, 2)], truth.stamp) for truth in truths])
    instants = [first + rest for first, rest in zip(with_poster, observe(cameras[1:], truths), strict=True)]
    assert ids_in(track(instants)) == [1]


def test_someone_who_vanishes_is_soon_dropped():
    truths = [standing([(0, 0)] if frame < 25 else [], frame / 25) for frame in range(50)]
    counts = [len(people) for people in track(observe(ring(4), truths))]
    assert counts[24] == 1
    assert not any(counts[38:])


def test_nobody_at_all():
    tracker = Tracker()
    assert len(tracker.skeletons()) == len(tracker.skeletons(1.0)) == 0
    tracker.update([])
    tracker.update([Observation(0.0, camera, Detections.nobody()) for camera in ring(2)])
    assert tracker.skeletons().joints.shape == (0, 17, 3)


def test_a_prediction_moves_on_and_grows_less_sure():
    tracker = Tracker()
    for views in observe(ring(4), [standing([(frame / 25 - 1, 0)], frame / 25) for frame in range(40)]):
        tracker.update(views)
    now, soon = tracker.skeletons(), tracker.skeletons(tracker.stamp + 0.2)
    assert pelvis(soon.joints - now.joints)[0, 0] == pytest.approx(0.2, abs=0.07)
    assert (np.linalg.det(soon.covariance) > np.linalg.det(now.covariance)).all()
    np.testing.assert_array_equal(tracker.skeletons().joints, now.joints)


@settings(max_examples=25)
@given(
    st.integers(0, 2**32 - 1), st.sampled_from([0.0, 1e-6, 0.04, 0.5]), st.sampled_from([0.0, 1e-3, 3.0, 1e6])
)
def test_garbage_never_breaks_the_filter(seed, period, sigma):
    random, tracker = np.random.default_rng(seed), Tracker()
    cameras = [*ring(2), Camera("moving", ring(3)[2].intrinsics, ring(3)[2].T_world_camera, 0.02, 0.02)]
    for frame in range(12):
        for camera in cameras:
            count = random.integers(0, 12)
            spread = random.choice([0.0, 1.0, 100.0, 1e5])
            keypoints = random.uniform(0, 1000, (count, 1, 2)) + spread * random.standard_normal(
                (count, 17, 2)
            )
            keypoints[random.random((count, 17)) < 0.3] = np.nan
            found = Detections(
                keypoints, np.full((count, 17), sigma), np.ones(count), random.normal(size=(count, 17, 3))
            )
            tracker.update([Observation(frame * period, camera, found)])
        people = tracker.skeletons(unconfirmed=True)
        assert len(tracker.tracks) <= MOST_TRACKS
        assert np.isfinite(people.joints).all()
        assert (np.linalg.eigvalsh(people.covariance) > 0).all()


def test_someone_detected_twice_is_one_person():
    def doubled(view):
        found = view.detections
        keypoints, sigma = (
            np.concatenate([found.keypoints, found.keypoints + 4]),
            np.tile(found.sigma, (2, 1)),
        )
        return replace(view, detections=Detections(keypoints, sigma, np.ones(len(sigma))))

    truths = walking(1)
    estimates = track([[doubled(view) for view in views] for views in observe(ring(4), truths)])
    assert score(estimates[1:], truths[1:]).ghosts == 0


def test_bone_lengths_are_learned_for_each_person():
    truths = walking(3)
    people = track(observe(ring(5), truths))[-1]
    thighs = [
        np.sort(np.linalg.norm(each.joints[:, 11] - each.joints[:, 13], axis=-1))
        for each in (people, truths[-1])
    ]
    np.testing.assert_allclose(*thighs, atol=0.03)


def test_the_covariance_grows_with_a_disagreement_that_the_detector_does_not_report():
    truths, deviations = walking(1), []
    for error in (0.015, 0.045):
        instants = [
            [
                replace(
                    view, detections=replace(view.detections, sigma=view.detections.sigma * 0.015 / error)
                )
                for view in views
            ]
            for views in observe(ring(4), truths, errors=KeypointErrors(sigma=error))
        ]
        estimates = track(instants)
        deviations.append(np.sqrt(np.trace(estimates[-1].covariance, axis1=2, axis2=3)).mean())
        assert score(estimates, truths).coverage > 0.75
    assert deviations[1] > 1.15 * deviations[0]


def test_a_drone_with_a_poor_pose_does_not_make_a_rig_less_sure():
    *fixed, last = ring(5)
    drone = replace(last, position_sigma=0.1, angle_sigma=0.03)
    alone, joined = (
        track(observe(cameras, walking(1)))[-1].covariance for cameras in (fixed, [*fixed, drone])
    )
    assert np.einsum("njii", joined).mean() < 1.3 * np.einsum("njii", alone).mean()
