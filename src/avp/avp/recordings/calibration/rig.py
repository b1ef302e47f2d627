"""What a calibration file holds, in its own units and axes."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from avp.errors import InputError
from avp.geometry.camera import Camera, Intrinsics
from avp.recordings.calibration.parsing import unique
from avp.recordings.names import listed
from avp.recordings.world import World, first_world

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Calibration:
    path: Path
    lenses: Mapping[str, Intrinsics]  # by camera, in the order in which unnamed files pair with them
    poses: Mapping[str, np.ndarray] = field(default_factory=dict)  # `T_world_camera`: of all, or of none
    units: str | None = None  # where the file or its format states them
    up: str | None = None
    aliases: Mapping[str, str] = field(default_factory=dict)  # Kalibr's rostopic, ROS's camera_name

    @classmethod
    def of(
        cls, path: Path, cameras: Iterable[Camera], units: str | None = None, up: str | None = None
    ) -> "Calibration":
        named = unique(((camera.name, camera) for camera in cameras), "cameras")
        lenses = {name: camera.intrinsics for name, camera in named.items()}
        return cls(path, lenses, {name: camera.T_world_camera for name, camera in named.items()}, units, up)

    def placed(self, units: str | None = None, up: str | None = None) -> tuple[list[Camera], World]:
        """The cameras in metres with z up, and how they got there. `units` and `up` overrule the file."""
        if not self.poses:
            raise InputError(
                f"{self.path} holds the lens of {listed(self.lenses)}, but no extrinsics: nothing says where "
                "the cameras stand. Give a rig's calibration, a folder with both camera_info files of a "
                "stereo pair, or use it with a bag whose tf has the poses."
            )
        rig = [Camera(name, lens, self.poses[name]) for name, lens in self.lenses.items()]
        world = first_world(rig, self.path, (self.units, self.up), (units, up))
        first_at: dict[bytes, str] = {}
        for camera in rig:
            if (twin := first_at.setdefault(camera.T_world_camera.tobytes(), camera.name)) != camera.name:
                _log.warning("%s: %s has the very pose of %s. Is it a copy?", self.path, camera.name, twin)
        return [world.place(camera) for camera in rig], world
