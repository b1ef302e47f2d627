"""The 3d view: floor, cameras and people, seen from a fixed point above."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from avp.geometry.camera import Camera, Intrinsics
from avp.geometry.skeleton import ANKLES, JOINT_COUNT, Skeletons, pelvis
from avp.geometry.transforms import apply, invert, look_at
from avp.recordings import drawing
from avp.recordings.drawing import BACKGROUND, MUTED, PANEL, TEXT, Colour, blend

_ELEVATION = np.radians(24)  # shows both heights and places on the floor
_DISTANCE = 3.5  # stage radii to the eye; mild perspective
_CAMERA_REACH = 3.5  # m beyond the people within which cameras are kept in the picture
_MARGIN = 0.07  # share of the panel left free on each side
_ANKLE_HEIGHT = 0.08  # m
_HEAD_RADIUS = 0.1  # m
_LIMB_WIDTH = 0.035  # m
_FRUSTUM_DEPTH = 0.3  # m
_NAMED_CAMERAS = 12  # more names than this hide the scene
_SAMPLED_FRAMES = 2000  # at most, to find where people go; a long result need not fit in memory
_GRID: Colour = (88, 100, 120)
_FRUSTUM: Colour = (170, 184, 204)
_TRAIL: Colour = (120, 200, 190)
_RIM_AND_RAYS = np.array([(1, 2), (2, 3), (3, 4), (4, 1), (0, 1), (0, 2), (0, 3), (0, 4)])


@dataclass(frozen=True, eq=False)
class Stage:
    """The part of the world that the view shows, fixed for a whole video."""

    centre: np.ndarray  # (3,) on the floor
    points: np.ndarray  # (N, 3) that must be in the picture
    azimuth: float  # rad, from the centre to the eye

    @classmethod
    def around(
        cls, camera_positions: np.ndarray, frames: Sequence[Skeletons], floor: float | None = None
    ) -> Stage:
        """Frame the people and the (N, 3) camera positions. By default the floor is under their ankles."""
        sample = range(0, len(frames), len(frames) // _SAMPLED_FRAMES + 1)
        people = np.concatenate([np.zeros((0, JOINT_COUNT, 3)), *(frames[row].joints for row in sample)])
        people = people[np.isfinite(people).all(axis=(1, 2))]
        if floor is None:
            ankles = people[:, ANKLES, 2].min(axis=1)
            floor = float(np.percentile(ankles, 25)) - _ANKLE_HEIGHT if len(people) else 0.0
        places = pelvis(people) if len(people) else camera_positions
        low, high = np.percentile(places[:, :2], (1, 99), axis=0)  # a stray track must not shrink the rest
        centre = np.append((low + high) / 2, floor)
        box = [
            (x, y, floor + z)
            for x in (low[0] - 0.5, high[0] + 0.5)
            for y in (low[1] - 0.5, high[1] + 0.5)
            for z in (0, 2.1)
        ]
        offsets = camera_positions - centre
        near = np.linalg.norm(offsets[:, :2], axis=1) < np.linalg.norm(high - low) / 2 + _CAMERA_REACH
        # Look through the widest gap between cameras, so that none stands in front of the people.
        azimuths = np.sort(np.arctan2(offsets[:, 1], offsets[:, 0]))
        gaps = np.diff(azimuths, append=azimuths[0] + 2 * np.pi)
        azimuth = azimuths[gaps.argmax()] + min(gaps.max() / 2, np.pi / 4)
        return cls(centre, np.concatenate([box, camera_positions[near]]), float(azimuth))

    @property
    def radius(self) -> float:
        return float(np.linalg.norm(self.points - self.centre, axis=1).max())


class SceneView:
    def __init__(self, stage: Stage, width: int, height: int) -> None:
        self._floor = stage.centre[2]
        self._eye = _eye(stage, width, height)
        self._backdrop = np.full((height, width, 3), PANEL, np.uint8)
        self._draw_floor(stage)

    def draw(
        self, skeletons: Skeletons, cameras: Sequence[Camera], trail: np.ndarray | None = None
    ) -> np.ndarray:
        """`trail` is the (N, 3) path of a moving camera so far."""
        image = self._backdrop.copy()
        for joints in skeletons.joints:
            drawing.draw_bones(image, self._eye.project(self._on_floor(joints)), BACKGROUND, 4)
        if trail is not None:
            for path, colour, width in (
                (self._on_floor(trail), blend(PANEL, _TRAIL, 0.25), 1),
                (trail, _TRAIL, 2),
            ):
                pixels = self._eye.project(path)
                drawing.draw_lines(image, np.stack([pixels[:-1], pixels[1:]], axis=1), colour, width)
        for camera in cameras:
            self._draw_camera(image, camera, prominent=len(cameras) <= _NAMED_CAMERAS)
        distances = np.linalg.norm(pelvis(skeletons.joints) - self._eye.position, axis=-1)
        for index in np.argsort(-distances):
            if distances[index] > 1:
                scale = self._eye.intrinsics.focal / distances[index]
                self._draw_person(image, skeletons.joints[index], int(skeletons.ids[index]), scale)
        return image

    def _on_floor(self, points: np.ndarray) -> np.ndarray:
        return points * (1, 1, 0) + (0, 0, self._floor)

    def _draw_floor(self, stage: Stage) -> None:
        """Squares of a metre (of ten, on a large stage) that fade with distance."""
        reach = 1.15 * stage.radius
        cell = 10.0 ** max(0, np.ceil(np.log10(reach / 20)))
        count = int(reach / cell) + 1
        lines, along = np.meshgrid(np.arange(-count, count + 1), np.arange(-count, count, 0.25))
        starts = np.stack([lines, along, np.zeros_like(along)], axis=-1).reshape(-1, 3)
        pieces = np.stack([starts, starts + np.array([0, 0.25, 0])], axis=1)
        pieces = self._on_floor(
            cell * (np.concatenate([pieces, pieces[..., [1, 0, 2]]]) + np.round(stage.centre / cell))
        )
        strength = np.round(1 - (np.linalg.norm(pieces.mean(axis=1) - stage.centre, axis=1) / reach) ** 2, 1)
        for level in np.unique(strength[strength > 0]):
            drawing.draw_lines(
                self._backdrop, self._eye.project(pieces[strength == level]), blend(PANEL, _GRID, level)
            )
        drawing.draw_text(self._backdrop, f"grid {cell:g} m", (12, len(self._backdrop) - 12), MUTED, 0.45)

    def _draw_camera(self, image: np.ndarray, camera: Camera, prominent: bool) -> None:
        left, top, right, bottom = np.clip(camera.intrinsics.bounds, -1.2, 1.2)
        corners = np.array(
            [(0, 0, 0), (left, top, 1), (right, top, 1), (right, bottom, 1), (left, bottom, 1)]
        )
        pixels = self._eye.project(apply(camera.T_world_camera, _FRUSTUM_DEPTH * corners))
        if prominent and self._eye.intrinsics.contains(pixels[0]):
            foot = self._eye.project(self._on_floor(camera.position))
            drawing.draw_lines(image, np.array([[pixels[0], foot]]), blend(PANEL, _GRID, 0.6))
            drawing.draw_discs(image, foot[None], 2.5, _GRID)
            drawing.draw_label(
                image, camera.name, (pixels[0, 0], np.nanmin(pixels[:, 1]) - 4), MUTED, PANEL, 0.42
            )
        drawing.draw_lines(image, pixels[_RIM_AND_RAYS], _FRUSTUM if prominent else _GRID)
        drawing.draw_discs(image, pixels[:1], 3 if prominent else 2, TEXT if prominent else MUTED)

    def _draw_person(self, image: np.ndarray, joints: np.ndarray, track_id: int, scale: float) -> None:
        """`scale` is in pixels a metre."""
        colour, width = drawing.track_colour(track_id), int(np.clip(round(_LIMB_WIDTH * scale), 2, 6))
        pixels = self._eye.project(joints)
        head = drawing.head(pixels)[None]
        drawing.draw_body(image, pixels, track_id, width)
        drawing.draw_discs(image, head, _HEAD_RADIUS * scale + 1, colour)
        drawing.draw_discs(image, head, _HEAD_RADIUS * scale - 1, blend(PANEL, colour, 0.35))
        drawing.draw_face(image, pixels, colour)
        drawing.draw_track_number(image, pixels, track_id, _HEAD_RADIUS * scale + 6, 0.5)


def _eye(stage: Stage, width: int, height: int) -> Camera:
    """A camera whose picture the stage just fills."""
    direction = np.array([np.cos(stage.azimuth), np.sin(stage.azimuth), np.tan(_ELEVATION)])
    target = stage.centre + np.array([0, 0, 1.0])
    T_world_eye = look_at(target + _DISTANCE * stage.radius * direction, target)
    seen = apply(invert(T_world_eye), stage.points)
    plane = seen[:, :2] / seen[:, 2:]
    low, high, size = plane.min(axis=0), plane.max(axis=0), np.array([width, height])
    focal = ((1 - 2 * _MARGIN) * size / (high - low)).min()
    x, y = size / 2 - focal * (low + high) / 2
    return Camera(
        "eye", Intrinsics(np.array([[focal, 0, x], [0, focal, y], [0, 0, 1]]), width, height), T_world_eye
    )
