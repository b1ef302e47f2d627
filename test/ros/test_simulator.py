import numpy as np
import pytest
from avp_interfaces.msg import SkeletonArray
from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import CameraInfo, Image
from tf2_msgs.msg import TFMessage

from avp.geometry.camera import Camera
from avp.recordings.messages import (
    from_camera_info,
    from_image,
    from_pose,
    from_skeleton_array,
    from_stamp,
    from_transform,
)
from avp.ros import qos
from avp.sim.renderer import Renderer


def test_each_image_is_what_its_calibration_mount_and_truth_say(probe, start_node):
    streams = [
        probe.collect(Image, "/drone1/camera/image_raw"),
        probe.collect(CameraInfo, "/drone1/camera/camera_info"),
        probe.collect(PoseStamped, "/sim/drone1/pose"),
        probe.collect(SkeletonArray, "/sim/skeletons"),
    ]
    static = probe.collect(TFMessage, "/tf_static", qos.LATCHED)
    start_node("simulator", people=3, seed=2, width=320, height=200, camera_pitch=-0.3, image_noise=0.0)

    def one_exposure():
        by_stamp = [{from_stamp(m.header.stamp): m for m in list(stream)} for stream in streams]
        shared = set.intersection(*map(set, by_stamp))
        return static and shared and [messages[min(shared)] for messages in by_stamp]

    image, info, pose, truth = probe.until(one_exposure)
    (mount,) = static[0].transforms
    assert (mount.header.frame_id, mount.child_frame_id) == ("drone1/base_link", image.header.frame_id)
    T_world_camera = from_pose(pose.pose) @ from_transform(mount.transform)
    np.testing.assert_allclose(T_world_camera[:3, 3], [-3, 0, 0], atol=0.05)
    np.testing.assert_allclose(T_world_camera[:3, 2], [np.cos(0.3), 0, np.sin(0.3)], atol=1e-3)

    camera = Camera("drone1", from_camera_info(info), T_world_camera)
    people = from_skeleton_array(truth)
    assert len(people) == 3
    assert camera.sees(people.joints).any()
    with Renderer(seed=2, noise=0.0) as renderer:
        assert np.abs(renderer.render(camera, people).astype(int) - from_image(image)).mean() < 0.1


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"motion": "absent.bvh"}, "absent.bvh"),
        ({"people": 11}, "people"),
        ({"use_sim_time": True}, "real time"),
    ],
)
def test_bad_parameters_end_the_node_with_their_cause(start_node, parameters, cause):
    node = start_node("simulator", **parameters)
    assert node.wait(120) == 2
    assert cause in node.output()
    assert "Traceback" not in node.output()
