"""A page on loopback that draws MarkerArray messages, as RViz does, beside a camera's image."""

import contextlib
import io
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from visualization_msgs.msg import Marker, MarkerArray

from avp.recordings.messages import from_point
from avp.ros.private_server import PrivateServer

_IMAGE_WIDTH = 480  # px, at most; about the width of the page's panel
_GRID = (95, 95, 100)
_DRAWN = (Marker.LINE_LIST, Marker.SPHERE_LIST, Marker.TEXT_VIEW_FACING)


class MarkerScene:
    """Draws line lists, sphere lists and text, taking every marker to be in the world's frame."""

    def __init__(self, port: int, cameras: Sequence[str]) -> None:
        with contextlib.redirect_stdout(io.StringIO()):  # viser's banner
            self._server = PrivateServer(port)
        self.address = f"http://127.0.0.1:{self._server.get_port()}"
        self._drawn: dict[tuple[str, int], tuple[Marker, Any]] = {}
        gui, scene = self._server.gui, self._server.scene
        gui.configure_theme(control_width="large", dark_mode=True, show_logo=False, show_share_button=False)
        scene.configure_environment_map(None)  # nothing here is lit
        scene.add_grid("/floor", cell_size=1, cell_color=_GRID, section_color=_GRID, shadow_opacity=0)
        self._server.initial_camera.position = (-3.0, -8.5, 5.5)
        self._server.initial_camera.look_at = (1.6, -0.9, 0.6)  # off centre, to clear the panel
        self._server.initial_camera.fov = 0.8  # rad
        self._choice = gui.add_dropdown("Camera", cameras) if cameras else None
        self._picture = gui.add_image(np.zeros((1, 1, 3), np.uint8), format="jpeg", visible=False)

    @property
    def watched(self) -> bool:
        return bool(self._server.get_clients())

    @property
    def camera(self) -> str | None:
        """The camera whose image the user has chosen."""
        return self._choice.value if self._choice else None

    def show(self, image: np.ndarray) -> None:
        height, width = image.shape[:2]
        if width > _IMAGE_WIDTH:
            image = cv2.resize(image, (_IMAGE_WIDTH, max(1, height * _IMAGE_WIDTH // width)))
        self._picture.image = image
        self._picture.visible = True

    def draw(self, message: MarkerArray) -> None:
        """Only what differs from the last message is sent to the browser."""
        wanted = {key: marker for key, (marker, _) in self._drawn.items()}
        for marker in message.markers:
            if marker.action == Marker.DELETEALL:
                wanted = {key: kept for key, kept in wanted.items() if marker.ns not in ("", kept.ns)}
            elif marker.action == Marker.ADD and marker.type in _DRAWN:
                wanted[marker.ns, marker.id] = marker
            else:
                wanted.pop((marker.ns, marker.id), None)
        with self._server.atomic():
            for key, (marker, _) in list(self._drawn.items()):
                if key not in wanted or _style(wanted[key]) != _style(marker):
                    self._drawn.pop(key)[1].remove()
            for key, marker in wanted.items():
                handle = self._drawn[key][1] if key in self._drawn else self._add(marker)
                _place(handle, marker)
                self._drawn[key] = marker, handle

    def close(self) -> None:
        with contextlib.redirect_stdout(io.StringIO()):
            self._server.stop()

    def _add(self, marker: Marker) -> Any:
        name, scene = f"/markers/{marker.ns.replace('/', '|')} {marker.id}", self._server.scene
        colour = np.clip([marker.color.r, marker.color.g, marker.color.b], 0, 1)
        if marker.type == Marker.LINE_LIST:
            return scene.add_line_segments(name, _points(marker), colour, thickness=marker.scale.x)
        if marker.type == Marker.SPHERE_LIST:
            return scene.add_point_cloud(
                name,
                _points(marker),
                colour,
                point_size=marker.scale.x,
                point_shape="circle",
                precision="float32",
            )
        return scene.add_label(
            name,
            marker.text,
            font_size_mode="scene",
            font_scene_height=marker.scale.z,
            anchor="center-center",
        )


def _style(marker: Marker) -> tuple:
    """What a drawn marker cannot change without being drawn anew."""
    return marker.type, marker.scale, marker.color, marker.text


def _place(handle: Any, marker: Marker) -> None:
    """viser sends an assigned value only if it has changed."""
    turn = marker.pose.orientation
    handle.wxyz = turn.w, turn.x, turn.y, turn.z
    handle.position = from_point(marker.pose.position)
    if marker.type != Marker.TEXT_VIEW_FACING:
        handle.points = _points(marker)


def _points(marker: Marker) -> np.ndarray:
    points = np.array([(point.x, point.y, point.z) for point in marker.points], np.float32).reshape(-1, 3)
    return points[: len(points) // 2 * 2].reshape(-1, 2, 3) if marker.type == Marker.LINE_LIST else points
