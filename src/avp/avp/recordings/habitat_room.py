"""A Habitat recording's depth images, fused into a room."""

from collections.abc import Callable
from dataclasses import replace
from itertools import product

import numpy as np
from scipy.ndimage import binary_closing, uniform_filter1d
from scipy.signal import find_peaks
from scipy.spatial.transform import Rotation

from avp.compiled import kernel
from avp.errors import InputError
from avp.geometry.camera import Camera
from avp.geometry.transforms import apply, invert, rigid
from avp.recordings.habitat import HabitatRecording
from avp.recordings.prepared.room import (
    CELL,
    FREE,
    LAYERS,
    OCCUPIED,
    PERSON_RADIUS,
    SHOE_HEIGHT,
    UNSEEN,
    Room,
)

SECONDS_A_FRAME = 0.02  # about, at 512x512 on one core
_WIDEST_WALK = 50.0  # m; its grid then takes 100 MB

_REACH = 6.0  # m from a camera; farther pixels are wider than a cell
_SURFACE_PIXELS = 256  # across an image, at least, that mark surfaces: a cell apart at `_REACH`
_STOREY = 1.5  # m between cameras' heights, from which they may be on different floors
_SAMPLED_FRAMES = 40  # for the floor, and for the check that frames agree
_SAMPLED_PIXELS = 64  # across each

_EYE_HEIGHTS = (0.1, 2.5)  # m above the floor
_HEIGHT_BIN = 0.01  # m
_SLOPES = np.linspace(-0.05, 0.05, 21).tolist()  # scans lean: Replica's apartment by 0.02
_FLOOR_SHARE = 0.3  # of the largest level surface: a bed may show more than the floor around it
_FLOOR_CONTRAST = 3.0  # against the median height, which has only walls
_FLOOR_GAP = 5  # cells; narrower gaps in the floor lie between far pixels

_SEEN_THROUGH = 0.15  # m by which a frame must see beyond another's surface to contradict it
_MOST_CONTRADICTED = 0.08  # share of points. Edges alone make 0.02, and a lens 5 degrees off makes 0.12


def room_of(recording: HabitatRecording, name: str, progress: Callable[[], object] = lambda: None) -> Room:
    """`progress` is called after each frame."""
    eyes = np.array([camera.position for camera in recording.cameras])
    _check_extent(recording, eyes)
    sampled = np.unique(np.linspace(0, len(recording) - 1, _SAMPLED_FRAMES).astype(int))
    points = [
        _surface(recording.cameras[index], recording.depth(index), _SAMPLED_PIXELS) for index in sampled
    ]
    _check_agreement(recording, sampled, points)
    T_room_recording = _level(recording, np.concatenate(points), np.median(eyes, axis=0))

    eyes = apply(T_room_recording, eyes)
    corner = np.append(eyes[:, :2].min(axis=0) - _REACH, 0.0)
    sides = np.ceil((np.ptp(eyes[:, :2], axis=0) + 2 * _REACH) / CELL).astype(int) + 1
    cells, ground = np.full((*sides, LAYERS), UNSEEN, np.uint8), np.zeros(sides, bool)
    for index, recorded in enumerate(recording.cameras):
        camera = replace(recorded, T_world_camera=T_room_recording @ recorded.T_world_camera)
        depth = recording.depth(index)
        surface = _surface(camera, depth, _SURFACE_PIXELS) - corner
        x, y, z = (surface / CELL).astype(int).T
        low = np.abs(surface[:, 2]) < SHOE_HEIGHT
        solid = (surface[:, 2] >= SHOE_HEIGHT) & (z < LAYERS)
        ground[x[low], y[low]] = True
        cells[x[solid], y[solid], z[solid]] = OCCUPIED
        _carve(cells, camera.position - corner, camera.rotation.copy(), camera.intrinsics.K, depth)
        progress()

    ground = binary_closing(ground, np.ones((_FLOOR_GAP, _FLOOR_GAP))) | ground
    seen = np.argwhere(cells.any(axis=-1) | ground)
    kept = tuple(map(slice, seen.min(axis=0), seen.max(axis=0) + 1))
    corner = corner[:2] + seen.min(axis=0) * CELL
    room = Room(name, cells[kept].copy(), ground[kept].copy(), corner, T_room_recording)
    if not len(room.standing_places(PERSON_RADIUS)):
        raise InputError(
            f"{recording.folder} shows no place for a person: {2 * PERSON_RADIUS:g} m of floor across, "
            "free up to head height. Check the depth's unit, or record more of the room."
        )
    return room


def _check_extent(recording: HabitatRecording, eyes: np.ndarray) -> None:
    *across, rise = np.ptp(eyes, axis=0)
    if max(across) > _WIDEST_WALK:
        raise InputError(
            f"{recording.folder} spans {max(across):.4g} m, and a room at most {_WIDEST_WALK:g} m. "
            "Check that its positions are in metres, or split it."
        )
    if rise > _STOREY:
        bottom, top = (recording.depth_files[int(pick(eyes[:, 2]))] for pick in (np.argmin, np.argmax))
        raise InputError(
            f"{recording.folder} spans floors: frame {top.stem} "
            f"is {rise:.1f} m above frame {bottom.stem}. "
            "Check that y is up, or split it into a recording for each floor."
        )


