"""Corrects a robot's own estimate of its camera's pose, by the corners of the room.

A degree of error moves someone 3 m away by 5 cm, and lasts for seconds. The room stands still, so the images
show how that error changes, and the robot's estimate is in effect averaged over the last quarter of a minute.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import LinAlgError, cho_factor, cho_solve
from scipy.spatial.transform import Rotation

from avp.fusion.adjustment import CORNER, USUAL_NEARNESS, reduce_to_poses
from avp.geometry.camera import Camera
from avp.perception.detections import Scenery

_DRIFT_TIME = 3.0  # s for which half of the variance of the robot's error lasts; the rest is white
_TIMING = 0.015  # s by which a stamp may miss its exposure, which matters while the camera turns
_PIXEL = 0.5  # px of error in a followed corner
_FINEST = 1e-4  # m and rad; no pose is surer
_KEPT_VIEWS = 20
_KEPT_EVERY = 0.75  # s...
_LEAST_OVERLAP = 0.6  # ...or once fewer of the last one's corners are left than this share
_LARGEST_CORRECTION = 6.0  # deviations; beyond that the images are wrong, as when someone fills them

#: `error` is a shift and then a turn, in world axes, that takes the `reported` pose to the true one.
VIEW = np.dtype([("stamp", float), ("reported", float, (4, 4)), ("blur", float), ("error", float, (6,))])


@dataclass(frozen=True, eq=False)
class _Window:
    views: np.ndarray  # (K,) of VIEW, oldest first
    corners: np.ndarray  # (M,) of CORNER
    seen: np.ndarray  # (M, K, 2) on the plane z = 1; NaN where a corner was not


_EMPTY = _Window(np.zeros(0, VIEW), np.zeros(0, CORNER), np.zeros((0, 0, 2)))


class Odometer:
    """For one camera. It replaces its arrays and never writes into them, so a shallow copy is its own."""

    def __init__(self) -> None:
        self._window = _EMPTY
        self._last: tuple[float, Camera] | None = None

    def corrected(self, stamp: float, camera: Camera, scenery: Scenery) -> Camera:
        """The camera with a better pose and smaller sigmas. With no corners, the pose barely changes."""
        blur = self._turn_rate(stamp, camera) * _TIMING
        view = np.array([(stamp, camera.T_world_camera, blur, 0.0)], VIEW)
        plane = camera.intrinsics.normalize(scenery.pixels)
        _, columns, rows = np.intersect1d(self._window.corners["id"], scenery.ids, return_indices=True)
        sighted = np.full((len(self._window.corners), 1, 2), np.nan)
        sighted[columns, 0] = plane[rows]
        earlier = self._window
        window = _Window(
            np.append(earlier.views, view), earlier.corners.copy(), np.hstack([earlier.seen, sighted])
        )
        if (sigmas := _adjust(window, camera)) is None:
            self._window = _EMPTY
            return camera

        pose = corrected_poses(window.views[-1:])[0]
        last_count = np.isfinite(earlier.seen[:, -1:, 0]).sum()
        overdue = stamp - earlier.views["stamp"].max(initial=-np.inf) > _KEPT_EVERY
        if overdue or len(rows) < _LEAST_OVERLAP * last_count:
            self._window = _extended(window, np.delete(scenery.ids, rows), np.delete(plane, rows, 0), pose)
        else:
            self._window = _Window(window.views[:-1], window.corners, earlier.seen)
        return replace(camera, T_world_camera=pose, position_sigma=sigmas[0], angle_sigma=sigmas[1])

    def _turn_rate(self, stamp: float, camera: Camera) -> float:
        last, self._last = self._last, (stamp, camera)
        if last is None or stamp <= last[0]:
            self._window = _EMPTY
            return 0.0
        turned = np.arccos(np.clip((np.sum(camera.rotation * last[1].rotation) - 1) / 2, -1, 1))
        return float(turned / max(stamp - last[0], 0.1))  # over less time, the pose's own noise would show


def _adjust(window: _Window, camera: Camera) -> tuple[float, float] | None:
    """Fit the window in place. Returns the newest view's sigmas of position and angle, or None on failure."""
    views, errors = window.views, window.views["error"]
    sigmas = np.maximum([camera.position_sigma, camera.angle_sigma], _FINEST)
    prior = error_prior(views, *sigmas)
    noise = (_PIXEL / camera.intrinsics.focal) ** 2
    for newest_fitted in (False, True):  # earlier calls have nearly fitted the rest
        information, pull, steps, couplings = reduce_to_poses(
            corrected_poses(views), window.corners, window.seen, noise, newest_fitted
        )
        try:
            factor = cho_factor(information + prior, check_finite=False)
        except LinAlgError:
            return None
        step = cho_solve(factor, pull - prior @ errors.ravel(), check_finite=False)
        errors += step.reshape(-1, 6)
        window.corners["place"] += steps - (couplings.reshape(-1, len(step)) @ step).reshape(-1, 3)
    allowed = _LARGEST_CORRECTION * np.repeat(np.hypot(sigmas, [0.0, views["blur"][-1]]), 3)
    if not (np.abs(errors[-1]) < allowed).all():
        return None
    # The factor's last block is that of the newest view alone, with all else marginalised.
    variances = (np.linalg.inv(np.triu(factor[0][-6:, -6:])) ** 2).sum(axis=1)
    position, angle = np.sqrt(variances.reshape(2, 3).mean(axis=1)).tolist()
    return position, angle


def error_prior(views: np.ndarray, position_sigma: float, angle_sigma: float) -> np.ndarray:
    """The (6K, 6K) information on the views' errors, before any image is looked at."""
    stamps, count = views["stamp"], len(views)
    alike = (np.eye(count) + np.exp(-np.abs(stamps[:, None] - stamps) / _DRIFT_TIME)) / 2
    covariances = [position_sigma**2 * alike, angle_sigma**2 * alike + np.diag(views["blur"] ** 2)]
    prior = np.zeros((count, 6, count, 6))
    prior[:, range(6), :, range(6)] = np.linalg.inv(covariances).repeat(3, axis=0)
    return prior.reshape(6 * count, -1)


def corrected_poses(views: np.ndarray) -> np.ndarray:
    poses = views["reported"].copy()
    poses[:, :3, :3] = Rotation.from_rotvec(views["error"][:, 3:]).as_matrix() @ poses[:, :3, :3]
    poses[:, :3, 3] += views["error"][:, :3]
    return poses


def _extended(window: _Window, ids: np.ndarray, plane: np.ndarray, pose: np.ndarray) -> _Window:
    """With the newest view's new corners, and without the oldest view and the corners that tell nothing."""
    corners = np.zeros(len(ids), CORNER)
    corners["id"], corners["anchor"], corners["place"] = ids, pose, USUAL_NEARNESS
    corners["place"][:, :2] = plane
    sighted = np.full((len(ids), len(window.views), 2), np.nan)
    sighted[:, -1] = plane
    seen = np.vstack([window.seen, sighted])[:, -_KEPT_VIEWS:]
    found = np.isfinite(seen[..., 0])
    useful = found[:, -1] | (found.sum(axis=1) > 1)
    return _Window(window.views[-_KEPT_VIEWS:], np.append(window.corners, corners)[useful], seen[useful])
