from dataclasses import replace

import numpy as np
import pytest
from rosbags.rosbag2 import StoragePlugin

from avp.errors import InputError
from avp.recordings.messages import POSITION_SIGMA
from avp.recordings.open import open_recording
from avp.recordings.sampling import sample
from support.bags import Bag
from support.recording_files import PERSON, number_of, numbered_image, ring

RIG = ring(["left", "middle", "right/camera"])
START = 1_800_000_000


def film(folder, frames=6, offsets=(0, 0, 0), storage=StoragePlugin.MCAP, placed=RIG, **options):
    with Bag(folder, storage) as bag:
        for camera in placed:
            bag.place(camera)
        for number in range(frames):
            for camera, offset in zip(RIG, offsets, strict=True):
                bag.image(START + number / 20 + offset, camera, numbered_image(number), **options)
    return folder


def shifted(camera, x):
    pose = camera.T_world_camera.copy()
    pose[0, 3] += x
    return replace(camera, T_world_camera=pose)


@pytest.mark.parametrize(
    ("storage", "compressed"), [(StoragePlugin.MCAP, False), (StoragePlugin.SQLITE3, True)]
)
def test_fixed_cameras_come_back_with_their_images(tmp_path, storage, compressed):
    recording = open_recording(film(tmp_path / "my bag", storage=storage, compressed=compressed), every=2)
    assert (recording.frame_count, recording.fps) == (3, pytest.approx(10, rel=1e-3))
    for found, camera in zip(recording.cameras, RIG, strict=True):
        assert (found.name, found.position_sigma) == (camera.name, 0)
        np.testing.assert_allclose(found.project(PERSON), camera.project(PERSON), atol=1e-6)
    read = [[number_of(each.read(camera.name)) for camera in each.cameras] for each in recording.instants()]
    assert read == [[0] * 3, [2] * 3, [4] * 3]
    assert list(map(number_of, recording.streams[1].index().excerpt([1, 4])())) == [1, 4]
    assert recording.labels() is None
    assert next(recording.instants()).stamp == START  # and a pass may be dropped midway


def test_free_running_cameras_share_sampled_instants_and_lose_no_frame(tmp_path):
    recording = open_recording(film(tmp_path / "bag", 25, offsets=(0, 0.017, 0.034)))
    stamps = [stream.index().stamps for stream in recording.streams]
    instants, rows = sample(recording, stamps, 2)
    assert rows.shape == (3, 3) and rows.min() >= 0
    for its_stamps, its_rows in zip(stamps, rows.T, strict=True):
        assert np.abs(its_stamps[its_rows] - instants).max() < 0.025
    assert sum(len(instant.cameras) for instant in recording.instants()) == 75


def test_a_moving_camera_has_its_pose_at_each_stamp_and_truth_is_its_labels(tmp_path, caplog):
    with Bag(tmp_path / "bag") as bag:
        for number in range(4):
            bag.poses(START + number / 10 + 0.05, RIG[0], PERSON[None])
            bag.place(shifted(RIG[0], number), START + number / 10)
            bag.truth(START + number / 10 + 0.05, PERSON[None] + number)
    recording = open_recording(tmp_path / "bag")
    instants = list(recording.instants())
    assert "left out 1 frames for which tf has no pose" in caplog.text
    places = [instant.cameras[0].position[0] - RIG[0].position[0] for instant in instants]
    assert places == pytest.approx([0.5, 1.5, 2.5], abs=1e-4)
    assert instants[0].cameras[0].position_sigma == POSITION_SIGMA and not recording.has_images
    np.testing.assert_allclose(instants[0].read("left").keypoints[0], RIG[0].project(PERSON), atol=1e-3)
    labels = recording.labels()
    np.testing.assert_allclose(labels.at(instants[2].stamp).joints[0], PERSON + 2)
    assert labels.at(START + 9) is None


@pytest.mark.parametrize(
    ("stamps", "kept", "said"),
    [
        ((1, 2, 2, 0, 3), [0, 1, 4], "left out 2 frames"),
        ((1, 2, 9000, 3, 4), [0, 1, 3, 4], "left out 1 frames"),
        ((1, 2, 3, 4, 5, 1, 2, 3, 6), [0, 1, 2, 3, 4, 8], "by up to 4 s"),
        ((0, 0, 0), [0, 1, 2], "the recorder's times"),
    ],
)
def test_frames_that_go_back_in_time_are_left_out(tmp_path, caplog, stamps, kept, said):
    with Bag(tmp_path / "bag") as bag:
        bag.place(RIG[0])
        for number, stamp in enumerate(stamps):
            bag.image(stamp, RIG[0], numbered_image(number))
    assert [number_of(each.read("left")) for each in open_recording(tmp_path / "bag").instants()] == kept
    assert said in caplog.text


def test_a_camera_without_a_pose_is_left_out_unless_it_is_asked_for(tmp_path, caplog):
    bag = film(tmp_path / "bag", placed=RIG[1:])
    assert [camera.name for camera in open_recording(bag).cameras] == ["middle", "right/camera"]
    assert "tf has no pose of left" in caplog.text
    assert len(open_recording(bag, cameras=["/right/camera"]).cameras) == 1
    with pytest.raises(InputError, match="tf has no pose of left"):
        open_recording(bag, cameras=["left", "middle"])
    with pytest.raises(InputError, match="Did you mean 'middle'"):
        open_recording(bag, cameras=["midle"])


def test_unusable_bags_are_refused_by_cause(tmp_path):
    with pytest.raises(InputError, match="has no /left/camera_info"):
        open_recording(film(tmp_path / "a", info=False))
    with pytest.raises(InputError, match="has no camera"):
        open_recording(film(tmp_path / "b", frames=0))
    with Bag(tmp_path / "c") as bag:
        bag.image(0, RIG[0], numbered_image(0))
        bag.image(1, ring(["left"], (32, 24))[0], numbered_image(0))
    with pytest.raises(InputError, match="changes during the recording"):
        open_recording(tmp_path / "c")
    with pytest.raises(InputError, match="its own stamps"):
        open_recording(tmp_path / "c", fps=30)
