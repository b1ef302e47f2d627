import json

import numpy as np
import pytest

from avp.errors import InputError
from avp.geometry.skeleton import JOINT_NAMES
from avp.recordings.open import open_recording
from avp.recordings.openpose import keypoint_sigma
from support.recording_files import PERSON, ring, write_openpose, write_toml

RIG = ring(["cam1", "cam2"], (1280, 720))
ARMS = [f"{side}_{joint}" for side in ("right", "left") for joint in ("shoulder", "elbow", "wrist")]
LEGS = [f"{side}_{joint}" for side in ("right", "left") for joint in ("hip", "knee", "ankle")]
FACE = ["right_eye", "left_eye", "right_ear", "left_ear"]
ORDERS = {
    "BODY_25": ["nose", "neck", *ARMS, "other", *LEGS, *FACE, *["other"] * 6],
    "BODY_25B": [*JOINT_NAMES, "neck", *["other"] * 7],
    "COCO_18": ["nose", "neck", *ARMS, *LEGS, *FACE],
    "COCO_17": JOINT_NAMES,
    "HALPE_26": [*JOINT_NAMES, *["other"] * 9],
    "COCO_133": [*JOINT_NAMES, *["other"] * 116],
}
HERE = [(0, 0, 0)]


def first_view(folder, people):
    """Read a single file with these people's (K, 3) keypoints."""
    write_toml(folder / "calibration.toml", RIG)
    (folder / "cam1").mkdir()
    entries = [{"pose_keypoints_2d": np.ravel(person).tolist()} for person in people]
    (folder / "cam1/0.json").write_text(json.dumps({"people": entries}))
    return next(open_recording(folder).instants()).read("cam1")


@pytest.mark.parametrize("order", ORDERS)
def test_joints_are_mapped_by_name(tmp_path, order):
    write_toml(tmp_path / "calibration/Calib.toml", RIG)
    for camera in RIG:
        write_openpose(tmp_path / f"pose/{camera.name}_json", camera, {0: HERE}, ORDERS[order])
    recording = open_recording(tmp_path)
    assert not recording.has_images
    for camera in RIG:
        detections = next(recording.instants()).read(camera.name)
        np.testing.assert_allclose(detections.keypoints, camera.project(PERSON)[None])


def test_a_missing_file_differs_from_an_empty_view(tmp_path):
    write_toml(tmp_path / "calibration.toml", RIG)
    write_openpose(tmp_path / "cam1", RIG[0], {0: HERE, 1: [], 3: HERE})
    write_openpose(tmp_path / "cam2", RIG[1], {0: HERE, 3: HERE})
    found = [
        (instant.stamp, [len(instant.read(camera.name)) for camera in instant.cameras])
        for instant in open_recording(tmp_path, fps=2).instants()
    ]
    assert found == [(0, [1, 1]), (0.5, [0]), (1.5, [1, 1])]


def test_missing_joints_and_empty_people(tmp_path):
    person = np.insert(RIG[0].project(PERSON), 2, 0.8, axis=1)
    person[0], person[1], person[2, 2] = 0, np.nan, 0.01
    detections = first_view(tmp_path, [[], np.zeros((17, 3)), np.full((17, 3), np.nan), person])
    assert detections.scores == pytest.approx([0.8])
    assert np.isnan(detections.keypoints[0]).all(axis=1).tolist() == [True] * 3 + [False] * 14
    assert np.isinf(detections.sigma[0]).tolist() == [True] * 3 + [False] * 14


@pytest.mark.parametrize(
    ("person", "cause"),
    [
        (np.ones((21, 3)), "21 keypoints"),
        (np.full((17, 3), 0.7), "fractions"),
        (np.tile([1800, 900, 0.9], (17, 1)), "1280x720"),
    ],
)
def test_keypoints_that_cannot_be_right(tmp_path, person, cause):
    with pytest.raises(InputError, match=cause):
        first_view(tmp_path, [person])


@pytest.mark.parametrize(
    "text", ["", '{"people": [{"pose_keyp', "[]", "{}", '{"people": [{"id": 1}]}', '{"people": 3}']
)
def test_malformed_file_is_named(tmp_path, text):
    write_toml(tmp_path / "calibration.toml", RIG)
    write_openpose(tmp_path / "cam1", RIG[0], {0: HERE})
    (tmp_path / "cam1/cam1_7_keypoints.json").write_text(text)
    with pytest.raises(InputError, match="cam1_7_keypoints"):
        open_recording(tmp_path)


def test_sigma_falls_with_score_and_grows_with_size():
    sigma = keypoint_sigma(np.array([[0.2, 0.9], [0.2, 0.9]]), np.array([100.0, 600.0]))
    assert (sigma[:, 0] > sigma[:, 1]).all()
    assert (sigma[1] > sigma[0]).all()


def test_a_damaged_file_in_the_middle_fails_only_when_it_is_read(tmp_path):
    write_toml(tmp_path / "calibration.toml", RIG)
    write_openpose(tmp_path / "cam1", RIG[0], {0: HERE, 9: HERE})
    (tmp_path / "cam1/cam1_7_keypoints.json").write_text("{")
    first, damaged, last = open_recording(tmp_path).instants()
    name = first.cameras[0].name
    assert len(first.read(name)) == len(last.read(name)) > 0
    with pytest.raises(InputError, match="cam1_7_keypoints"):
        damaged.read(name)
