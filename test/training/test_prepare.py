import json
import shutil
import subprocess
import sys
import tarfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext

import numpy as np
import psutil
import pytest
from typer.testing import CliRunner

from avp.cli.main import app
from avp.errors import InputError
from avp.geometry.skeleton import Skeletons
from avp.recordings.panoptic import LABELS, PANOPTIC_FPS, write_labels
from avp.recordings.prepared.room import read_rooms
from avp.recordings.prepared.scene import Scene, read_scenes
from avp.recordings.prepared.store import locked
from avp.training.prepare import run
from avp.training.prepare.run import PrepareSettings, prepare_recordings, prepare_simulated
from avp.training.prepare.workers import Workers
from avp.training.simulated import SimulatedScene
from support.bags import Bag
from support.flight import wait_for
from support.habitat import write_habitat
from support.marker_networks import draw, write_rtmo
from support.recording_files import PERSON, ring, write_openpose, write_panoptic, write_toml, write_video

RIG = ring(["00_00", "00_01", "00_02", "00_03"], (320, 320))


class Stop(Exception):
    pass


def place_at(number):
    return np.array([0.01 * number - 0.2, 0.0, 0.0])


def calling(advance, stages=None):
    @contextmanager
    def progress(description, _total):
        if stages is not None:
            stages.append(description)
        yield advance

    return progress


def keypoints_in(store):
    frames = [frame for scene in read_scenes([store]) for frame in scene.frames()]
    return [(frame.stamp, view.detections.keypoints.tolist()) for frame in frames for view in frame.views]


def write_take(folder, frames=45):
    for camera in RIG[:2]:
        write_openpose(folder / camera.name, camera, {15 * n: [place_at(n)] for n in range(frames)})
    write_toml(folder / "calibration.toml", RIG[:2])
    return folder


@pytest.fixture
def take(tmp_path):
    return write_take(tmp_path / "take 1")


@pytest.fixture
def here(monkeypatch):
    """Jobs run on a thread, which spares the start of a process."""
    with ThreadPoolExecutor(1) as thread:
        monkeypatch.setattr(run, "open_workers", lambda *_: nullcontext(Workers(thread, 1)))
        yield


def test_panoptic_as_downloaded(tmp_path, here, caplog):
    sequence = tmp_path / "160224_mafia1"
    for camera, count in ((RIG[0], 40), (RIG[1], 25)):
        images = [draw(camera.project(PERSON + place_at(n)), 320, 320, 3) for n in range(count)]
        write_video(
            sequence / f"hdVideos/hd_{camera.name}.mp4", images, fps=25
        )  # a rate that is not believed
    write_video(sequence / "hdVideos/hd_00_09.mp4")  # not calibrated
    (sequence / "hdVideos/hd_00_02.mp4").touch()
    (sequence / "vgaVideos").mkdir()
    write_panoptic(sequence / "calibration_160224_mafia1.json", RIG)
    for number in range(10, 40):
        write_labels(tmp_path, number, Skeletons.exact(0, PERSON[None] + place_at(number)))
    with tarfile.open(sequence / f"{LABELS}.tar", "w") as archive:
        archive.add(tmp_path / LABELS, LABELS)
    write_rtmo(tmp_path / "markers.onnx", height=320, width=320)

    settings, stages = PrepareSettings(str(tmp_path / "markers.onnx"), "cpu"), []
    done = prepare_recordings([sequence], tmp_path / "out", settings, calling(lambda _: None, stages))
    assert "in about" in stages[-1] and "hd_00_02.mp4" in caplog.text and "hd_00_09.mp4" in caplog.text
    scene = Scene.read(done.scenes[0])
    assert (scene.description.split, scene.description.model) == ("val", "markers.onnx")
    assert not scene.description.simulated
    frames = scene.frames()
    assert [round(frame.stamp * PANOPTIC_FPS) for frame in frames] == [0, 15, 30]
    assert [len(frame.views) for frame in frames] == [2, 2, 1] and frames[0].labels is None
    for number, frame in zip((15, 30), frames[1:], strict=True):
        np.testing.assert_allclose(frame.labels.joints[0], PERSON + place_at(number), atol=1e-4)
        for view in frame.views:
            errors = np.linalg.norm(
                view.detections.keypoints - view.camera.project(frame.labels.joints), axis=-1
            )
            assert np.nanmedian(errors) < 1.5


