import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rclpy.serialization import deserialize_message, serialize_message
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from avp.errors import InputError
from avp.geometry.camera import Intrinsics
from avp.geometry.skeleton import Skeletons
from avp.geometry.transforms import rigid
from avp.perception.detections import Detections
from avp.recordings.messages import (
    from_camera_info,
    from_detection_array,
    from_image,
    from_point,
    from_pose,
    from_skeleton_array,
    from_stamp,
)
from avp.ros import convert, names
from avp.ros.images import to_image

HEADER = convert.to_header(1.5, "eye")
LENS = Intrinsics.from_field_of_view(640, 480, 1.2)
ORANGE = np.full((6, 8, 3), (200, 120, 40), np.uint8)


def sent(message):
    """Through the wire format, which is where a number of the wrong type is corrupted."""
    return deserialize_message(serialize_message(message), type(message))


@given(st.floats(0, 2e9))
def test_a_stamp_survives_and_is_stable(seconds):
    stamp = convert.to_stamp(seconds)
    assert 0 <= stamp.nanosec < 10**9
    assert from_stamp(stamp) == pytest.approx(seconds, abs=1e-9, rel=0)
    assert convert.to_stamp(from_stamp(stamp)) == stamp


@pytest.mark.parametrize("kind", [int, np.float32, np.int64])
def test_any_type_of_number_arrives_as_its_value(kind):
    assert from_point(sent(convert.to_point([kind(1), kind(2), kind(3)]))).tolist() == [1, 2, 3]


@given(st.integers(0, 1000), st.integers(0, 4))
def test_poses_skeletons_and_detections_survive(seed, people):
    random = np.random.default_rng(seed)
    pose = rigid(Rotation.from_rotvec(random.normal(size=3)).as_matrix(), random.normal(size=3))
    np.testing.assert_allclose(from_pose(sent(convert.to_pose(pose))), pose, atol=1e-12)

    shapes = (17, 3), (17, 3, 3), (3,)
    skeletons = Skeletons(2.5, np.arange(people) + 7, *(random.normal(size=(people, *s)) for s in shapes))
    back = from_skeleton_array(sent(convert.to_skeleton_array(skeletons)))
    np.testing.assert_equal(vars(back), vars(skeletons))

    shapes = (17, 2), (17,), (), (17, 3), (9,)
    found = Detections(*(random.random((people, *s), np.float32).astype(float) for s in shapes))
    found.keypoints[:, 3], found.sigma[:, 3] = np.nan, np.inf
    message = convert.to_detection_array(HEADER, CameraInfo(), found)
    expected = found if people else Detections.nobody()
    np.testing.assert_equal(vars(from_detection_array(sent(message))), vars(expected))


@pytest.mark.parametrize(("count", "fisheye"), [(4, False), (5, False), (8, False), (4, True)])
def test_camera_info_projects_as_the_lens_does(count, fisheye):
    lens = Intrinsics(LENS.K, 640, 480, np.linspace(0.05, 0.01, count), fisheye)
    back = from_camera_info(sent(convert.to_camera_info(HEADER, lens)))
    points = np.array([[0.3, -0.2, 1.0], [-0.5, 0.4, 2.0]])
    np.testing.assert_allclose(back.project(points), lens.project(points))


def test_camera_info_follows_its_region_and_binning():
    info = convert.to_camera_info(HEADER, LENS)
    info.roi.x_offset, info.roi.y_offset, info.roi.width, info.roi.height = 100, 40, 400, 400
    info.binning_x = info.binning_y = 2
    lens = from_camera_info(info)
    assert (lens.width, lens.height) == (200, 200)
    np.testing.assert_allclose(lens.project(np.array([0.0, 0, 1])), [109.5, 99.5])


def test_an_uncalibrated_camera_and_an_unknown_lens_are_refused():
    with pytest.raises(InputError, match="not calibrated"):
        from_camera_info(CameraInfo(width=640, height=480))
    info = convert.to_camera_info(HEADER, Intrinsics(LENS.K, 640, 480, np.full(5, 0.1)))
    info.distortion_model = "omni"
    with pytest.raises(InputError, match="omni"):
        from_camera_info(info)


def test_an_image_survives():
    image = np.random.default_rng(0).integers(0, 256, (6, 16, 3), np.uint8)[:, ::2]
    np.testing.assert_array_equal(from_image(sent(to_image(HEADER, image))), image)


def image_message(encoding, pixels, padding=0):
    rows = np.pad(pixels.reshape(len(pixels), -1).view(np.uint8), ((0, 0), (0, padding)))
    height, width = pixels.shape[:2]
    return Image(height=height, width=width, encoding=encoding, step=rows.shape[1], data=rows.tobytes())


@pytest.mark.parametrize("padding", [0, 6])
@pytest.mark.parametrize(
    ("encoding", "pixels", "colour"),
    [
        ("bgr8", ORANGE[..., ::-1].copy(), (200, 120, 40)),
        ("rgba8", cv2.cvtColor(ORANGE, cv2.COLOR_RGB2RGBA), (200, 120, 40)),
        ("bayer_rggb8", np.tile(np.uint8([[200, 120], [120, 40]]), (3, 4)), (200, 120, 40)),
        ("yuv422_yuy2", cv2.cvtColor(ORANGE, cv2.COLOR_RGB2YUV_YUY2), (200, 120, 40)),
        ("mono8", np.full((6, 8), 90, np.uint8), (90, 90, 90)),
        ("mono16", np.full((6, 8), 90 * 256, np.uint16), (90, 90, 90)),
    ],
)
def test_every_usual_encoding_becomes_rgb(encoding, pixels, colour, padding):
    image = from_image(image_message(encoding, pixels, padding))
    assert (image.shape, image.dtype) == ((6, 8, 3), np.uint8)
    np.testing.assert_allclose(image, np.broadcast_to(colour, image.shape), atol=2)


def test_a_compressed_image_becomes_rgb():
    data = cv2.imencode(".png", ORANGE[..., ::-1])[1].tobytes()
    np.testing.assert_array_equal(from_image(CompressedImage(format="png", data=data)), ORANGE)


@pytest.mark.parametrize(
    "message",
    [
        Image(height=6, width=8, encoding="rgb8", step=24, data=bytes(100)),
        Image(encoding="rgb8"),
        image_message("32FC1", np.ones((6, 8), np.float32)),
        image_message("h264", ORANGE),
        CompressedImage(format="jpeg", data=b"not a picture"),
        CompressedImage(format="jpeg"),
    ],
)
def test_an_unusable_image_is_an_input_error(message):
    with pytest.raises(InputError):
        from_image(message)


@given(st.text())
def test_any_camera_name_gives_a_valid_namespace(name):
    from rclpy.validate_namespace import validate_namespace

    assert validate_namespace(names.camera_namespace(name[:100]))
