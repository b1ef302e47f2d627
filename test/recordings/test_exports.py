import csv

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from avp.errors import InputError
from avp.geometry.skeleton import JOINT_NAMES, Skeletons
from avp.recordings.exports import check_output, read_npz, write_csv, write_npz
from support.recording_files import write_video


def frames_of(id_lists):
    random = np.random.default_rng(0)
    return [
        Skeletons(
            row / 10,
            np.array(ids, dtype=int),
            random.normal(size=(len(ids), 17, 3)),
            np.broadcast_to(np.diag([0.01, 0.01, 0.1]), (len(ids), 17, 3, 3)),
            np.zeros((len(ids), 3)),
        )
        for row, ids in enumerate(id_lists)
    ]


def test_npz_has_a_column_for_each_track(tmp_path):
    frames = frames_of([[7, 2], [], [7]])
    write_npz(tmp_path / "out.npz", frames)
    with np.load(tmp_path / "out.npz", allow_pickle=False) as result:
        assert set(result) == {"joints", "covariance", "stamps", "track_ids", "joint_names", "format_version"}
        assert result["track_ids"].tolist() == [2, 7]
        assert tuple(result["joint_names"]) == JOINT_NAMES
        assert result["covariance"].shape == (3, 2, 17, 3, 3)
        assert np.isnan(result["joints"]).all(axis=(2, 3)).tolist() == [[0, 0], [1, 1], [1, 0]]
        np.testing.assert_array_equal(result["joints"][0, 1], frames[0].joints[0])


@given(st.lists(st.sets(st.integers(1, 9), max_size=3).map(sorted), max_size=4))
def test_npz_round_trip(tmp_path_factory, id_lists):
    path, frames = tmp_path_factory.mktemp("npz") / "out.NPZ", frames_of(id_lists)
    write_npz(path, frames)
    for found, expected in zip(read_npz(path), frames, strict=True):
        for field in ("stamp", "ids", "joints", "covariance"):
            np.testing.assert_array_equal(getattr(found, field), getattr(expected, field))


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"format_version": 99}, "format_version is 99"),
        ({"format_version": np.array([{}], dtype=object)}, "pickle"),
        ({"format_version": 1}, "stamps"),
    ],
)
def test_foreign_npz_is_refused(tmp_path, arrays, cause):
    np.savez(tmp_path / "other.npz", **arrays)
    with pytest.raises(InputError, match=cause):
        read_npz(tmp_path / "other.npz")


def test_csv(tmp_path):
    frames = frames_of([[], [7, 2]])
    write_csv(tmp_path / "out.csv", frames)
    header, *rows = csv.reader((tmp_path / "out.csv").read_text().splitlines())
    assert header == ["stamp", "track_id", "joint", "x", "y", "z", "sigma"]
    assert [row[:3] for row in rows] == [["0.100000", track, name] for track in "27" for name in JOINT_NAMES]
    assert [float(value) for value in rows[0][3:]] == pytest.approx([*frames[1].joints[1, 0], 0.2], abs=1e-6)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("out.txt", r"\.npz, \.csv, \.html, \.trc, \.c3d, \.mp4"),
        ("folder.npz", "is a folder"),
        ("cam.mp4", "part of the recording"),
        ("link.mp4", "part of the recording"),
        ("unused_cam.mp4", "may be footage"),
        ("cam.mp4/out.csv", "Not a directory"),
    ],
)
def test_unusable_output(tmp_path, name, cause):
    (tmp_path / "folder.npz").mkdir()
    (tmp_path / "cam.mp4").write_text("footage")
    write_video(tmp_path / "unused_cam.mp4")
    (tmp_path / "link.mp4").symlink_to(tmp_path / "cam.mp4")
    with pytest.raises(InputError, match=cause):
        check_output(tmp_path / name, [tmp_path / "cam.mp4"])


def test_checking_an_output_leaves_nothing(tmp_path):
    check_output(tmp_path / "new/folder/out.csv", [])
    assert not list(tmp_path.iterdir())
