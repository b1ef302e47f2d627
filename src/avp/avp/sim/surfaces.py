"""The floor, walls and ceiling, painted with their light and shadows already in them."""

from dataclasses import dataclass

import cv2
import numpy as np

from avp.sim.furniture import Colour, Piece
from avp.sim.room import EAST, HALF_WIDTH, HEIGHT, NORTH, SOUTH, TAKEOFF_SPOT, WEST

_TEXELS = 100  # a metre: about a pixel each, seen from the middle of the room
_TRIM = (244, 242, 236)
_WALL_PAINT = {NORTH: (176, 192, 180), WEST: (226, 214, 198), SOUTH: (222, 216, 206), EAST: (234, 226, 212)}
_ART = [(222, 170, 66), (186, 98, 66), (58, 112, 120), (44, 58, 88), (206, 190, 166)]
# Metres to the right of each wall's middle:
_WINDOWS = {EAST: (-2.9, 2.9), SOUTH: (0.0,), NORTH: (), WEST: ()}
_PICTURES = {EAST: (-0.55, 0.55), SOUTH: (2.4, 3.4), NORTH: (3.0,), WEST: (-2.6, 1.7, 2.7)}


@dataclass(frozen=True, eq=False)
class Surface:
    corners: np.ndarray  # (4, 3) m: the image's first row from start to end, then its last row
    image: np.ndarray  # (H, W, 3) uint8


