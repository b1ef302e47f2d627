"""A camera's intrinsics, from views of a ChArUco board."""

import logging
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from avp.errors import InputError
from avp.geometry.camera import Intrinsics
from avp.pipeline.calibrate.board import Board, BoardView

_log = logging.getLogger(__name__)

_FEWEST_VIEWS, _MOST_VIEWS = 10, 50  # more cost time and add little
_LEAST_MOVE = 0.03  # of the image's diagonal, by which a view's corners differ from every other's
_LEAST_TILT = np.radians(20)  # between two of the boards; parallel ones leave the focal length open
_WORST_SIGMA = 0.01  # of the focal length, in it or in the principal point
_LEAST_COVERAGE, _GOOD_COVERAGE = 0.25, 0.6  # of the image; distortion beyond the corners seen is a guess
_GOOD_ERROR, _WORST_ERROR = 0.001, 0.003  # of the diagonal: 0.8 and 2.4 px at 640x480
_STRAY_VIEW = 3.0  # times the median view's error: blurred, or bent by a rolling shutter
_WORTHWHILE = 0.9  # of the error, to get under with the highest terms of distortion, which extrapolate wildly
_FISHEYE_FOCALS = (0.2, 0.35, 0.6)  # of the diagonal; OpenCV's fit diverges from a start that is far off
_UNTIL = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 60, 1e-7)


@dataclass(frozen=True, eq=False)
class LensFit:
    intrinsics: Intrinsics
    sigmas: np.ndarray  # (4,) px, of fx, fy, cx and cy
    error: float  # px; root mean square distance from the corners found to those projected
    coverage: float  # share of the image within the corners' hull
    views: int  # that were used


@dataclass(frozen=True, eq=False)
class _Solution:
    error: float
    lens: Intrinsics
    poses: np.ndarray  # (V, 6): each board's rotation vector and place
    terms: int  # of distortion that were free, from the first


def fit_lens(
    images: Iterable[np.ndarray], board: Board, fisheye: bool, on_image: Callable[[], None] = lambda: None
) -> LensFit:
    """From RGB images of one size. Views that cannot settle the lens are refused, with the reason."""
    found, count, size = [], 0, (0, 0)
    for image in images:
        count, size = count + 1, (image.shape[1], image.shape[0])
        if view := board.find(image):
            found.append(view)
        on_image()
    if len(found) < _FEWEST_VIEWS:
        raise InputError(
            f"Too few views: the board {board} shows in {len(found)} of {count} images, and {_FEWEST_VIEWS} "
            "are needed. It must be sharp, near and not mirrored. For another board, see --board."
        )
    diagonal = float(np.hypot(*size))
    if len(views := _distinct(found, _LEAST_MOVE * diagonal)) < _FEWEST_VIEWS:
        raise InputError(
            f"The views are too alike: of {len(found)} with the board, only {len(views)} differ, and "
            f"{_FEWEST_VIEWS} must. Move it all over the image, near and far, and tilt it."
        )
    hull = cv2.convexHull(np.concatenate([view.pixels for view in views]).astype(np.float32))
    coverage = cv2.contourArea(hull) / (size[0] * size[1])
    uncovered = f"The board covered only {coverage:.0%} of the image. Take it to the edges and corners too."
    if coverage < _LEAST_COVERAGE:
        raise InputError(uncovered)

    solution = _solve(views, size, fisheye)
    errors = [
        _misses(view, solution.lens, pose).std() for view, pose in zip(views, solution.poses, strict=True)
    ]
    kept = [
        view for view, error in zip(views, errors, strict=True) if error <= _STRAY_VIEW * np.median(errors)
    ]
    if _FEWEST_VIEWS <= len(kept) < len(views):
        views, solution = kept, _solve(kept, size, fisheye)
    sigmas = _sigmas(views, solution)
    _judge(solution, sigmas, diagonal)
    if coverage < _GOOD_COVERAGE:
        _log.warning(uncovered)
    return LensFit(solution.lens, sigmas, solution.error, coverage, len(views))


def _distinct(views: Sequence[BoardView], least: float) -> list[BoardView]:
    """Each next is the view least like those taken, by the px that their shared corners have moved."""
    pixels = np.full((len(views), max(view.ids.max() for view in views) + 1, 2), np.nan)
    for row, view in zip(pixels, views, strict=True):
        row[view.ids] = view.pixels
    nearest = np.full(len(views), np.inf)
    taken: list[BoardView] = []
    while len(taken) < _MOST_VIEWS and nearest.max() >= least:
        taken.append(views[int(nearest.argmax())])
        moves = np.ma.masked_invalid(np.linalg.norm(pixels - pixels[nearest.argmax()], axis=-1))
        nearest = np.minimum(nearest, moves.mean(axis=1).filled(np.inf))
    return taken


