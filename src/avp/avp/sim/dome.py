"""A dome: fixed cameras around a stage, from any calibration or of our own making."""

from __future__ import annotations

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from avp.errors import InputError, unknown_name
from avp.geometry.camera import Camera, Intrinsics, aim_of
from avp.geometry.transforms import look_at, rigid
from avp.sim.renderer import LARGEST_SIDE
from avp.sim.room import CLEAR_HALF_WIDTH, HEIGHT

_log = logging.getLogger(__name__)

MOST_CAMERAS = 100  # as many as Panoptic's names, 00_00 to 00_99, tell apart
REACH = 0.7  # m that a person's limbs may stick out beyond the stage
_SMALLEST_SIDE = 64  # px
_WIDEST_STAGE = 2.8  # m of radius; enough for ten people
_NARROWEST_STAGE = 0.3  # m of radius; enough for one to stand on
_OVERHEAD = 2.2  # m; people can walk under a camera that is higher
_WALL_GAP = 0.1  # m from any camera to the furniture, the ceiling and a floor of our choosing
_CHEST = 1.0  # m above the floor, where cameras tend to aim
_PANOPTIC_HD = re.compile(r"00_\d\d")

# The built-in dome has the proportions of Panoptic's HD cameras.
_CAMERA_COUNT = 31
_SPHERE_RADIUS, _SPHERE_HEIGHT = 2.75, 1.35  # m
_LOWEST, _HIGHEST = 0.75, 3.3  # m
_FOCAL_RANGE = (1390.0, 1600.0)  # px, at 1920x1080
_DISTORTION = np.array([-0.28, 0.18, 0.0, 0.0, -0.04])
_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))


def builtin_rig() -> list[Camera]:
    """31 cameras on a spiral over a sphere, each aimed a little off the middle."""
    random = np.random.default_rng(0)
    cameras = []
    for node, height in enumerate(np.linspace(_LOWEST, _HIGHEST, _CAMERA_COUNT)):
        across, angle = np.sqrt(_SPHERE_RADIUS**2 - (height - _SPHERE_HEIGHT) ** 2), node * _GOLDEN_ANGLE
        place = np.array([across * np.cos(angle), across * np.sin(angle), height])
        aim = random.normal([0.0, 0.0, _CHEST], [0.15, 0.15, 0.05])
        focal = random.uniform(*_FOCAL_RANGE)
        lens = Intrinsics(
            np.array([[focal, 0, 959.5], [0, focal, 539.5], [0, 0, 1]]), 1920, 1080, _DISTORTION
        )
        cameras.append(Camera(f"00_{node:02d}", lens, look_at(place, aim)))
    return cameras


@dataclass(frozen=True, eq=False)
class Dome:
    """Choosing some of its cameras leaves the stage and the room as they are."""

    cameras: list[Camera]
    middle: np.ndarray  # (3,) m: of the stage and the room, on the floor at z = 0
    stage_radius: float  # m
    room_scale: float  # by which the room must grow to hold every camera

    @classmethod
    def around(cls, rig: Sequence[Camera]) -> Dome:
        """The stage is where the cameras aim. Of a Panoptic calibration, only the HD cameras count."""
        cameras = _with_panoptic_names(rig)
        aim = aim_of(cameras)
        lowest = min(camera.position[2] for camera in cameras)
        if lowest < 0 or not -_CHEST / 2 <= aim[2] <= _OVERHEAD:
            lift = np.array([0.0, 0.0, max(_CHEST - aim[2], _WALL_GAP - lowest)])
            _log.warning("The calibration's floor is not at 0, so its cameras are moved up %.2f m.", lift[2])
            cameras = [moved(camera, lift) for camera in cameras]

        middle = np.append(aim[:2], 0.0)
        places = np.array([camera.position for camera in cameras]) - middle
        distances = np.linalg.norm(places[:, :2], axis=-1)
        nearest = distances[places[:, 2] < _OVERHEAD].min(initial=distances.max())
        if nearest - REACH < _NARROWEST_STAGE:
            raise InputError(
                f"The cameras leave no room for people: one is {nearest:.2f} m from where they all aim. "
                "Check the calibration's units."
            )
        needed = (np.abs(places).max(axis=0) + _WALL_GAP) / [CLEAR_HALF_WIDTH, CLEAR_HALF_WIDTH, HEIGHT]
        return cls(cameras, middle, float(min(nearest - REACH, _WIDEST_STAGE)), float(max(1.0, *needed)))

    def resized(self, longer_side: int) -> Dome:
        """With scaled images, whose sides are even, as video needs."""
        if not _SMALLEST_SIDE <= longer_side <= LARGEST_SIDE // 2:
            raise InputError(
                f"An image's longer side must be {_SMALLEST_SIDE} to {LARGEST_SIDE // 2} pixels, "
                f"not {longer_side}."
            )
        cameras = []
        for camera in self.cameras:
            sides = camera.intrinsics.width, camera.intrinsics.height
            width, height = (2 * max(round(side * longer_side / max(sides) / 2), 1) for side in sides)
            cameras.append(replace(camera, intrinsics=camera.intrinsics.resized(width, height)))
        return replace(self, cameras=cameras)

    def only(self, names: Sequence[str]) -> Dome:
        known = [camera.name for camera in self.cameras]
        for name in names or [""]:
            if name not in known:
                raise unknown_name("camera", name, known)
        return replace(self, cameras=[camera for camera in self.cameras if camera.name in names])

    def spread(self, count: int) -> Dome:
        """With `count` cameras, as evenly around the stage as there are any."""
        if not 1 <= count <= len(self.cameras):
            raise InputError(f"The dome has 1 to {len(self.cameras)} cameras to choose, not {count}.")
        x, y, _ = np.transpose([camera.position - self.middle for camera in self.cameras])
        around = np.argsort(np.arctan2(y, x), kind="stable")
        return self.only([self.cameras[index].name for index in around[np.arange(count) * len(x) // count]])


def moved(camera: Camera, shift: np.ndarray) -> Camera:
    return replace(camera, T_world_camera=rigid(camera.rotation, camera.position + shift))


def _with_panoptic_names(rig: Sequence[Camera]) -> list[Camera]:
    cameras = [camera for camera in rig if _PANOPTIC_HD.fullmatch(camera.name)] or list(rig)
    if not 1 <= len(cameras) <= MOST_CAMERAS:
        raise InputError(f"A dome has 1 to {MOST_CAMERAS} cameras, not {len(cameras)}.")
    if fisheye := [camera.name for camera in cameras if camera.intrinsics.fisheye]:
        raise InputError(f"Panoptic's calibration cannot hold a fisheye lens, and {fisheye[0]} has one.")
    if _PANOPTIC_HD.fullmatch(cameras[0].name):
        return cameras
    return [replace(camera, name=f"00_{node:02d}") for node, camera in enumerate(cameras)]
