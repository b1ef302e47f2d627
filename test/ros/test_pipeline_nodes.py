"""The camera, pose estimator and reconstruction nodes, each alone, over DDS."""

import signal
import sys
import time
from contextlib import ExitStack, nullcontext

import cv2
import numpy as np
import pytest
import rclpy
from avp_interfaces.msg import DetectionArray, SkeletonArray
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from avp.fusion.tracker import Tracker
from avp.geometry.camera import Intrinsics
from avp.geometry.transforms import look_at, rigid
from avp.perception.detections import Detections
from avp.recordings.messages import from_detection_array, from_stamp
from avp.ros import convert, names, qos
from avp.ros.camera_publisher import CameraPublisher
from avp.ros.nodes import reconstruction
from avp.ros.process import NODE_PREFIX
from avp.ros.tf import TransformListener, TransformPublisher
from avp.sim.motion import open_motion
from avp.sim.renderer import Renderer
from support.recording_files import ring, write_video

LENS = Intrinsics.from_field_of_view(64, 48, 1.2)
PATIENCE = 180.0  # s; with cold caches a node compiles first


def test_the_camera_publishes_the_users_calibration_and_mount(probe, start_node, tmp_path):
    calibration = tmp_path / "lens.yaml"
    calibration.write_text(
        "image_width: 128\nimage_height: 96\ndistortion_model: plumb_bob\n"
        "camera_matrix: {rows: 3, cols: 3, data: [100, 0, 63.5, 0, 100, 47.5, 0, 0, 1]}\n"
        "distortion_coefficients: {rows: 1, cols: 5, data: [0.1, 0, 0, 0, 0]}\n"
    )
    video = write_video(tmp_path / "clip.mp4", 30, fps=1)
    images = probe.collect(Image, "/left/camera/image_raw")
    infos = probe.collect(CameraInfo, "/left/camera/camera_info")
    transforms = TransformListener(probe.node)
    mount = {"parent_frame": "map", "mount": [1.0, 2.0, 3.0, 0.0, np.pi / 4, np.pi / 2]}
    camera = start_node("camera", "/left", source=video, calibration=calibration, delay=2.0, **mount)

    probe.until(lambda: len(images) > 1 and infos and transforms.lookup("left/camera_optical") is not None)
    assert images[0].header.frame_id == "left/camera_optical"
    assert from_stamp(images[-1].header.stamp) < time.time() - 2.0
    assert (infos[0].width, infos[0].k[0], infos[0].d[0]) == (64, 50.0, 0.1)
    expected = look_at(np.array([1.0, 2, 3]), np.array([1.0, 3, 2]))
    np.testing.assert_allclose(transforms.lookup("left/camera_optical"), expected, atol=1e-9)
    assert camera.output().count("rescaled") <= 2  # on checking and on starting, not for each image


def test_a_misspelt_parameter_ends_a_node_with_one_line(start_node):
    node = start_node("camera", "/left", calibraton="lens.yaml")
    assert node.wait(PATIENCE) == 2
    (line,) = node.output().splitlines()
    assert "Did you mean 'calibration'?" in line


def test_the_estimator_reads_compressed_images_and_skips_to_the_newest(probe, start_node):
    camera, people = ring(["a"], (640, 480))[0], open_motion("still", 1, 0).at(0.0)
    with Renderer() as renderer:
        jpeg = cv2.imencode(".jpg", renderer.render(camera, people)[..., ::-1])[1].tobytes()
    start_node("pose_estimator", cameras=["/a", "/silent"], transport="compressed")
    results = probe.collect(DetectionArray, "/a/poses", qos.RESULTS)
    images = probe.node.create_publisher(CompressedImage, "/a/image_raw/compressed", qos.RELIABLE)
    infos = CameraPublisher(probe.node, "/a", "eye")

    def send(stamp, data=jpeg):
        infos.publish_info(stamp, camera.intrinsics.resized(1280, 960))
        images.publish(CompressedImage(header=convert.to_header(stamp, "eye"), format="jpeg", data=data))

    def stamps():
        return [from_stamp(result.header.stamp) for result in results]

    probe.until(lambda: send(1.0, b"torn") or time.sleep(0.1) or send(2.0) or results, PATIENCE)
    for stamp in range(10, 110):
        send(float(stamp))
    probe.until(lambda: send(110.0) or 110.0 in stamps())

    assert 1.0 not in stamps()
    assert len([stamp for stamp in stamps() if 10 <= stamp < 110]) < 50
    assert results[-1].camera_info.width == 640
    (keypoints,) = from_detection_array(results[-1]).keypoints
    assert np.linalg.norm(keypoints - camera.project(people.joints[0]), axis=-1).mean() < 10


