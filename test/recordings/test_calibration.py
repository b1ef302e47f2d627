import re
from dataclasses import replace
from random import Random

import cv2
import numpy as np
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from avp.errors import InputError
from avp.geometry.transforms import invert, rigid
from avp.recordings.calibration.lens import fit_to_image
from avp.recordings.calibration.read import read_calibration, read_intrinsics, read_rig
from avp.recordings.calibration.write import write_intrinsics, write_rig
from support.calibration_files import WRITERS, in_file, write_kalibr, write_qualisys
from support.recording_files import PERSON, ring, write_panoptic, write_toml

RIG = ring(["a", "b", "c"], (640, 480))
NUMBERED = ring(["cam0", "cam1", "cam2"], (640, 480))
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
        ("fisheye = false", "fishey = true", "Did you mean 'fisheye'"),
        ("[metadata]", '[metadata]\nunit = "mm"', "Did you mean 'units'"),
        ("[metadata]", "[metdata]", "Did you mean 'metadata'"),
        ("[metadata]", 'units = "mm"', "belong in the .metadata"),
        ("[metadata]", '[metadata]\nup = "top"', "Up is one of"),
    ],
)
def test_malformed_toml_names_file_and_cause(tmp_path, old, new, cause):
    path = write_toml(tmp_path / "c.toml", RIG)
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=rf"c\.toml.*{cause}"):
        read_rig(path)


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    texts = {name: write(folder / name, NUMBERED[:2]).read_text() for name, write in WRITERS.items()}
    return folder, texts | {"camera_info.yaml": CAMERA_INFO}


PIECES = [*'[]{}",=:.0-e\n<>&*!?% ', "nan", "1e999", "null", "true", "[]", "{}", "\0", "é"]


@pytest.mark.parametrize("name", [*WRITERS, "camera_info.yaml"])
@settings(max_examples=30)
@given(seed=st.integers(0, 2**32))
def test_damage_never_causes_another_error(samples, name, seed):
    path, whole, random = samples[0] / name, samples[1][name], Random(seed)
    start, end = random.choice([word.span() for word in re.finditer(r"[\w.-]+|\[[^[]*?]|\S", whole)])
    text = "".join(random.choices(PIECES, k=random.randrange(3)))
    path.write_text(whole[:start] + text + whole[end + random.choice([0, 0, 30]) :], encoding="utf-8")
    try:
        assert all(np.isfinite(camera.T_world_camera).all() for camera in read_rig(path))
    except InputError as error:
        assert name in str(error)


ALIASES = "a0: &a0 [1, 1]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
ENTITIES = '<!ENTITY e0 "x">' + "".join(f'<!ENTITY e{n + 1} "&e{n};&e{n};">' for n in range(60))


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("c.yaml", ALIASES + "camera_matrix: {data: *a60}", "aliases"),
        ("c.yaml", "camera_matrix: &a {data: *a}", "aliases"),
        ("c.yaml", "a: " + "[\n" * 5000, "nested"),
        ("c.yaml", CAMERA_INFO + "image_width: 320", "duplicate key"),
        ("c.xml", f"<!DOCTYPE calibration [{ENTITIES}]><calibration>&e60;</calibration>", "DOCTYPE"),
        ("c.xml", "<opencv_storage/>", "root is <opencv_storage>"),
        ("c.json", "[" * 100_000, "recursion"),
        ("c.json", '{"cameras": [], "cameras": []}', "2 keys are named 'cameras'"),
        ("c.toml", " " * 5_000_001, "larger than 5 MB"),
        ("c.npz", "PK", "suffix"),
    ],
    ids=lambda value: value[:12],
)
def test_bombs_and_strangers_are_refused(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=cause):
        read_calibration(tmp_path / name)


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


def test_ten_follows_two(tmp_path):
    rig = ring([f"cam{number}" for number in range(11)], (640, 480))
    for name, write in WRITERS.items():
        assert_same_rig(read_rig(write(tmp_path / name, rig)), rig)


def test_qualisys_keeps_the_third_radial_term(tmp_path):
    lens = replace(RIG[0].intrinsics, distortion=np.array([-0.3, 0.1, 0.002, -0.001, 0.5]))
    rig = [replace(camera, intrinsics=lens) for camera in RIG]
    assert_same_rig(read_rig(write_qualisys(tmp_path / "c.xml", rig)), rig)


def test_kalibr_fisheyes_and_other_models(tmp_path):
    lens = replace(RIG[0].intrinsics, distortion=np.array([-0.02, 0.05, 0.01, 0.0]), fisheye=True)
    rig = [replace(camera, intrinsics=lens) for camera in NUMBERED]
    path = write_kalibr(tmp_path / "c.yaml", rig)
    assert_same_rig(read_rig(path), rig)
    text = path.read_text()
    for old, new, cause in [("pinhole", "omni", "pinhole-equi"), ("T_cam_imu", "T_cam_imo", "Did you mean")]:
        path.write_text(text.replace(old, new, 1))
        with pytest.raises(InputError, match=cause):
            read_rig(path)