def test_bags_and_rooms_through_the_command(tmp_path, here, caplog):
    for parent in ("monday", "tuesday"):
        with Bag(tmp_path / parent / "bag") as bag:
            for number in range(12):
                if number < 4:  # it moves, and its pose is then lost
                    bag.link("map", RIG[0].name, RIG[number // 2].T_world_camera, number / 10)
                bag.poses(number / 10, RIG[0], PERSON[None])
                bag.truth(number / 10, PERSON[None])
    inputs = [tmp_path / "monday", tmp_path / "tuesday/bag", write_habitat(tmp_path / "flat")]
    command = ["prepare", *map(str, inputs), "-o", str(tmp_path / "out"), "--json"]
    assert "flat is a room" in CliRunner().invoke(app, [*command, "--split", "test"]).stderr
    first = json.loads(CliRunner().invoke(app, [*command, "--split", "train"]).stdout)
    assert (first["scenes"], first["rooms"], first["new_frames"]) == (
        ["monday-bag", "tuesday-bag"],
        ["flat"],
        2,
    )
    (tmp_path / "flat/notes.txt").touch()
    assert json.loads(CliRunner().invoke(app, command).stdout)["new_frames"] == 0
    assert [room.name for room in read_rooms([tmp_path / "out"])] == ["flat"]
    scene = read_scenes([tmp_path / "out"])[0]
    assert (scene.description.split, scene.description.model) == ("train", None)
    assert scene.description.simulated and "monday-bag has one camera" in caplog.text
    assert scene.frames()[0].cameras[0].position_sigma > 0 and len(scene.frames()[0].labels) == 1
    next((tmp_path / "flat/depth").iterdir()).touch()
    assert "was prepared from something else" in CliRunner().invoke(app, command).stderr


def test_a_stopped_or_damaged_store_is_completed(take, tmp_path, here):
    store, folder = tmp_path / "out", tmp_path / "out/take 1"

    def advance(_steps):
        if (folder / "000001.npz").exists():
            raise Stop

    with pytest.raises(Stop):
        prepare_recordings([take], store, progress=calling(advance))
    assert read_scenes([store]) == []
    (folder / ".000003.77.partial.npz").touch()
    assert 0 < prepare_recordings([take], store).new_frames <= 35
    (folder / "000002.npz").write_bytes(b"")
    assert prepare_recordings([take], store).new_frames == 10
    assert sorted(file.name for file in folder.iterdir()) == [
        *(f"{n:06d}.npz" for n in range(5)),
        "scene.json",
    ]
    prepare_recordings([take], tmp_path / "whole")
    assert keypoints_in(store) == keypoints_in(tmp_path / "whole") and len(keypoints_in(store)) == 90


def test_the_people_settle_the_unit(tmp_path, here):
    take = write_take(tmp_path / "take", 6)
    write_toml(take / "calibration.toml", RIG[:2], scale=1000)
    with pytest.raises(InputError, match="--units mm"):
        prepare_recordings([take], tmp_path / "out", units="cm")
    done = prepare_recordings([take], tmp_path / "out")
    assert (done.worlds["take"].units_name, done.worlds["take"].units_from) == ("mm", "people")
    view = Scene.read(done.scenes[0]).frames()[0].views[1]
    np.testing.assert_allclose(view.camera.position, RIG[1].position, atol=1e-5)


def test_other_work_is_never_mixed_in_or_overwritten(take, tmp_path, here):
    store = tmp_path / "out"
    prepare_recordings([take], store)
    before = keypoints_in(store)
    namesake = write_take(tmp_path / "other/take 1", 44)
    for inputs, options, cause in (
        ([take], {"fps": 1}, "--fps"),
        ([take], {"input_fps": 25}, "--input-fps"),
        ([take], {"cameras": ["00_00"]}, "cameras"),
        ([namesake], {}, "the input's files"),
    ):
        with pytest.raises(InputError, match=f"What differs: .*{cause}"):
            prepare_recordings(inputs, store, **options)
    for output, cause in (
        (tmp_path, "holds something else"),
        (take, "is an input"),
        (store / take.name, "a scene"),
    ):
        with pytest.raises(InputError, match=cause):
            prepare_recordings([take], output)
    assert keypoints_in(store) == before
    assert prepare_recordings([shutil.copytree(take, tmp_path / "moved/take 1")], store).new_frames == 0


def test_damaged_frames_are_left_out(take, tmp_path, here, caplog):
    for file in [*take.glob("*/*00030_keypoints.json"), *take.glob("00_01/*00045_keypoints.json")]:
        file.write_text("{")
    frames = Scene.read(prepare_recordings([take], tmp_path / "out").scenes[0]).frames()
    assert len(frames) == 44 and [len(frame.views) for frame in frames[:4]] == [2, 2, 1, 2]
    assert "damaged frames of 00_01 at 1.00, 1.50 s" in caplog.text


@pytest.mark.realtime
def test_a_second_run_waits_for_the_first(take, tmp_path, here, caplog):
    with ThreadPoolExecutor(1) as thread:
        with locked(tmp_path / "out", lambda: None):
            second = thread.submit(prepare_recordings, [take], tmp_path / "out")
            wait_for(lambda: "Waiting" in caplog.text)
            assert not (tmp_path / "out/take 1").exists()
        assert second.result().frames == 45


@pytest.mark.realtime
def test_a_killed_run_leaves_no_workers_and_goes_on(take, tmp_path, here):
    script = f"""
import pathlib, time
from avp.recordings.prepared.store import SceneWriter
from avp.training.prepare.run import prepare_recordings
add = SceneWriter.add
SceneWriter.add = lambda *arguments: (add(*arguments), time.sleep(300))
prepare_recordings([pathlib.Path("{take.name}")], pathlib.Path("out"))
"""
    with subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path, stderr=subprocess.DEVNULL) as process:
        try:
            wait_for(lambda: any(tmp_path.glob("out/*/0*.npz")), 120)
            workers = psutil.Process(process.pid).children()
        finally:
            process.kill()
    assert workers and read_scenes([tmp_path / "out"]) == []
    wait_for(lambda: not any(map(is_alive, workers)))
    done = prepare_recordings([take], tmp_path / "out")
    assert done.frames == 45 and done.new_frames in (35, 40)


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.realtime
def test_a_cluster_gives_the_same_result(take, tmp_path):
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None, "processes": False}
    loopback = {"scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"}}
    with distributed.LocalCluster(n_workers=0, threads_per_worker=1, **options, **loopback) as cluster:
        settings = PrepareSettings(scheduler=cluster.scheduler_address)
        with pytest.raises(InputError, match="has no workers"):
            prepare_recordings([take], tmp_path / "out", settings)
        cluster.scale(2)
        cluster.wait_for_workers(2)
        prepare_recordings([take], tmp_path / "out", settings)
    frames = read_scenes([tmp_path / "out"])[0].frames()
    assert len(frames) == 45
    for number, frame in enumerate(frames):
        found = frame.views[1].detections.keypoints[0]
        np.testing.assert_allclose(found, RIG[1].project(PERSON + place_at(number)), atol=1e-3)


