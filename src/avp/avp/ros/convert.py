"""Library values to messages. `avp.recordings.messages` has the way back.

rclpy silently corrupts a number of the wrong type, such as an int in a float field, so every number
becomes a Python float here.
"""

from collections.abc import Sequence

import numpy as np
from avp_interfaces.msg import Detection, DetectionArray, Skeleton, SkeletonArray
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Point, Pose, PoseStamped, Quaternion, Transform, Vector3
from sensor_msgs.msg import CameraInfo
from std_msgs.msg import Header

from avp.geometry import transforms
from avp.geometry.camera import Intrinsics
from avp.geometry.skeleton import Skeletons
from avp.perception.detections import Detections
from avp.ros.names import WORLD


def to_stamp(seconds: float) -> Time:
    whole = int(seconds // 1)
    carry, nanoseconds = divmod(round(float(seconds - whole) * 1e9), 10**9)
    return Time(sec=whole + carry, nanosec=nanoseconds)


def to_header(stamp: float, frame: str = WORLD) -> Header:
    return Header(stamp=to_stamp(stamp), frame_id=frame)


def to_point(point: np.ndarray | Sequence[float]) -> Point:
    x, y, z = map(float, point)
    return Point(x=x, y=y, z=z)


def to_vector(vector: np.ndarray | Sequence[float]) -> Vector3:
    x, y, z = map(float, vector)
    return Vector3(x=x, y=y, z=z)


def to_pose(transform: np.ndarray) -> Pose:
    return Pose(position=to_point(transform[:3, 3]), orientation=_to_quaternion(transform))


def to_pose_stamped(stamp: float, transform: np.ndarray, frame: str = WORLD) -> PoseStamped:
    return PoseStamped(header=to_header(stamp, frame), pose=to_pose(transform))


def to_transform(transform: np.ndarray) -> Transform:
    return Transform(translation=to_vector(transform[:3, 3]), rotation=_to_quaternion(transform))


def _to_quaternion(transform: np.ndarray) -> Quaternion:
    x, y, z, w = map(float, transforms.quaternion(transform))
    return Quaternion(x=x, y=y, z=z, w=w)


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
            features=optional(detections.features, index),
        )
        for index in range(len(detections))
    ]
    message = DetectionArray(header=header, camera_info=camera_info, detections=people)
    if scenery := detections.scenery:
        message.corner_ids, message.corners = scenery.ids.tolist(), scenery.pixels.ravel().tolist()
    return message
