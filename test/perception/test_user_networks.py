"""RTMPose, RTMO and YOLOX files, played by small networks that find coloured markers."""

import json
import zipfile
from functools import partial

import cv2
import numpy as np
import onnx
import pytest
from typer.testing import CliRunner

from avp.cli.main import app
from avp.errors import InputError
from avp.geometry.camera import Camera, Intrinsics
from avp.geometry.transforms import look_at
from avp.inference import user_files
from avp.perception.crops import Box, Crop
from avp.perception.estimator import Frame, PoseEstimator
from avp.perception.networks import check_networks, open_networks
from avp.recordings.exports import read_npz
from support.marker_networks import (
    BOX_MARGIN,
    draw,
    write_megvii_yolox,
    write_openmmlab_yolox,
    write_rtmo,
    write_rtmpose,
)
from support.recording_files import PERSON, write_toml

SIZE = (800, 600)
#: Markers far enough apart for none to cover another, on someone 330 px tall.
FACE = [(0, -30), (18, -50), (-18, -50), (40, -32), (-40, -32)]
BODY = [(45, 0), (70, 55), (90, 110), (25, 120), (30, 200), (35, 280)]
JOINTS = np.array([*FACE, *((side * x, y) for x, y in BODY for side in (1, -1))]) + np.array([520.3, 190.6])
IMAGE = draw(JOINTS, *SIZE)


def zipped(path):
    with zipfile.ZipFile(path.with_suffix(".zip"), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(path, "20230831/rtmpose_onnx/rtmpose-m/end2end.onnx")
        archive.writestr("20230831/rtmpose_onnx/rtmpose-m/deploy.json", "{}")
    return path.with_suffix(".zip")


def networks(model="full", detector=None):
    return open_networks(model, detector, "cpu", 1)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("networks")
    return {
        "rtmpose": zipped(write_rtmpose(folder / "rtmpose.onnx")),
        "rtmo": write_rtmo(folder / "rtmo.onnx"),
        "yolox": write_megvii_yolox(folder / "yolox.onnx"),
    }


@pytest.mark.parametrize(
    "form",
    [
        {},
        {"joints": 26, "batch": 1, "height": 384, "width": 288},
        {"joints": 133, "batch": 2, "y_first": True},
        {"height": 256, "width": 256, "bins_per_pixel": 1, "y_first": True},
    ],
)
def test_rtmpose_finds_the_joints_without_bias(form, tmp_path):
    network = networks(write_rtmpose(tmp_path / "model.onnx", **form)).keypoints
    shifts = np.array([(0, 0), (-300, 40), (90, -70)])
    crops = [
        (draw(JOINTS + shift, *SIZE), network.crop_for_keypoints(JOINTS + shift + 9)) for shift in shifts
    ]
    poses = network.estimate(crops)
    errors = np.array([pose.keypoints for pose in poses]) - shifts[:, None] - JOINTS
    assert np.abs(errors).max() < 1.2
    assert np.abs(errors.mean(axis=(0, 1))).max() < 0.2
    assert all(pose.score > 0.98 and pose.monocular is None for pose in poses)


def test_rtmpose_is_shown_the_box_as_in_training(files):
    network = networks(files["rtmpose"]).keypoints
    (tall,), (wide,) = (
        network.crops_for_box(Box(np.zeros(2), np.array(size))) for size in ([90, 400], [300, 100])
    )
    assert (tall.side, wide.side * 192 / 256) == pytest.approx((1.25 * 400, 1.25 * 300))


@pytest.mark.parametrize(
    "write",
    [
        write_megvii_yolox,
        partial(write_megvii_yolox, batch="batch", height=384, width=640),
        partial(write_megvii_yolox, batch=3),
        write_openmmlab_yolox,
        partial(write_openmmlab_yolox, batch=1, height=640, width=640),
    ],
)
def test_yolox_gives_one_box_for_the_person_on_each_tile(write, tmp_path):
    detector = networks(detector=write(tmp_path / "detector.onnx")).detector
    whole, near, empty = (
        Crop(np.array([400, 300]), 800),
        Crop(np.array([600, 300]), 500),
        Crop(np.zeros(2), 600),
    )
    *found, nobody = detector.detect([(IMAGE, whole), (IMAGE, near), (IMAGE, empty)])
    markers = Box(JOINTS.min(axis=0) - 7, JOINTS.max(axis=0) + 7).grown(BOX_MARGIN)
    for (box,) in found:
        assert np.abs([box.low - markers.low, box.high - markers.high]).max() < 3
    assert nobody == []


@pytest.mark.parametrize(("model", "detector"), [("rtmpose", "yolox"), ("rtmo", None)])
def test_a_person_is_found_followed_and_lost(files, model, detector):
    estimator = PoseEstimator(files[model], "cpu", detector=files.get(detector))
    estimator.warm_up()
    no_wrist = JOINTS + 8
    no_wrist[9] = np.nan
    first, second, third = (
        estimator.estimate([Frame("camera", step / 30, draw(joints, *SIZE))])[0]
        for step, joints in enumerate([JOINTS, no_wrist, JOINTS * np.nan])
    )
    assert (len(first), len(second), len(third)) == (1, 1, 0)
    assert np.abs(first.keypoints[0] - JOINTS).max() < 1.2
    assert np.abs((first.keypoints[0] - JOINTS).mean(axis=0)).max() < 0.25
    assert np.nanmax(np.abs(second.keypoints[0] - no_wrist)) < 1.2
    assert first.sigma.max() < 5 and second.sigma[0, 9] > 40
    assert first.monocular is None and np.linalg.norm(first.appearance[0]) == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("shape", [(1, 1), (2, 900), (900, 2)])
def test_slivers_of_images_hold_nobody(files, shape):
    for estimator in (
        PoseEstimator(files["rtmo"], "cpu"),
        PoseEstimator(device="cpu", detector=files["yolox"]),
    ):
        assert not estimator.estimate([Frame("camera", 0.0, np.zeros((*shape, 3), np.uint8))])[0]


def test_reconstruct_with_a_zip_and_a_detector(files, tmp_path):
    lens, steps = Intrinsics.from_field_of_view(*SIZE, np.radians(60)), np.arange(12)[:, None] * (0, 0.01, 0)
    rig = [Camera(f"cam{y + 1}", lens, look_at(np.array([3, 1.3 * y, 1.2]), (0, 0, 0.9))) for y in (-1, 0, 1)]
    write_toml(tmp_path / "calibration.toml", rig)
    for camera in rig:
        (tmp_path / camera.name).mkdir()
        for number, step in enumerate(steps):
            image = draw(camera.project(PERSON + step), *SIZE, radius=5)
            cv2.imwrite(str(tmp_path / camera.name / f"{number}.png"), image[..., ::-1])
    options = ["--model", files["rtmpose"], "--detector", files["yolox"], "--fps", 25, "--device", "cpu"]

    result = CliRunner().invoke(
        app, list(map(str, ["reconstruct", tmp_path, *options, "-o", tmp_path / "a.npz", "--json"]))
    )

    assert result.exit_code == 0, result.output
    assert json.loads(result.stdout)["people"] == 1
    assert (
        np.linalg.norm(read_npz(tmp_path / "a.npz")[-1].joints[0] - PERSON - steps[-1], axis=1).mean() < 0.02
    )


def test_a_network_in_the_wrong_role_is_refused(files):
    for arguments, cause in [
        ((files["yolox"],), r"neither RTMPose nor RTMO.*416x416.*\(1, 3549, 85\).*detector"),
        (("full", files["rtmpose"]), "not YOLOX"),
        (("full", files["rtmo"]), "not YOLOX"),
        ((files["rtmo"], files["yolox"]), "finds people itself"),
    ]:
        with pytest.raises(InputError, match=cause):
            networks(*arguments)


def test_a_hand_model_and_a_decoding_detector_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"17, 26 or 133.*\(1, 21, 384\)"):
        networks(write_rtmpose(tmp_path / "hand.onnx", joints=21))
    with pytest.raises(InputError, match="decode_in_inference"):
        networks(detector=write_megvii_yolox(tmp_path / "decoded.onnx", decoded=True))


