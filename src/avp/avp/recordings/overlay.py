"""The result as a video: each camera's image with the skeletons projected into it, beside the 3d view."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from avp.errors import InputError
from avp.geometry.camera import Camera
from avp.geometry.skeleton import Skeletons, pelvis
from avp.perception.detections import Detections
from avp.recordings import drawing
from avp.recordings.drawing import BACKGROUND, MUTED, PANEL, TEXT
from avp.recordings.recording import Content, Instant, Recording
from avp.recordings.scene_view import SceneView, Stage
from avp.recordings.video_writer import video_writer

_GRID_BOX = (1200, 1000)  # px for all camera images; with the 3d view, the video fits a 1920x1080 screen
_SCENE_WIDTH = 712  # px
_PANEL_HEIGHT = 600  # px; the least for the 3d view, and the most for one camera's image
_GAP = 4  # px
_CAPTION_HEIGHT = 40  # px
_HOLD = 0.5  # s for which a camera with no new frame shows its last, so that a slower one does not flicker


@dataclass(frozen=True, eq=False)
class View:
    camera: Camera
    content: Content | None  # None if the camera has no frame at this instant


def write_overlay(
    path: Path, recording: Recording, frames: Sequence[Skeletons], on_frame: Callable[[], None] = lambda: None
) -> None:
    """Read the recording again, and draw `frames`, one for each instant from the first, on it."""
    stage = Stage.around(np.array([camera.position for camera in recording.cameras]), frames)
    with OverlayVideo(path, recording.fps, stage) as video:
        for skeletons, instant in zip(frames, recording.instants(), strict=False):  # it may break off there
            views = [_view_of(camera, instant) for camera in recording.cameras]
            people = "1 person" if len(skeletons) == 1 else f"{len(skeletons)} people"
            video.write(views, skeletons, f"{instant.stamp:.2f} s    {people}")
            on_frame()


def _view_of(camera: Camera, instant: Instant) -> View:
    if posed := next((other for other in instant.cameras if other.name == camera.name), None):
        with suppress(InputError, OSError):  # the reconstruction has warned of those that it used
            return View(posed, instant.read(camera.name))
    return View(camera, None)


class OverlayVideo:
    """A context manager; the file appears when the block ends without an error."""

    def __init__(self, path: Path, fps: float, stage: Stage) -> None:
        self._path, self._fps, self._stage = path, fps, stage
        self._stack = ExitStack()
        self._picture: OverlayPicture | None = None

    def __enter__(self) -> OverlayVideo:
        return self

    def __exit__(self, *error: Any) -> None:
        self._stack.__exit__(*error)

    def write(
        self, views: Sequence[View], skeletons: Skeletons, caption: str = "", trail: np.ndarray | None = None
    ) -> None:
        """Add a frame at `skeletons.stamp`. Every call has the same cameras, in order; they may move."""
        if self._picture is None:
            self._picture = OverlayPicture([view.camera for view in views], self._stage)
            self._encode = self._stack.enter_context(video_writer(self._path, *self._picture.size, self._fps))
        self._encode(self._picture.draw(views, skeletons, caption, trail), skeletons.stamp)


class OverlayPicture:
    def __init__(self, cameras: Sequence[Camera], stage: Stage) -> None:
        aspect = float(np.median([camera.intrinsics.width / camera.intrinsics.height for camera in cameras]))
        columns, rows, width, height = _grid(len(cameras), aspect)
        panel_height = max(_PANEL_HEIGHT, rows * height)
        top = (panel_height - rows * height) // 2
        self.size = (columns * width + _SCENE_WIDTH + 2 * _GAP, panel_height + _CAPTION_HEIGHT)
        self._canvas = np.full((self.size[1], self.size[0], 3), BACKGROUND, np.uint8)
        self._tiles = []
        for index, camera in enumerate(cameras):
            row, column = divmod(index, columns)
            cell = self._canvas[top + row * height :, column * width :][_GAP:height, _GAP:width]
            self._tiles.append(_fitted(cell, camera))
        self._drawn_at = [-np.inf] * len(cameras)
        self._scene_area = self._canvas[_GAP:panel_height, -_SCENE_WIDTH - _GAP : -_GAP]
        self._scene = SceneView(stage, _SCENE_WIDTH, panel_height - _GAP)

    def draw(
        self, views: Sequence[View], skeletons: Skeletons, caption: str = "", trail: np.ndarray | None = None
    ) -> np.ndarray:
        """The picture, valid until the next call."""
        for index, (view, tile) in enumerate(zip(views, self._tiles, strict=True)):
            if view.content is not None:
                self._drawn_at[index] = skeletons.stamp
            elif skeletons.stamp - self._drawn_at[index] < _HOLD:
                continue
            tile[:] = _draw_view(view, skeletons, tile.shape[1], tile.shape[0])
        self._scene_area[:] = self._scene.draw(skeletons, [view.camera for view in views], trail)
        self._canvas[-_CAPTION_HEIGHT:] = BACKGROUND
        drawing.draw_text(self._canvas, caption, (12, self.size[1] - 14), TEXT, 0.6)
        return self._canvas


def _grid(count: int, aspect: float) -> tuple[int, int, int, int]:
    """Columns, rows, and a cell's even width and height, for the largest images that fit."""

    def cell_height(columns: int) -> float:
        return min(_GRID_BOX[0] / columns / aspect, _GRID_BOX[1] / -(-count // columns), _PANEL_HEIGHT)

    # A row less is worth slightly smaller images: the 3d view gains nothing from height.
    columns = max(
        range(1, count + 1), key=lambda columns: cell_height(columns) / (-(-count // columns)) ** 0.3
    )
    height = cell_height(columns)
    return columns, -(-count // columns), int(height * aspect) // 2 * 2, int(height) // 2 * 2


def _fitted(cell: np.ndarray, camera: Camera) -> np.ndarray:
    """The middle of a cell, in the shape of the camera's images."""
    shape = np.array([camera.intrinsics.height, camera.intrinsics.width])
    height, width = np.maximum(1, np.round(shape * (cell.shape[:2] / shape).min())).astype(int)
    top, left = (cell.shape[0] - height) // 2, (cell.shape[1] - width) // 2
    return cell[top : top + height, left : left + width]


def _draw_view(view: View, skeletons: Skeletons, width: int, height: int) -> np.ndarray:
    camera, content = view.camera, view.content
    scale = np.array([width / camera.intrinsics.width, height / camera.intrinsics.height])
    line = int(np.clip(round(max(width, height) / 260), 1, 3))
    text = 0.36 if line == 1 else 0.48
    if isinstance(content, np.ndarray):
        tile = _resized(content, width, height)
    else:
        tile = np.full((height, width, 3), PANEL, np.uint8)
    if isinstance(content, Detections):
        for keypoints in content.keypoints:
            drawing.draw_bones(
                tile, (keypoints + 0.5) * scale - 0.5, drawing.blend(PANEL, MUTED, 0.6), line + 4
            )
    if content is not None:
        distances = np.linalg.norm(pelvis(skeletons.joints) - camera.position, axis=-1)
        everyone = (camera.project(skeletons.joints) + 0.5) * scale - 0.5
        for index in np.argsort(-distances):
            lift = 0.16 * camera.intrinsics.focal * scale[1] / max(distances[index], 1.0)  # clears the head
            pixels, track_id = everyone[index], int(skeletons.ids[index])
            drawing.draw_body(tile, pixels, track_id, line)
            drawing.draw_face(tile, pixels, drawing.track_colour(track_id))
            drawing.draw_track_number(tile, pixels, track_id, lift, text)
    name = camera.name if content is not None else f"{camera.name}: no frame"
    drawing.draw_label(tile, name, (0, height), TEXT, BACKGROUND, text)
    return tile


def _resized(image: np.ndarray, width: int, height: int) -> np.ndarray:
    """Halving first averages pixels as INTER_AREA does, at a fraction of its cost."""
    while image.shape[1] >= 2 * width and image.shape[0] >= 2 * height:
        image = cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2))
    return cv2.resize(image, (width, height))