def _solve(views: Sequence[BoardView], size: tuple[int, int], fisheye: bool) -> _Solution:
    plain: list[_Solution] = []
    full: list[_Solution] = []
    for focal in _FISHEYE_FOCALS if fisheye else (None,):
        for solutions, highest in ((plain, False), (full, True)):
            with suppress(cv2.error, InputError):  # it diverged
                solutions.append(_calibrate(views, size, focal, highest))
    if not plain + full:
        raise InputError("No lens fits these views. Tilt the board by 30 degrees or so in each direction.")
    return min(plain + full, key=lambda each: each.error / (1 if each in plain else _WORTHWHILE))


def _calibrate(
    views: Sequence[BoardView], size: tuple[int, int], fisheye_focal: float | None, highest: bool
) -> _Solution:
    points = [view.points[None].astype(np.float32) for view in views]
    pixels = [view.pixels[None].astype(np.float32) for view in views]
    if fisheye_focal is None:
        flags, terms = (0, 5) if highest else (cv2.CALIB_FIX_K3, 4)
        found = cv2.calibrateCamera(
            points, pixels, size, np.eye(3), np.zeros(5), flags=flags, criteria=_UNTIL
        )
    else:
        model, focal = cv2.fisheye, fisheye_focal * np.hypot(*size)
        flags, terms = (0, 4) if highest else (model.CALIB_FIX_K3 | model.CALIB_FIX_K4, 2)
        flags |= model.CALIB_USE_INTRINSIC_GUESS | model.CALIB_RECOMPUTE_EXTRINSIC | model.CALIB_FIX_SKEW
        start = np.array([[focal, 0, size[0] / 2], [0, focal, size[1] / 2], [0, 0, 1]])
        found = model.calibrate(points, pixels, size, start, np.zeros(4), flags=flags, criteria=_UNTIL)
    error, K, distortion, turns, places = found
    lens = Intrinsics(np.array(K), *size, np.ravel(distortion), fisheye_focal is not None)
    return _Solution(error, lens, np.hstack([np.reshape(turns, (-1, 3)), np.reshape(places, (-1, 3))]), terms)


def _misses(view: BoardView, lens: Intrinsics, pose: np.ndarray) -> np.ndarray:
    project = cv2.fisheye.projectPoints if lens.fisheye else cv2.projectPoints
    return (
        project(view.points[None], pose[:3], pose[3:], lens.K, lens.distortion)[0].ravel()
        - view.pixels.ravel()
    )


def _sigmas(views: Sequence[BoardView], solution: _Solution, nudge: float = 1e-6) -> np.ndarray:
    """By finite differences, as OpenCV gives none for a fisheye."""
    lens, nudged = solution.lens, []
    for step in nudge * np.eye(4 + lens.distortion.size)[: 4 + solution.terms]:
        K = lens.K + np.array([[step[0], 0, step[2]], [0, step[1], step[3]], [0, 0, 0]])
        nudged.append(Intrinsics(K, lens.width, lens.height, lens.distortion + step[4:], lens.fisheye))
    slopes = []
    for view, pose in zip(views, solution.poses, strict=True):
        here = _misses(view, lens, pose)
        by_lens = np.transpose([_misses(view, other, pose) - here for other in nudged])
        by_pose = np.transpose([_misses(view, lens, pose + step) - here for step in nudge * np.eye(6)])
        slopes.append((by_lens - by_pose @ np.linalg.pinv(by_pose) @ by_lens) / nudge)  # what no pose mimics
    return solution.error / np.sqrt(2) * np.linalg.norm(np.linalg.pinv(np.vstack(slopes))[:4], axis=1)


def _judge(solution: _Solution, sigmas: np.ndarray, diagonal: float) -> None:
    lens = solution.lens
    other = "without --fisheye" if lens.fisheye else "with --fisheye"
    misfit = (
        f"The lens misses the board's corners by {solution.error:.1f} px. Keep the board flat, the images "
        f"sharp, and zoom, focus and stabilisation fixed; or try {other}."
    )
    if not solution.error < _WORST_ERROR * diagonal:
        raise InputError(misfit)
    normals = Rotation.from_rotvec(solution.poses[:, :3]).as_matrix()[:, :, 2]
    tilt = np.arccos(np.clip((normals @ normals.T).min(), -1, 1))
    if tilt < _LEAST_TILT or not sigmas.max() < _WORST_SIGMA * lens.focal:
        raise InputError(
            "The views are too alike to settle the focal length: the board always faces much the same way, "
            "or is too far. Bring it near, and tilt it by 30 degrees or so in each direction."
        )
    if solution.error > _GOOD_ERROR * diagonal:
        _log.warning(misfit)
