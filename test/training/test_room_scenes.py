from dataclasses import replace

import numpy as np
import pytest

from avp.errors import InputError
from avp.geometry.skeleton import ANKLES, pelvis
from avp.pipeline.measures import score
from avp.recordings.habitat import HabitatRecording
from avp.recordings.habitat_room import room_of
from avp.recordings.prepared.room import UNSEEN
from avp.training.room_scenes import scenes_in
from support.habitat import HALL, PARTITION, TABLE, write_habitat
from support.tracking import track


@pytest.fixture(scope="module")
def room(tmp_path_factory):
    return room_of(HabitatRecording.open(write_habitat(tmp_path_factory.mktemp("habitat"))), "flat")


@pytest.fixture(scope="module")
def scenes(room):
    return scenes_in(room, 6, seed=0)


def inside(box, points):
    return ((points > box[0]) & (points < box[1])).all(axis=-1)


def test_people_and_cameras_keep_out_of_the_true_walls_and_furniture(scenes):
    for number, scene in enumerate(scenes):
        frames, description = scene.frames(), scene.description
        joints = np.array([frame.labels.joints for frame in frames])
        assert joints.shape[:2] == (10, number + 1) and frames[-1].stamp == 4.5
        assert description.model is None and description.simulated
        assert joints[:, :, ANKLES, 2].min(axis=-1).max() < 0.15
        for points in (joints, np.array([camera.position for camera in frames[0].cameras])):
            assert (
                inside(HALL, points).all() and not (inside(TABLE, points) | inside(PARTITION, points)).any()
            )


def test_people_walk(scenes):
    paths = [np.ptp([pelvis(frame.labels.joints) for frame in scene.frames()], axis=0) for scene in scenes]
    assert (np.linalg.norm(np.concatenate(paths), axis=-1) > 0.5).mean() > 0.5


def test_all_views_together_give_the_poses(scenes):
    for scene in scenes:
        frames = scene.frames()
        assert (
            score(track(frame.views for frame in frames), [frame.labels for frame in frames]).error_mm < 100
        )


def test_a_scene_follows_from_the_seed_and_its_number(room, scenes):
    def keypoints(scene):
        return np.concatenate([view.detections.keypoints for view in scene.frames()[-1].views]).ravel()[:30]

    np.testing.assert_array_equal(keypoints(scenes_in(room, 2, 0)[1]), keypoints(scenes[1]))
    assert not np.allclose(keypoints(scenes_in(room, 1, 1)[0]), keypoints(scenes[0]))


def only_seen(room, x, y):
    cells = np.full_like(room.cells, UNSEEN)
    cells[x, y] = room.cells[x, y]
    return replace(room, cells=cells)


def test_a_small_room_gets_fewer_people(room):
    small = only_seen(room, slice(20, 70), slice(20, 60))  # 2.5 by 2 m
    assert 1 <= len(scenes_in(small, 6, 0)[-1].frames()[0].labels) < 6


@pytest.mark.parametrize(("cells", "message"), [(8, "wide enough for a person"), (20, "for cameras")])
def test_a_cupboard_is_refused(room, cells, message):
    with pytest.raises(InputError, match=message):
        scenes_in(only_seen(room, slice(40, 40 + cells), slice(30, 30 + cells)), 1, 0)
