import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from typer.testing import CliRunner

from avp.cli.main import app
from avp.errors import InputError
from avp.fusion.observation import Observation
from avp.geometry.camera import Camera, Intrinsics
from avp.geometry.transforms import invert, look_at, rigid
from avp.perception.detections import Detections
from avp.pipeline.reconstruct import ReconstructSettings, reconstruct
from avp.pipeline.scale import settle, settled
from avp.pipeline.survey import Survey
from avp.recordings.calibration.read import read_calibration
from avp.recordings.open import open_recording
from avp.recordings.recording import Recording
from support.calibration_files import WRITERS, in_file, write_kalibr
from support.recording_files import PERSON, ring, write_openpose, write_panoptic, write_toml

RIG = ring(["cam0", "cam1", "cam2", "cam3"], (1280, 720))
RIG = [replace(c, intrinsics=replace(c.intrinsics, distortion=np.r_[-0.2, 0.05, 1e-3, 2e-3, 0])) for c in RIG]
PLACES = [(np.cos(step / 10) - 1, np.sin(step / 10), 0) for step in range(10)]
WALK = [PERSON + place for place in PLACES]


def turn(axes, degrees):
    return rigid(Rotation.from_euler(axes, degrees, degrees=True).as_matrix(), np.zeros(3))


def rolled(degrees):
    return [replace(each, T_world_camera=each.T_world_camera @ turn("z", degrees)) for each in RIG]


LYING = [PERSON @ turn("y", -90)[:3, :3].T + (0.9, 0, 0.15)] * 10


def concluded(path, bodies=WALK, rig=RIG, units=None, up=None, noise=1.0):
    """The world that `bodies`, seen by the true `rig`, make of the file; and the cameras in it."""
    cameras, world = read_calibration(path).placed(units, up)
    random = np.random.default_rng(0)

    def view(camera, true, body):
        pixels = true.project(body.reshape(-1, 17, 3))
        pixels += random.normal(0, noise, pixels.shape)
        return Observation(
            0, camera, Detections(pixels, np.full(pixels.shape[:2], 2.0), np.ones(len(pixels)))
        )

    run = [[view(*pair, body) for pair in zip(cameras, rig, strict=True)] for body in bodies]
    new = settle(Recording(cameras, len(run), 10, False, list, world=world), Survey(cameras, [run], 10))
    return new, [new.moved(camera, world) for camera in cameras]


@pytest.fixture(scope="module")
def take(tmp_path_factory):
    folder = tmp_path_factory.mktemp("take")
    for camera in RIG:
        write_openpose(folder / camera.name, camera, {n: [place] for n, place in enumerate(PLACES)})
    return folder


def poses(take, calibration, units=None):
    result = reconstruct(open_recording(take, calibration, fps=10, units=units), ReconstructSettings())
    return np.concatenate([frame.joints for frame in result.frames])


@pytest.fixture(scope="module")
def reference(take, tmp_path_factory):
    joints = poses(take, write_toml(tmp_path_factory.mktemp("rig") / "c.toml", RIG))
    assert np.linalg.norm(joints - WALK, axis=-1).mean() < 0.02
    return joints


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize(("units", "scale"), [("m", 1), ("cm", 100), ("mm", 1000)])
def test_every_format_and_unit_gives_the_same_poses(take, reference, tmp_path, name, units, scale):
    native = {"panoptic.json": 100, "qualisys.qca.txt": 1000}.get(name, 1)
    path = WRITERS[name](tmp_path / name, in_file(RIG, scale / native))
    left_to_people = name in ("anipose.toml", "shelf.json") or scale == native
    assert (
        np.linalg.norm(poses(take, path, None if left_to_people else units) - reference, axis=-1).max() < 1e-3
    )


def test_a_world_tied_to_the_first_camera_gives_the_same_poses_on_a_level_floor(take, reference, tmp_path):
    joints = poses(take, write_kalibr(tmp_path / "chain.yaml", RIG, "T_cn_cnm1"))
    assert np.abs(joints[..., 2] - reference[..., 2]).max() < 0.02
    found, wanted = (each.reshape(-1, 3) - each.mean(axis=(0, 1)) for each in (joints, reference))
    aligned = Rotation.align_vectors(wanted, found)[0].apply(found)
    assert np.linalg.norm(aligned - wanted, axis=-1).max() < 1e-3


