"""A few seconds of a flight: the corners that the camera followed, and the robot's own poses around them."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
from scipy.ndimage import gaussian_filter1d, minimum_filter1d
from scipy.spatial.transform import Rotation

from avp.geometry.camera import Intrinsics
from avp.perception.detections import Scenery

#: `T_world_body` at any stamp, or None where the robot reported none.
BodyAt = Callable[[float], np.ndarray | None]

EARLIEST, LATEST = -0.5, 2.0  # s; the range of delays that can be found
_SPACING = 0.15  # s between the images used, at least; the robot's error hardly changes in less
_IMAGES = 40  # in a stretch: long enough to turn and travel, and the work grows with the cube
_LONGEST_GAP = 1.0  # s; no corner is followed across more
FEWEST_IMAGES = 8
_FEWEST_SIGHTINGS = 3  # of a corner; two fit almost any motion
_FEWEST_CORNERS = 8  # that two images share, to tell how the camera turned
_TRACK_STEP = 0.02  # s
_SMOOTHING = 0.06  # s. Unsmoothed, a pose between two noisy reports is surer than one on a report
_TRACK_MARGIN = 0.3  # s from a gap in the poses: the smoothing's reach, and what the delay may still change


class Stretch:
    def __init__(self, images: Sequence[tuple[float, Scenery]], lens: Intrinsics, body_at: BodyAt) -> None:
        self.stamps = np.array([stamp for stamp, _ in images])
        ids, rows = np.unique(np.concatenate([scenery.ids for _, scenery in images]), return_inverse=True)
        columns = np.repeat(np.arange(len(images)), [len(scenery.ids) for _, scenery in images])
        seen = np.full((len(ids), len(images), 2), np.nan)
        seen[rows, columns] = lens.normalize(np.concatenate([scenery.pixels for _, scenery in images]))
        self.seen = lasting(seen)  # (M, K, 2) on the plane z = 1

        self._times = np.arange(
            -LATEST - _TRACK_MARGIN, np.ptp(self.stamps) - EARLIEST + _TRACK_MARGIN, _TRACK_STEP
        )
        poses = [body_at(self.stamps[0] + time) for time in self._times]
        known = np.array([pose is not None for pose in poses])
        self._known = minimum_filter1d(known, 2 * round(_TRACK_MARGIN / _TRACK_STEP) + 1)
        track = np.array([np.eye(4) if pose is None else pose for pose in poses]).reshape(-1, 16)
        if known.any():
            track = _interpolated(self._times, self._times[known], track[known])
        once = gaussian_filter1d(track, _SMOOTHING / _TRACK_STEP, axis=0)
        # Smoothing what that took away, and adding it back, keeps curves from being cut.
        self._track = once + gaussian_filter1d(track - once, _SMOOTHING / _TRACK_STEP, axis=0)

    def posed(self, delay: float) -> np.ndarray:
        """For each image, whether the robot reported its pose `delay` before the stamp."""
        return np.interp(self.stamps - self.stamps[0] - delay, self._times, self._known) == 1

    def bodies(self, delay: float) -> np.ndarray:
        """(K, 4, 4) `T_world_body` at those times."""
        poses = _interpolated(self.stamps - self.stamps[0] - delay, self._times, self._track).reshape(
            -1, 4, 4
        )
        left, _, right = np.linalg.svd(poses[:, :3, :3])
        poses[:, :3, :3] = left @ right
        return poses

    def seen_turns(self) -> np.ndarray:
        """(K - 1, 3) rad in optical axes from each image to the next, as if all corners were far; or NaN."""
        rays = np.concatenate([self.seen, np.ones_like(self.seen[..., :1])], axis=-1)
        rays /= np.linalg.norm(rays, axis=-1, keepdims=True)
        turns = np.full((len(self.stamps) - 1, 3), np.nan)
        for index in range(len(turns)):
            shared = rays[np.isfinite(rays[:, index : index + 2]).all(axis=(1, 2)), index : index + 2]
            if len(shared) >= _FEWEST_CORNERS:
                turns[index] = Rotation.align_vectors(shared[:, 0], shared[:, 1])[0].as_rotvec()
        return turns


def stretches(
    images: Iterable[tuple[float, Scenery]], lens: Intrinsics, body_at: BodyAt
) -> Iterator[Stretch]:
    """Cut a camera's images, given with rising stamps, into stretches."""
    kept: list[tuple[float, Scenery]] = []
    for stamp, scenery in images:
        if len(scenery.ids) < _FEWEST_CORNERS or (kept and stamp - kept[-1][0] < _SPACING):
            continue
        if kept and (len(kept) == _IMAGES or stamp - kept[-1][0] > _LONGEST_GAP):
            if len(kept) >= FEWEST_IMAGES:
                yield Stretch(kept, lens, body_at)
            kept = []
        kept.append((stamp, scenery))
    if len(kept) >= FEWEST_IMAGES:
        yield Stretch(kept, lens, body_at)


def lasting(seen: np.ndarray) -> np.ndarray:
    """The rows of (M, K, 2) sightings whose corners were seen often enough to be of use."""
    return seen[np.isfinite(seen[..., 0]).sum(axis=1) >= _FEWEST_SIGHTINGS]


def _interpolated(at: np.ndarray, times: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.stack([np.interp(at, times, column) for column in values.T], axis=1)
