from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from avp.errors import InputError
from avp.geometry.camera import Intrinsics
from avp.geometry.skeleton import ANKLES, LIMB_JOINTS, Skeletons, pelvis
from avp.recordings.panoptic import COCO_IN_19
from avp.sim.body import Body
from avp.sim.captured import Clip
from avp.sim.clips import read_clips
from avp.sim.crowd import Crowd
from avp.sim.dome import Dome, builtin_rig, moved
from avp.sim.dome_scene import DomeScene
from avp.sim.ring import ring
from avp.sim.room import CLEAR_HALF_WIDTH, HEIGHT

DOME = Dome.around(builtin_rig())
STANDING = Body.draw(0, 1).joints
WALK = STANDING + np.linspace([-3, 0, 0], [3, 0, 0], 150)[:, None, None]  # 1.2 m/s, too far for the dome


def closest_joints(frames):
    """m between two people, over (frames, people, 17, 3)."""
    return min(
        np.linalg.norm(frames[:, a, :, None] - frames[:, b, None], axis=-1).min()
        for a, b in combinations(range(frames.shape[1]), 2)
    )


def test_the_builtin_dome_is_a_sphere_of_cameras_that_see_the_middle():
    places = np.array([camera.position for camera in DOME.cameras])
    np.testing.assert_allclose(np.linalg.norm(places - [0, 0, 1.35], axis=-1), np.full(31, 2.75))
    assert all(camera.sees(np.array([0.0, 0.0, 1.0])) for camera in DOME.cameras)
    angles = np.sort([np.arctan2(*camera.position[1::-1]) for camera in DOME.spread(4).cameras])
    assert np.diff(angles).min() > 1.2


def test_a_wide_rig_far_from_its_origin_gets_a_room_around_it(caplog):
    dome = Dome.around([moved(camera, np.array([20.0, -7.0, -5.0])) for camera in ring(6, radius=9.0)])
    assert "moved up" in caplog.text
    np.testing.assert_allclose(dome.middle, [20, -7, 0], atol=0.1)
    places = np.array([camera.position for camera in dome.cameras]) - dome.middle
    assert (np.abs(places) < dome.room_scale * np.array([CLEAR_HALF_WIDTH, CLEAR_HALF_WIDTH, HEIGHT])).all()

    scene = DomeScene.build(dome.resized(320), people=1, seconds=1, fps=1)
    camera, people = scene.dome.cameras[0], scene.truth(0)
    with scene.filming() as render:
        image, empty = render(camera, people), render(camera, Skeletons.nobody(0.0))
    x, y = camera.project(pelvis(people.joints[0])).round().astype(int)
    assert np.abs(image[y, x].astype(int) - empty[y, x]).max() > 20
    assert (empty.max(axis=-1) > 15).all()  # no void beyond the walls


def test_rigs_that_cannot_be_a_dome_are_refused():
    with pytest.raises(InputError, match="no room"):
        Dome.around(ring(4, radius=0.5))
    fisheye = Intrinsics(ring(1)[0].intrinsics.K, 1280, 720, np.zeros(4), fisheye=True)
    with pytest.raises(InputError, match="fisheye"):
        Dome.around([replace(camera, intrinsics=fisheye) for camera in ring(4)])
    with pytest.raises(InputError, match="do not fit"):
        DomeScene.build(Dome.around(ring(4, radius=1.5)), people=10, seconds=1, fps=1)


@pytest.mark.parametrize(
    ("fps", "numbers"), [(30, range(60)), (29.97, range(60)), (2, [0, 15, 30, 45]), (0.1, [0])]
)
def test_frames_are_numbered_on_panoptics_clock(fps, numbers):
    assert DomeScene.build(DOME, 0, seconds=2, fps=fps).frame_numbers.tolist() == list(numbers)


