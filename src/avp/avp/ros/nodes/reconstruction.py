"""Feeds each view to the tracker, with its camera's pose from tf, and publishes the skeletons."""

import math
import time
from collections import deque
from functools import partial

import numpy as np
from avp_interfaces.msg import Belief, Choice, DetectionArray, SkeletonArray
from pydantic import Field, NonNegativeFloat

from avp.fusion.clocks import LATEST_VIEW
from avp.fusion.observation import Observation
from avp.fusion.tracker import Tracker
from avp.fusion.warm_up import warm_up
from avp.geometry.camera import Camera
from avp.geometry.skeleton import Skeletons
from avp.recordings.messages import (
    ANGLE_SIGMA,
    POSITION_SIGMA,
    from_camera_info,
    from_detection_array,
    from_stamp,
)
from avp.ros import convert, names, qos
from avp.ros.body_frames import BodyFrames
from avp.ros.diagnostics import OK, WARN, Diagnostics, Meter, Status
from avp.ros.lockstep import Lockstep
from avp.ros.parameters import Namespace, NodeSettings, declare
from avp.ros.run import AvpNode, interruptible, run
from avp.ros.tf import TransformListener

_MOST_WAITING = 8  # views of one camera that wait for their pose; a quarter of a second at 30 Hz
_LASTING = 5  # reports; a shorter lack of poses, as while a robot connects, stays out of the log
_RESTING = np.arange(0, 5, 0.03)  # s before the first view, at which the floor frames' heights are read
_FEWEST_RESTING = 30  # of those readings, about a second; one alone is off by the estimate's whole noise


class Settings(NodeSettings):
    cameras: list[Namespace] = Field(default=["/drone1/camera"], min_length=1)
    """Topic namespaces. Each has poses."""
    position_sigma: NonNegativeFloat = POSITION_SIGMA
    """The error in metres, along each axis, of a camera that moves in tf. A static one is taken as exact."""
    angle_sigma: NonNegativeFloat = ANGLE_SIGMA
    """The same in radians, about each axis."""
    pose_wait: float = Field(default=0.25, ge=0, le=4)
    """Seconds that a view waits for tf to reach its stamp, before it is dropped."""
    floor_frames: list[str] = []
    """Frames that rest on the floor at the start. Their median height is the first guess at the floor's."""
    floor_offset: float = Field(default=0.0, ge=-2, le=2)
    """Metres by which the robots' frames are above the floor at the start."""
    body_frame_rate: NonNegativeFloat = 10.0
    """Most times a second that people go on /tf, as REP-155's frames. 0 publishes none."""
    lockstep: bool = False
    """Follow the replay node: fuse all views of an instant at once, and drop none."""
    switched: bool = False
    """Tell the rig_policy node what is believed after each view. In lockstep, that node ends each instant."""


