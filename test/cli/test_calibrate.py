import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
import yaml
from typer.testing import CliRunner

from avp.cli.main import app
from avp.geometry.transforms import rigid
from avp.recordings.calibration.read import read_intrinsics, read_rig
from avp.sim.board_images import PINHOLE, board_images
from avp.sim.miscalibration import degrees_between, knocked, some_turn
from support import recording_files as files


def calibrate(*arguments):
    return CliRunner().invoke(app, ["calibrate", *map(str, arguments)])


def test_the_printed_board_gives_a_lens_from_a_video_or_a_folder(tmp_path):
    assert calibrate("board", "-o", tmp_path / "board.png").exit_code == 0
    images = list(board_images(cv2.imread(str(tmp_path / "board.png"), 0), PINHOLE, 14, 100))
    video = files.write_video(tmp_path / "my board.mp4", images)
    (folder := tmp_path / "stills").mkdir()
    for number, image in enumerate(images):
        cv2.imwrite(str(folder / f"IMG {20260101120000 + number}.JPG"), image)
    (folder / "notes.txt").write_text("A4")
    for source in (video, folder):
        output = tmp_path / f"{source.stem}.yaml"
        result = calibrate("lens", source, "-o", output, "--json")
        assert json.loads(result.stdout)["error_px"] < 0.2
        assert np.allclose(read_intrinsics(output).K, PINHOLE.K, atol=1)


def test_a_rig_in_millimetres_is_refined_and_its_file_kept(tmp_path):
    rig, rng = files.ring(["a", "b", "c"], (1280, 960)), np.random.default_rng(100)
    walk = {frame: [(*rng.uniform(-1.2, 1.2, 2), 0)] for frame in range(30)}
    for camera in rig:
        files.write_openpose(tmp_path / "take" / camera.name, camera, walk)
    given = files.write_toml(tmp_path / "take" / "rig.toml", [knocked(each, rng) for each in rig], scale=1000)
    text = given.read_text()

    refused = calibrate("rig", tmp_path / "take", "-o", given)
    assert (refused.exit_code, given.read_text()) == (2, text)
    result = calibrate("rig", tmp_path / "take", "-o", tmp_path / "refined.toml", "--json")
    for change in json.loads(result.stdout)["cameras"].values():
        assert 0.01 < change["moved_m"] < 0.2
        assert change["error_px"] < 0.1
    for found, true in zip(read_rig(tmp_path / "refined.toml"), rig, strict=True):
        assert np.linalg.norm(found.position - true.position) < 0.15


def test_a_flights_bag_gives_the_camera_nodes_parameters(tmp_path):
    pytest.importorskip("rclpy")
    from avp.fusion.observation import Observation
    from avp.geometry.camera import Camera
    from avp.geometry.skeleton import Skeletons
    from avp.perception.detections import Detections
    from avp.recordings.bag_writer import BagWriter
    from avp.robots.robot import Telemetry
    from avp.ros.nodes.camera import Settings
    from avp.ros.simulated_bag import _Topics, message_definition
    from avp.sim.flight.setup import Setup
    from support.carried_camera import LENS, MOUNT, SECONDS, corners_seen, roaming

    true_mount = MOUNT @ rigid(some_turn(np.random.default_rng(0), 3), np.zeros(3))
    bag = BagWriter(tmp_path / "flight", message_definition)
    topics = _Topics(bag, Setup(), images=False)
    for stamp in np.arange(0, SECONDS, 0.05).tolist():
        topics.reported(stamp, "drone1", Telemetry(stamp, roaming(stamp, (0, 0, 1))))
    for stamp, scenery in corners_seen(lambda time: roaming(time, (0, 0, 1)), true_mount, 0.15):
        found = replace(Detections.nobody(), scenery=scenery)
        view = Observation(stamp, Camera("/drone1/camera", LENS, np.eye(4)), found)
        topics.fused(stamp, view, None, Skeletons.nobody(stamp))
    bag.close()

    result = calibrate("mount", tmp_path / "flight", "--delay", 0.05)
    settings = Settings(**yaml.safe_load(result.stdout))
    assert settings.delay == pytest.approx(0.2, abs=0.005)
    # Turning on the spot shows where up is, and no more.
    assert np.allclose(settings.T_parent_optical()[2], true_mount[2], atol=0.01)
    assert degrees_between(settings.T_parent_optical(), MOUNT) > 1
    assert "does not show the yaw" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["board", "-o", "board.pdf"], "must be .png"),
        (["lens", "absent.mp4", "-o", "lens.yaml"], "does not exist"),
        (["lens", ".", "-o", "lens.yaml"], "holds no image"),
        (["mount", "flight", "--delay", "150"], "in seconds"),
        (["mount", "flight"], "no bag"),
    ],
)
def test_bad_input_is_explained(arguments, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = calibrate(*arguments)
    assert (result.exit_code, list(tmp_path.iterdir())) == (2, [])
    assert cause in result.stderr