@pytest.mark.parametrize("people", [1, 6])
def test_builtin_people_stay_inside_the_dome(people):
    scene = DomeScene.build(DOME, people, seconds=30, fps=1, seed=people)
    joints = np.array([scene.truth(number).joints for number in scene.frame_numbers])
    assert np.linalg.norm(joints[..., :2], axis=-1).max() < 2.75
    assert np.ptp(pelvis(joints), axis=0).max() > 1.0


@settings(max_examples=8)
@given(people=st.integers(2, 4), seed=st.integers(0, 1000))
def test_walkers_stay_apart_inside_and_never_jump_or_reverse_at_once(people, seed):
    crowd = Crowd({"walk": Clip(WALK, 30)}, people, seconds=8, radius=2.4, seed=seed)
    frames = np.array([crowd.at(time).joints for time in np.arange(0, 8, 1 / 30)])
    assert closest_joints(frames) > 0.1
    assert np.linalg.norm(frames[..., :2], axis=-1).max() < 2.42
    velocity = np.diff(pelvis(frames), axis=0) * 30
    assert np.linalg.norm(velocity, axis=-1).max(axis=0) == pytest.approx(1.2, abs=0.02)
    assert np.linalg.norm(np.diff(velocity, axis=0) * 30, axis=-1).max() < 3  # m/s^2


def test_a_couple_stays_together_and_a_crowd_that_cannot_fit_is_refused():
    clips = {"pair": Clip(np.array([[STANDING, STANDING + np.array([0.5, 0, 0])]]), 30)}
    places = pelvis(Crowd(clips, 3, 2.0, 2.4, 0).at(1.0).joints)
    assert len(places) == 3 and np.linalg.norm(places[0] - places[1]) == pytest.approx(0.5)
    with pytest.raises(InputError, match="do not fit"):
        Crowd(clips, 6, 2.0, 1.0, 0)


def test_clips_are_chosen_by_name_or_subject_in_any_joint_order(tmp_path):
    panoptic = np.zeros((150, 1, 19, 3))
    panoptic[:, :, COCO_IN_19] = WALK
    clips = {"05_01": WALK[:, 0], "05_02": panoptic, "15_01": panoptic[:, :, :15], "60+61_01": WALK}
    np.savez(tmp_path / "clips.npz", fps=60, **clips)
    for clip in read_clips([tmp_path]).values():
        assert clip.fps == 60
        np.testing.assert_allclose(clip.joints[..., LIMB_JOINTS, :], WALK[..., LIMB_JOINTS, :], atol=0.02)
    assert list(read_clips([tmp_path], ["5"])) == ["05_01", "05_02"]
    assert list(read_clips([tmp_path], ["61", "05_02"])) == ["05_02", "60+61_01"]
    with pytest.raises(InputError, match="Unknown clip or subject '1'"):
        read_clips([tmp_path], ["1"])


@pytest.mark.parametrize(
    ("array", "cause"),
    [(WALK * 100, "not in metres"), (WALK[:, :, :9], "shape"), (WALK * np.nan, "finite"), ([None], "pickle")],
)
def test_a_bad_clip_is_named(tmp_path, array, cause):
    np.savez(tmp_path / "clips.npz", odd=array)
    with pytest.raises(InputError, match=f"'odd'.*{cause}"):
        read_clips([tmp_path / "clips.npz"])


def test_six_people_from_real_solo_clips_stand_on_the_floor_apart(shared_data):
    clips = read_clips([shared_data / "cmu_mocap/joints15.npz"], ["2", "5", "16"])
    scene = DomeScene.build(DOME, 6, seconds=30, fps=10, seed=3, clips=clips)
    frames = np.array([scene.truth(number).joints for number in scene.frame_numbers])
    assert len(scene.clips) == 6 and {name[:2] for name in scene.clips} <= {"02", "05", "16"}
    assert closest_joints(frames) > 0.1
    assert np.median(frames[..., ANKLES, 2].min(axis=-1)) == pytest.approx(0.09, abs=0.04)
