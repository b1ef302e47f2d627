import pytest

from avp.errors import InputError
from avp.recordings.prepared.description import INPUT_FILES
from avp.recordings.prepared.scene import Scene
from avp.training.data import load_data
from avp.training.job import Job
from avp.training.methods import METHODS
from avp.training.split import split
from support.habitat import write_habitat
from support.recording_files import write_video
from support.scenes import modelled_scene


def write(folder, scene, **changes):
    Scene(scene.description.model_copy(update={"name": folder.name, **changes}), scene.pieces).write(folder)
    return folder


def scenes_of(paths, store):
    return load_data(Job("scout", paths, store), METHODS["scout"], None, store, lambda _: None).scenes


def test_a_recording_that_is_given_twice_is_used_once(tmp_path, caplog):
    take, other, origin = modelled_scene(1, 3, 8), modelled_scene(1, 3, 4, seed=1), {INPUT_FILES: "digest"}
    paths = [
        write(tmp_path / "slower", take.part(0, 4), origin=origin),
        write(tmp_path / "faster", take, origin=origin),
        write(tmp_path / "trains", other, split="train"),
        write(tmp_path / "validates", other, split="val"),
    ]
    for given in (paths, paths[::-1]):
        assert {scene.description.name for scene in scenes_of(given, tmp_path)} == {"faster", "validates"}
    assert "slower is another copy of faster" in caplog.text


def test_beside_a_room_it_is_the_recording_that_is_reported_on(tmp_path, monkeypatch):
    monkeypatch.setattr("avp.training.data._SCENES_A_ROOM", 2)
    paths = [write(tmp_path / "take", modelled_scene(1, 3, 30)), write_habitat(tmp_path / "flat")]
    parts = split(scenes_of(paths, tmp_path / "store"))
    assert len(parts.train) == 3
    assert [scene.description.name[:4] for scene in (*parts.validation, *parts.report)] == ["take", "take"]


def test_advice_names_the_command_that_has_the_option(tmp_path):
    write_video(tmp_path / "take/left.mp4")
    with pytest.raises(InputError, match=r"with --calibration.*an option of `avp prepare`"):
        scenes_of([tmp_path / "take"], tmp_path / "store")
