import json
import resource
import subprocess
import sys
from dataclasses import replace
from itertools import islice

import av
import numpy as np
import pytest
from typer.testing import CliRunner

from avp.cli.main import app
from avp.cli.output import report
from avp.errors import InputError
from avp.recordings.exports import read_npz
from avp.recordings.open import open_recording
from support.recording_files import PERSON, ring, write_openpose, write_toml

FRAMES = 20


@pytest.fixture
def walk(tmp_path):
    """One person who walks along x at 0.5 m/s, as OpenPose folders at 25 frames a second."""
    rig = ring(["cam1", "cam2", "cam3"], (1280, 720))
    write_toml(tmp_path / "walk/calibration.toml", rig)
    for camera in rig:
        places = {number: [(number / 50, 0, 0)] for number in range(FRAMES)}
        write_openpose(tmp_path / "walk" / camera.name, camera, places)
    return tmp_path / "walk"


def run(*arguments):
    return CliRunner().invoke(app, ["reconstruct", *map(str, arguments)])


def test_every_format_in_one_run(walk, tmp_path):
    npz, table, video = (tmp_path / "results" / name for name in ("a.npz", "a.csv", "a.MP4"))
    result = run(walk, "--fps", 25, "-o", video, "-o", npz, "-o", table, "--json")
    assert result.exit_code == 0, result.output
    summary = json.loads(result.stdout)
    assert (summary["frames"], summary["people"], summary["views_per_frame"]) == (FRAMES, 1, 3)
    assert set(summary["ms_per_frame"]) >= {"read", "detect", "keypoints", "fusion", "policy"}
    last = read_npz(npz)[-1]
    assert last.stamp == pytest.approx(19 / 25)
    assert np.linalg.norm(last.joints[0] - PERSON - (19 / 50, 0, 0), axis=-1).mean() < 0.03
    assert table.read_text().splitlines()[-1].startswith(f"0.760000,{last.ids[0]},right_ankle,")
    with av.open(str(video)) as container:
        assert container.streams.video[0].frames == FRAMES


def test_an_earlier_overlay_is_replaced(walk):
    for every in (10, 20):
        assert run(walk, "--every", every, "-o", walk / "overlay.mp4").exit_code == 0
    with av.open(str(walk / "overlay.mp4")) as container:
        assert container.streams.video[0].frames == 1


def test_one_view_of_one_frame_says_why_nobody_was_found(walk, tmp_path):
    result = run(walk, "--fps", 25, "--cameras", "cam1", "--every", FRAMES, "-o", tmp_path / "a.npz")
    assert result.exit_code == 0
    assert "nobody was found. One view a frame needs several frames" in result.stderr


def test_options_reach_the_reader_and_the_pipeline(walk, tmp_path):
    options = ["--cameras", "cam3, cam1", "--every", 2, "--views", 1, "--policy", "random", "--causal"]
    summary = json.loads(run(walk, "-o", tmp_path / "a.npz", "--json", *options).stdout)
    assert (summary["frames"], summary["views_per_frame"], summary["cameras"]) == (10, 1, ["cam1", "cam3"])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--policy", "gredy"], "Did you mean 'greedy'"),
        (["--fusion", "pairs"], "filter, pairwise, monocular"),
        (["--fusion", "monocular"], "2d keypoints only"),
        (["--views", "0"], "--views"),
        (["--every", "0"], "--every"),
        (["--fps", "nan"], "--fps"),
        (["--cameras", "cam9"], "cam1, cam2, cam3"),
        (["--calibration", "absent.toml"], "absent.toml"),
        (["-o", "a.xlsx"], ".npz, .csv, .html, .trc, .c3d, .mp4"),
    ],
)
def test_bad_input_gets_a_message_and_writes_nothing(walk, tmp_path, options, cause):
    result = run(walk, "-o", tmp_path / "a.npz", "--json", *options)
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr
    assert list(tmp_path.iterdir()) == [walk]


@pytest.mark.parametrize(("views", "people"), [(2, 1), (1, 0)])
def test_pairwise_fusion_needs_two_views(walk, tmp_path, views, people):
    result = run(walk, "--fps", 25, "--fusion", "pairwise", "--views", views, "-o", tmp_path / "a.npz")
    assert len(read_npz(tmp_path / "a.npz")[-1]) == people
    assert ("needs two views" in result.stderr) == (views == 1)