def _surface(camera: Camera, depth: np.ndarray, pixels_across: int) -> np.ndarray:
    """(N, 3) points in the world, within reach."""
    stride = max(depth.shape[1] // pixels_across, 1)
    rows, columns = np.mgrid[: depth.shape[0] : stride, : depth.shape[1] : stride]
    plane = camera.intrinsics.normalize(np.stack([columns, rows], axis=-1))
    points = np.dstack([plane, np.ones(rows.shape)]) * depth[::stride, ::stride, None]
    return apply(camera.T_world_camera, points[np.einsum("yxi,yxi->yx", points, points) < _REACH**2])


def _check_agreement(recording: HabitatRecording, sampled: np.ndarray, points: list[np.ndarray]) -> None:
    """With a wrong unit, lens or pose, frames see through each other's surfaces."""
    compared = contradicted = 0
    for place, index in enumerate(sampled):
        camera, depth = recording.cameras[index], recording.depth(index)
        others = np.concatenate([np.zeros((0, 3)), *points[:place], *points[place + 1 :]])[::7]
        others = apply(invert(camera.T_world_camera), others)
        pixels = camera.intrinsics.project(others)
        shown = camera.intrinsics.contains(pixels)
        columns, rows = np.minimum(pixels[shown] + 0.5, np.array(depth.shape[::-1]) - 1).astype(int).T
        beyond = depth[rows, columns] - others[shown, 2]
        compared += int((beyond > -_SEEN_THROUGH).sum())  # the rest are hidden
        contradicted += int((beyond > _SEEN_THROUGH).sum())
    if contradicted > _MOST_CONTRADICTED * compared:
        raise InputError(
            f"The frames of {recording.folder} disagree on {contradicted / compared:.0%} of what they share. "
            "Check the depth's unit, that the field of view is 90 degrees, and that poses are the sensor's."
        )


def _level(recording: HabitatRecording, points: np.ndarray, eye: np.ndarray) -> np.ndarray:
    """`T_room_recording`, which puts the floor at z = 0. It is the lowest large flat surface below `eye`."""
    x, y, z = (points[points[:, 2] < eye[2]] - eye).T
    bins = np.arange(-_EYE_HEIGHTS[1], -_EYE_HEIGHTS[0], _HEIGHT_BIN)

    def profile(slope: tuple[float, float]) -> np.ndarray:
        heights = z - slope[0] * x - slope[1] * y
        return np.histogram(heights, len(bins) - 1, (bins[0], bins[-1]))[0].astype(float)

    slope = max(product(_SLOPES, repeat=2), key=lambda slope: (profile(slope) ** 2).sum())
    counts = uniform_filter1d(profile(slope), 3)
    least = max(_FLOOR_SHARE * counts.max(), _FLOOR_CONTRAST * np.median(counts[counts > 0.1].tolist() or 1))
    peaks, _ = find_peaks(counts, height=least)
    if not len(peaks):
        raise InputError(
            f"{recording.folder} shows no floor {_EYE_HEIGHTS[0]:g} to {_EYE_HEIGHTS[1]:g} m below its "
            "camera. Check the depth's unit, and that y is up."
        )
    terms = np.column_stack([x, y, np.ones_like(x)])
    on_floor = np.abs(z - terms @ [*slope, bins[peaks[0]]]) < CELL
    *slopes, height = np.linalg.lstsq(terms[on_floor], z[on_floor], rcond=None)[0]
    rotation = Rotation.align_vectors([[0, 0, 1]], [[-slopes[0], -slopes[1], 1]])[0].as_matrix()
    return rigid(rotation, eye * [1, 1, 0] - rotation @ (eye + np.array([0, 0, height])))


@kernel
def _carve(
    cells: np.ndarray, eye: np.ndarray, rotation: np.ndarray, K: np.ndarray, depth: np.ndarray
) -> None:
    """Free each unseen cell whose middle is in front of its pixel's surface. Rays would leave gaps."""
    height, width = depth.shape
    reach, eye_x, eye_y = int(_REACH / CELL), int(eye[0] / CELL), int(eye[1] / CELL)
    for x in range(max(eye_x - reach, 0), min(eye_x + reach, cells.shape[0])):
        for y in range(max(eye_y - reach, 0), min(eye_y + reach, cells.shape[1])):
            east, north = (x + 0.5) * CELL - eye[0], (y + 0.5) * CELL - eye[1]
            for z in range(LAYERS):
                up = (z + 0.5) * CELL - eye[2]
                ahead = east * rotation[0, 2] + north * rotation[1, 2] + up * rotation[2, 2]
                if ahead <= 0 or cells[x, y, z] != UNSEEN or east**2 + north**2 + up**2 > _REACH**2:
                    continue
                right = east * rotation[0, 0] + north * rotation[1, 0] + up * rotation[2, 0]
                down = east * rotation[0, 1] + north * rotation[1, 1] + up * rotation[2, 1]
                column, row = K[0, 0] * right / ahead + K[0, 2] + 0.5, K[1, 1] * down / ahead + K[1, 2] + 0.5
                if 0 <= column < width and 0 <= row < height and ahead < depth[int(row), int(column)]:
                    cells[x, y, z] = FREE
