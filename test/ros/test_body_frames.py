import time
from dataclasses import replace

import numpy as np
import pytest
from avp_interfaces.msg import DetectionArray
from hypothesis import given
from hypothesis import strategies as st
from rclpy.serialization import serialize_message
from scipy.spatial.transform import Rotation
from tf2_msgs.msg import TFMessage

from avp.geometry.skeleton import JOINT, JOINT_NAMES, Skeletons
from avp.geometry.transforms import apply, rigid
from avp.recordings.body_frames import LINKS, holds_people, link_poses
from avp.recordings.messages import from_stamp
from avp.recordings.openpose import to_detections
from avp.recordings.transform_tree import TransformTree
from avp.ros import convert, qos
from avp.ros.body_frames import BodyFrames, to_body_frames
from avp.ros.tf import MOVING, TransformListener, TransformPublisher, to_transform_stamped
from support.recording_files import ring

LEFT = {
    "nose": (0.1, 0, 1.58),
    "eye": (0.08, 0.03, 1.62),
    "ear": (0, 0.07, 1.6),
    "shoulder": (0, 0.2, 1.4),
    "elbow": (0, 0.2, 1.1),
    "wrist": (0, 0.2, 0.85),
    "hip": (0, 0.1, 0.9),
    "knee": (0, 0.1, 0.5),
    "ankle": (0, 0.1, 0.1),
}
STANDING = np.array(
    [np.multiply(LEFT[name.split("_")[-1]], (1, -1 if "right" in name else 1, 1)) for name in JOINT_NAMES]
)


def person(stamp, joints=STANDING):
    return replace(Skeletons.exact(stamp, joints[None]), ids=np.array([7]))


@given(st.tuples(*[st.floats(-3, 3)] * 3))
def test_at_rest_every_frame_has_the_bodys_axes(turn):
    moved = rigid(Rotation.from_rotvec(turn).as_matrix(), turn)
    message, tree = to_body_frames(person(5.0, apply(moved, STANDING))), TransformTree()
    tree.add(message, static=False)
    assert [each.header.frame_id for each in message.transforms] == ["map"] + ["body_7"] * 14
    places = {"body": (0, 0, 0.9), "torso": (0, 0, 1.4), "head": (0, 0, 1.6)}
    places |= {name[0] + name[name.index("_") :]: STANDING[JOINT[name]] for name in JOINT_NAMES[5:]}
    for link, place in places.items():
        np.testing.assert_allclose(tree.lookup(f"{link}_7", 5.0), moved @ rigid(np.eye(3), place), atol=1e-6)


@pytest.mark.parametrize(
    ("joint", "place", "link", "x", "z"),
    [
        ("left_wrist", (0.25, 0.2, 1.1), "l_elbow", (0, 0, 1), (-1, 0, 0)),
        ("left_wrist", (0, -0.05, 1.1), "l_shoulder", (0, -1, 0), (0, 0, 1)),  # across the belly
        ("right_ankle", (-0.4, -0.1, 0.5), "r_knee", (0, 0, -1), (1, 0, 0)),
    ],
)
def test_limbs_bend_about_y(joint, place, link, x, z):
    joints = STANDING.copy()
    joints[JOINT[joint]] = place
    pose = link_poses(joints[None])[0, LINKS.index(link)]
    np.testing.assert_allclose(pose[:3, [0, 2]].T, [x, z], atol=1e-9)


@pytest.mark.parametrize("joints", [np.zeros((17, 3)), np.full((17, 3), np.nan)])
def test_someone_without_a_shape_is_left_out(joints):
    assert not to_body_frames(person(0.0, joints)).transforms


def test_a_robots_frame_is_not_taken_for_a_person():
    robot = TFMessage(transforms=[to_transform_stamped(0.0, "map", "body_1", np.eye(4))])
    assert not holds_people(serialize_message(robot))
    assert holds_people(serialize_message(to_body_frames(person(0.0))))


def test_the_rate_is_limited_and_our_listeners_skip_people(probe):
    heard, listener = probe.collect(TFMessage, "/tf", MOVING), TransformListener(probe.node)
    frames, others = BodyFrames(probe.node, 10.0), TransformPublisher(probe.node)
    probe.until(lambda: frames._publisher.get_subscription_count() >= 2)
    for stamp in (5.0, 5.04, 5.1, 5.0, 1.0):  # too soon, late, and a bag that loops
        frames.publish(person(stamp))
    probe.until(lambda: len(heard) >= 3)
    stamps = [from_stamp(each.transforms[0].header.stamp) for each in heard]
    assert stamps == pytest.approx([5.0, 5.1, 1.0])
    probe.until(lambda: others.send(1.0, "map", "eye", np.eye(4)) or listener.lookup("eye") is not None)
    assert listener.lookup("body_7") is None


def test_the_reconstruction_node_puts_people_on_tf(probe, start_node):
    rig = ring(["a", "b", "c"], (640, 480))
    start_node("reconstruction", cameras=[f"/{camera.name}" for camera in rig])
    heard, transforms = probe.collect(TFMessage, "/tf", MOVING), TransformPublisher(probe.node)
    views = [probe.node.create_publisher(DetectionArray, f"/{each.name}/poses", qos.RESULTS) for each in rig]
    for camera in rig:
        transforms.send_static("map", camera.name, camera.T_world_camera)

    def film():
        stamp = time.time()
        for camera, publisher in zip(rig, views, strict=True):
            header = convert.to_header(stamp, camera.name)
            found = to_detections(np.insert(camera.project(STANDING), 2, 0.9, axis=1)[None])
            info = convert.to_camera_info(header, camera.intrinsics)
            publisher.publish(convert.to_detection_array(header, info, found))

    probe.until(lambda: film() or len(heard) >= 3, 180.0)  # with cold caches the node compiles first
    tree, body = TransformTree(), heard[-1].transforms[0].child_frame_id
    tree.add(heard[-1], static=False)
    wrist = tree.lookup(body.replace("body", "l_wrist"))
    np.testing.assert_allclose(wrist[:3, 3], LEFT["wrist"], atol=0.1)
