"""Library values to messages (`to_*`) and back (`from_*`).

rclpy silently corrupts a number of the wrong type, such as an int in a float field, so every number
becomes a Python float here.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from avp_interfaces.msg import Detection, DetectionArray, Skeleton, SkeletonArray
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Point, Pose, PoseStamped, Quaternion, Transform, Vector3
from sensor_msgs.msg import CameraInfo
from std_msgs.msg import Header

from avp.errors import unknown_name
from avp.geometry import transforms
from avp.geometry.camera import Intrinsics
from avp.geometry.skeleton import JOINT_COUNT, Skeletons
from avp.perception.detections import Detections
from avp.ros.names import WORLD

_DISTORTION_MODELS = ("plumb_bob", "rational_polynomial", "equidistant")


def to_stamp(seconds: float) -> Time:
    whole = int(seconds // 1)
    carry, nanoseconds = divmod(round(float(seconds - whole) * 1e9), 10**9)
    return Time(sec=whole + carry, nanosec=nanoseconds)


def from_stamp(stamp: Time) -> float:
    return stamp.sec + stamp.nanosec / 1e9


def to_header(stamp: float, frame: str = WORLD) -> Header:
    return Header(stamp=to_stamp(stamp), frame_id=frame)


def to_point(point: np.ndarray | Sequence[float]) -> Point:
    x, y, z = map(float, point)
    return Point(x=x, y=y, z=z)


def to_vector(vector: np.ndarray | Sequence[float]) -> Vector3:
    x, y, z = map(float, vector)
    return Vector3(x=x, y=y, z=z)


def from_point(point: Point | Vector3) -> np.ndarray:
    return np.array([point.x, point.y, point.z])


def to_pose(transform: np.ndarray) -> Pose:
    return Pose(position=to_point(transform[:3, 3]), orientation=_to_quaternion(transform))


def from_pose(pose: Pose) -> np.ndarray:
    return _from_parts(pose.orientation, pose.position)


def to_pose_stamped(stamp: float, transform: np.ndarray, frame: str = WORLD) -> PoseStamped:
    return PoseStamped(header=to_header(stamp, frame), pose=to_pose(transform))


def to_transform(transform: np.ndarray) -> Transform:
    return Transform(translation=to_vector(transform[:3, 3]), rotation=_to_quaternion(transform))


def from_transform(transform: Transform) -> np.ndarray:
    return _from_parts(transform.rotation, transform.translation)


def _to_quaternion(transform: np.ndarray) -> Quaternion:
    x, y, z, w = map(float, transforms.quaternion(transform))
    return Quaternion(x=x, y=y, z=z, w=w)


def _from_parts(rotation: Quaternion, translation: Point | Vector3) -> np.ndarray:
    xyzw = np.array([rotation.x, rotation.y, rotation.z, rotation.w])
    return transforms.from_quaternion(xyzw, from_point(translation))


def to_camera_info(header: Header, intrinsics: Intrinsics) -> CameraInfo:
    distortion = intrinsics.distortion.astype(float).ravel()
    if intrinsics.fisheye:
        model = "equidistant"
    elif distortion.size <= 5:
        model, distortion = "plumb_bob", np.pad(distortion, (0, 5 - distortion.size))
    else:
        model = "rational_polynomial"
    return CameraInfo(
        header=header,
        width=int(intrinsics.width),
        height=int(intrinsics.height),
        distortion_model=model,
        d=distortion.tolist(),
        k=intrinsics.K.astype(float).ravel(),
        r=np.eye(3).ravel(),
        p=np.column_stack([intrinsics.K, np.zeros(3)]).ravel(),
    )


def from_camera_info(info: CameraInfo) -> Intrinsics:
    """The intrinsics of the images as they are published: after the region of interest and binning."""
    roi = info.roi
    region = roi.x_offset, roi.y_offset, roi.width or info.width, roi.height or info.height
    binning = max(info.binning_x, 1), max(info.binning_y, 1)
    return _intrinsics(tuple(info.k), tuple(info.d), info.distortion_model, region, binning)


@lru_cache(maxsize=256)  # a calibration comes with every image, and Intrinsics keeps what it has worked out
def _intrinsics(k: tuple, d: tuple, model: str, region: tuple, binning: tuple) -> Intrinsics:
    distortion, fisheye = np.array(d, dtype=float), model == "equidistant"
    if not distortion.any():
        distortion = np.zeros(4 if fisheye else 5)
    elif model not in _DISTORTION_MODELS:
        raise unknown_name("distortion model", model, _DISTORTION_MODELS)
    left, top, width, height = region
    K = np.array(k, dtype=float).reshape(3, 3)
    K[:2, 2] -= left, top
    intrinsics = Intrinsics(K, width, height, distortion, fisheye)
    return intrinsics if binning == (1, 1) else intrinsics.resized(width // binning[0], height // binning[1])


def to_skeleton_array(skeletons: Skeletons) -> SkeletonArray:
    people = zip(skeletons.ids, skeletons.joints, skeletons.covariance, skeletons.velocity, strict=True)
    return SkeletonArray(
        header=to_header(skeletons.stamp),
        skeletons=[
            Skeleton(
                id=int(track_id),
                joints=[to_point(joint) for joint in joints.tolist()],
                covariance=covariance.astype(float).ravel(),
                velocity=to_vector(velocity),
            )
            for track_id, joints, covariance, velocity in people
        ],
    )


def from_skeleton_array(message: SkeletonArray) -> Skeletons:
    people = message.skeletons
    return Skeletons(
        from_stamp(message.header.stamp),
        np.array([person.id for person in people], dtype=int),
        _stack([[(j.x, j.y, j.z) for j in person.joints] for person in people], JOINT_COUNT, 3),
        _stack([person.covariance for person in people], JOINT_COUNT, 3, 3),
        _stack([from_point(person.velocity) for person in people], 3),
    )


def to_detection_array(header: Header, camera_info: CameraInfo, detections: Detections) -> DetectionArray:
    def optional(rows: np.ndarray | None, index: int) -> list[float]:
        return [] if rows is None else rows[index].astype(float).ravel().tolist()

    people = [
        Detection(
            keypoints=detections.keypoints[index].astype(np.float32).ravel(),
            sigma=detections.sigma[index].astype(np.float32),
            score=float(detections.scores[index]),
            monocular=optional(detections.monocular, index),
            appearance=optional(detections.appearance, index),
        )
        for index in range(len(detections))
    ]
    return DetectionArray(header=header, camera_info=camera_info, detections=people)


def from_detection_array(message: DetectionArray) -> Detections:
    """An optional field is kept only if everyone has it, at one length."""
    people = message.detections
    monocular = [person.monocular for person in people]
    appearance = [person.appearance for person in people]
    lengths = set(map(len, appearance))
    return Detections(
        _stack([person.keypoints for person in people], JOINT_COUNT, 2),
        _stack([person.sigma for person in people], JOINT_COUNT),
        _stack([person.score for person in people]),
        _stack(monocular, JOINT_COUNT, 3) if set(map(len, monocular)) == {JOINT_COUNT * 3} else None,
        _stack(appearance, -1) if len(lengths) == 1 and lengths != {0} else None,
    )


def _stack(rows: list, *shape: int) -> np.ndarray:
    return np.array(rows, dtype=float).reshape(len(rows), *shape)
