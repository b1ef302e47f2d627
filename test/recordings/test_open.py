import threading

import cv2
import numpy as np
import pytest

from avp.errors import InputError
from avp.recordings.open import open_recording
from avp.recordings.video import RgbConverter
from support.calibration_files import WRITERS
from support.recording_files import (
    number_of,
    ring,
    write_images,
    write_openpose,
    write_panoptic,
    write_toml,
    write_video,
)


@pytest.fixture
def folder(tmp_path):
    write_toml(tmp_path / "calibration.toml", ring(["a", "b"]))
    return tmp_path


def numbers(recording):
    """For each instant, the number of each camera's frame."""
    return [
        {camera.name: number_of(instant.read(camera.name)) for camera in instant.cameras}
        for instant in recording.instants()
    ]


def stamps(recording):
    return [instant.stamp for instant in recording.instants()]


def noise(count):
    return list(np.random.default_rng(0).integers(0, 255, (count, 48, 64, 3), np.uint8))


@pytest.mark.parametrize("suffix", [".mp4", ".MOV", ".mkv", ".avi", ".ts", ".h264"])
def test_containers_agree_on_frames_and_stamps(folder, suffix):
    write_video(folder / "a.mp4", 12)
    write_video(folder / f"b{suffix}", 12)
    (folder / "._a.mp4").write_bytes(b"macOS")
    recording = open_recording(folder)
    assert numbers(recording) == [{"a": number, "b": number} for number in range(12)]
    assert stamps(recording) == pytest.approx(np.arange(12) / 30, abs=1e-3)
    assert (recording.frame_count, recording.has_images) == (12, True)


def test_rates_and_lengths_differ(folder):
    write_video(folder / "a.mp4", 4, fps=60)
    write_video(folder / "b.mp4", 4, fps=30)
    assert numbers(open_recording(folder)) == [
        {"a": 0, "b": 0},
        {"a": 1},
        {"a": 2, "b": 1},
        {"a": 3},
        {"b": 2},
        {"b": 3},
    ]


def test_dropped_frames_do_not_shift_a_camera(folder):
    write_video(folder / "a.mp4", 5, fps=10)
    write_video(folder / "b.mp4", 3, fps=10, stamps=[0, 0.11, 0.39])
    assert numbers(open_recording(folder)) == [
        {"a": 0, "b": 0},
        {"a": 1, "b": 1},
        {"a": 2},
        {"a": 3},
        {"a": 4, "b": 2},
    ]


def test_a_variable_frame_rate_keeps_its_stamps(folder):
    times = [0, 0.033, 0.067, 0.133, 0.2, 0.233, 0.333]
    write_video(folder / "a.mp4", 11)
    write_video(folder / "b.MP4", len(times), stamps=times)
    found = [views for views in numbers(open_recording(folder)) if "b" in views]
    assert found == [{"a": round(30 * time), "b": number} for number, time in enumerate(times)]


@pytest.mark.parametrize("name", WRITERS)
def test_each_format_is_found_among_other_files(tmp_path, name):
    (tmp_path / "Calibration").mkdir()
    path = WRITERS[name](tmp_path / "Calibration" / name.upper(), ring(["cam0", "cam1"]))
    for stray in ("notes.txt", "config.yaml", "Config.toml", "Calibration/calibration log.txt"):
        (tmp_path / stray).write_text("# nothing")
    write_video(tmp_path / "cam1.mp4", 1)
    assert open_recording(tmp_path).world.path == path


def test_a_camera_without_frames_is_named_unless_it_was_left_out(folder, caplog):
    video = write_video(folder / "a.mp4")
    (folder / "b").mkdir()
    open_recording(folder, cameras=["a"])
    open_recording(video)
    assert not caplog.text
    assert len(open_recording(folder).cameras) == 1
    assert "no frames for b" in caplog.text


def test_every_nth_frame_of_chosen_cameras(folder):
    write_video(folder / "a.mp4", 7)
    (folder / "b.mp4").write_text("not used, so not a problem")
    recording = open_recording(folder, cameras=["a"], every=3)
    assert numbers(recording) == [{"a": 0}, {"a": 3}, {"a": 6}]
    assert (recording.frame_count, recording.fps) == (3, 10)


@pytest.mark.parametrize("turns", [1, 2, -1])
def test_rotation_tag(folder, turns):
    upright = np.zeros((48, 64, 3), np.uint8)
    upright[:16, :16] = (220, 30, 30)
    write_video(folder / "a.mp4", [np.ascontiguousarray(np.rot90(upright, -turns))], rotation=90 * turns)
    image = next(open_recording(folder).instants()).read("a")
    assert image.shape == upright.shape
    np.testing.assert_allclose(image[8, 8], (220, 30, 30), atol=8)


def test_calibration_follows_the_videos_size(tmp_path):
    write_toml(tmp_path / "calibration/Calib.toml", ring(["cam_01"], (640, 480)))
    (tmp_path / "Config.toml").write_text("[project]\nframe_rate = 'auto'\n")
    video = write_video(tmp_path / "videos/cam01.mp4")
    for path in (tmp_path, tmp_path / "videos", video):
        lens = open_recording(path).cameras[0].intrinsics
        np.testing.assert_allclose(lens.K, ring(["small"], (64, 48))[0].intrinsics.K)


@pytest.mark.parametrize(
    ("name", "options"),
    [("a.mp4", None), ("a.mp4", {"movflags": "faststart"}), ("a.mkv", None), ("a.avi", None)],
)
def test_truncated_video_is_refused_at_once(folder, name, options):
    path = write_video(folder / name, noise(30), options=options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match=rf"{name}.*truncated"):
        open_recording(folder)