@pytest.mark.parametrize("write", [write_toml, write_kalibr])
def test_fisheyes_give_the_same_poses(reference, tmp_path, write):
    K = np.array([[420.0, 0, 640], [0, 420, 360], [0, 0, 1]])
    lens = Intrinsics(K, 1280, 720, np.array([-0.05, 0.02, -0.01, 0.002]), fisheye=True)
    rig = [replace(each, intrinsics=lens, T_world_camera=each.T_world_camera @ turn("y", 40)) for each in RIG]
    for camera in rig:
        write_openpose(tmp_path / camera.name, camera, {n: [place] for n, place in enumerate(PLACES)})
    joints = poses(tmp_path, write(tmp_path / ("c.toml" if write is write_toml else "c.yaml"), rig))
    assert np.linalg.norm(joints - reference, axis=-1).mean() < 0.01


def test_the_command_says_what_it_concluded(take, tmp_path):
    path = write_toml(tmp_path / "c.toml", in_file(RIG, 1000, turn("x", -90)))
    command = ["reconstruct", str(take), "--calibration", str(path), "-o", str(tmp_path / "out.npz")]
    assert (
        "in mm (from the people), and +y is up (from the people)" in CliRunner().invoke(app, command).stdout
    )
    world = json.loads(CliRunner().invoke(app, [*command, "--json"]).stdout)["world"]
    assert (world["units"], world["up"], world["stature_m"]) == ("mm", "+y", pytest.approx(1.75, abs=0.08))


def test_settling_without_a_reconstruction_moves_instants_and_streams(take, tmp_path):
    path = write_toml(tmp_path / "c.toml", in_file(RIG, 1000, invert(RIG[0].T_world_camera)))
    recording = settled(open_recording(take, path, fps=10))
    for cameras in (recording.cameras, next(recording.instants()).cameras, [recording.streams[1].posed(0)]):
        assert [camera.position[2] for camera in cameras] == pytest.approx([2] * len(cameras), abs=0.1)


@pytest.mark.parametrize("roll", [0, 90, 180])
@pytest.mark.parametrize(
    ("axis", "degrees", "up"),
    [("x", 0, "+z"), ("x", -90, "+y"), ("x", 90, "-y"), ("x", 180, "-z"), ("y", 90, "+x")],
)
def test_up_is_found_however_the_cameras_are_mounted(tmp_path, roll, axis, degrees, up):
    rig = rolled(roll)
    world, cameras = concluded(write_toml(tmp_path / "c.toml", in_file(rig, 1, turn(axis, degrees))), rig=rig)
    assert (world.up_name, world.up_from) == (up, "people")
    np.testing.assert_allclose(
        [each.position for each in cameras], [each.position for each in rig], atol=1e-9
    )


@pytest.mark.parametrize(("units", "scale"), [("m", 1), ("cm", 100), ("mm", 1000)])
def test_a_stereo_camera_that_looks_down(tmp_path, units, scale):
    left = look_at(np.array([3.0, 0, 2]), (0, 0, 1))
    rig = [Camera(f"cam{i}", RIG[0].intrinsics, left @ rigid(np.eye(3), (0.12 * i, 0, 0))) for i in range(2)]
    world, cameras = concluded(
        write_toml(tmp_path / "c.toml", in_file(rig, scale, invert(left))), WALK * 2, rig
    )
    assert (world.units_name, world.stature) == (units, pytest.approx(1.75, abs=0.15))
    assert cameras[0].rotation[2] @ left[2, :3] > np.cos(np.radians(4))
    assert cameras[0].position[2] == pytest.approx(2, abs=0.25)


