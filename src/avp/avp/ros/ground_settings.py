"""The parameters of a ground robot's node."""

from collections.abc import Mapping
from importlib.util import find_spec
from typing import Any, Literal

import numpy as np
from pydantic import Field, NonNegativeFloat

from avp.errors import InputError, unknown_name
from avp.geometry.fence import Fence
from avp.robots.limits import checked_limits
from avp.ros import names
from avp.ros.parameters import Namespace
from avp.ros.robot_settings import RobotSettings
from avp.viewpoint.ground_legs import LegStyle
from avp.viewpoint.limits import FlightLimits

_ROBOTS = ("sim", "cmd_vel", "nav2")
_SIMULATOR_FENCE = [-4.0, -4.0, 4.0, 4.0]
_FENCE_HEIGHT = 0.05  # m; flat, which tells a policy that the camera cannot climb
_SIMULATED_BASE = {
    "cmd_vel_topic": names.SIM_COMMANDS,
    "cmd_vel_type": "Twist",
    "odom_topic": names.SIM_ODOMETRY,
    "scan_topic": names.SIM_SCAN,
    "map_frame": names.SIM_ODOMETRY_FRAME,
}


class GroundSettings(RobotSettings):
    real_time = "a real base's timeouts must run. For one in Gazebo, set `simulated_base: true`"

    robot: str = "sim"
    """sim starts by itself, and reaches only the simulator. cmd_vel and nav2 wait for a call to start."""
    fence: list[float] = Field(default=[])
    """xmin, ymin, xmax, ymax in metres, in map_frame. Only the simulator has a default."""
    speed: float = Field(default=0.5, gt=0, le=1.5)
    """The limit in m/s. Nav2's own must be no higher."""
    turn_rate: float = Field(default=1.0, gt=0, le=3)
    """The limit in rad/s, except under Nav2."""
    radius: float = Field(default=0.25, gt=0, le=2)
    """Metres from the base's centre of rotation to its furthest corner."""
    legs: LegStyle = "tack"
    """How a policy gets around people. tack zigzags and keeps them in view, which needs a camera that
    looks ahead and a scan that covers the rear. hop looks away while it drives, and is what Nav2 gets."""
    map_frame: str = Field(default=names.WORLD, min_length=1)
    """The fixed frame. With no localisation give the odometry's, such as odom; map is then tied to it."""
    cmd_vel_topic: Namespace = "/cmd_vel"
    """The base's commands, with robot:=cmd_vel."""
    cmd_vel_type: Literal["Twist", "TwistStamped"] = "Twist"
    """Their type. Jazzy's diff_drive_controller takes TwistStamped."""
    odom_topic: Namespace = "/odom"
    """nav_msgs/Odometry. Its child frame is the base's."""
    scan_topic: Namespace = "/scan"
    """sensor_msgs/LaserScan, with the robot's own body filtered out."""
    nav2_action: Namespace = "/navigate_to_pose"
    """Nav2's NavigateToPose, with robot:=nav2."""
    duration: NonNegativeFloat = 0.0
    """Seconds from the first start, then stop and exit. 0 drives until told."""
    simulated_base: bool = False
    """States that the base is in a simulator of your own, such as Gazebo, which allows use_sim_time."""

    @classmethod
    def needs_real_time(cls, values: Mapping[str, Any]) -> bool:
        return not values.get("simulated_base")

    def limits(self) -> FlightLimits:
        corners = self.fence or (_SIMULATOR_FENCE if self.robot == "sim" else [])
        if len(corners) != 4:
            raise InputError(
                f"robot:={self.robot} needs `fence: [xmin, ymin, xmax, ymax]`, in metres, in your own "
                f"params_file; it has {self.fence or 'none'}."
            )
        low, high = np.reshape(corners, (2, 2))
        if (high - low <= 2 * self.radius).any():
            raise InputError(
                f"The fence {corners} must be xmin, ymin, xmax, ymax, and wider than the robot both ways."
            )
        fence = Fence(np.append(low, 0.0), np.append(high, _FENCE_HEIGHT))
        return checked_limits(fence, self.clearance, self.speed, self.obstacles, self.separation)

    def effective(self) -> "GroundSettings":
        """The simulated robot starts by itself, so no parameter may connect it to a real base."""
        return self.model_copy(update=_SIMULATED_BASE) if self.robot == "sim" else self

    def check(self) -> None:
        if self.robot not in _ROBOTS:
            raise unknown_name("robot", self.robot, _ROBOTS)
        if self.robot == "nav2" and find_spec("nav2_msgs") is None:
            raise InputError("robot:=nav2 needs the package nav2_msgs, of your Nav2's own distribution.")
        self.limits()
