import io
import json
import tarfile

import numpy as np
import pytest

from avp.errors import InputError
from avp.geometry.skeleton import JOINT, Skeletons
from avp.recordings.calibration.read import read_rig
from avp.recordings.panoptic import (
    LABELS,
    PANOPTIC_FPS,
    open_labels,
    read_labels,
    split_of,
    write_calibration,
    write_labels,
)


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


def write_tar(path, members):
    with tarfile.open(path, "w") as archive:
        for name, content in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return path


def test_labels_are_read_in_their_tar(band, tmp_path):
    members = {f"{LABELS}/hd/{file.name}": file.read_bytes() for file in (band / LABELS).iterdir()}
    write_tar(tmp_path / f"{LABELS}.tar", members | {f"{LABELS}/._body3DScene_00000168.json": b"\0"})
    for packed, plain in zip(read_labels(tmp_path), read_labels(band), strict=True):
        assert packed.stamp == plain.stamp
        np.testing.assert_array_equal(packed.joints, plain.joints)
    assert len(list(tmp_path.iterdir())) == 1


def test_fifteen_joints_have_no_face_and_a_damaged_frame_has_no_labels(tmp_path, caplog):
    body = {"id": 4, "joints15": [[100 * joint, -200, 300, 0.5] for joint in range(15)]}
    content = json.dumps({"bodies": [body]}).replace("[[", "[").replace("]]", "]").replace("], [", ", ")
    frames = {"body3DScene_00000030.json": content.encode(), "body3DScene_00000031.json": b""}
    write_tar(tmp_path / "hdPose3d_stage1.tar", frames)
    (tmp_path / f"{LABELS}.tar").touch()
    labels = open_labels(tmp_path)
    assert "failed download" in caplog.text
    (joints,) = labels.at(30 / PANOPTIC_FPS).joints
    assert np.isnan(joints[:5]).all() and np.isfinite(joints[5:]).all()
    np.testing.assert_allclose(
        joints[[JOINT["left_shoulder"], JOINT["right_ankle"]]], [[3, 3, 2], [14, 3, 2]]
    )
    assert labels.at(29 / PANOPTIC_FPS) is None and labels.at(31 / PANOPTIC_FPS) is None
    assert "body3DScene_00000031.json in" in caplog.text


@pytest.mark.parametrize("length", [100, 600, 1024, 1100, 2048])
def test_a_cut_tar_is_refused(tmp_path, length):
    frames = {f"body3DScene_{number}.json": b'{"bodies": []}'.ljust(400) for number in range(3)}
    path = write_tar(tmp_path / f"{LABELS}.tar", frames)
    path.write_bytes(path.read_bytes()[:length])
    with pytest.raises(InputError, match="truncated"):
        open_labels(tmp_path)


def test_the_split_is_the_papers(shared_data):
    for split, names in json.loads((shared_data / "panoptic/actor_splits.json").read_text()).items():
        assert {split_of(name) for name in names} == {split}
    assert split_of("160906_band1") is None and split_of("171204") is None
