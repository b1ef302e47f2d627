from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from avp.errors import InputError
from avp.geometry.transforms import rigid
from avp.recordings.calibration import fit_to_image, read_intrinsics, read_rig
from support.recording_files import PERSON, ring, write_panoptic, write_toml

RIG = ring(["a", "b", "c"], (640, 480))
CAMERA_INFO = """
image_width: 640
image_height: 480
camera_matrix: {rows: 3, cols: 3, data: [500, 0, 320, 0, 501, 240, 0, 0, 1]}
distortion_model: plumb_bob
distortion_coefficients: {rows: 1, cols: 5, data: [-0.2, 0.1, 1e-4, 0, 0]}
"""


def assert_same_rig(found, expected):
    assert [camera.name for camera in found] == [camera.name for camera in expected]
    for first, second in zip(found, expected, strict=True):
        np.testing.assert_allclose(first.project(PERSON), second.project(PERSON), atol=1e-6)


def test_panoptic_becomes_metres_with_z_up(tmp_path):
    assert_same_rig(read_rig(write_panoptic(tmp_path / "c.json", RIG)), RIG)


def test_real_dome_stands_on_the_floor(shared_data):
    rig = read_rig(shared_data / "panoptic/hd_calibrations/calibration_160422_haggling1.json")
    heights = [camera.position[2] for camera in rig]
    assert (len(rig), min(heights), max(heights)) == pytest.approx((31, 0.74, 3.4), abs=0.05)


@pytest.mark.parametrize("fisheye", [False, True])
def test_toml_keeps_the_lens_model(tmp_path, fisheye):
    lens = replace(RIG[0].intrinsics, distortion=np.array([-0.2, 0.05, 0.01, 0.0]), fisheye=fisheye)
    rig = [replace(camera, intrinsics=lens) for camera in RIG]
    assert_same_rig(read_rig(write_toml(tmp_path / "c.TOML", rig)), rig)


def test_file_saved_on_windows(tmp_path):
    path = write_toml(tmp_path / "c.toml", RIG)
    path.write_bytes(path.read_text().replace("\n", "\r\n").encode("utf-8-sig"))
    assert_same_rig(read_rig(path), RIG)


@pytest.mark.parametrize(("units", "scale"), [("mm", 1000), ("cm", 100)])
def test_other_units_must_be_stated(tmp_path, units, scale):
    with pytest.raises(InputError, match="millimetres or centimetres"):
        read_rig(write_toml(tmp_path / "c.toml", RIG, scale))
    assert_same_rig(read_rig(write_toml(tmp_path / "c.toml", RIG, scale, metadata=f'units = "{units}"')), RIG)


def test_cameras_in_one_place(tmp_path):
    with pytest.raises(InputError, match="not calibrated"):
        read_rig(write_toml(tmp_path / "c.toml", RIG, scale=0))


@pytest.mark.parametrize(("degrees", "up"), [(90, "+y"), (-90, "-y"), (180, "-z")])
def test_other_up_axis_is_turned_with_a_warning(tmp_path, caplog, degrees, up):
    axes = Rotation.from_euler("x", degrees, degrees=True).as_matrix()
    assert_same_rig(read_rig(write_toml(tmp_path / "c.toml", RIG, axes=axes)), RIG)
    assert f"{up} is up" in caplog.text
    kept = read_rig(write_toml(tmp_path / "c.toml", RIG, axes=axes, metadata='up = "+z"'))
    np.testing.assert_allclose(kept[0].position, RIG[0].position @ axes, atol=1e-9)


def test_cameras_hung_upside_down_do_not_turn_the_world(tmp_path):
    roll = rigid(np.diag([-1.0, -1, 1]), np.zeros(3))
    rig = [replace(camera, T_world_camera=camera.T_world_camera @ roll) for camera in RIG]
    assert_same_rig(read_rig(write_toml(tmp_path / "c.toml", rig)), rig)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("translation", "shift", r"cam_0.*'translation' is missing"),
        ("size = [640, 480]", "size = [640]", "image size must be 2"),
        ('name = "b"', 'name = "a"', "2 cameras are named 'a'"),
        ("fisheye = false", 'fisheye = "false"', "true or false"),
        ("fisheye = false", "fisheye = true", "needs 4 finite"),
        ("[0.0, 0.0, 1.0]", "[320, 240, 1.0]", "transposed"),
        ("[metadata]", '[metadata]\nunits = "inch"', "m, cm, mm"),
        ("[cam_1]", "[cam_1", "line"),
    ],
)
def test_malformed_toml_names_file_and_cause(tmp_path, old, new, cause):
    path = write_toml(tmp_path / "c.toml", RIG)
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=rf"c\.toml.*{cause}"):
        read_rig(path)


@pytest.mark.parametrize(("name", "write"), [("c.toml", write_toml), ("c.json", write_panoptic)])
@given(start=st.integers(0, 1200), length=st.integers(1, 40), text=st.text('[]{}",=:.0-e\n', max_size=4))
def test_damage_never_causes_another_error(tmp_path_factory, name, write, start, length, text):
    path = write(tmp_path_factory.mktemp("damaged") / name, RIG)
    whole = path.read_text()
    path.write_text(whole[:start] + text + whole[start + length :])
    try:
        assert all(np.isfinite(camera.T_world_camera).all() for camera in read_rig(path))
    except InputError as error:
        assert name in str(error)


@pytest.mark.parametrize("first_line", ["", "%YAML:1.0", "%YAML:1.0\n---", "\ufeff"])
def test_camera_info(tmp_path, first_line):
    (tmp_path / "c.yaml").write_text(first_line + CAMERA_INFO, encoding="utf-8")
    lens = read_intrinsics(tmp_path / "c.yaml")
    assert (lens.width, lens.height, lens.K[1, 1], lens.distortion[2]) == (640, 480, 501, 1e-4)


def test_equidistant_camera_info_is_a_fisheye(tmp_path):
    (tmp_path / "c.yaml").write_text(CAMERA_INFO.replace("plumb_bob", "equidistant").replace("0, 0]", "0]"))
    assert read_intrinsics(tmp_path / "c.yaml").fisheye


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("500, 0, 320", "0, 0, 0", "not calibrated"),
        ("plumb_bob", "omni", "equidistant"),
        ("_width", "", "_width"),
    ],
)
def test_unusable_camera_info(tmp_path, old, new, cause):
    (tmp_path / "c.yaml").write_text(CAMERA_INFO.replace(old, new))
    with pytest.raises(InputError, match=cause):
        read_intrinsics(tmp_path / "c.yaml")


def test_another_resolution_is_rescaled_and_another_shape_refused():
    lens, points = RIG[0].intrinsics, np.array([[0.3, -0.2, 1.0]])
    half = fit_to_image(lens, 320, 240, "a.mp4")
    np.testing.assert_allclose(half.project(points) + 0.5, (lens.project(points) + 0.5) / 2)
    with pytest.raises(InputError, match=r"a\.mp4 is 640x360.*640x480"):
        fit_to_image(lens, 640, 360, "a.mp4")
    with pytest.raises(InputError, match="rotated"):
        fit_to_image(lens, 480, 640, "a.mp4")
