"""The furniture, as coloured triangles.

A piece is modelled facing its wall: x runs to the right, y from the wall (0) into the room (negative), z up.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from avp.sim.room import EAST, HALF_WIDTH, NORTH, SOUTH, WEST
from avp.sim.vectors import unit

Colour = tuple[int, int, int]
#: (N, 3, 3, 3): for each triangle's corners, a position, a normal and a colour from 0 to 1.
Triangles = np.ndarray

_OAK, _WALNUT, _WHITE, _BLACK = (196, 154, 106), (112, 76, 52), (238, 236, 230), (36, 37, 41)
_MUSTARD, _RUST, _SLATE, _TEAL = (222, 170, 66), (186, 98, 66), (112, 124, 142), (58, 112, 120)
_BOOKS = [_MUSTARD, _RUST, _SLATE, _TEAL, _WHITE, (150, 56, 56), (52, 72, 112), (214, 200, 170)]


@dataclass(frozen=True, eq=False)
class Piece:
    wall: int
    along: float  # m to the right of the wall's middle
    model: Triangles

    def in_room(self) -> Triangles:
        placed = self.model.copy()
        placed[:, :, 0] += [self.along, HALF_WIDTH, 0.0]
        placed[:, :, :2] = (
            placed[:, :, :2] @ Rotation.from_rotvec([0, 0, self.wall * np.pi / 2]).as_matrix().T
        )
        return placed


def furnish() -> list[Piece]:
    random = np.random.default_rng(0)
    layout = {
        EAST: [(-4.3, _plant(random, 1.7)), (-1.7, _lamp()), (0.0, _sofa(2.5, _TEAL)),
               (1.75, _table(0.5, 0.5)), (1.75, _plant(random, 0.5, 0.5)), (4.2, _plant(random, 1.4))],
        NORTH: [(-3.0, _bookcase(random)), (-1.75, _bookcase(random)), (1.0, _sideboard(2.2, _WALNUT)),
                (1.0, _screen(1.4, 0.72)), (3.0, _sofa(1.0, _MUSTARD))],
        WEST: [(-2.6, _sideboard(1.8, _WHITE)), (-3.1, _plant(random, 0.6, 0.72)), (2.2, _sofa(2.0, _SLATE)),
               (3.7, _lamp())],
        SOUTH: [(-2.8, _bookcase(random)), (0.0, _table(1.8, 0.75)), (-0.2, _screen(0.62, 0.75)),
                (0.65, _plant(random, 0.4, 0.75)), (2.4, _sofa(1.0, _RUST)), (4.2, _plant(random, 1.6))],
    }  # fmt: skip
    return [Piece(wall, along, model) for wall, pieces in layout.items() for along, model in pieces]


def _surface(grid: np.ndarray, colour: Colour, normals: np.ndarray | None = None) -> Triangles:
    """Triangles over a (rows, columns, 3) grid of points; flat-shaded unless it comes with normals."""
    points = np.stack(
        [grid, grid if normals is None else normals, np.broadcast_to(colour, grid.shape) / 255], -2
    )
    a, b, c, d = points[:-1, :-1], points[:-1, 1:], points[1:, 1:], points[1:, :-1]
    triangles = np.stack([a, b, c, a, c, d], axis=2).reshape(-1, 3, 3, 3)
    facing = np.cross(triangles[:, 1, 0] - triangles[:, 0, 0], triangles[:, 2, 0] - triangles[:, 0, 0])
    if normals is None:
        triangles[:, :, 1] = unit(facing)[:, None]
    return triangles[np.linalg.norm(facing, axis=-1) > 1e-9]


def _box(x: Sequence[float], y: Sequence[float], z: Sequence[float], colour: Colour) -> Triangles:
    ring = np.array([(x[0], y[0]), (x[1], y[0]), (x[1], y[1]), (x[0], y[1]), (x[0], y[0])])
    sides = np.array([np.column_stack([ring, np.full(5, height)]) for height in z])
    lids = sides[0, [[0, 3], [1, 2]]], sides[1, [[0, 1], [3, 2]]]
    return np.concatenate([_surface(grid, colour) for grid in (sides, *lids)])


def _cushion(x: Sequence[float], y: Sequence[float], z: Sequence[float], colour: Colour) -> Triangles:
    """A box with rounded edges."""
    around = np.radians([0, 90, 90, 180, 180, 270, 270, 360, 360])
    corners = np.radians([45, 45, 135, 135, 225, 225, 315, 315, 45])
    rise = np.radians([-90, -90, 0, 0, 90, 90])[:, None]
    normals = np.stack(
        np.broadcast_arrays(np.cos(rise) * np.cos(around), np.cos(rise) * np.sin(around), np.sin(rise)), -1
    )
    signs = np.empty_like(normals)
    signs[..., 0], signs[..., 1] = np.sign(np.cos(corners)), np.sign(np.sin(corners))
    signs[:3, :, 2], signs[3:, :, 2] = -1, 1
    signs[[0, -1], :, :2] = 0  # the middles of the bottom and the top
    bounds, radius = np.array([x, y, z]), 0.045
    grid = bounds.mean(axis=1) + signs * (np.ptp(bounds, axis=1) / 2 - radius) + radius * normals
    return _surface(grid, colour, normals)


def _turned(profile: Sequence[tuple[float, float]], y: float, colour: Colour) -> Triangles:
    """A round shape, from (radius, height) pairs that run upwards."""
    angles = np.linspace(0, 2 * np.pi, 13)
    outward = np.stack([np.cos(angles), np.sin(angles), np.zeros_like(angles)], axis=-1)
    return _surface(np.array([radius * outward + [0, y, height] for radius, height in profile]), colour)


def _legs(half_width: float, depth: float, height: float, colour: Colour) -> list[Triangles]:
    return [
        _box((x - 0.025, x + 0.025), (y - 0.025, y + 0.025), (0, height), colour)
        for x in (0.07 - half_width, half_width - 0.07)
        for y in (0.07 - depth, -0.1)
    ]


def _sofa(width: float, colour: Colour) -> Triangles:
    half, inner = width / 2, width / 2 - 0.16
    parts = [
        *_legs(half, 0.85, 0.15, _WALNUT),
        _cushion((-half, half), (-0.85, -0.03), (0.13, 0.32), colour),
        _cushion((-half, -inner), (-0.87, -0.03), (0.2, 0.64), colour),
        _cushion((inner, half), (-0.87, -0.03), (0.2, 0.64), colour),
    ]
    seats = np.linspace(-inner, inner, round(width / 0.85) + 1)
    for seat in np.column_stack([seats[:-1], seats[1:]]):
        parts += [_cushion(seat, (-0.88, -0.2), (0.31, 0.47), colour)]
        parts += [_cushion(seat, (-0.28, -0.03), (0.3, 0.9), colour)]
    if width > 1.5:
        parts += [_cushion((0.03 - inner, 0.43 - inner), (-0.43, -0.28), (0.46, 0.8), _MUSTARD)]
        parts += [_cushion((inner - 0.43, inner - 0.03), (-0.43, -0.28), (0.46, 0.8), _WHITE)]
    return np.concatenate(parts)


def _table(width: float, height: float) -> Triangles:
    top = _box((-width / 2, width / 2), (-0.7, -0.03), (height - 0.04, height), _OAK)
    return np.concatenate([top, *_legs(width / 2, 0.7, height - 0.04, _BLACK)])


def _sideboard(width: float, colour: Colour) -> Triangles:
    half = width / 2
    parts = [*_legs(half, 0.6, 0.18, _BLACK), _box((-half, half), (-0.6, -0.02), (0.18, 0.72), _WALNUT)]
    for left in np.linspace(-half, half, 5)[:-1]:
        parts += [_box((left + 0.015, left + width / 4 - 0.015), (-0.62, -0.6), (0.21, 0.69), colour)]
        parts += [_box((left + 0.17, left + width / 4 - 0.17), (-0.64, -0.62), (0.6, 0.62), _MUSTARD)]
    return np.concatenate(parts)


def _screen(width: float, base: float) -> Triangles:
    panel = _box((-width / 2, width / 2), (-0.28, -0.25), (base + 0.1, base + 0.1 + 0.57 * width), _BLACK)
    stand = _turned([(0.14, base), (0.02, base + 0.02), (0.02, base + 0.2)], -0.22, _SLATE)
    return np.concatenate([panel, stand])


def _bookcase(random: np.random.Generator) -> Triangles:
    parts = [_box((-0.58, 0.58), (-0.04, -0.02), (0, 2.05), _WALNUT)]
    parts += [_box((x, x + 0.03), (-0.37, -0.02), (0, 2.08), _OAK) for x in (-0.6, 0.57)]
    shelves = np.linspace(0.05, 2.05, 6)
    parts += [_box((-0.57, 0.57), (-0.36, -0.04), (z, z + 0.03), _OAK) for z in shelves]
    for z in shelves[:-1] + 0.03:
        x, end = random.uniform(-0.65, -0.3), random.uniform(0.1, 0.48)
        while (x := max(x, -0.56)) < end:
            width, colour = random.uniform(0.04, 0.085), _BOOKS[random.integers(len(_BOOKS))]
            parts += [_box((x, x + width), (-0.3, -0.06), (z, z + random.uniform(0.2, 0.31)), colour)]
            x += width
    return np.concatenate(parts)


def _lamp() -> Triangles:
    stand = _turned([(0.17, 0), (0.17, 0.02), (0.015, 0.04), (0.015, 1.45)], -0.4, _BLACK)
    shade = _turned([(0, 1.42), (0.24, 1.42), (0.16, 1.74), (0, 1.74)], -0.4, (360, 325, 250))  # it glows
    return np.concatenate([stand, shade])


def _plant(random: np.random.Generator, height: float, base: float = 0.0) -> Triangles:
    pot, radius = 0.24 * height, 0.12 * height
    parts = [_turned([(0.75 * radius, base), (radius, base + pot), (0, base + 0.9 * pot)], -0.45, _WHITE)]
    along = np.linspace(0, 1, 6)[:, None]
    for leaf in range(round(10 + 9 * height)):
        angle, spread = 2.4 * leaf, random.uniform(0.2, 1.0)  # the golden angle, as real leaves grow
        outward = np.array([np.cos(angle), np.sin(angle), 0.0])
        rib = [0, -0.45, base + 0.9 * pot] + min(0.4, 0.4 * height) * spread * along**2 * outward
        rib[:, 2:] += (height - pot) * (1.1 - 0.55 * spread) * np.sin(1.7 * along)
        blade = 0.045 * height * np.sin(np.pi * along**1.6) * np.array([-outward[1], outward[0], 0.0])
        shade = random.uniform(0.75, 1.25)
        green = (int(62 * shade), int(122 * shade), int(66 * shade))
        grid = np.stack([rib - blade, rib + blade], axis=1)
        parts += [_surface(grid, green), _surface(grid[:, ::-1], green)]
    return np.concatenate(parts)
