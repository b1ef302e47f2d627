"""Every container, finished or not, and every kind of image message."""

import pickle
import shutil
import signal
import sqlite3
import subprocess
import sys
import tracemalloc
from contextlib import closing

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rosbags.rosbag1 import Writer as Ros1Writer
from rosbags.rosbag2 import CompressionMode, StoragePlugin

from avp.errors import InputError
from avp.recordings.bag_reader import BagReader
from avp.recordings.messages import from_image
from avp.recordings.open import open_recording
from avp.training.inputs import recordings_in
from support.bags import ROS1, Bag
from support.recording_files import PERSON, number_of, numbered_image, ring

MCAP, SQLITE = StoragePlugin.MCAP, StoragePlugin.SQLITE3
CAMERA = ring(["left"])[0]
COLOUR = (200, 120, 40)
ORANGE = np.full((48, 64, 3), COLOUR, np.uint8)


def film(path, storage=MCAP, compression=None, numbers=range(12), placed=True):
    """Returns the file."""
    with Bag(path.with_suffix(".bag") if storage == ROS1 else path, storage, compression) as bag:
        if placed:
            bag.place(CAMERA)
        for number in numbers:
            bag.image(100 + number / 10, CAMERA, numbered_image(number))
    return path.with_suffix(".bag") if storage == ROS1 else next(path.glob(f"{path.name}.*"))


def numbers_in(path):
    return [number_of(instant.read("left")) for instant in open_recording(path).instants()]


@pytest.mark.parametrize(
    ("storage", "compression"),
    [
        (MCAP, None),
        (MCAP, CompressionMode.STORAGE),
        (SQLITE, None),
        (SQLITE, CompressionMode.MESSAGE),
        (ROS1, None),
        (ROS1, Ros1Writer.CompressionFormat.BZ2),
        (ROS1, Ros1Writer.CompressionFormat.LZ4),
    ],
)
def test_every_container_gives_the_same_recording(tmp_path, caplog, storage, compression):
    file = film(tmp_path / "take", storage, compression)
    assert numbers_in(file.parent) == list(range(12))
    recording = open_recording(file.rename(tmp_path / f"100% odd? #1{file.suffix.upper()}"))
    np.testing.assert_allclose(recording.cameras[0].project(PERSON), CAMERA.project(PERSON), atol=1e-6)
    elsewhere = pickle.loads(pickle.dumps(recording.streams[0].index().excerpt([2, 11])))  # as Dask sends it
    assert list(map(number_of, elsewhere())) == [2, 11]
    assert not caplog.text


@pytest.mark.parametrize("storage", [MCAP, SQLITE, ROS1])
def test_a_split_bag_has_tf_static_in_its_first_part_only(tmp_path, storage):
    (tmp_path / "split").mkdir()
    for at, part in enumerate((0, 2, 10)):
        file = film(tmp_path / f"take_{part}", storage, numbers=range(3 * at, 3 * at + 3), placed=not part)
        file.rename(tmp_path / "split" / file.name)
    (tmp_path / "split/._take_0.mcap").write_bytes(b"macOS leaves these")
    (tmp_path / "split" / f"take_11{file.suffix}").touch()  # begun as the recorder was killed
    assert numbers_in(tmp_path / "split") == list(range(9))
    assert recordings_in(tmp_path / "split") == []


def test_a_folder_of_ros1_bags_stands_for_each(tmp_path):
    files = [film(tmp_path / name, ROS1, numbers=[0]) for name in ("run", "walk")]
    assert recordings_in(tmp_path) == files


def test_a_bag_without_type_definitions_is_read_by_the_standard_ones(tmp_path):
    with closing(sqlite3.connect(film(tmp_path / "humble", SQLITE))) as database:
        database.executescript("DROP TABLE message_definitions; DROP TABLE metadata")
    assert numbers_in(tmp_path / "humble") == list(range(12))


