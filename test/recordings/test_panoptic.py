import json

import numpy as np
import pytest

from avp.errors import InputError
from avp.geometry.skeleton import JOINT, Skeletons
from avp.recordings.calibration import read_rig
from avp.recordings.panoptic import LABELS, read_labels, write_calibration, write_labels


@pytest.fixture
def band(shared_data):
    return shared_data / "panoptic/160906_band1"


def test_real_labels_are_upright_people_with_gaps(band):
    frames = list(read_labels(band))
    assert [frame.ids.tolist() for frame in frames] == [[0, 1, 2]] * 20
    assert frames[0].stamp == pytest.approx(168 / 29.97, abs=1e-4)
    joints = np.array([frame.joints for frame in frames])
    thighs = np.linalg.norm(joints[:, :, JOINT["left_hip"]] - joints[:, :, JOINT["left_knee"]], axis=-1)
    assert 0.34 < np.nanmin(thighs) < np.nanmax(thighs) < 0.47
    assert np.nanmedian(joints[:, :, JOINT["nose"], 2] - joints[:, :, JOINT["left_hip"], 2]) > 0.3
    assert np.isnan(joints[0, 0, JOINT["left_ankle"]]).all()
    # Left is on the left, in right-handed axes: the nose is ahead of the ears.
    nose, left, right = (joints[:, :, JOINT[name]] for name in ("nose", "left_ear", "right_ear"))
    assert np.nanmin((np.cross(left - right, [0, 0, 1]) * (nose - left)).sum(axis=-1)) > 0


def test_written_labels_have_the_real_fields_and_numbers(band, tmp_path):
    people = next(read_labels(band))
    write_labels(tmp_path, 168, people.select([0]))
    real, ours = (
        json.loads((f / LABELS / "body3DScene_00000168.json").read_text()) for f in (band, tmp_path)
    )
    assert {key: type(value) for key, value in ours.items()} == {
        key: type(value) for key, value in real.items()
    }
    assert (ours["version"], ours["fpsType"]) == (real["version"], real["fpsType"])
    assert ours["bodies"][0].keys() == real["bodies"][0].keys()
    real, ours = (np.reshape(document["bodies"][0]["joints19"], (19, 4)) for document in (real, ours))
    errors = np.linalg.norm(ours[:, :3] - real[:, :3], axis=-1)  # cm
    assert errors[[0, 2]].max() < 3  # the neck and the mid-hip, which we take to be midpoints
    assert np.nanmax(np.delete(errors, [0, 2])) < 0.002


def test_a_written_calibration_has_the_real_fields_and_numbers(band, tmp_path):
    source = band / "calibration_160906_band1.json"
    write_calibration(tmp_path / "ours.json", read_rig(source)[:31], "test")
    real, ours = json.loads(source.read_text()), json.loads((tmp_path / "ours.json").read_text())
    assert ours.keys() == real.keys()
    for mine, theirs in zip(ours["cameras"], [c for c in real["cameras"] if c["type"] == "hd"], strict=True):
        assert mine.keys() == theirs.keys()
        for key in ("name", "type", "resolution", "panel", "node", "K", "distCoef"):
            assert mine[key] == theirs[key]
        for key in ("R", "t"):
            np.testing.assert_allclose(mine[key], theirs[key], atol=1e-6)


def test_labels_come_back_as_written_even_of_nobody(tmp_path):
    people = Skeletons.exact(0.0, np.random.default_rng(0).normal(size=(2, 17, 3)))
    write_labels(tmp_path, 0, people)
    write_labels(tmp_path, 15, Skeletons.nobody(0.5))
    first, second = read_labels(tmp_path)
    np.testing.assert_allclose(first.joints, people.joints, atol=1e-5)
    assert (first.ids.tolist(), len(second), second.stamp) == ([1, 2], 0, pytest.approx(0.5005))


@pytest.mark.parametrize("text", ["", "[]", "{}", '{"bodies": [{"id": 0, "joints19": [1, 2]}]}'])
def test_a_bad_label_file_is_named(tmp_path, text):
    with pytest.raises(InputError, match="no labels"):
        read_labels(tmp_path)
    (tmp_path / LABELS).mkdir()
    (tmp_path / LABELS / "body3DScene_00000007.json").write_text(text)
    with pytest.raises(InputError, match="body3DScene_00000007"):
        list(read_labels(tmp_path))
