from dataclasses import replace

import numpy as np
from avp_interfaces.msg import SkeletonArray
from geometry_msgs.msg import PoseStamped
from hypothesis import given
from hypothesis import strategies as st
from sensor_msgs.msg import CameraInfo
from visualization_msgs.msg import Marker, MarkerArray

from avp.geometry.camera import Intrinsics
from avp.geometry.fence import Fence
from avp.geometry.skeleton import BONES, Skeletons
from avp.geometry.transforms import look_at
from avp.recordings.messages import from_point, from_pose
from avp.ros import convert, markers, qos
from avp.ros.names import MARKERS, SKELETONS
from avp.ros.nodes.rviz import layout
from avp.ros.tf import TransformPublisher

LENS = Intrinsics.from_field_of_view(640, 480, 1.4)
JOINTS = np.random.default_rng(0).normal(size=(2, 17, 3))


def points(ends):
    return np.array([from_point(point) for point in ends]).reshape(-1, 3)


def test_each_person_keeps_a_colour_and_a_label():
    both = markers.people_markers(Skeletons.exact(0, JOINTS))
    alone = markers.people_markers(replace(Skeletons.exact(0, JOINTS[1:]), ids=np.array([2])))
    assert both[3:] == alone
    assert both[0].color != both[3].color
    np.testing.assert_array_equal(points(alone[0].points), JOINTS[1][np.ravel(BONES)])
    assert alone[2].text == "2"
    assert alone[2].pose.position.z > JOINTS[1, :, 2].max()


@given(st.sets(st.integers(0, 33)), st.integers(3, 2**32 - 1))
def test_rviz_accepts_every_snapshot(missing, track_id):
    joints = JOINTS.copy()
    joints.reshape(-1, 3)[list(missing)] = np.nan
    people = replace(Skeletons.exact(0, joints), ids=np.array([track_id, track_id - 1]))
    drawn = markers.snapshot(markers.people_markers(people)).markers
    assert drawn[0].action == Marker.DELETEALL
    assert len({(marker.ns, marker.id) for marker in drawn}) == len(drawn)
    assert sum(len(marker.points) for marker in drawn if marker.ns == "joints") == 34 - len(missing)
    for marker in drawn[1:]:
        assert np.isfinite(points([*marker.points, marker.pose.position])).all()
        assert marker.type != Marker.LINE_LIST or len(marker.points) % 2 == 0
        assert marker.color.a == 1 and marker.pose.orientation.w == 1 and marker.header.frame_id == "map"


def test_a_frustum_ends_at_the_corners_of_the_image():
    corners = LENS.project(points(markers.frustum(LENS))[1:8:2])
    np.testing.assert_allclose(corners, [[0, 0], [639, 0], [639, 479], [0, 479]], atol=1e-6)


def test_a_fence_has_twelve_edges():
    ends = points(markers.fence_marker(Fence(np.array([0.0, 0, 1]), np.array([2.0, 3, 5]))).points)
    assert sorted(np.linalg.norm(ends[::2] - ends[1::2], axis=1)) == [2] * 4 + [3] * 4 + [4] * 4


def test_the_node_draws_the_scene_and_forgets_people_who_left(probe, start_node):
    boxes = {"fence": [-4.0, -4.0, 0.5, 4.0, 4.0, 2.5], "obstacles": [1.0, 1.0, 0.0, 2.0, 2.0, 1.0] * 2}
    start_node("markers", cameras=["/drone1/camera", "/left"], robots=["/drone1"], **boxes)
    pose, plan = look_at(np.array([3.0, 0, 2]), np.zeros(3)), look_at(np.array([0.0, 3, 2]), np.zeros(3))
    TransformPublisher(probe.node).send_static("map", "optical", pose)
    plans = probe.node.create_publisher(PoseStamped, "/drone1/planned_view", qos.LATCHED)
    infos = probe.node.create_publisher(CameraInfo, "/drone1/camera/camera_info", qos.SENSOR)
    people = probe.node.create_publisher(SkeletonArray, SKELETONS, qos.RESULTS)
    snapshots = probe.collect(MarkerArray, MARKERS)

    def newest():
        return {(marker.ns, marker.id): marker for snapshot in snapshots[-1:] for marker in snapshot.markers}

    def drawn_after_showing(count):
        plans.publish(convert.to_pose_stamped(0, plan))
        infos.publish(convert.to_camera_info(convert.to_header(0, "optical"), LENS))
        people.publish(convert.to_skeleton_array(Skeletons.exact(0, JOINTS[:count])))
        return newest().keys()

    probe.until(lambda: drawn_after_showing(2) >= {("bones", 2), ("planned_views", 0), ("fence", 0)})
    np.testing.assert_allclose(from_pose(newest()["cameras", 0].pose), pose, atol=1e-9)
    np.testing.assert_allclose(from_pose(newest()["planned_views", 0].pose), plan, atol=1e-9)
    assert ("obstacles", 1) in newest()
    assert newest()["camera_names", 0].text == "drone1"
    probe.until(lambda: drawn_after_showing(1) & {("bones", 1), ("bones", 2)} == {("bones", 1)})
    probe.until(lambda: not newest().keys() & {("bones", 1), ("planned_views", 0)})  # both have fallen silent


def test_rviz_listens_to_the_markers_in_their_frame():
    manager = layout(["/drone1/camera", "/left"])["Visualization Manager"]
    images = [each["Topic"]["Value"] for each in manager["Displays"] if each["Class"].endswith("/Image")]
    assert images == ["/drone1/camera/image_raw", "/left/image_raw"]
    displays = {display["Class"].split("/")[1]: display for display in manager["Displays"]}
    assert manager["Global Options"]["Fixed Frame"] == markers.snapshot([]).markers[0].header.frame_id
    assert displays["MarkerArray"]["Topic"]["Value"] == MARKERS
    assert displays["Image"]["Topic"]["Reliability Policy"] == "Best Effort"  # as images are published
