"""Bring a calibrated rig into avp's world: metres, z up."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
from scipy.spatial.transform import Rotation

from avp.errors import InputError
from avp.geometry.camera import Camera
from avp.geometry.transforms import rigid

METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001}
#: For each axis that may point up in a file, the rotation that takes it to +z.
TO_Z_UP = {
    "+z": np.eye(3),
    "-z": np.diag([1.0, -1.0, -1.0]),
    "+y": np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]]),
    "-y": np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]]),
    "+x": np.array([[0.0, 0, -1], [0, 1, 0], [1, 0, 0]]),
    "-x": np.array([[0.0, 0, 1], [0, 1, 0], [-1, 0, 0]]),
}
_WIDEST_RIG = 50.0  # m; a sports hall passes, a half-metre rig in centimetres does not
_WIDEST_IN_CM = 2000.0  # a rig of more units is sooner 2 m than 20 m across
_NARROWEST_RIG = 0.02  # m; less than any stereo camera's baseline
_UPRIGHT = 0.7  # mean cosine between the tops of the images and an axis, for that axis to be up
_LOOKING_UP = 0.15  # mean sine of the cameras' elevation; rigs look level or down
_AT_ORIGIN = 0.3  # m; Anipose's adjustment moves its first camera by a decimetre, and an IMU is nearer

Vector = tuple[float, float, float]
UnitsAndUp = tuple[str | None, str | None]  # as their options take them
#: Who says so: --units or --up, the file or its format, the people in view, or nobody.
Source = Literal["option", "file", "people", "guess"]
_SOURCES = {"option": "as given", "file": "stated", "people": "from the people", "guess": "assumed"}


@dataclass(frozen=True)
class World:
    """How a calibration's coordinates become avp's. The default is ROS's convention, which is avp's too."""

    scale: float = 1.0  # metres in one of its units
    up: Vector = (0.0, 0.0, 1.0)  # a unit vector in its axes
    units_from: Source = "file"
    up_from: Source = "file"
    lift: float = 0.0  # m by which its origin is raised, to have the floor at z = 0
    stature: float | None = None  # m; of the people in view, once they are measured
    path: Path | None = None  # of the calibration; None for a bag's own

    @property
    def guessed(self) -> bool:
        return "guess" in (self.units_from, self.up_from)

    @property
    def rotation(self) -> np.ndarray:
        """Its axes to ours: the nearest axis goes to +z, and then what tilt is left is taken out."""
        turn = TO_Z_UP[nearest_axis(np.array(self.up))]
        x, y, z = turn @ self.up
        tilt = np.arctan2(np.hypot(x, y), z)
        return Rotation.from_rotvec(np.array([y, -x, 0]) / np.sinc(tilt / np.pi)).as_matrix() @ turn

    @property
    def units_name(self) -> str:
        return next((name for name in METRES if METRES[name] == self.scale), f"{self.scale:g}")

    @property
    def up_name(self) -> str:
        axis = nearest_axis(np.array(self.up))
        return (
            axis if self.up == axis_vector(axis) else ",".join(f"{round(part, 4) + 0:g}" for part in self.up)
        )

    def same_as(self, other: "World") -> bool:
        """Whether both put the cameras in the same places."""
        return (self.scale, self.up, self.lift) == (other.scale, other.up, other.lift)

    def place(self, camera: Camera) -> Camera:
        """A camera as its file has it, in our world."""
        return self.moved(camera, World())

    def moved(self, camera: Camera, old: "World") -> Camera:
        """A camera that `old` placed, as this places it."""
        turn = self.rotation @ old.rotation.T
        position = self.scale / old.scale * turn @ (camera.position - (0, 0, old.lift))
        return replace(
            camera, T_world_camera=rigid(turn @ camera.rotation, position + np.r_[0, 0, self.lift])
        )

    def summary(self) -> dict[str, Any]:
        """For JSON. `units` and `up` are spelt as their options take them."""
        return {
            "calibration": str(self.path) if self.path else None,
            "units": self.units_name,
            "units_from": self.units_from,
            "up": self.up_name,
            "up_from": self.up_from,
            "lift_m": self.lift,
            "stature_m": self.stature,
        }

    def describe(self) -> str:
        units = self.units_name if self.units_name in METRES else f"units of {self.units_name} m"
        text = (
            f"{self.path.name if self.path else 'The input'} is in {units} ({_SOURCES[self.units_from]}), "
            f"and {self.up_name} is up ({_SOURCES[self.up_from]})"
        )
        if self.lift:
            text += f"; its origin is {self.lift:.2f} m above the floor"
        return text + (f"; people are about {self.stature:.2f} m tall" if self.stature else "")


def axis_vector(name: str) -> Vector:
    return as_vector(TO_Z_UP[name][2])


def as_vector(direction: np.ndarray) -> Vector:
    x, y, z = (direction / np.linalg.norm(direction)).tolist()
    return x, y, z


def nearest_axis(direction: np.ndarray) -> str:
    return max(TO_Z_UP, key=lambda name: direction @ TO_Z_UP[name][2])


def parse_units(text: str) -> float:
    """Metres in one unit."""
    with suppress(ValueError):
        scale = METRES.get(text.strip().lower()) or float(text)
        if 1e-6 <= scale <= 1e3:
            return scale
    raise InputError(f"Units are m, cm, mm, or the metres in one unit, such as 0.0254; not {text!r}.")


def parse_up(text: str) -> Vector:
    name = text.strip().lower()
    for axis in (name, f"+{name}"):
        if axis in TO_Z_UP:
            return axis_vector(axis)
    with suppress(ValueError):
        direction = np.array(name.split(","), float)
        if direction.size == 3 and 1e-6 < np.abs(direction).max() < 1e6:
            return as_vector(direction)
    raise InputError(f"Up is one of {', '.join(TO_Z_UP)}, or a direction such as 0,-0.9,-0.4; not {text!r}.")


def overruled(world: World, units: str | None, up: str | None, source: Source = "option") -> World:
    if units is not None:
        world = replace(world, scale=parse_units(units), units_from=source)
    return world if up is None else replace(world, up=parse_up(up), up_from=source)


def first_world(rig: Sequence[Camera], path: Path, stated: UnitsAndUp, given: UnitsAndUp) -> World:
    """From the units and up that the user has `given`, else that the file has `stated`, else a guess."""
    size = _size(rig)
    scale = METRES["m" if size <= _WIDEST_RIG else "cm" if size <= _WIDEST_IN_CM else "mm"]
    guess = World(scale, axis_vector(_likely_up(rig)), "guess", "guess", path=path)
    try:
        world = overruled(guess, *stated, source="file")
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    world = overruled(world, *given)
    if size * world.scale < _NARROWEST_RIG and len(rig) > 1:
        raise InputError(
            f"{path}: all cameras stand within {size * world.scale * 1000:.1f} mm of each other. "
            f"Their positions are not calibrated, or not in {world.units_name}: see --units."
        )
    return world


def is_tied_to_a_camera(rig: Sequence[Camera], world: World) -> bool:
    """Whether the origin is at a camera or its IMU, so that the axes tilt with it."""
    return any(np.linalg.norm(camera.position - (0, 0, world.lift)) < _AT_ORIGIN for camera in rig)


def check_units_without_people(rig: Sequence[Camera], world: World) -> None:
    """Only a rig that is credible in metres is taken on trust."""
    if world.units_from == "guess" and world.scale != 1:
        raise InputError(
            f"{world.path}: read as metres, the rig is {_size(rig) / world.scale:.0f} m across. Is it in "
            "millimetres or centimetres? No person that two cameras see settles it: give --units mm, cm or m."
        )


def check_up_without_people(rig: Sequence[Camera], world: World) -> None:
    if world.up_from == "guess" and is_tied_to_a_camera(rig, world):
        raise InputError(
            f"{world.path}: its world is tied to a camera, and no standing person that two cameras see shows "
            f"which way is up. Give --up: {world.up_name} if that camera is level, or else a direction x,y,z."
        )


def _size(rig: Sequence[Camera]) -> float:
    positions = np.array([camera.position for camera in rig])
    return float(np.linalg.norm(positions[0] if len(rig) == 1 else np.ptp(positions, axis=0)))


def _likely_up(rig: Sequence[Camera]) -> str:
    """+z, unless the cameras agree on another axis."""
    _, down, forward = np.mean([camera.rotation for camera in rig], axis=0).T
    up = nearest_axis(-down)
    axis = TO_Z_UP[up][2]
    return up if -down @ axis >= _UPRIGHT and forward @ axis <= _LOOKING_UP else "+z"
