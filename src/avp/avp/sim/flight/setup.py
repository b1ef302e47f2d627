"""What flies in an offline flight, and how closely it is simulated."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from avp.errors import InputError
from avp.geometry.camera import Camera, Intrinsics
from avp.robots.limits import flight_limits
from avp.robots.pilot import LONGEST_TICK, TICK
from avp.sim.aideck import LENS as AIDECK_LENS
from avp.sim.flight.measured_errors import IN_FLIGHT
from avp.sim.keypoint_errors import KeypointErrors
from avp.sim.mount import camera_mount
from avp.sim.room import TAKEOFF_SPOT, TAKEOFF_SPOTS
from avp.viewpoint.limits import FlightLimits

FASTEST_CAMERA = 120.0  # images a second
LONGEST_DELAY = 2.0  # s; the poses of older images are forgotten
_SHORTEST_FLIGHT, _LONGEST_FLIGHT = 2.0, 360.0  # s; a Crazyflie's battery lasts seven minutes


def check_seconds(seconds: float) -> None:
    if not _SHORTEST_FLIGHT <= seconds <= _LONGEST_FLIGHT:
        raise InputError(f"A flight lasts {_SHORTEST_FLIGHT:g} to {_LONGEST_FLIGHT:g} s, not {seconds:g}.")


@dataclass(frozen=True, eq=False)
class Setup:
    limits: FlightLimits = field(default_factory=lambda: flight_limits("sim"))
    starts: Sequence[Sequence[float]] = (TAKEOFF_SPOT,)  # each drone's x, y and, if not 0, yaw
    lens: Intrinsics = field(default_factory=lambda: Intrinsics.from_field_of_view(640, 480, 1.4))
    mount: np.ndarray = field(default_factory=lambda: camera_mount(0.175))  # T_body_camera
    frame_rate: float = 10.0  # images a second; flights are scored as often
    delay: float = 0.1  # s from an exposure until its skeletons are known
    position_noise: float = 0.02  # m along each axis; half of the variance is white, and half drifts
    angle_noise: float = math.radians(1.0)  # rad about each axis, likewise
    fixed: Sequence[Camera] = ()
    errors: KeypointErrors | None = IN_FLIGHT  # None renders each image, for the real networks
    image_noise: float = 2.0  # grey levels, in rendered images
    quick: bool = True  # drones that are where their setpoints say; False simulates their dynamics
    aideck: bool = False  # the drones' images come as an AI-deck's do, at its rate and through its lens
    tick: float = TICK  # s between a pilot's steps
    period: float = 0.5  # s between a policy's decisions
    #: What only the renderer knows of the drones' cameras, for calibration to find.
    hidden_turn: np.ndarray = field(default_factory=lambda: np.eye(4))  # T_camera_true
    hidden_delay: float = 0.0  # s by which images arrive later, and are stamped later, than they should

    def __post_init__(self) -> None:
        if self.aideck:
            object.__setattr__(self, "lens", AIDECK_LENS)
        if not self.starts:
            raise InputError("A flight needs at least one drone.")
        if not 0 < self.frame_rate <= FASTEST_CAMERA:
            raise InputError(
                f"The frame rate must be above 0 and at most {FASTEST_CAMERA:g}, not {self.frame_rate:g}."
            )
        if not 0 <= self.delay <= LONGEST_DELAY:
            raise InputError(f"The camera's delay must be 0 to {LONGEST_DELAY:g} s, not {self.delay:g}.")
        if not 0 < self.tick <= min(LONGEST_TICK, self.period):
            raise InputError(f"A tick must last at most {LONGEST_TICK:g} s and a period, not {self.tick:g}.")
        if self.errors is not None and (self.hidden_delay or (self.hidden_turn != np.eye(4)).any()):
            raise InputError("Only a rendered flight can hide an error of mounting or delay.")

    @property
    def robots(self) -> list[str]:
        return [f"drone{number}" for number in range(1, len(self.starts) + 1)]


def usual_setup(drones: int, aideck: bool, modelled: bool) -> Setup:
    """In the simulator's room: as fast as can be if `modelled`, and otherwise as true as can be."""
    if not 1 <= drones <= len(TAKEOFF_SPOTS):
        raise InputError(f"The room holds 1 to {len(TAKEOFF_SPOTS)} drones, not {drones}.")
    errors = IN_FLIGHT if modelled else None
    return Setup(starts=TAKEOFF_SPOTS[:drones], aideck=aideck, errors=errors, quick=modelled)
