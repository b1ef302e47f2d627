"""Switches among fixed cameras, so that only the chosen images go through the networks.

Each Choice is answered by a Belief from the reconstruction node: at once when it opens an instant, and else
once the chosen view is fused. In a replay the instants are the recording's. Live, one opens whenever the last
is over and every camera has a new image.
"""

import time
from dataclasses import replace
from functools import partial
from typing import Literal

from avp_interfaces.msg import Belief, Choice
from builtin_interfaces.msg import Time
from pydantic import Field, NonNegativeInt, PositiveInt
from sensor_msgs.msg import CameraInfo
from std_msgs.msg import Header

from avp.errors import InputError
from avp.fusion.observation import Observation
from avp.geometry.camera import Camera
from avp.geometry.skeleton import Skeletons
from avp.recordings.messages import from_camera_info, from_detection_array, from_skeleton_array, from_stamp
from avp.ros import convert, names, qos
from avp.ros.clock import wall_timer
from avp.ros.diagnostics import OK, WARN, Diagnostics, Meter, Status
from avp.ros.lockstep import Lockstep
from avp.ros.parameters import Namespace, NodeSettings, declare
from avp.ros.policy_parameter import PolicyParameter
from avp.ros.run import AvpNode, run
from avp.ros.tf import TransformListener
from avp.viewpoint.chooser import Chooser
from avp.viewpoint.held_belief import HeldBelief
from avp.viewpoint.policies import default_rig_policy, rig_policy
from avp.viewpoint.rehearsal import rehearse

_SILENCE = 1.0  # s without camera_info, after which a live camera is no longer offered to the policy
_PATIENCE = 2.0  # s for a live view; a CPU needs about half of it for a crowd of newcomers
_POLL = 0.1  # s


class Settings(NodeSettings):
    policy: str = ""
    """scout, greedy, actor, pose_drl, random, max_azim, or a policy file. It may be set while running.
    By default scout with auto or over 8 cameras, and else greedy."""
    seed: NonNegativeInt = 0
    """Of the policy's random choices."""
    views: PositiveInt | Literal["auto"] = "auto"
    """Looked at in each instant. With auto, the policy decides."""
    cameras: list[Namespace] = Field(default=["/camera"], min_length=1)
    """Topic namespaces. Each has camera_info."""
    model: str = "full"
    """As the pose estimator has it. A policy may depend on that network's features."""
    lockstep: bool = False
    """Follow the replay node's instants, and wait for every view."""

    def check(self) -> None:
        rig_policy(self.first_policy(), self.seed, self.model)

    def first_policy(self) -> str:
        return self.policy or default_rig_policy(len(self.cameras), self.views)

    def load(self, policy: str) -> Chooser:
        chooser = Chooser(rig_policy(policy, self.seed, self.model), self.views)
        rehearse(chooser.policy)
        return chooser