@pytest.mark.parametrize("scale", [1, 100, 1000])
@pytest.mark.parametrize("stature", [0.85, 1.2])
def test_a_child_does_not_flip_the_unit(tmp_path, caplog, scale, stature):
    world, _ = concluded(
        write_toml(tmp_path / "c.toml", RIG, scale), [stature / 1.75 * each for each in WALK]
    )
    assert world.scale == 1 / scale
    assert "m tall. If they are not" in caplog.text


@pytest.mark.parametrize("rig", [RIG, RIG[:2], RIG[1:3], RIG[2:]])
def test_someone_lying_does_not_tip_the_world_over(tmp_path, caplog, rig):
    world, _ = concluded(write_toml(tmp_path / "c.toml", rig, 100), LYING, rig)
    assert (world.units_name, world.up_name, world.up_from) == ("cm", "+z", "guess")
    assert "give --up" in caplog.text


@pytest.mark.parametrize(
    ("scale", "metadata", "units", "cause"),
    [
        (1000, 'units = "cm"', None, r"17\.\d m tall.*--units mm"),
        (100, "", "mm", r"0\.17\d m tall.*--units cm"),
        (1 / 0.0254, "", None, r"Neither m, cm nor mm.*--units 0\.02[45]"),
        (1 / 0.3048, "", None, r"Neither m, cm nor mm.*--units 0\.[23]"),
    ],
)
def test_a_wrong_scale_is_refused_even_if_stated(tmp_path, scale, metadata, units, cause):
    with pytest.raises(InputError, match=cause):
        concluded(write_toml(tmp_path / "c.toml", RIG, scale, metadata=metadata), units=units)


def test_a_format_does_not_vouch_for_its_unit(tmp_path):
    with pytest.raises(InputError, match=r"--units m\."):
        concluded(write_panoptic(tmp_path / "c.json", in_file(RIG, 0.01)))


def test_doubts_are_voiced_and_a_right_file_is_left_in_peace(tmp_path, caplog):
    world, _ = concluded(write_toml(tmp_path / "c.toml", RIG, 1 / 0.0254), units="0.0254", up="z")
    assert (world.units_from, world.up_from, caplog.text) == ("option", "option", "")
    concluded(write_toml(tmp_path / "c.toml", RIG, 1.25), units="m")
    assert "--units 0.7" in caplog.text
    concluded(write_toml(tmp_path / "c.toml", RIG, metadata='up = "+y"'))
    assert "--up=+z" in caplog.text


def test_without_people_it_asks(tmp_path, caplog):
    nobody = [np.zeros((0, 17, 3))] * 3
    with pytest.raises(InputError, match="give --units"):
        concluded(write_toml(tmp_path / "c.toml", RIG, 1000), nobody)
    with pytest.raises(InputError, match="Give --up"):
        concluded(write_kalibr(tmp_path / "c.yaml", RIG, "T_cn_cnm1"), nobody)
    assert concluded(write_toml(tmp_path / "c.toml", RIG), nobody)[0].guessed
    assert "give --units and --up" in caplog.text


@pytest.mark.parametrize("cause", ["centre", "inverted"])
def test_a_mistaken_convention_is_named(tmp_path, cause):
    def written(camera):
        return rigid(camera.rotation.T, camera.position) if cause == "centre" else camera.T_world_camera

    true = in_file(RIG, 1, rigid(np.eye(3), (1, 2, 0)))
    rig = [replace(camera, T_world_camera=invert(written(camera))) for camera in true]
    with pytest.raises(InputError, match=cause):
        concluded(write_toml(tmp_path / "c.toml", rig))


def test_one_displaced_camera_and_a_crowd_change_nothing(tmp_path):
    rig = [replace(RIG[0], T_world_camera=rigid(np.eye(3), (0, 0.1, 0.11)) @ RIG[0].T_world_camera), *RIG[1:]]
    crowd = [np.stack([body, 0.6 * PERSON + (1, 0, 0), PERSON + np.r_[0.5, -1, 0]]) for body in WALK]
    world, _ = concluded(write_toml(tmp_path / "c.toml", rig, 1000), crowd, noise=3)
    assert (world.units_name, world.up_name, world.stature) == ("mm", "+z", pytest.approx(1.75, abs=0.1))
