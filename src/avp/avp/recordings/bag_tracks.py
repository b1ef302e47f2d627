"""The poses of what carries a camera, over a whole bag."""

import math
from array import array
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from avp.geometry.camera import Camera, Intrinsics
from avp.geometry.pose_history import PoseHistory
from avp.geometry.transforms import from_quaternion
from avp.recordings.bag_stamps import rising
from avp.recordings.messages import ANGLE_SIGMA, POSITION_SIGMA, Message, from_stamp
from avp.recordings.recording import Stream


def append_pose(numbers: array, message: Message) -> bool:
    """Add a stamped pose, transform or odometry message to what a `Track` is made of, if it is valid."""
    if hasattr(message, "transform"):
        shift, turn = message.transform.translation, message.transform.rotation
    else:
        pose = getattr(message.pose, "pose", message.pose)  # with or without a covariance
        shift, turn = pose.position, pose.orientation
    row = from_stamp(message.header.stamp), shift.x, shift.y, shift.z, turn.x, turn.y, turn.z, turn.w
    if valid := math.isfinite(sum(row)) and math.hypot(*row[4:]) > 1e-6:
        numbers.extend(row)
    return valid


class Track:
    """One frame's poses in its parent, at 72 bytes each."""

    def __init__(self, numbers: array) -> None:
        rows = np.frombuffer(numbers).reshape(-1, 8)
        self.still = len(rows) > 1 and not np.ptp(rows[:, 1:], axis=0).any()  # as ROS 1 repeats a static one
        kept = rising(rows[:, 0])
        self._rows = rows if len(kept) == len(rows) else rows[kept]
        self.stamps = self._rows[:, 0].copy()
        self.newest_stamp = float(self.stamps[-1])

    def pose(self, row: int) -> np.ndarray:
        return from_quaternion(self._rows[row, 4:], self._rows[row, 1:4])

    def at(self, stamp: float) -> np.ndarray | None:
        after, near = int(self.stamps.searchsorted(stamp)), PoseHistory(keep=math.inf)
        for row in range(max(after - 1, 0), min(after + 1, len(self.stamps))):
            near.add(self.stamps[row], self.pose(row))
        return near.at(stamp)


@dataclass(frozen=True, eq=False)
class Carrier:
    """What a moving camera is fixed to."""

    body_frame: str
    body_at: Callable[[float], np.ndarray | None]  # T_world_body; None outside the track, or in a gap
    stamps: np.ndarray  # of the body's recorded poses
    T_body_camera: np.ndarray


@dataclass(frozen=True, eq=False)
class CarriedCamera:
    """A stream's `camera_at`."""

    name: str
    lens: Intrinsics
    carrier: Carrier

    def __call__(self, stamp: float) -> Camera:
        pose = np.asarray(self.carrier.body_at(stamp)) @ self.carrier.T_body_camera
        return Camera(self.name, self.lens, pose, POSITION_SIGMA, ANGLE_SIGMA)


def carrier_of(stream: Stream) -> Carrier | None:
    """None for a fixed camera."""
    return stream.camera_at.carrier if isinstance(stream.camera_at, CarriedCamera) else None
