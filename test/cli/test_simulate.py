import json

import numpy as np
import pytest
from typer.testing import CliRunner

from avp.cli.main import app
from avp.files import atomic_folder
from avp.geometry.skeleton import neck, pelvis
from avp.recordings.open import open_recording
from avp.recordings.panoptic import read_labels
from avp.sim.body import Body
from avp.sim.dome import Dome, builtin_rig
from avp.sim.dome_recording import write_recording
from avp.sim.dome_scene import DomeScene

SMALL = ["--cameras", "00_10,00_11", "--size", "320", "--people", "1", "--seed", "4"]


def run(*arguments):
    return CliRunner().invoke(app, ["simulate", "dome", *map(str, arguments)])


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("fps", "seconds", "last_file"),
    [(30, 0.1, "hdVideos/hd_00_11.mp4"), (2, 1.5, "hdImgs/00_11/00_11_00000030.jpg")],
)
def test_the_recording_reads_as_panoptic_and_shows_its_truth(tmp_path, fps, seconds, last_file):
    folder = tmp_path / "take"
    result = run("-o", folder, "--fps", fps, "--seconds", seconds, "--json", *SMALL)
    assert result.exit_code == 0, result.output
    assert json.loads(result.stdout)["frames"] == 3
    assert (folder / last_file).is_file() and (folder / "calibration_take.json").is_file()
    assert list(tmp_path.iterdir()) == [folder]

    shirt, seen = np.array(Body.draw(4, 1).outfit.shirt), 0
    for instant, truth in zip(open_recording(folder).instants(), read_labels(folder), strict=True):
        assert instant.stamp == pytest.approx(truth.stamp)
        chest = (neck(truth.joints[0]) + pelvis(truth.joints[0])) / 2
        for camera in (camera for camera in instant.cameras if camera.sees(chest)):
            x, y = camera.project(chest).round().astype(int)
            colour = instant.read(camera.name)[y, x].astype(float)
            seen += colour @ shirt / np.linalg.norm(colour) / np.linalg.norm(shirt) > 0.98
    assert seen >= 3


def test_a_seed_gives_the_same_files_and_an_empty_folder_is_filled(tmp_path):
    (tmp_path / "first/take").mkdir(parents=True)
    for name in ("first", "second"):
        assert run("-o", tmp_path / name / "take", "--seconds", 0.2, *SMALL).exit_code == 0
    assert contents(tmp_path / "first") == contents(tmp_path / "second") != {}


def test_a_folder_that_holds_something_is_left_alone_even_if_it_is_filled_meanwhile(tmp_path):
    with pytest.raises(OSError), atomic_folder(tmp_path / "take"):
        (tmp_path / "take").mkdir()
        (tmp_path / "take/notes").write_text("mine")
    result = run("-o", tmp_path / "take", *SMALL)
    assert result.exit_code == 2 and "already holds something" in result.stderr
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["notes", "take"]


def test_an_interrupted_recording_leaves_nothing(tmp_path):
    def interrupt(images):
        if images:
            raise KeyboardInterrupt

    scene = DomeScene.build(Dome.around(builtin_rig()).resized(320).spread(1), people=0, seconds=60, fps=30)
    with pytest.raises(KeyboardInterrupt):
        write_recording(scene, tmp_path / "take", interrupt)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("option", "value", "cause"),
    [
        ("--people", 11, "0 to 10 people"),
        ("--seconds", "nan", "at most 3600 seconds"),
        ("--fps", 60, "to 30 frames a second"),
        ("--size", 5000, "64 to 2048"),
        ("--seed", -1, "0 or more"),
        ("--cameras", 32, "1 to 31 cameras"),
        ("--cameras", "00_99", "Unknown camera"),
        ("--motion", "absent.bvh", "does not exist"),
        ("--clips", "05", "--motion"),
        ("--calibration", "absent.json", "absent.json"),
    ],
)
def test_bad_input_is_explained_and_writes_nothing(tmp_path, option, value, cause):
    result = run("-o", tmp_path / "take", option, value)
    assert result.exit_code == 2 and cause in result.stderr
    assert not list(tmp_path.iterdir())