def test_simulated_scenes_are_kept_until_their_rig_changes(tmp_path, here):
    write_rtmo(tmp_path / "markers.onnx", height=64, width=64)
    settings = PrepareSettings(str(tmp_path / "markers.onnx"), "cpu")
    scenes = [SimulatedScene("val", 0, None, RIG[:2])]
    scene = Scene.read(prepare_simulated(scenes, tmp_path / "out", settings).scenes[0])
    assert scene.description.simulated and scene.description.split == "val"
    assert [(len(frame.views), len(frame.labels)) for frame in scene.frames()] == [(2, 1)] * 10
    assert prepare_simulated(scenes, tmp_path / "out", settings).new_frames == 0
    with pytest.raises(InputError, match="What differs: --rig"):
        prepare_simulated([SimulatedScene("val", 0, None, RIG[:3])], tmp_path / "out", settings)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "Name the recordings"),
        ("absent", "does not exist"),
        ("absent --fps nan", "--fps must be"),
        ("absent --split dev", "Unknown split"),
        ("absent --model ful", "Did you mean 'full'"),
        ("absent --scenes 3", "--scenes cannot be given without"),
        ("absent --simulated train", "INPUT cannot be given with"),
    ],
)
def test_bad_arguments_are_refused_before_anything_is_written(tmp_path, arguments, cause):
    result = CliRunner().invoke(app, ["prepare", *arguments.split(), "-o", str(tmp_path / "out")])
    assert result.exit_code == 2 and cause in result.stderr and not (tmp_path / "out").exists()