def graph(signature, body="y = Identity(x)"):
    header = '<ir_version: 7, opset_import: ["" : 13, "mmdeploy" : 1]>'
    text = f"{header} g ({signature}) => (float[?] y) {{ {body} }}"
    return onnx.parser.parse_model(text).SerializeToString()


@pytest.mark.parametrize(
    ("name", "contents", "cause"),
    [
        ("empty.onnx", b"", "not an ONNX file"),
        ("weights.pth", b"PK\x03\x04 and so on", "not an ONNX file"),
        ("cut.zip", b"PK\x03\x04 and so on", "Cannot read"),
        ("empty.zip", b"PK\x05\x06" + bytes(18), "end2end.onnx"),
        ("last.onnx", graph("float[1, 256, 192, 3] x"), "1x256x192x3"),
        ("half.onnx", graph("float16[1, 3, 256, 192] x"), "FLOAT16"),
        ("two.onnx", graph("float[1, 3, 8, 8] x, float[1] z"), "one input"),
        ("vast.onnx", graph("float[1, 3, 90000, 90000] x"), "pixels"),
        ("plugin.onnx", graph("float[1, 3, 8, 8] x", "y = mmdeploy.TRTBatchedNMS(x)"), "TRTBatchedNMS"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_any_other_file_is_refused_by_name(name, contents, cause, tmp_path):
    (tmp_path / name).write_bytes(contents)
    with pytest.raises(InputError, match=cause) as error:
        networks(tmp_path / name)
    assert name in str(error.value)


def test_weights_in_other_files_and_oversized_members_are_refused(files, tmp_path, monkeypatch):
    onnx.save(onnx.load(files["rtmo"]), tmp_path / "split.onnx", save_as_external_data=True)
    with pytest.raises(InputError, match="other files"):
        networks(tmp_path / "split.onnx")
    monkeypatch.setattr(user_files, "LARGEST_FILE", 100_000)
    with pytest.raises(InputError, match="at most"):
        networks(files["rtmpose"])


@pytest.mark.parametrize(
    ("model", "detector", "cause"),
    [
        ("hevy", None, "'heavy'"),
        ("no.onnx", None, "does not exist"),
        ("full", ".", "folder"),
        ("full", "yolo", "ssd"),
    ],
)
def test_names_and_paths_are_checked_early(model, detector, cause):
    with pytest.raises(InputError, match=cause):
        check_networks(model, detector)