class Reconstruction(AvpNode):
    def __init__(self) -> None:
        super().__init__("reconstruction")
        self._settings = settings = declare(self, Settings)
        self.get_logger().info("Loading the tracker. After an install or an update, it compiles first.")
        with interruptible():
            warm_up()  # or the first people would stall the node, in flight
        self._tracker: Tracker | None = None
        #: By camera, each view and the monotonic time at which it is given up.
        self._waiting: dict[str, deque[tuple[DetectionArray, float]]] = {
            camera: deque(maxlen=_MOST_WAITING) for camera in settings.cameras
        }
        self._skeletons = self.create_publisher(SkeletonArray, names.SKELETONS, qos.RESULTS)
        self._body_frames = BodyFrames(self, settings.body_frame_rate)
        self._transforms = TransformListener(self, on_change=self._fuse_ready)
        in_batches = settings.lockstep and not settings.switched
        self._lockstep = Lockstep(self, self._fuse_ready) if in_batches else None
        if settings.switched:
            self._beliefs = self.create_publisher(Belief, names.BELIEF, qos.RESULTS)
            self.create_subscription(Choice, names.CHOICE, self._on_choice, qos.LATCHED)
        quality = qos.LATCHED if settings.lockstep or settings.switched else qos.SENSOR
        for camera in settings.cameras:
            self.create_subscription(DetectionArray, f"{camera}/poses", partial(self._add, camera), quality)

        self._meter, self._people = Meter(), 0
        self._unposed: list[str] = []  # the frames of the views dropped since the last report
        self._unposed_reports = 0  # in a row
        Diagnostics(self, self._status)

    def _add(self, camera: str, view: DetectionArray) -> None:
        waiting = self._waiting[camera]
        if len(waiting) == waiting.maxlen:
            self._unposed.append(waiting[0][0].header.frame_id)
        patience = math.inf if self._settings.lockstep else self._settings.pose_wait
        waiting.append((view, time.monotonic() + patience))
        self._fuse_ready()

    def _on_choice(self, choice: Choice) -> None:
        stamp = from_stamp(choice.header.stamp)
        if choice.enough and self._settings.lockstep:
            self._publish(stamp)
        elif not (choice.enough or choice.camera):
            self._beliefs.publish(Belief(people=self._belief(stamp)))

    def _belief(self, stamp: float) -> SkeletonArray:
        if (tracker := self._tracker) is None:
            return convert.to_skeleton_array(Skeletons.nobody(stamp))
        return convert.to_skeleton_array(tracker.skeletons(max(stamp, tracker.stamp), unconfirmed=True))

    def _fuse_ready(self) -> None:
        if self._lockstep:
            self._fuse_instant(self._lockstep)
            return
        for camera, waiting in self._waiting.items():
            while waiting:
                view, deadline = waiting[0]
                if observation := self._observation(camera, view):
                    self._fuse([observation])
                    if self._settings.switched:
                        people = self._belief(observation.stamp)
                        self._beliefs.publish(Belief(people=people, camera=camera, view=view))
                elif time.monotonic() >= deadline:
                    self._unposed.append(view.header.frame_id)
                else:
                    break
                waiting.popleft()

    def _fuse_instant(self, lockstep: Lockstep) -> None:
        views = {camera: waiting[0][0] for camera, waiting in self._waiting.items() if waiting}
        cameras = lockstep.complete(views)
        observations = [posed for camera in cameras if (posed := self._observation(camera, views[camera]))]
        if cameras and len(observations) == len(cameras):
            for camera in cameras:
                self._waiting[camera].popleft()
            self._fuse(observations)

    def _observation(self, name: str, view: DetectionArray) -> Observation | None:
        """None while tf has no pose of the camera at the view's stamp."""
        frame, stamp = view.header.frame_id, from_stamp(view.header.stamp)
        pose = self._transforms.lookup(frame, stamp)
        if pose is None:
            return None
        settings = self._settings
        sigmas = (settings.position_sigma, settings.angle_sigma) if self._transforms.moves(frame) else (0, 0)
        camera = Camera(name, from_camera_info(view.camera_info), pose, *sigmas)
        return Observation(stamp, camera, from_detection_array(view))

    def _fuse(self, observations: list[Observation]) -> None:
        if self._tracker is None:
            heights = self._resting_heights(observations[0].stamp)
            if 0 < len(heights) < _FEWEST_RESTING:
                return
            self._tracker = Tracker(floor=float(np.median(heights)) if heights else None)
        self._tracker.update(observations)
        stamp, settings = observations[0].stamp, self._settings
        # The tracker has dropped a view that late, and skeletons of its time would mislead the robots.
        late = stamp < self._tracker.stamp - LATEST_VIEW
        if not (settings.switched if settings.lockstep else late):
            self._publish(stamp)

    def _publish(self, stamp: float) -> None:
        assert self._tracker is not None
        skeletons = self._tracker.skeletons(stamp)
        self._skeletons.publish(convert.to_skeleton_array(skeletons))
        self._body_frames.publish(skeletons)
        self._people = len(skeletons)
        self._meter.count(None if self._settings.lockstep else self.now() - skeletons.stamp)

    def _resting_heights(self, stamp: float) -> list[float]:
        frames = self._settings.floor_frames
        poses = [self._transforms.lookup(frame, stamp - ago) for frame in frames for ago in _RESTING]
        return [pose[2, 3] - self._settings.floor_offset for pose in poses if pose is not None]

    def _status(self) -> Status:
        self._fuse_ready()  # gives up the views that are overdue
        unposed, self._unposed = self._unposed, []
        rates = self._meter.read()
        values = {"people": self._people, "views_without_pose": len(unposed), **rates}
        self._unposed_reports = self._unposed_reports + 1 if unposed else 0
        if unposed:
            frames = ", ".join(map(repr, sorted(set(unposed))))
            message = f"tf has no pose of {frames} in {names.WORLD} at the images' stamps"
            if self._unposed_reports >= _LASTING:
                self.get_logger().warning(f"{message}.", throttle_duration_sec=10)
            return Status(message, values, WARN)
        return Status("Tracking", values, OK) if rates["rate_hz"] else Status("No views", values, WARN)


def main() -> None:
    run(Reconstruction)
