"""Where a bag's cameras get their lenses and poses."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from avp.errors import InputError
from avp.geometry.camera import Intrinsics
from avp.geometry.transforms import R_BODY_OPTICAL, invert, look_at, rigid
from avp.recordings.bag_floor import resting_floor
from avp.recordings.bag_stamps import rising
from avp.recordings.bag_tracks import carrier_of
from avp.recordings.calibration.write import write_intrinsics, write_rig
from avp.recordings.open import open_recording
from support.bags import ROS1, Bag
from support.recording_files import PERSON, numbered_image, ring

RIG = ring(["cam2", "cam10"])
EYE = ring(["drone1/camera"])[0]
IMAGE = numbered_image(1)
LEVEL = rigid(R_BODY_OPTICAL, np.zeros(3))
MOUNT = look_at(np.array([0.1, 0, 0.05]), np.array([1, 0, -0.3]))
ODOMETRY = rigid(np.eye(3), np.array([0, 2.0, 0]))  # its frame in the map
STAMPS = 50 + np.arange(4) / 10


def body_at(stamp):
    return rigid(np.eye(3), np.array([stamp - 54, 0, 1.0]))


def fly(path, report, mounted=True, **options):
    """`report(bag, stamp)` writes the pose. It comes after all the images, and between their stamps."""
    with Bag(path, **options) as bag:
        for stamp in STAMPS:
            bag.image(stamp, EYE, IMAGE)
        for stamp in 49.97 + np.arange(9) / 20:
            report(bag, stamp)
        if mounted:
            bag.link("base_link", EYE.name, MOUNT)
    return path


def by_tf(bag, stamp, world="map"):
    bag.link(world, "odom", ODOMETRY, stamp)  # heard before anything shows that it matters
    bag.link(world, "body_1", body_at(-stamp), stamp)
    bag.link("odom", "base_link", invert(ODOMETRY) @ body_at(stamp), stamp)


def by_odometry(bag, stamp):
    bag.link("map", "odom", ODOMETRY, stamp)
    bag.pose("/odom", stamp, invert(ODOMETRY) @ body_at(stamp), "odom", "base_link")


def by_pose(bag, stamp):
    for other in ("/sim/drone1/pose", "/drone1/planned_view", "/drone2/pose"):
        bag.pose(other, stamp, body_at(-stamp))
    bag.pose("/drone1/pose", stamp, body_at(stamp))


def assert_flown(recording, mount=MOUNT):
    poses = [instant.cameras[0].T_world_camera for instant in recording.instants()]
    np.testing.assert_allclose(poses, [body_at(stamp) @ mount for stamp in STAMPS], atol=1e-6)


@pytest.mark.parametrize("options", [{}, {"storage": ROS1}])
@pytest.mark.parametrize("report", [by_tf, by_odometry, by_pose, lambda *at: by_tf(*at, world="world")])
def test_late_poses_from_tf_or_a_topic_meet_their_images(tmp_path, caplog, report, options):
    recording = open_recording(fly(tmp_path / "take.bag", report, **options))
    assert_flown(recording)
    carrier = carrier_of(recording.streams[0])
    np.testing.assert_allclose(carrier.T_body_camera, MOUNT, atol=1e-9)
    assert carrier.body_frame == "base_link" and len(carrier.stamps) == 9 and not caplog.text


@pytest.mark.parametrize(("reported", "taken"), [(np.eye(4), "looks along x"), (LEVEL, "its optical frame")])
def test_without_a_mount_the_axes_of_the_pose_say_what_it_is_of(tmp_path, caplog, reported, taken):
    path = fly(tmp_path / "bag", lambda bag, at: bag.pose("/Rig", at, body_at(at) @ reported), mounted=False)
    assert_flown(open_recording(path), LEVEL)
    assert taken in caplog.text


def test_among_several_pose_topics_the_user_chooses(tmp_path):
    def report(bag, stamp):
        bag.pose("/mocap/hat", stamp, body_at(-stamp))
        bag.pose("/mocap/rig", stamp, body_at(stamp))

    path = fly(tmp_path / "bag", report)
    with pytest.raises(InputError, match="--pose-topic must say which of /mocap/hat, /mocap/rig"):
        open_recording(path)
    with pytest.raises(InputError, match="Did you mean '/mocap/rig'"):
        open_recording(path, pose_topic="mocap/rigg")
    assert_flown(open_recording(path, pose_topic="mocap/rig"))


@pytest.mark.parametrize(
    ("report", "cause"),
    [
        (lambda *_: None, "tf has no pose of drone1/camera's frame"),
        (lambda b, at: by_tf(b, at + 9), "one clock"),
    ],
)
def test_a_robots_camera_without_poses_at_its_stamps_is_refused(tmp_path, report, cause):
    with pytest.raises(InputError, match=cause):
        open_recording(fly(tmp_path / "bag", report))


def test_a_static_pose_that_is_repeated_on_tf_is_a_fixed_camera(tmp_path):
    recording = open_recording(fly(tmp_path / "bag", lambda bag, at: bag.place(EYE, at + 9), mounted=False))
    assert recording.frame_count == 4 and carrier_of(recording.streams[0]) is None


def test_a_calibration_serves_where_the_bag_has_none_and_wins_where_it_has(tmp_path):
    wide = ring(["cam2", "cam10"], (128, 96))
    write_rig(tmp_path / "rig.toml", wide[::-1])
    for name, own in (("bare", False), ("wrong", True)):
        with Bag(tmp_path / name) as bag:
            for camera, other in zip(RIG, RIG[::-1], strict=True):
                bag.image(1, camera, IMAGE, info=own)
                if own:
                    bag.link("map", camera.name, other.T_world_camera)
        found = open_recording(tmp_path / name, tmp_path / "rig.toml").cameras
        np.testing.assert_allclose(
            [c.project(PERSON) for c in found], [c.project(PERSON) for c in RIG], atol=1e-4
        )


def test_a_lens_file_stands_in_for_an_uncalibrated_camera_info(tmp_path):
    def uncalibrated(topic, message):
        if topic.endswith("camera_info"):
            message.k = np.zeros(9)
        return topic

    with Bag(tmp_path / "bag") as bag:
        bag.edit = uncalibrated
        bag.place(EYE)
        bag.image(1, EYE, IMAGE)
    with pytest.raises(InputError, match=r"camera_info is of no use.*--calibration"):
        open_recording(tmp_path / "bag")
    write_intrinsics(tmp_path / "lens.yaml", EYE.intrinsics, "narrow_stereo")
    (camera,) = open_recording(tmp_path / "bag", tmp_path / "lens.yaml").cameras
    np.testing.assert_allclose(camera.project(PERSON), EYE.project(PERSON), atol=1e-6)


def test_a_fisheye_lens_is_fitted_to_smaller_images_but_not_to_another_shape(tmp_path, caplog):
    lens = Intrinsics(EYE.intrinsics.resized(128, 96).K, 128, 96, np.array([0.1, -0.02, 0, 0]), fisheye=True)
    camera = replace(EYE, intrinsics=lens)
    for name, image in (("half", IMAGE), ("cropped", IMAGE[:30])):
        with Bag(tmp_path / name) as bag:
            bag.place(camera)
            bag.image(1, camera, image, compressed=True)
    (found,) = open_recording(tmp_path / "half").cameras
    np.testing.assert_allclose(found.project(PERSON), (camera.project(PERSON) - 0.5) / 2, atol=1e-6)
    assert "rescaled" in caplog.text
    with pytest.raises(InputError, match="another shape"):
        open_recording(tmp_path / "cropped")


def test_rectified_images_take_the_projection_and_depth_is_no_camera(tmp_path):
    turn = look_at(np.zeros(3), np.array([1, 0.05, 0]))[:3, :3].T @ R_BODY_OPTICAL

    def rectify(topic, message):
        if topic.endswith("camera_info"):
            message.p, message.r = np.c_[EYE.intrinsics.K, np.zeros(3)].ravel(), turn.ravel()
            message.k, message.d = 1.1 * message.k, np.full(5, 0.1)
        return topic.replace("image_raw", "image_rect_color")

    with Bag(tmp_path / "bag") as bag:
        bag.edit = rectify
        for camera in (EYE, replace(EYE, name="drone1/depth")):
            bag.link("map", camera.name, EYE.T_world_camera @ rigid(turn, np.zeros(3)))
            bag.image(1, camera, IMAGE)
    (found,) = open_recording(tmp_path / "bag").cameras
    np.testing.assert_allclose(found.project(PERSON), EYE.project(PERSON), atol=1e-6)


@pytest.mark.parametrize(("heights", "floor"), [([0.33] * 8 + [1.5] * 12, 0.3), ([1.4, 1.5] * 10, None)])
def test_the_floor_is_under_a_drone_that_rested(tmp_path, heights, floor):
    with Bag(tmp_path / "bag") as bag:
        for number, height in enumerate(heights):
            bag.link("map", EYE.name, rigid(R_BODY_OPTICAL, np.array([0, 0, height])), number / 10)
            bag.poses(number / 10, EYE, np.zeros((0, 17, 3)))
    assert resting_floor(open_recording(tmp_path / "bag").streams) == pytest.approx(floor)


@given(st.lists(st.integers(0, 20), min_size=1))
def test_the_stamps_that_are_kept_rise_and_sound_ones_are_all_kept(stamps):
    kept = np.array(stamps, float)[rising(np.array(stamps, float))]
    assert len(kept) and (np.diff(kept) > 0).all()
    assert len(rising(kept)) == len(kept)
