import shutil

import cv2
import numpy as np
import pytest

from avp.errors import InputError
from avp.geometry.transforms import apply
from avp.recordings import habitat
from avp.recordings.habitat import HabitatRecording, is_habitat
from avp.recordings.habitat_room import room_of
from support.habitat import FLOOR, STOPS, write_habitat


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return write_habitat(tmp_path_factory.mktemp("habitat"))


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(original, tmp_path / "my flat")


def fused(folder):
    return room_of(HabitatRecording.open(folder), "flat")


def edit_poses(folder, change):
    path = folder / "GT_Pose.txt"
    path.write_text("\n".join(change(path.read_text().splitlines())))


def test_cameras_are_upright_in_a_world_with_z_up(original):
    recording = HabitatRecording.open(original)
    assert is_habitat(original) and not is_habitat(original / "depth") and len(recording) == 30
    first = recording.cameras[0]
    np.testing.assert_allclose(first.position, [*STOPS[0], FLOOR + 1.5])
    np.testing.assert_allclose(first.rotation, [[1, 0, 0], [0, 0, 1], [0, -1, 0]], atol=1e-12)
    assert recording.depth(0)[25, 32] == pytest.approx(4.5, abs=0.02)  # to the wall at y = 3


@pytest.mark.parametrize("depth", ["8bit", "16bit", "npy"])
def test_the_room_has_the_recorded_floor_furniture_and_walls(tmp_path, depth):
    frames = []
    room = room_of(HabitatRecording.open(write_habitat(tmp_path, depth)), "flat", lambda: frames.append(1))
    assert len(frames) == 30 and 40 < room.floor_area < 46.2
    np.testing.assert_allclose(apply(room.T_room_recording, np.array([3, 2, FLOOR])), [3, 2, 0], atol=0.01)
    air, above_table, in_table, in_wall, outside = (
        [0, 0, 1],
        [-2.4, 2, 1],
        [-2.4, 2, 0.4],
        [1.6, -1, 1],
        [5, 0, 1],
    )
    free = room.is_free(np.array([air, above_table, in_table, in_wall, outside]))
    assert free.tolist() == [True, True, False, False, False]
    behind_partition, past_it = [3, -2, 1], [3, 2, 1]
    assert room.in_sight(np.array(air), np.array([behind_partition, past_it])).tolist() == [False, True]
    assert room.clearance(np.array([[-2.4, 2], [0.5, -1]])) == pytest.approx([0, 1], abs=0.12)


def test_a_leaning_scan_is_levelled(original):
    upright = HabitatRecording.open(original)
    lean = habitat.from_quaternion(np.array([0.012, -0.008, 0, 1]), np.zeros(3))
    cameras = [habitat.Camera("", each.intrinsics, lean @ each.T_world_camera) for each in upright.cameras]
    room = room_of(HabitatRecording(upright.pose_file, cameras, upright.depth_files), "flat")
    corners = apply(room.T_room_recording @ lean, np.array([[4, 3, FLOOR], [-4, -3, FLOOR], [4, -3, FLOOR]]))
    assert np.abs(corners[:, 2]).max() < 0.015 and room.floor_area > 40


def test_files_as_people_save_them_give_the_same_room(original, folder):
    text = (folder / "GT_Pose.txt").read_text()
    (folder / "GT_Pose.txt").unlink()
    (folder / "gt_pose.TXT").write_bytes(
        ("\ufeff" + text + "\n").replace("\n", "\r\n").replace(",", ", ").encode()
    )
    for path in list((folder / "depth").iterdir()):
        cv2.imwrite(str(path.with_name(f"depth_{int(path.stem) - 1:04d}.PNG")), cv2.imread(str(path)))
        path.unlink()
    for stray in (".DS_Store", "._depth_0001.PNG", "Thumbs.db"):
        (folder / "depth" / stray).write_bytes(b"\0")
    np.testing.assert_array_equal(fused(folder).cells, fused(original).cells)


def save_depth(folder, array):
    (folder / "depth/7.png").unlink()
    np.save(folder / "depth/7.npy", array)


def blank_all(folder):
    for path in (folder / "depth").iterdir():
        cv2.imwrite(str(path), np.zeros((64, 64), np.uint8))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: (folder / "GT_Pose.txt").unlink(), "no GT_Pose.txt"),
        (lambda folder: shutil.rmtree(folder / "depth"), "no .png or .npy files in depth/"),
        (lambda folder: (folder / "depth/7.png").unlink(), "lacks frame 7"),
        (lambda folder: (folder / "depth/7.png").write_bytes(b""), "Cannot read .*7.png"),
        (lambda folder: save_depth(folder, np.ones((8, 8))), "7.npy is 8x8"),
        (lambda folder: save_depth(folder, np.ones((64, 64), int)), "holds int64"),
        (lambda folder: save_depth(folder, np.arange(48.0).reshape(4, 4, 3)), "one channel"),
        (lambda folder: save_depth(folder, np.array([{}])), "Cannot read .*7.npy"),
        (lambda folder: edit_poses(folder, lambda rows: rows[1:]), "header x,y,z"),
        (lambda folder: edit_poses(folder, lambda rows: rows[:1]), "no poses"),
        (lambda folder: edit_poses(folder, lambda rows: rows[:-1]), "only 29 poses"),
        (lambda folder: edit_poses(folder, lambda rows: [*rows[:-1], "0,0,nan,1,0,0,0"]), "line 31"),
        (lambda folder: edit_poses(folder, lambda rows: [*rows[:-1], "0,0,0,0,0,0,0"]), "unit quaternion"),
        (lambda folder: edit_poses(folder, lambda rows: [*rows[:-1], "1e9,0,0,1,0,0,0"]), "at most 50 m"),
        (blank_all, "shows no floor"),
    ],
)
def test_a_damaged_recording_is_refused_by_its_cause(folder, damage, message):
    damage(folder)
    with pytest.raises(InputError, match=message):
        fused(folder)


def test_two_floors_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"spans floors: frame 31 is 2\.8 m above frame 1"):
        fused(write_habitat(tmp_path, floors=(0.0, 2.8), size=16))


def test_another_field_of_view_is_refused(original, monkeypatch):
    monkeypatch.setattr(habitat, "FIELD_OF_VIEW", np.radians(79))
    with pytest.raises(InputError, match="field of view is 90"):
        fused(original)


def test_the_walk_through_a_real_flat_stays_in_free_space(shared_data):
    recording = HabitatRecording.open(shared_data / "habitat_replica/first_floor")
    room = room_of(recording, "flat")
    eyes = apply(room.T_room_recording, np.array([camera.position for camera in recording.cameras]))
    assert 45 < room.floor_area < 70 and np.abs(eyes[:, 2] - 1.55).max() < 0.15
    assert room.is_free(eyes).mean() > 0.95