def test_a_world_tied_to_a_camera_needs_its_up_where_there_are_no_people(tmp_path):
    path = write_kalibr(tmp_path / "c.yaml", NUMBERED, "T_cn_cnm1")
    with pytest.raises(InputError, match="Give --up"):
        read_rig(path)
    rig = read_rig(path, up=",".join(map(str, NUMBERED[0].rotation[2])))
    np.testing.assert_allclose([c.rotation[2] for c in rig], [c.rotation[2] for c in NUMBERED], atol=1e-9)


def test_a_folder_of_camera_infos_is_a_rig_only_if_it_is_a_stereo_pair(tmp_path):
    lens = RIG[0].intrinsics
    for name in ("left", "right"):
        write_intrinsics(tmp_path / f"{name}.yaml", lens, f"narrow_stereo/{name}")
    (tmp_path / "notes.yaml").write_text("day: 3")
    with pytest.raises(InputError, match="left, right, but no extrinsics"):
        read_rig(tmp_path)

    turn, shift = np.array([0.02, -0.1, 0.03]), np.array([-0.2, 0.01, 0.02])
    rectified = cv2.stereoRectify(*(lens.K, lens.distortion) * 2, (640, 480), turn[:, None], shift[:, None])
    for name, R, P in zip(("left", "right"), rectified[:2], rectified[2:4], strict=True):
        info = yaml.safe_load((tmp_path / f"{name}.yaml").read_text())
        info["rectification_matrix"]["data"], info["projection_matrix"]["data"] = R.tolist(), P.tolist()
        (tmp_path / f"{name}.yaml").write_text(yaml.safe_dump(info))
    left, right = read_rig(tmp_path, up="-y")
    T_right_left = rigid(Rotation.from_rotvec(turn).as_matrix(), shift)
    np.testing.assert_allclose(invert(right.T_world_camera) @ left.T_world_camera, T_right_left, atol=1e-9)


@pytest.mark.parametrize(("count", "fisheye"), [(4, False), (8, False), (4, True)])
def test_what_is_written_reads_back(tmp_path, caplog, count, fisheye):
    lens = replace(RIG[0].intrinsics, distortion=np.geomspace(0.1, 1e-7, count), fisheye=fisheye)
    rig = in_file([replace(camera, name=f'"{camera.name}" \\é', intrinsics=lens) for camera in RIG], 20)
    write_rig(tmp_path / "c.toml", rig)
    assert_same_rig(read_rig(tmp_path / "c.toml"), rig)
    write_intrinsics(tmp_path / "c.yaml", lens, "a: b")
    np.testing.assert_allclose(read_intrinsics(tmp_path / "c.yaml").project(PERSON), lens.project(PERSON))
    assert not caplog.text


def test_real_qualisys_file_agrees_with_pose2sims_conversion(shared_data):
    folder = shared_data / "pose2sim_demo/calibration"
    assert read_calibration(folder).path.name == "Calib_qualisys.toml"
    pairs = zip(read_rig(folder / "Calib.qca.txt"), read_rig(folder / "Calib_qualisys.toml"), strict=True)
    for ours, theirs in pairs:
        np.testing.assert_allclose(ours.T_world_camera, theirs.T_world_camera, atol=1e-6)
        np.testing.assert_allclose(ours.intrinsics.K, theirs.intrinsics.K, atol=1e-4)
        # Pose2Sim divides these by 64 too. A board gives the same cameras a k1 of about -0.05, as ours is.
        np.testing.assert_allclose(
            ours.intrinsics.distortion[:4], 64 * theirs.intrinsics.distortion, atol=1e-9
        )


@pytest.mark.parametrize(
    ("name", "count", "baseline"),
    [
        ("formats/calibration/anipose_calibration.toml", 4, 0.290),
        ("formats/calibration/pose2sim_Calib_scene.toml", 4, 2.954),
        ("formats/calibration/openvins_euroc_mav_imucam_chain.yaml", 2, 0.110),
        ("formats/calibration/openvins_uzhfpv_indoor_imucam_chain.yaml", 2, 0.0796),
        ("shelf/native/calibration.json", 5, 3.097),
    ],
)
def test_real_rigs(shared_data, name, count, baseline):
    rig = read_rig(shared_data / name, "mm" if "anipose" in name else None, "+z")
    assert len(rig) == count
    assert np.linalg.norm(rig[0].position - rig[1].position) == pytest.approx(baseline, rel=0.02)


@pytest.mark.parametrize(
    ("name", "fisheye"), [("ros_camera_info.yaml", False), ("kalibr_camchain.yaml", True)]
)
def test_real_lenses_are_no_rigs(shared_data, name, fisheye):
    path = shared_data / "formats/calibration" / name
    assert read_intrinsics(path).fisheye == fisheye
    with pytest.raises(InputError, match="no extrinsics"):
        read_rig(path)
