"""The parameters that every robot's node has, and that the policy shares with it."""

from typing import Any

import numpy as np
from pydantic import Field

from avp.errors import InputError
from avp.geometry.fence import Fence
from avp.robots.limits import checked_limits
from avp.ros.parameters import Namespace, NodeSettings
from avp.viewpoint.limits import FlightLimits


class LimitSettings(NodeSettings):
    fence: list[float] = Field(default=[])
    """xmin, ymin, zmin, xmax, ymax, zmax in metres, in the frame map. Only the simulator has a default."""
    obstacles: list[float] = Field(default=[])
    """Boxes to stay out of: six numbers for each, in the fence's order."""
    clearance: float = 1.5
    """Metres kept, horizontally, from people and their predicted paths."""
    separation: float = 1.0
    """Metres kept, horizontally, from the other robots."""
    speed: float = 1.0
    """The limit in m/s. A Crazyflie's is at most 1."""

    def limits(self) -> FlightLimits:
        if len(self.fence) != 6:
            raise InputError(f"fence must be [xmin, ymin, zmin, xmax, ymax, zmax], not {self.fence}.")
        fence = Fence(*np.reshape(self.fence, (2, 3)))
        return checked_limits(fence, self.clearance, self.speed, self.obstacles, self.separation)


class RobotSettings(LimitSettings):
    camera: str = ""
    """The namespace of the robot's own camera. By default, `camera` in the node's namespace."""
    team_cameras: list[Namespace] = Field(default=[])
    """Those of the other cameras that feed the tracker. Each has poses."""
    teammates: list[Namespace] = Field(default=[])
    """Those of the other robots. Each has pose."""


#: What a launch sets of any robot's parameters.
TEAM_WIRING = ("camera", "team_cameras", "teammates")


def limit_parameters(limits: FlightLimits) -> dict[str, Any]:
    """The values of `LimitSettings` that give these limits."""

    def corners(box: Fence) -> list[float]:
        return [*box.low.tolist(), *box.high.tolist()]

    return {
        "fence": corners(limits.fence),
        "obstacles": [number for box in limits.obstacles for number in corners(box)],
        "clearance": limits.clearance,
        "separation": limits.separation,
        "speed": limits.speed,
    }