class _Canvas:
    """An image to paint on in metres: x from wall to wall, y upwards from `bottom`."""

    def __init__(self, bottom: float, top: float, colour: Colour) -> None:
        self._origin = np.array([-HALF_WIDTH, bottom])
        self.x = np.arange(-HALF_WIDTH, HALF_WIDTH, 1 / _TEXELS, dtype=np.float32)[None]
        self.y = np.arange(bottom, top, 1 / _TEXELS, dtype=np.float32)[:, None]
        self.image = np.full((self.y.size, self.x.size, 3), colour, np.float32)

    def area(self, left: float, bottom: float, right: float, top: float) -> np.ndarray:
        """That part of the image, to assign to."""
        corners = (np.array([[left, bottom], [right, top]]) - self._origin) * _TEXELS
        (x0, y0), (x1, y1) = corners.round().astype(int).clip(min=0)
        return self.image[y0:y1, x0:x1]

    def disc(self, x: float, y: float, radius: float, colour: Colour) -> None:
        centre = ((np.array([x, y]) - self._origin) * _TEXELS).round().astype(int)
        cv2.circle(self.image, centre.tolist(), round(radius * _TEXELS), colour, cv2.FILLED)

    def shade(self, boxes: list[np.ndarray], strength: float, blur: float) -> None:
        """Darken (left, bottom, right, top) boxes, with edges `blur` metres soft. Below 0 it lightens."""
        mask = np.zeros(self.image.shape[:2], np.float32)
        for left, bottom, right, top in boxes:
            columns = np.tanh((self.x - left) / blur) - np.tanh((self.x - right) / blur)
            rows = np.tanh((self.y - bottom) / blur) - np.tanh((self.y - top) / blur)
            np.maximum(mask, rows * (columns / 4), out=mask)
        self.image *= (1 - strength * mask)[..., None]

    def grain(self, random: np.random.Generator, strength: float, length: int = 1) -> None:
        """Speckle, drawn out `length` texels along x."""
        height, width = self.image.shape[:2]
        noise = cv2.resize(random.standard_normal((height, width // length), np.float32), (width, height))
        self.image *= (1 + strength * noise)[..., None]

    def finished(self) -> np.ndarray:
        """The image, darker towards the room's corners."""
        to_side = HALF_WIDTH - np.abs(self.x)
        to_end = np.minimum(self.y - self.y[0], self.y[-1] - self.y)
        light = (1 - 0.16 * np.exp(-to_side / 0.5)) * (1 - 0.14 * np.exp(-to_end / 0.35))
        return cv2.convertScaleAbs(self.image * light[..., None])


def paint_surfaces(furniture: list[Piece]) -> list[Surface]:
    random = np.random.default_rng(0)
    square = HALF_WIDTH * np.array([[-1.0, -1, 0], [1, -1, 0], [-1, 1, 0], [1, 1, 0]])
    lift = np.array([0.0, 0.0, HEIGHT])
    surfaces = [Surface(square, _floor(furniture, random)), Surface(square[[1, 0, 3, 2]] + lift, _ceiling())]
    for wall, ends in {NORTH: [2, 3], WEST: [0, 2], SOUTH: [1, 0], EAST: [3, 1]}.items():
        against = [piece for piece in furniture if piece.wall == wall]
        surfaces.append(Surface(np.vstack([square[ends], square[ends] + lift]), _wall(wall, against, random)))
    return surfaces


def _extent(points: np.ndarray) -> np.ndarray:
    """Left, bottom, right and top of (..., 2) points."""
    flat = points.reshape(-1, 2)
    return np.concatenate([flat.min(axis=0), flat.max(axis=0)])


def _floor(furniture: list[Piece], random: np.random.Generator) -> np.ndarray:
    canvas = _Canvas(-HALF_WIDTH, HALF_WIDTH, (150, 116, 84))
    for y in np.arange(-HALF_WIDTH, HALF_WIDTH, 0.18):
        for x in np.arange(-HALF_WIDTH - random.uniform(0, 1.6), HALF_WIDTH, 1.6):
            canvas.area(x, y, x + 1.59, y + 0.17)[:] = np.array([196, 160, 120]) * random.normal(1, 0.04)
    canvas.grain(random, 0.03, length=25)
    rug = [(2.0, (96, 112, 128)), (1.86, (214, 208, 196)), (1.8, (96, 112, 128)), (1.72, (172, 178, 182))]
    for radius, colour in rug:
        canvas.disc(0.0, 0.0, radius, colour)
    for radius, colour in [(0.32, (52, 56, 64)), (0.27, (240, 150, 50)), (0.23, (52, 56, 64))]:
        canvas.disc(*TAKEOFF_SPOT, radius, colour)
    canvas.grain(random, 0.022)
    canvas.shade([_extent(piece.in_room()[:, :, 0, :2]) for piece in furniture], 0.45, 0.14)
    daylight = [np.array([2.3, -along - 0.75, 4.1, -along + 0.75]) for along in _WINDOWS[EAST]]
    canvas.shade(daylight, -0.2, 0.12)
    return canvas.finished()


def _ceiling() -> np.ndarray:
    canvas = _Canvas(-HALF_WIDTH, HALF_WIDTH, (222, 220, 216))
    lights = [np.array([x - 0.6, y - 0.15, x + 0.6, y + 0.15]) for x in (-2.5, 2.5) for y in (-3, 0, 3)]
    canvas.shade(lights, -0.2, 0.6)
    for light in lights:
        canvas.area(*(light + np.array([-0.04, -0.04, 0.04, 0.04])))[:] = 190
        canvas.area(*light)[:] = (255, 254, 246)
    return canvas.finished()


def _wall(wall: int, furniture: list[Piece], random: np.random.Generator) -> np.ndarray:
    canvas = _Canvas(0.0, HEIGHT, _WALL_PAINT[wall])
    canvas.grain(random, 0.008)
    canvas.area(-HALF_WIDTH, 0, HALF_WIDTH, 0.12)[:] = _TRIM
    canvas.area(-HALF_WIDTH, HEIGHT - 0.1, HALF_WIDTH, HEIGHT)[:] = _TRIM
    for x in _WINDOWS[wall]:
        _window(canvas, x, random)
    for x in _PICTURES[wall]:
        _picture(canvas, x, random)
    if wall == WEST:
        _door(canvas)
    shadows = [_extent(piece.model[:, :, 0, ::2] + [piece.along, -0.08]) for piece in furniture]
    canvas.shade(shadows, 0.2, 0.18)
    return canvas.finished()


def _window(canvas: _Canvas, x: float, random: np.random.Generator) -> None:
    canvas.shade([np.array([x - 1.0, 0.9, x + 1.0, 2.7])], -0.08, 0.5)
    canvas.area(x - 0.86, 0.94, x + 0.86, 2.66)[:] = _TRIM
    view = canvas.area(x - 0.78, 1.02, x + 0.78, 2.58)
    view[:] = np.linspace((232, 242, 250), (150, 196, 244), len(view))[:, None]
    for green, height in [((168, 200, 170), 42), ((122, 168, 116), 22), ((92, 142, 92), 4)]:
        for column in range(0, view.shape[1], 16):
            crown = (column, height + int(random.integers(-10, 10)))
            cv2.circle(view, crown, int(random.integers(14, 24)), green, cv2.FILLED)
    canvas.area(x - 0.025, 1.0, x + 0.025, 2.6)[:] = _TRIM
    canvas.area(x - 0.8, 2.05, x + 0.8, 2.09)[:] = _TRIM
    for left in (x - 1.12, x + 0.8):
        curtain = canvas.area(left, 0.75, left + 0.32, 2.8)
        curtain[:] = np.outer(1 + 0.08 * np.sin(0.7 * np.arange(curtain.shape[1])), (196, 180, 156))
    canvas.area(x - 1.2, 2.8, x + 1.2, 2.83)[:] = 60


def _picture(canvas: _Canvas, x: float, random: np.random.Generator) -> None:
    canvas.shade([np.array([x - 0.4, 1.3, x + 0.4, 2.3])], 0.3, 0.04)
    canvas.area(x - 0.4, 1.33, x + 0.4, 2.33)[:] = 52
    canvas.area(x - 0.37, 1.36, x + 0.37, 2.3)[:] = _TRIM
    first, second, third = (_ART[index] for index in random.permutation(len(_ART))[:3])
    horizon = random.uniform(1.65, 1.85)
    canvas.disc(x + random.uniform(-0.1, 0.1), horizon + 0.18, 0.17, first)
    canvas.area(x - 0.29, 1.44, x + 0.29, horizon)[:] = second
    canvas.area(x - 0.29, 1.44, x + random.uniform(-0.1, 0.2), horizon - 0.12)[:] = third


def _door(canvas: _Canvas) -> None:
    canvas.area(-0.56, 0, 0.56, 2.18)[:] = _TRIM
    canvas.area(-0.47, 0, 0.47, 2.09)[:] = (150, 108, 72)
    for bottom, top in [(0.2, 0.9), (1.1, 1.92)]:
        canvas.area(-0.32, bottom, 0.32, top)[:] = (134, 94, 62)
    canvas.area(0.28, 0.99, 0.42, 1.02)[:] = 215