class RigPolicyNode(AvpNode):
    def __init__(self) -> None:
        super().__init__("rig_policy")
        self._settings = settings = declare(self, Settings, changeable=[names.POLICY_PARAMETER])
        self._parameter = PolicyParameter(self, settings.first_policy(), settings.load)
        self._chooser = self._parameter.policy  # a new one takes over between instants
        self._infos: dict[str, CameraInfo] = {}  # those that came since the last instant opened
        self._heard: dict[str, float] = {}  # on the monotonic clock, as is the deadline
        self._cameras: list[Camera] = []
        self._people = Skeletons.nobody(0.0)
        self._opened: Time | None = None
        self._awaited: Choice | None = None
        self._deadline = 0.0

        self._choices = self.create_publisher(Choice, names.CHOICE, qos.RESULTS)
        self._transforms = TransformListener(self)
        self._lockstep = Lockstep(self, self._open_instant) if settings.lockstep else None
        quality = qos.LATCHED if settings.lockstep else qos.SENSOR
        for camera in settings.cameras:
            self.create_subscription(
                CameraInfo, f"{camera}/camera_info", partial(self._on_info, camera), quality
            )
        self.create_subscription(Belief, names.BELIEF, self._on_belief, qos.RESULTS)
        wall_timer(self, _POLL, self._tick)

        self._meter, self._views, self._instants = Meter(), 0, 0
        self._unanswered: set[str] = set()
        Diagnostics(self, self._status)

    def _on_info(self, camera: str, info: CameraInfo) -> None:
        if self._lockstep and info.header.stamp == self._opened:
            return  # it came again, with the chosen view
        self._infos[camera], self._heard[camera] = info, time.monotonic()
        self._open_instant()

    def _tick(self) -> None:
        if self._awaited is None:
            self._open_instant()
        elif not self._lockstep and time.monotonic() > self._deadline:
            if self._awaited.camera:
                self._unanswered.add(self._awaited.camera)
                self._choose(self._awaited)
            else:  # the tracker is still starting
                self._awaited = None

    def _open_instant(self) -> None:
        if self._awaited is not None or not (cameras := self._ready_cameras()):
            return
        stamps = [self._infos[camera.name].header.stamp for camera in cameras]
        self._opened = max(stamps, key=from_stamp)
        self._infos, self._cameras, self._chooser = {}, cameras, self._parameter.policy
        self._chooser.start(from_stamp(self._opened), cameras)
        self._ask(Choice(header=Header(stamp=self._opened)))

    def _ready_cameras(self) -> list[Camera]:
        if self._lockstep:
            offered = self._lockstep.complete(self._infos)
        else:
            offered = sorted(
                name for name, heard in self._heard.items() if time.monotonic() - heard < _SILENCE
            )
        if not self._infos.keys() >= set(offered):
            return []
        cameras = [camera for name in offered if (camera := self._camera(name))]
        return [] if self._lockstep and len(cameras) < len(offered) else cameras

    def _camera(self, name: str) -> Camera | None:
        if (pose := self._transforms.lookup(self._infos[name].header.frame_id)) is None:
            return None
        try:
            return Camera(name, from_camera_info(self._infos[name]), pose)
        except InputError as error:
            raise InputError(f"{name}/camera_info: {error}") from error

    def _on_belief(self, belief: Belief) -> None:
        if (awaited := self._awaited) is None or belief.camera != awaited.camera:
            return
        self._people = from_skeleton_array(belief.people)
        if belief.camera:
            (camera,) = (camera for camera in self._cameras if camera.name == belief.camera)
            # The images may have another size than camera_info says, and live cameras are not in step.
            camera = replace(camera, intrinsics=from_camera_info(belief.view.camera_info))
            stamp = from_stamp(awaited.header.stamp)
            self._chooser.saw([Observation(stamp, camera, from_detection_array(belief.view))])
            self._views += 1
        self._choose(awaited)

    def _choose(self, last: Choice) -> None:
        belief = HeldBelief(self._people)
        if (index := self._chooser.next_camera(belief)) is not None:
            known = convert.to_skeleton_array(belief.skeletons(self._people.stamp, unconfirmed=False))
            self._ask(Choice(header=last.header, camera=self._cameras[index].name, known=known))
            return
        self._choices.publish(Choice(header=last.header, enough=True))
        self._awaited = None
        self._instants += 1
        self._meter.count()
        self._open_instant()

    def _ask(self, choice: Choice) -> None:
        self._awaited, self._deadline = choice, time.monotonic() + _PATIENCE
        self._choices.publish(choice)

    def _status(self) -> Status:
        values = {"policy": self._parameter.name, "cameras": len(self._cameras), **self._meter.read()}
        if self._instants:
            values["views_per_instant"] = self._views / self._instants
            self._views = self._instants = 0
        unanswered, self._unanswered = sorted(self._unanswered), set()
        offered = {camera.name for camera in self._cameras}
        absent = [] if self._lockstep else [name for name in self._settings.cameras if name not in offered]
        if unanswered:
            message = f"No view came from {', '.join(unanswered)} when it was chosen"
        elif absent:
            message = f"No camera_info, or no pose in {names.WORLD}, for {', '.join(absent)}"
        else:
            return Status("Choosing", values, OK)
        self.get_logger().warning(f"{message}.", skip_first=True, throttle_duration_sec=10)
        return Status(message, values, WARN)


def main() -> None:
    run(RigPolicyNode)
