import gzip

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from avp.errors import InputError
from avp.geometry.skeleton import ANKLES, JOINT, JOINT_NAMES, LIMB_JOINTS, neck, pelvis
from avp.sim import bvh
from avp.sim.bvh import read_bvh
from avp.sim.captured import CapturedMotion, coco_joints, find_joints
from avp.sim.motion import open_motion
from avp.sim.room import TAKEOFF_SPOT

Z_UP = np.eye(3)
Y_UP = np.array([[0.0, 1, 0], [0, 0, 1], [1, 0, 0]])  # the file's axes from ours
Y_DOWN = np.diag([-1.0, -1, 1]) @ Y_UP


def bvh_text(unit=1.0, axes=Z_UP, elbow=((0, 0, 0),) * 3, advance=0.1):
    """Someone who glides along +x with hanging arms. `elbow`: each frame's Z, X and Y angles of the left."""

    def numbers(vector):
        return " ".join(map(str, axes @ vector / unit))

    def chain(side, sign, bones):
        if not bones:
            return "End Site\n{\nOFFSET 0 0 0\n}\n"
        name, (x, y, z) = bones[0]
        return (
            f"JOINT {side}{name}\n{{\nOFFSET {numbers([x, sign * y, z])}\n"
            f"CHANNELS 3 Zrotation Xrotation Yrotation\n{chain(side, sign, bones[1:])}}}\n"
        )

    arm = [("Arm", (0, 0.18, 0.5)), ("ForeArm", (0, 0, -0.29)), ("Hand", (0, 0, -0.25))]
    leg = [("UpLeg", (0, 0.1, 0)), ("Leg", (0, 0, -0.42)), ("Foot", (0, 0, -0.41))]
    limbs = "".join(chain(*side, bones) for bones in (arm, leg) for side in (("Left", 1), ("Right", -1)))
    rows = [
        f"{numbers([advance * frame, 0, 0.92])} 0 0 0 {z} {x} {y}{' 0 0 0' * 10}\n"
        for frame, (z, x, y) in enumerate(elbow)
    ]
    return (
        f"HIERARCHY\nROOT Hips\n{{\nOFFSET 0 0 0\nCHANNELS 3 Xposition Yposition Zposition\n{limbs}}}\n"
        f"MOTION\nFrames: {len(rows)}\nFrame Time: 0.1\n{''.join(rows)}"
    )


@pytest.fixture
def saved(tmp_path):
    def save(text):
        path = tmp_path / "clip.bvh"
        path.write_text(text)
        return path

    return save


def facing(joints):
    return np.cross(joints[..., 5, :] - joints[..., 6, :], neck(joints) - pelvis(joints))


@pytest.mark.parametrize("axes", [Z_UP, Y_UP, Y_DOWN])
@pytest.mark.parametrize("unit", [1.0, 0.01, 0.001, 0.0254, 0.0254 / 0.45])
def test_the_unit_and_the_up_axis_come_from_the_skeleton(saved, unit, axes):
    joints, fps = read_bvh(saved(bvh_text(unit, axes)))
    assert fps == pytest.approx(10)
    np.testing.assert_allclose(joints[0, 5::2, 2], [1.42, 1.13, 0.88, 0.92, 0.5, 0.09], atol=1e-9)
    travel = pelvis(joints[2]) - pelvis(joints[0])
    assert np.linalg.norm(travel) == pytest.approx(0.2)
    assert facing(joints[0]) @ travel > 0  # not mirrored
    assert (joints[0, JOINT["nose"]] - neck(joints[0])) @ travel > 0


def test_an_unusual_unit_gives_an_adult(saved):
    joints, _ = read_bvh(saved(bvh_text(unit=0.3)))
    assert 1.5 < joints[0, JOINT["nose"], 2] < 1.75


def test_rotations_compose_in_the_order_of_their_channels(saved):
    joints, _ = read_bvh(saved(bvh_text(elbow=[(30, 50, 70)])))
    expected = Rotation.from_euler("ZXY", [30, 50, 70], degrees=True).apply([0, 0, -0.25])
    np.testing.assert_allclose(joints[0, 9] - joints[0, 7], expected, atol=1e-9)


def test_an_added_rest_pose_is_dropped(saved):
    joints, _ = read_bvh(saved(bvh_text(elbow=[(0, 0, 0), (0, 170, 0), (0, 170, 0)])))
    assert len(joints) == 2


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("MOTION", "", "no MOTION section"),
        ("Frames: 3", "Frames: 9", "announces 9 frames and holds 3"),
        ("Frames: 3", "", "lacks the line 'Frames:'"),
        ("Time: 0.1", "Time: 0", "frame time is 0"),
        ("0.92 0 0 0", "0.92 0 0", "frame 1 has 38 values for 39 channels"),
        ("0.92", "nan", "not finite"),
        ("0.92", "high", "high"),
        ("LeftForeArm", "Bone7", "no joint that is named like left_elbow.*Bone7"),
        ("Zrotation", "Wrotation", "Wrotation"),
        ("}\nMOTION", "MOTION", "incomplete"),
    ],
)
def test_a_broken_file_is_refused_with_its_cause(saved, old, new, cause):
    with pytest.raises(InputError, match=f"clip.bvh.*{cause}"):
        read_bvh(saved(bvh_text().replace(old, new)))