@pytest.fixture(scope="module")
def whole_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    kinds = [(MCAP, None), (SQLITE, None), (ROS1, None), (ROS1, Ros1Writer.CompressionFormat.LZ4)]
    return [film(folder / f"kind{number}", *kind) for number, kind in enumerate(kinds)]


@pytest.mark.parametrize("kind", range(3))
def test_a_bag_that_is_cut_short_gives_what_it_has_and_says_so(whole_files, tmp_path, caplog, kind):
    content = whole_files[kind].read_bytes()
    (cut := tmp_path / whole_files[kind].name).write_bytes(content[: len(content) * 2 // 3])
    numbers = numbers_in(cut)
    assert numbers == list(range(len(numbers))) and 4 <= len(numbers) < 12
    assert "unfinished" in caplog.text


@settings(max_examples=60)
@given(st.integers(0, 3), st.floats(0, 1), st.binary(max_size=6), st.booleans())
def test_damage_anywhere_gives_frames_or_a_cause(whole_files, kind, where, junk, ends):
    content = whole_files[kind].read_bytes()
    at = round(where**4 * len(content))  # most of the structure is near the start
    damaged = whole_files[0].parent.with_name(f"damaged{whole_files[kind].suffix}")
    damaged.write_bytes(content[:at] + junk + (b"" if ends else content[at + len(junk) :]))
    try:
        recording = open_recording(damaged)
        assert all(instant.read(instant.cameras[0].name).ndim == 3 for instant in recording.instants())
    except InputError as error:
        assert "bag" in str(error) or "image" in str(error)


_SQLITE_RECORDER = """
import os, signal, sqlite3, sys
database = sqlite3.connect(sys.argv[1], isolation_level=None)
database.executescript(f"PRAGMA journal_mode = {sys.argv[2]}; PRAGMA cache_size = 4")
database.execute("ATTACH ? AS source", [sys.argv[3]])
rows = database.execute("SELECT * FROM source.messages WHERE id > 3").fetchall()
for row in rows:
    if row[0] == 20:
        database.execute("BEGIN")
    database.execute("INSERT INTO main.messages VALUES (?, ?, ?, ?)", row)
os.kill(os.getpid(), signal.SIGKILL)
"""


@pytest.mark.parametrize("journal", ["MEMORY", "WAL", "DELETE"])
def test_a_sqlite_recorder_killed_inside_a_transaction_leaves_what_it_committed(
    whole_files, tmp_path, journal
):
    file = film(tmp_path / "killed", SQLITE, numbers=[0])
    (file.parent / "metadata.yaml").unlink()
    command = [sys.executable, "-S", "-c", _SQLITE_RECORDER, file, journal, whole_files[1]]
    assert subprocess.run(command, check=False).returncode == -signal.SIGKILL
    before = file.read_bytes()
    numbers = numbers_in(file.parent)
    assert numbers == list(range(len(numbers))) and len(numbers) >= 9
    assert file.read_bytes() == before


@pytest.mark.parametrize(
    ("encoding", "pixels", "colour"),
    [
        ("rgb8", ORANGE, COLOUR),
        ("bgr8", ORANGE[..., ::-1].copy(), COLOUR),
        ("rgba8", cv2.cvtColor(ORANGE, cv2.COLOR_RGB2RGBA), COLOUR),
        ("mono8", np.full((48, 64), 90, np.uint8), (90, 90, 90)),
        ("mono16", np.full((48, 64), 90 * 256, np.uint16), (90, 90, 90)),
        ("bayer_rggb8", np.tile(np.uint8([[200, 120], [120, 40]]), (24, 32)), COLOUR),
        ("bayer_grbg8", np.tile(np.uint8([[120, 200], [40, 120]]), (24, 32)), COLOUR),
        ("yuv422_yuy2", cv2.cvtColor(ORANGE, cv2.COLOR_RGB2YUV_YUY2), COLOUR),
    ],
)
def test_padded_rows_of_every_usual_encoding_become_rgb(tmp_path, encoding, pixels, colour):
    rows = np.pad(pixels.reshape(48, -1).view(np.uint8), ((0, 0), (0, 6)))

    def encode(topic, message):
        if topic.endswith("image_raw"):
            message.encoding, message.step, message.data = encoding, rows.shape[1], rows.ravel()
        return topic

    with Bag(tmp_path / "bag") as bag:
        bag.edit = encode
        bag.place(CAMERA)
        bag.image(1, CAMERA, ORANGE)
    image = next(open_recording(tmp_path / "bag").instants()).read("left")
    np.testing.assert_allclose(image, np.broadcast_to(colour, ORANGE.shape), atol=2)


@pytest.mark.parametrize("storage", [MCAP, ROS1])
def test_nanoseconds_over_a_second_carry(tmp_path, storage):
    def overflow(topic, message):
        if hasattr(message, "header"):
            message.header.stamp.sec -= 2
            message.header.stamp.nanosec += 2 * 10**9
        return topic

    with Bag(tmp_path / "take.bag", storage) as bag:
        bag.place(CAMERA)
        for number in range(4):
            bag.edit = overflow if number % 2 else None
            bag.image(10 + number / 2, CAMERA, ORANGE)
    assert [each.stamp for each in open_recording(tmp_path / "take.bag").instants()] == [10, 10.5, 11, 11.5]


def test_a_frame_costs_a_few_bytes_of_memory_and_opening_reads_no_pixels(tmp_path, monkeypatch):
    peaks = []
    for frames in (30, 30, 300):  # the first fills the caches
        shutil.rmtree(tmp_path / "bag", ignore_errors=True)
        with Bag(tmp_path / "bag") as bag:
            for number in range(frames):
                bag.link("map", "left", CAMERA.T_world_camera + np.eye(4, k=3) * number, number / 10)
                bag.image(number / 10, CAMERA, ORANGE)
        tracemalloc.start()
        assert sum(each.read("left").size for each in open_recording(tmp_path / "bag").instants()) > 0
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] - peaks[1] < 270 * 400
    decoded = []
    monkeypatch.setattr("avp.recordings.messages.from_image", lambda image: decoded.append(1) or ORANGE)
    assert open_recording(tmp_path / "bag").frame_count == 300 and len(decoded) == 1


def test_real_bags_are_read_or_refused_with_their_cause(shared_data, caplog):
    folder = shared_data / "formats"
    same = ["ros1/tiny_svo.bag", "rosbag2/svo_sqlite3", "rosbag2/svo_mcap", "rosbag2/svo_mcap/svo_mcap.mcap"]
    first, *others = [list(open_recording(folder / name).instants()) for name in same]
    assert len(first) == 10 and first[0].read("camera").shape == (480, 752, 3)
    assert first[0].cameras[0].position == pytest.approx([0.27, -1.61, 1.68], abs=0.05)
    assert "does not say how camera is mounted: /Rig" in caplog.text
    for other in others:
        assert [each.stamp for each in other] == [each.stamp for each in first]
        np.testing.assert_array_equal(other[-1].read("camera"), first[-1].read("camera"))
        np.testing.assert_allclose(other[-1].cameras[0].T_world_camera, first[-1].cameras[0].T_world_camera)
    for name, cause in (
        ("ros1/tiny.mcap", "has no /dvs/camera_info.*--calibration"),
        ("rosbag2/images_sqlite3", "has no /camera_info.*--calibration"),
        ("rosbag2/no_images_mcap", "has no camera topic"),
    ):
        with pytest.raises(InputError, match=cause):
            open_recording(folder / name)
    images = [
        from_image(each.message) for each in BagReader(folder / "ros1/tiny.mcap").messages("/dvs/image_raw")
    ]
    assert {image.shape for image in images} == {(260, 346, 3)}
