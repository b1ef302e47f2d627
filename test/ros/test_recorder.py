import itertools
import json
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import yaml
from avp_interfaces.msg import SkeletonArray
from rclpy.qos import QoSProfile
from sensor_msgs.msg import Image

from avp.errors import InputError
from avp.geometry.skeleton import Skeletons
from avp.recordings.bag_reader import BagReader
from avp.recordings.messages import from_image, from_skeleton_array
from avp.recordings.open import open_recording
from avp.ros import convert, images, qos
from avp.ros.camera_publisher import CameraPublisher
from avp.ros.losses import Losses
from avp.ros.nodes.recorder import message_definition
from avp.ros.tf import TransformPublisher
from support.recording_files import number_of, numbered_image, ring


@pytest.fixture
def recorded(probe, start_node, tmp_path):
    """A bag of a latched transform sent before the recorder started, 20 skeletons, and an image."""
    TransformPublisher(probe.node).send_static("map", "rig", np.eye(4))
    topics = ["/tf_static", "/avp/skeletons", "/image", "/never"]
    recorder = start_node("recorder", directory=tmp_path / "bag", topics=topics)
    people = probe.node.create_publisher(SkeletonArray, "/avp/skeletons", QoSProfile(depth=20))
    pictures = probe.node.create_publisher(Image, "/image", qos.SENSOR)
    probe.node.create_publisher(Image, "/unlisted", qos.SENSOR)
    probe.until(lambda: all(probe.node.count_subscribers(topic) for topic in topics[:3]))
    probe.until(people.get_subscription_count)
    joints = np.random.default_rng(0).normal(size=(20, 2, 17, 3))
    for stamp in range(20):
        people.publish(convert.to_skeleton_array(Skeletons.exact(stamp, joints[stamp])))
    picture = np.random.default_rng(1).integers(0, 256, (480, 640, 3), np.uint8)

    def pictures_on_disk():
        """Each turn of the recorder takes a message from every topic, so 25 images outlast the skeletons."""
        pictures.publish(images.to_image(convert.to_header(0), picture))
        return (tmp_path / "bag/bag.mcap").stat().st_size > 25 * picture.size

    probe.until(pictures_on_disk)
    recorder.send_signal(signal.SIGINT)
    assert recorder.wait(60) == 0
    return tmp_path / "bag", joints, picture


def test_the_bag_holds_what_was_published_and_plays_static_transforms_latched(recorded):
    folder, joints, picture = recorded
    with BagReader(folder) as bag:
        assert set(bag.counts) == {"/tf_static", "/avp/skeletons", "/image"}
        people = [from_skeleton_array(record.message) for record in bag.messages("/avp/skeletons")]
        np.testing.assert_array_equal([frame.joints for frame in people], joints)
        np.testing.assert_array_equal(from_image(next(bag.messages("/image")).message), picture)
        assert next(bag.messages("/tf_static")).message.transforms[0].child_frame_id == "rig"

    metadata = yaml.safe_load((folder / "metadata.yaml").read_text())["rosbag2_bagfile_information"]
    assert metadata["storage_identifier"] == "mcap"
    for entry in metadata["topics_with_message_count"]:
        topic = entry["topic_metadata"]
        transient_local = yaml.safe_load(topic["offered_qos_profiles"])[0]["durability"] == 1
        assert transient_local == (topic["name"] == "/tf_static")
        if generated := generated_hash(topic["type"]):
            assert topic["type_description_hash"] == generated


def generated_hash(message_type):
    """As rosidl computed it. Humble has no type hashes."""
    module = Path(sys.modules[message_type.split("/")[0]].__file__)
    for prefix in module.parents:
        if (path := prefix / "share" / f"{message_type}.json").is_file():
            return json.loads(path.read_text())["type_hashes"][0]["hash_string"]


def test_a_killed_recorder_leaves_a_recording_and_has_told_of_what_it_dropped(probe, start_node, tmp_path):
    (camera,) = ring(["left"])
    TransformPublisher(probe.node).send_static("map", "eye", camera.T_world_camera)
    topics = ["/tf_static", "/left/camera_info", "/left/image_raw"]
    recorder = start_node("recorder", directory=tmp_path / "bag", topics=topics)
    publisher, stamps = CameraPublisher(probe.node, "/left", "eye", qos.SENSOR), itertools.count(1)

    def film():
        publisher.publish(stamp := next(stamps), camera.intrinsics, numbered_image(3))
        return stamp

    def on_disk(stamp):
        with suppress(InputError):
            return open_recording(tmp_path / "bag").streams[0].index().stamps[-1] >= stamp

    probe.until(lambda: film() and on_disk(1))
    recorder.send_signal(signal.SIGSTOP)
    for _ in range(40):  # more than its queue holds
        last = film()
        time.sleep(0.001)
    recorder.send_signal(signal.SIGCONT)
    probe.until(lambda: on_disk(last))  # with no further message to push it out, and far less than a chunk
    probe.until(lambda: "messages of /left/image_raw so far" in recorder.output())
    recorder.kill()
    assert recorder.wait(60) == -signal.SIGKILL and not (tmp_path / "bag/metadata.yaml").exists()
    *_, instant = open_recording(tmp_path / "bag").instants()
    assert (instant.stamp, number_of(instant.read("left"))) == (last, 3)


@pytest.mark.parametrize(
    ("publishers", "numbers", "lost"),
    [(1, [5, 6, 9, 10], 2), (1, [5, 6, 1, 2], 0), (2, [5, 90, 6, 91, 7], 0), (2, [5, 90, 8, 91, 93], 3)],
)
def test_losses_are_the_gaps_in_each_publishers_numbers(publishers, numbers, lost):
    losses = Losses(lambda: publishers)
    for number in numbers:
        losses.note(number)
    assert losses.count == lost


def test_an_existing_bag_is_left_alone(start_node, tmp_path):
    (tmp_path / "bag").mkdir()
    (tmp_path / "bag/metadata.yaml").write_text("mine")
    recorder = start_node("recorder", directory=tmp_path / "bag", topics=["/tf"])
    assert recorder.wait(60) == 2
    assert "never overwrites" in recorder.output()
    assert (tmp_path / "bag/metadata.yaml").read_text() == "mine"


def test_definitions_are_found_without_the_ament_index(monkeypatch):
    monkeypatch.delenv("AMENT_PREFIX_PATH", raising=False)
    assert "Skeleton[] skeletons" in message_definition("avp_interfaces/msg/SkeletonArray")
