"""Everything that `avp.<name>` stands for."""

from avp.api.flight import Autopilot, FlightPolicy, simulate_flight
from avp.api.keypoints import Network, from_keypoints
from avp.api.poses import Result, reconstruct
from avp.errors import InputError
from avp.geometry.camera import Camera, Intrinsics
from avp.geometry.skeleton import BONES, JOINT, JOINT_NAMES, Skeletons, neck, pelvis
from avp.geometry.transforms import look_at
from avp.recordings.calibration.read import read_rig
from avp.recordings.open import open_recording
from avp.recordings.recording import Recording
from avp.robots.robot import Health, Robot, Setpoint, Telemetry
from avp.viewpoint.flight import Viewpoint
from avp.viewpoint.rig import RigPolicy, Situation

__all__ = [
    "BONES",
    "JOINT",
    "JOINT_NAMES",
    "Autopilot",
    "Camera",
    "FlightPolicy",
    "Health",
    "InputError",
    "Intrinsics",
    "Network",
    "Recording",
    "Result",
    "RigPolicy",
    "Robot",
    "Setpoint",
    "Situation",
    "Skeletons",
    "Telemetry",
    "Viewpoint",
    "from_keypoints",
    "look_at",
    "neck",
    "open_recording",
    "pelvis",
    "read_rig",
    "reconstruct",
    "simulate_flight",
]