def test_a_gzipped_file_is_read_unless_cut_short_or_too_large(tmp_path, monkeypatch):
    path, packed = tmp_path / "clip.bvh.gz", gzip.compress(bvh_text().encode())
    path.write_bytes(packed[:-20])
    with pytest.raises(InputError, match="ended before"):
        read_bvh(path)
    path.write_bytes(packed)
    assert len(read_bvh(path)[0]) == 3
    monkeypatch.setattr(bvh, "LARGEST_FILE", 500)
    with pytest.raises(InputError, match="larger than"):
        read_bvh(path)


@pytest.mark.parametrize(
    ("pattern", "bones"),
    [
        ("mixamorig:{Side}{}", "Shoulder Arm ForeArm Hand UpLeg Leg Foot"),
        ("{s}{}", "Collar Shldr ForeArm Hand Thigh Shin Foot"),
        ("{}.{s}", "shoulder upper_arm forearm hand thigh shin foot"),
        ("Bip01 {s} {}", "Clavicle UpperArm Forearm Hand Thigh Calf Foot"),
        ("{Side}_{}", "collar shoulder elbow wrist hip knee ankle"),
    ],
)
def test_joints_are_found_under_their_usual_names(pattern, bones):
    names = [
        pattern.format(bone, Side=side, s=side[0]) for bone in bones.split() for side in ("Left", "Right")
    ]
    assert find_joints(names) == list(range(2, 14))


def test_a_plain_array_in_any_order_becomes_a_motion():
    source = np.array([open_motion().at(time).joints for time in (5.0, 5.1, 5.2)])
    order = np.random.default_rng(0).permutation(np.arange(5, 17))
    joints = coco_joints(source[:, :, order], [JOINT_NAMES[index] for index in order])
    np.testing.assert_array_equal(joints[:, :, LIMB_JOINTS], source[:, :, LIMB_JOINTS])
    assert np.linalg.norm(joints - source, axis=-1).max() < 0.1

    played = CapturedMotion(joints + np.array([40.0, -7.0, 3.0]), fps=10).at(0.1).joints
    assert np.ptp(played - joints[1], axis=(0, 1)).max() < 1e-9  # moved as one
    assert played[:, ANKLES, 2].min() == pytest.approx(0.09, abs=0.02)


def test_a_clip_starts_clear_of_the_drone_and_plays_back_and_forth(saved):
    motion = open_motion(str(saved(bvh_text(elbow=[(0, 0, 0)] * 21, advance=0.2))))
    x = np.array([pelvis(motion.at(time).joints)[0, 0] for time in (0.0, 0.25, 2.0, 3.0, 4.0)])
    assert x[0] - TAKEOFF_SPOT[0] >= 2.0
    np.testing.assert_allclose(x - x[0], [0, 0.5, 4, 2, 0], atol=1e-6)
    np.testing.assert_allclose(motion.at(3.0).velocity, [[-2, 0, 0]], atol=1e-6)


@pytest.mark.parametrize(
    ("joints", "fps", "cause"),
    [
        (np.ones((4, 17, 3)), 30, "shape"),
        (np.full((4, 1, 17, 3), np.nan), 30, "not finite"),
        (np.ones((4, 1, 17, 3)), 0, "frames a second"),
    ],
)
def test_a_bad_array_is_refused(joints, fps, cause):
    with pytest.raises(InputError, match=cause):
        CapturedMotion(joints, fps)


@pytest.mark.parametrize("clip", ["05_20", "60_01"])
def test_real_clips_give_an_upright_adult(shared_data, clip):
    joints, fps = read_bvh(shared_data / "cmu_mocap/bvh" / f"{clip}.bvh.gz")
    assert fps == pytest.approx(120, abs=0.01)
    assert np.linalg.norm(joints[0, 11] - joints[0, 13]) == pytest.approx(0.37, abs=0.01)
    assert 1.1 < np.median(neck(joints)[:, 2] - joints[:, ANKLES, 2].min(axis=1)) < 1.45


def test_a_clip_that_outgrows_the_room_gets_a_warning(saved, caplog):
    open_motion(str(saved(bvh_text(elbow=[(0, 0, 0)] * 51, advance=0.2))))
    assert "through its furniture or walls" in caplog.text