@pytest.mark.parametrize(("content", "cause"), [(b"", "empty"), (b"a note, not footage", "not a video")])
def test_unreadable_video(folder, content, cause):
    (folder / "a.mp4").write_bytes(content)
    with pytest.raises(InputError, match=rf"a\.mp4.*{cause}"):
        open_recording(folder)


def test_damage_in_the_middle_costs_only_those_frames(folder, caplog):
    path = write_video(folder / "a.mp4", noise(30))
    data = bytearray(path.read_bytes())
    data[len(data) // 2 : len(data) // 2 + 8000] = bytes(8000)
    path.write_bytes(data)
    found = stamps(open_recording(folder))
    assert 20 < len(found) < 30
    assert found[-1] == pytest.approx(29 / 30)
    assert "damaged frames" in caplog.text


def test_unread_views_are_not_converted_and_leaving_early_stops_the_decoder(folder, monkeypatch):
    write_video(folder / "a.mp4", 20)
    recording, converted, threads = open_recording(folder), [], set(threading.enumerate())
    monkeypatch.setattr(RgbConverter, "__call__", lambda _, frame: converted.append(frame.time))
    for number, instant in enumerate(recording.instants()):
        if number == 3:
            instant.read("a")
            break
    assert converted == [pytest.approx(0.1)]
    assert set(threading.enumerate()) <= threads


def test_image_folders_align_by_number(folder):
    write_images(folder / "a", [2, 9, 10], "frame{}.PNG")
    write_images(folder / "b", [2, 10, 11], "cam2_{:04}.jpg")
    recording = open_recording(folder, fps=10)
    assert numbers(recording) == [{"a": 2, "b": 2}, {"a": 9}, {"a": 10, "b": 10}, {"b": 11}]
    assert stamps(recording) == pytest.approx([0.2, 0.9, 1.0, 1.1])


def test_images_are_rgb_and_a_bad_one_is_named(folder, caplog):
    write_images(folder / "a", [0, 1, 2])
    cv2.imwrite(str(folder / "a/0.png"), np.full((48, 64, 3), (0, 0, 255), np.uint8))
    (folder / "a/1.png").write_bytes(b"")
    instants = open_recording(folder).instants()
    assert next(instants).read("a")[0, 0].tolist() == [255, 0, 0]
    assert "--fps" in caplog.text
    with pytest.raises(InputError, match=r"1\.png"):
        next(instants).read("a")


@pytest.mark.parametrize("keypoints", [False, True])
def test_a_cut_last_file_is_refused_at_once(folder, keypoints):
    if keypoints:
        write_openpose(folder / "a", ring(["a"])[0], {number: [(0, 0, 0)] for number in range(32)})
    else:
        write_images(folder / "a", [0, 1, 2])
    last = max((folder / "a").iterdir())
    last.write_bytes(last.read_bytes()[:40])
    with pytest.raises(InputError, match=rf"{last.name}.*truncated"):
        open_recording(folder)


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [("{}_cam2.png", "both frame 2"), ("170000000{}.png", "frame number"), ("50{}.png", "no other camera")],
)
def test_numbers_that_are_not_frame_numbers(folder, pattern, cause):
    write_images(folder / "a", [0, 1])
    write_images(folder / "b", [0, 1], pattern)
    with pytest.raises(InputError, match=cause):
        open_recording(folder)


def test_panoptic_videos_align_by_frame_number(tmp_path):
    write_panoptic(tmp_path / "calibration_seq.json", ring(["00_00", "00_03", "00_30", "03_00"]))
    write_video(tmp_path / "hdVideos/hd_00_03.mp4", 3, fps=30)
    write_video(tmp_path / "hdVideos/hd_00_30.mp4", 2, fps=10)
    recording = open_recording(tmp_path)
    assert numbers(recording) == [{"00_03": 0, "00_30": 0}, {"00_03": 1, "00_30": 1}, {"00_03": 2}]
    assert stamps(recording) == pytest.approx(np.arange(3) / 29.97, rel=1e-4)


def test_missing_and_ambiguous_parts(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        open_recording(tmp_path / "absent")
    with pytest.raises(InputError, match="not a recording"):
        open_recording(tmp_path)
    write_video(tmp_path / "a.mp4")
    with pytest.raises(InputError, match=r"No calibration.*--calibration"):
        open_recording(tmp_path)
    with pytest.raises(InputError, match=r"absent\.toml: No such file"):
        open_recording(tmp_path, tmp_path / "absent.toml")
    for name in ("monday.toml", "calibration/tuesday.toml"):
        write_toml(tmp_path / name, ring(["a"]))
    with pytest.raises(InputError, match=r"monday\.toml, calibration/tuesday\.toml"):
        open_recording(tmp_path)
    assert len(open_recording(tmp_path, tmp_path / "monday.toml").cameras) == 1


@pytest.mark.parametrize(
    ("name", "cameras", "frames", "fps"),
    [("pose2sim_demo", 4, 100, 60), ("panoptic/160422_ultimatum1", 4, 21, 9.99)],
)
def test_real_recordings(shared_data, name, cameras, frames, fps):
    recording = open_recording(shared_data / name)
    assert (len(recording.cameras), recording.frame_count, recording.fps) == pytest.approx(
        (cameras, frames, fps), 1e-3
    )
    assert all(camera.sees(np.array([[0, 0, 1.0]])).all() for camera in recording.cameras)