@pytest.mark.parametrize("fusion", ["filter", "pairwise"])
def test_unreadable_frames_are_skipped(walk, tmp_path, monkeypatch, fusion):
    recording = open_recording(walk, fps=25)  # which samples every file of one so short
    monkeypatch.setattr("avp.recordings.open.open_recording", lambda *_, **__: recording)
    for camera in ("cam1", "cam2", "cam3"):
        for path in sorted((walk / camera).iterdir())[7:9]:
            path.write_text('{"peo')
    outputs = ["-o", tmp_path / "a.npz", "-o", tmp_path / "a.mp4"]
    result = run(walk, "--fps", 25, "--fusion", fusion, "--causal", "--json", *outputs)
    assert json.loads(result.stdout)["skipped_views"] == 6
    assert "cam1_000000000007_keypoints.json" in result.stderr
    assert "Skipped 6 unreadable views" in result.stderr
    frames = read_npz(tmp_path / "a.npz")
    assert [frame.stamp for frame in frames] == pytest.approx(np.arange(FRAMES) / 25)
    assert frames[-1].ids.tolist() == [1]


def test_a_recording_that_breaks_off_keeps_its_first_part(walk, tmp_path, monkeypatch):
    recording = open_recording(walk, fps=25)

    def instants():
        yield from islice(recording.instants(), 9)
        raise InputError("cam1.mp4: stamps jump back.")

    monkeypatch.setattr(
        "avp.recordings.open.open_recording", lambda *_, **__: replace(recording, instants=instants)
    )
    result = run(walk, "--json", "-o", tmp_path / "a.npz", "-o", tmp_path / "a.mp4")
    assert (result.exit_code, json.loads(result.stdout)["complete"]) == (2, False)
    assert "stamps jump back" in result.stderr and "first 9 frames" in result.stderr
    assert len(read_npz(tmp_path / "a.npz")) == 9
    assert (tmp_path / "a.mp4").exists()


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [("a.npz", [], "Cannot keep the result in"), ("a.mp4", ["--every", 10], "Cannot write")],
)
def test_a_full_disk_is_explained_and_the_old_result_stays(walk, tmp_path, name, options, cause):
    arguments = [walk, "--fps", 25, "--fusion", "pairwise", *options, "-o", tmp_path / name]
    assert run(*arguments).exit_code == 0
    old, limits = (tmp_path / name).read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (5000, limits[1]))
    try:
        result = run(*arguments)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert result.exit_code == 2
    assert f"{cause} {tmp_path}" in result.stderr
    assert set(tmp_path.iterdir()) == {walk, tmp_path / name}
    assert (tmp_path / name).read_bytes() == old


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "avp", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "reconstruct" in result.stdout
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "cv2", "av", "scipy", "numba", "onnxruntime", "rclpy"}


def test_json_is_strict(capsys):
    report({"error_mm": float("nan")}, "", as_json=True)
    assert capsys.readouterr().out == '{"error_mm": null}\n'


@pytest.mark.parametrize("policy", ["greedy", "scout"])
def test_auto_stops_before_it_has_seen_every_view(walk, tmp_path, policy):
    result = run(walk, "--fps", 25, "--views", "auto", "--policy", policy, "-o", tmp_path / "a.npz", "--json")
    summary = json.loads(result.stdout)
    assert summary["people"] == 1 and 1 <= summary["views_per_frame"] < 3


def test_a_policy_that_reads_features_refuses_keypoint_files(walk, tmp_path):
    result = run(walk, "--fps", 25, "--views", 2, "--policy", "actor", "-o", tmp_path / "a.npz")
    assert result.exit_code == 2 and "keypoint files" in result.stderr
    assert not (tmp_path / "a.npz").exists()


def test_a_policy_with_no_views_to_choose_is_pointed_out(walk, tmp_path):
    result = run(walk, "--fps", 25, "--policy", "random", "-o", tmp_path / "a.npz")
    assert result.exit_code == 0 and "policy goes unused" in result.stderr