def test_the_estimator_leaves_out_a_faulty_camera_and_ends_only_when_none_is_calibrated(probe, start_node):
    lenses = {"/good": LENS, "/ahead": LENS, "/behind": LENS, "/square": LENS.resized(48, 48), "/blank": None}
    skews = {"/ahead": 60.0, "/behind": -60.0}
    node = start_node("pose_estimator", cameras=list(lenses), host_clock=True)
    reports = probe.collect(DiagnosticArray, "/diagnostics", qos.RELIABLE)
    results = {name: probe.collect(DetectionArray, f"{name}/poses") for name in lenses}
    infos = {name: probe.node.create_publisher(CameraInfo, f"{name}/camera_info", 1) for name in lenses}
    images = {name: probe.node.create_publisher(Image, f"{name}/image_raw", 1) for name in lenses}

    def film():
        for name, lens in lenses.items():
            header = convert.to_header(time.time() + skews.get(name, 0.0), "eye")
            infos[name].publish(
                convert.to_camera_info(header, lens) if lens else CameraInfo(width=2, height=2)
            )
            pixels = {"width": 64, "height": 48, "encoding": "mono8", "step": 64, "data": bytes(64 * 48)}
            images[name].publish(Image(header=header, **pixels))

    probe.node.create_timer(0.2, film)
    causes = ["/blank/camera_info: The camera is not calibrated", "another shape", "ahead of", "/behind is"]
    probe.until(lambda: reports and all(cause in reports[-1].status[0].message for cause in causes), PATIENCE)
    so_far = len(results["/good"])
    probe.until(lambda: len(results["/good"]) > so_far)
    assert [name for name, found in results.items() if found] == ["/good"]

    skews.clear()
    lenses.update(dict.fromkeys(lenses))
    assert node.wait(PATIENCE) == 2
    assert "camera_info: The camera is not calibrated" in node.output().splitlines()[-1]


def test_reconstruction_waits_for_a_late_pose_and_reports_a_missing_one(probe, start_node):
    start_node("reconstruction", cameras=["/a", "/late"], pose_wait=4.0)
    skeletons = probe.collect(SkeletonArray, names.SKELETONS, qos.RESULTS)
    diagnostics = probe.collect(DiagnosticArray, "/diagnostics", qos.RELIABLE)
    views = probe.node.create_publisher(DetectionArray, "/a/poses", qos.RESULTS)
    late_views = probe.node.create_publisher(DetectionArray, "/late/poses", qos.RESULTS)
    transforms = TransformPublisher(probe.node)
    transforms.send_static("map", "wall", np.eye(4))

    def view(stamp, frame="eye", publisher=views):
        header = convert.to_header(stamp, frame)
        publisher.publish(
            convert.to_detection_array(header, convert.to_camera_info(header, LENS), Detections.nobody())
        )

    probe.until(lambda: transforms.send(5.0, "map", "eye", np.eye(4)) or view(5.0) or skeletons, PATIENCE)
    probe.until(late_views.get_subscription_count)
    view(1.0, "wall", late_views)  # it gives no skeletons
    view(5.1)
    time.sleep(0.3)
    assert from_stamp(skeletons[-1].header.stamp) == 5.0
    transforms.send(5.2, "map", "eye", np.eye(4))
    probe.until(lambda: from_stamp(skeletons[-1].header.stamp) == pytest.approx(5.1))
    assert (skeletons[-1].header.frame_id, len(skeletons[-1].skeletons)) == ("map", 0)

    view(5.2, "lost")
    probe.until(lambda: any("no pose of 'lost'" in message.status[0].message for message in diagnostics))


def test_the_floor_is_the_median_of_the_resting_poses(monkeypatch):
    floors = []
    monkeypatch.setattr(reconstruction, "interruptible", nullcontext)  # it would replace pytest's handlers
    monkeypatch.setattr(reconstruction, "Tracker", lambda floor: floors.append(floor) or Tracker(floor))
    arguments = ["--ros-args", "-p", "floor_frames:=[never_connected, body]"]
    rclpy.init(args=arguments, signal_handler_options=SignalHandlerOptions.NO)
    with ExitStack() as cleanup:
        cleanup.callback(rclpy.shutdown)
        node = reconstruction.Reconstruction()
        cleanup.callback(node.destroy_node)
        transforms = TransformPublisher(node)
        views = node.create_publisher(DetectionArray, "/drone1/camera/poses", qos.RESULTS)
        for step in range(2000):  # every fifth pose is far off, and views come only with those
            stamp, far_off = 100 + 0.03 * step, step % 5 == 0
            transforms.send(stamp, "map", "body", rigid(np.eye(3), np.array([0, 0, 0.4 if far_off else 0.2])))
            if far_off:
                header = convert.to_header(stamp, "body")
                info = convert.to_camera_info(header, LENS)
                views.publish(convert.to_detection_array(header, info, Detections.nobody()))
            for _ in range(3):
                rclpy.spin_once(node, timeout_sec=0.01)
            if floors:
                break
    assert floors == [pytest.approx(0.2, abs=1e-3)]


def test_a_signal_ends_slow_start_up_work(probe, start_process):
    script = """
import time
from avp.ros.run import AvpNode, interruptible, run

class Slow(AvpNode):
    def __init__(self):
        super().__init__("slow")
        with interruptible():
            print("compiling", flush=True)
            time.sleep(3600)

run(Slow)
"""
    node = start_process(sys.executable, "-c", script)
    probe.until(lambda: "compiling" in node.output())
    node.terminate()
    assert node.wait(PATIENCE) == 0


def test_ctrl_c_during_the_imports_ends_a_node_quietly_and_ctrl_z_does_not_freeze_it(start_process):
    script = f"""
import os
os.kill(os.getpid(), {signal.SIGINT:d})
import signal
assert signal.getsignal(signal.SIGTSTP) == signal.SIG_IGN
from avp.ros.nodes.markers import main
main()
"""
    node = start_process(*NODE_PREFIX, sys.executable, "-c", script)
    assert node.wait(PATIENCE) == 0
    assert node.output() == ""
