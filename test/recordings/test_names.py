from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from avp.errors import InputError
from avp.recordings.names import pair
from support.recording_files import ring


def paired(files, cameras, chosen=None):
    pairs = pair([Path(f"{name}.mp4") for name in files], ring(cameras), chosen)
    return {path.stem: camera.name for path, camera in pairs.items()}


@pytest.mark.parametrize(
    ("file", "camera"),
    [
        ("cam{:02}", "cam_{:02}"),
        ("CAM{}_json", "int_cam{:02}_img"),
        ("hd_00_{:02}", "00_{:02}"),
        ("walk-cam{}", "cam{}"),
    ],
)
@given(order=st.permutations([0, 1, 2, 10, 11]))
def test_names_pair_in_any_order(file, camera, order):
    expected = {file.format(number): camera.format(number) for number in sorted(order)}
    assert paired(expected, [camera.format(number) for number in order]) == expected


def test_a_name_inside_another_does_not_confuse():
    assert paired(["left", "left_top"], ["left_top", "left"]) == {"left": "left", "left_top": "left_top"}


def test_natural_order_only_if_no_name_matches(caplog):
    assert paired(["cam10", "cam2"], ["front", "back"]) == {"cam2": "front", "cam10": "back"}
    assert "cam2.mp4 = front" in caplog.text


@pytest.mark.parametrize(
    ("files", "cameras", "cause"),
    [
        (["cam1", "cam2"], ["cam_0", "cam_1"], r"no camera for cam2\.mp4.*cam_0"),
        (["x", "y"], ["a", "b", "c"], "3 cameras cannot pair in order with 2 files"),
        (["take1_2"], ["1", "2"], "any of the cameras 1, 2"),
        (["walk_a", "run_a", "walk_b"], ["a", "b"], r"a matches walk_a\.mp4, run_a\.mp4"),
    ],
)
def test_ambiguous_pairing_is_refused(files, cameras, cause):
    with pytest.raises(InputError, match=cause):
        paired(files, cameras)


def test_extra_file_is_ignored_when_every_camera_has_its_own(caplog):
    assert paired(["a", "b", "interview"], ["a", "b"]) == {"a": "a", "b": "b"}
    assert "interview.mp4" in caplog.text


def test_choosing_cameras():
    files, cameras = ["hd_00_01", "hd_00_02", "stray"], ["00_01", "00_02", "00_03"]
    assert paired(files, cameras, ["00_02"]) == paired(files, cameras, ["hd_00_02"]) == {"hd_00_02": "00_02"}
    assert paired(["x", "y"], ["a", "b"], ["y"]) == {"y": "b"}
    with pytest.raises(InputError, match=r"Unknown camera '00_03'.*00_01, 00_02"):
        paired(files, cameras, ["00_03"])
