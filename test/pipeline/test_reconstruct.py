from functools import partial

import numpy as np
import pytest

from avp.errors import InputError
from avp.geometry.skeleton import pelvis
from avp.pipeline.measures import score
from avp.pipeline.reconstruct import STAGES, ReconstructSettings, reconstruct
from avp.recordings.open import open_recording
from avp.recordings.recording import Instant, Recording
from avp.sim.renderer import Renderer
from avp.sim.ring import ring
from support.tracking import ids_in, observe, walking

CAMERAS = ring(4, radius=3.7)


def recording_of(truths, read, has_images):
    def instants():
        for frame, truth in enumerate(truths):
            readers = {camera.name: partial(read, frame, index) for index, camera in enumerate(CAMERAS)}
            yield Instant(truth.stamp, CAMERAS, readers)

    return Recording(CAMERAS, len(truths), 25, has_images, instants)


@pytest.mark.parametrize("policy", ["greedy", "random", "max_azim"])
@pytest.mark.parametrize("views", [1, 2])
def test_only_the_chosen_views_are_read(policy, views):
    truths, reads = walking(), []
    instants = observe(CAMERAS, truths)

    def read(frame, camera):
        reads.append(frame)
        return instants[frame][camera].detections

    result = reconstruct(recording_of(truths, read, False), ReconstructSettings(views, policy))
    assert reads == np.repeat(range(len(truths)), views).tolist()
    assert result.views_per_frame == views
    assert tuple(result.ms_per_frame) == STAGES
    assert score(result.frames, truths).error_mm < 45


def test_causal_output_does_not_depend_on_later_frames():
    instants = observe(CAMERAS, walking())
    whole, half = (
        reconstruct(
            recording_of(truths, lambda frame, camera: instants[frame][camera].detections, False),
            ReconstructSettings(causal=True),
        ).frames
        for truths in (walking(), walking()[:50])
    )
    np.testing.assert_array_equal(whole[49].joints, half[49].joints)


def smoothed_without(unreadable, truths):
    instants = observe(CAMERAS, truths)

    def read(frame, camera):
        if frame in unreadable:
            raise InputError("Unreadable.")
        return instants[frame][camera].detections

    return reconstruct(recording_of(truths, read, False), ReconstructSettings()).frames


def test_the_smoother_bridges_a_few_unreadable_frames():
    truths = walking()
    result = score(smoothed_without(range(50, 60), truths)[50:60], truths[50:60])
    assert result.error_mm < 50
    assert result.coverage > 0.9


def test_nobody_stands_frozen_through_a_long_unreadable_stretch():
    frames = smoothed_without(range(50, 200), walking(seconds=10))
    assert [len(people) for people in frames] == [2] * 50 + [0] * 150 + [2] * 50


@pytest.mark.parametrize(("options", "warned"), [({}, False), ({"model": "heavy"}, True)])
def test_a_network_chosen_for_keypoint_input_gets_a_warning(options, warned, caplog):
    reconstruct(recording_of([], None, False), ReconstructSettings(**options))
    assert ("go unused" in caplog.text) == warned


@pytest.mark.parametrize(
    ("fusion", "fps", "most_mm"), [("filter", 10, 45), ("pairwise", 2, 55), ("monocular", 2, 90)]
)
def test_rendered_people_through_the_real_networks(fusion, fps, most_mm):
    truths = walking(2, seconds=2, fps=fps)
    with Renderer(0) as renderer:
        recording = recording_of(
            truths, lambda frame, camera: renderer.render(CAMERAS[camera], truths[frame]), True
        )
        result = score(
            reconstruct(recording, ReconstructSettings(device="cpu", fusion=fusion)).frames, truths
        )
    assert result.error_mm < most_mm
    assert (result.recall, result.identity_switches, result.ghosts) == (1, 0, 0)


def test_both_subjects_of_the_pose2sim_demo_are_followed_throughout(shared_data):
    frames = reconstruct(open_recording(shared_data / "pose2sim_demo"), ReconstructSettings()).frames
    on_stage = [
        people.select(np.linalg.norm(pelvis(people.joints)[:, :2], axis=-1) < 2.5) for people in frames
    ]
    assert [len(people) for people in on_stage] == [2] * 100
    assert len(ids_in(on_stage)) == 2
    paths = np.array([pelvis(people.joints) for people in on_stage])
    assert np.linalg.norm(np.diff(paths, axis=0), axis=-1).max() < 0.05


def test_the_people_of_a_panoptic_sequence_are_found(shared_data):
    recording = open_recording(shared_data / "panoptic" / "160422_ultimatum1")
    frames = reconstruct(recording, ReconstructSettings()).frames
    assert 4 <= np.median([len(people) for people in frames]) <= len(ids_in(frames)) <= 7
    ankles = np.concatenate([people.joints[:, 15:, 2].min(axis=1) for people in frames])
    assert np.median(np.abs(ankles - 0.08)) < 0.1
