import json
import pickle
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from avp.errors import InputError
from avp.recordings.prepared import checks, scene
from avp.recordings.prepared.piece import Piece
from avp.recordings.prepared.scene import Scene, read_scenes
from support.scenes import modelled_scene

#: Written by the format's first writer. It must go on opening as it is.
VERSION_1 = Path(__file__).parent / "prepared_v1"


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(VERSION_1, tmp_path / "a scene")


def test_the_first_version_still_opens():
    (found,) = read_scenes([VERSION_1, VERSION_1])
    assert (found.description.name, found.description.split, len(found)) == ("sample", "val", 2)
    first, second = found.frames()
    assert (second.stamp, second.labels, first.labels.ids.tolist()) == (0.5, None, [7])
    seen, empty = first.views
    assert (seen.camera.name, seen.camera.position_sigma, len(empty.detections)) == ("left", 0.02, 0)
    np.testing.assert_allclose(seen.detections.keypoints, seen.camera.project(first.labels.joints), atol=1e-3)
    assert seen.detections.features.tolist() == [[0.5, -1.0]] and seen.detections.appearance is None


def test_a_written_scene_comes_back_and_stays_on_disk(tmp_path):
    written = modelled_scene(2, 3, frames=23)
    written.write(tmp_path / "one")
    scene._load.cache_clear()
    read = pickle.loads(packed := pickle.dumps(Scene.read(tmp_path / "one")))
    assert len(packed) < 2000
    for ours, theirs in zip(read.frames(8, 22), written.frames()[8:22], strict=True):
        assert ours.stamp == theirs.stamp and ours.cameras == theirs.cameras
        np.testing.assert_array_equal(ours.views[1].detections.features, theirs.views[1].detections.features)
    scene._load.cache_clear()
    modelled_scene(1, 3, frames=23).write(tmp_path / "one")
    with pytest.raises(InputError, match="changed or removed while it was in use"):
        read.frames()


def test_a_part_has_those_frames_and_leaves_whole_pieces_on_disk(tmp_path):
    modelled_scene(1, 2, frames=33).write(tmp_path)
    whole = Scene.read(tmp_path)
    for start, stop in ((0, 33), (12, 17), (10, 20), (7, 31)):
        part = whole.part(start, stop)
        assert [frame.stamp for frame in part.frames()] == [
            frame.stamp for frame in whole.frames(start, stop)
        ]
        assert part.description.frames == len(part)
    assert part.pieces[1:3] == whole.pieces[1:3]


def test_what_could_not_be_read_is_not_written(tmp_path):
    (frame,) = modelled_scene(1, 2, frames=1).frames()
    view = frame.views[0]
    certain = replace(view, detections=replace(view.detections, sigma=np.zeros((1, 17))))
    with pytest.raises(InputError, match="in the recording, a sigma is not positive"):
        Piece.of([replace(frame, views=[certain])]).write(tmp_path / "piece.npz")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format_version": 2, "frames": "many"}, "version is 2.*update avp"),
        ({"frames": 3}, "has 2 frames"),
        ({"frames": 11}, "000001.npz: it is missing"),
        ({"frames": 10**12}, "frames"),
        ({"fps": 0}, "fps"),
        ({"name": "x" * 200_000}, "larger than"),
    ],
)
def test_a_bad_description_is_refused(folder, change, cause):
    path = folder / "scene.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(InputError, match=cause):
        Scene.read(folder)


@pytest.mark.parametrize(
    ("key", "change", "cause"),
    [
        ("stamps", lambda old: old.astype(object), "pickle"),
        ("stamps", lambda old: old * np.nan, "not finite"),
        ("stamps", lambda old: old[::-1], "do not rise"),
        ("view_counts", lambda old: old + 1, "does not add up"),
        ("view_cameras", lambda old: old - 1, "no camera"),
        ("keypoints", lambda old: old[:, :5], "shape"),
        ("sigma", lambda old: -old, "not positive"),
        ("camera_numbers", lambda old: old * (np.arange(45) < 15), "impossible pose"),
        ("padding", lambda _: np.zeros(checks.LARGEST_PIECE, np.uint8), "more than 64 MB"),
    ],
)
def test_a_bad_piece_is_refused(folder, key, change, cause):
    with np.load(folder / "000000.npz") as stored:
        arrays = dict(stored)
    np.savez_compressed(folder / "000000.npz", **arrays | {key: change(arrays.get(key))})
    with pytest.raises(InputError, match=cause):
        Scene.read(folder)


@given(st.floats(0, 1, exclude_max=True), st.integers(0, 255))
def test_a_damaged_piece_is_refused_or_unharmed(tmp_path_factory, share, flip):
    data = bytearray((VERSION_1 / "000000.npz").read_bytes())
    place = int(share * len(data))
    data[place] ^= flip
    path = tmp_path_factory.getbasetemp() / "damaged.npz"
    path.write_bytes(data if flip else data[:place])
    try:
        found = Piece.read(path).frame(0).views[0].detections
    except InputError as error:
        assert "damaged.npz" in str(error)
    else:
        whole = Scene.read(VERSION_1).frames()[0].views[0].detections
        np.testing.assert_array_equal(found.keypoints, whole.keypoints)


def test_an_unfinished_scene_is_never_taken(folder, caplog):
    (folder / "scene.json").rename(folder / "unfinished.json")
    assert read_scenes([folder.parent]) == [] and "a scene" in caplog.text
    with pytest.raises(InputError, match="unfinished"):
        Scene.read(folder)
    with pytest.raises(InputError, match="no folder"):
        read_scenes([folder / "absent"])
