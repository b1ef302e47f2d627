"""Corners of the room, followed from image to image. They tell how a moving camera has moved."""

import cv2
import numpy as np

from avp.perception.detections import Scenery

MOST_CORNERS = 48
_REFILL_BELOW = 40
_BORDER = 7  # px in which a corner's window would be cut
_LONGEST_SIDE = 640  # px; larger images are shrunk first
_SPACING = 0.04  # of the image's width, between corners
_QUALITY = 0.02  # of the strongest corner
_WINDOW = (11, 11)  # px; a larger one slides more as the perspective changes
_HALVINGS = 4  # of the image, so that the window reaches as far as a quick turn moves it
_ROUND_TRIP = 0.3  # px by which a corner may miss its start when followed back
_BODY_MARGIN = 0.15  # of a person's height, around their keypoints


class SceneryFollower:
    """For one camera."""

    def __init__(self) -> None:
        self._image: np.ndarray | None = None
        self._corners = np.zeros((0, 2), np.float32)
        self._ids = np.zeros(0, np.int64)

    def follow(self, stamp: float, image: np.ndarray, people: np.ndarray) -> Scenery:
        """`people` is (N, 17, 2) keypoints in the RGB `image`. Corners on them are left out."""
        shrink = min(_LONGEST_SIDE / max(image.shape), 1.0)
        if shrink * min(image.shape[:2]) <= 2 * _BORDER:
            return Scenery(np.zeros(0, np.int64), np.zeros((0, 2)))
        grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
        if shrink < 1:
            grey = cv2.resize(grey, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
        free = _free_of(people * shrink, grey.shape)
        self._carry_over(grey, free)
        if len(self._ids) < _REFILL_BELOW:
            self._refill(stamp, grey, free)
        self._image = grey
        return Scenery(self._ids, (self._corners.astype(float) + 0.5) / shrink - 0.5)

    def _carry_over(self, grey: np.ndarray, free: np.ndarray) -> None:
        kept = np.zeros(len(self._ids), bool)
        if self._image is not None and self._image.shape == grey.shape and len(self._ids):
            moved, found = _flow(self._image, grey, self._corners)
            back, returned = _flow(grey, self._image, moved)
            x, y = np.clip(moved, 0, np.array(grey.shape[::-1]) - 1).astype(int).T
            kept = found & returned & (free[y, x] > 0)
            kept &= np.linalg.norm(back - self._corners, axis=1) < _ROUND_TRIP
            self._corners = moved
        self._corners, self._ids = self._corners[kept], self._ids[kept]

    def _refill(self, stamp: float, grey: np.ndarray, free: np.ndarray) -> None:
        """Corners are sought at half size, which is four times as quick and finds those that outlast blur."""
        spacing = round(_SPACING * grey.shape[1])
        for x, y in self._corners.astype(int).tolist():
            cv2.circle(free, (x, y), spacing, 0, -1)
        wanted = MOST_CORNERS - len(self._ids)
        small, mask = cv2.pyrDown(grey), free[::2, ::2].copy()
        found = cv2.goodFeaturesToTrack(small, wanted, _QUALITY, spacing / 2, mask=mask)
        if found is not None:
            self._corners = np.vstack([self._corners, 2 * found.reshape(-1, 2)])
            # Numbered by the stamp, so that a node that is restarted gives no id twice.
            self._ids = np.append(self._ids, round(1e6 * stamp) * MOST_CORNERS + np.arange(len(found)))


def _flow(before: np.ndarray, after: np.ndarray, corners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where the corners have gone, and which were found."""
    moved, found, _ = cv2.calcOpticalFlowPyrLK(
        before, after, corners, corners.copy(), winSize=_WINDOW, maxLevel=_HALVINGS
    )
    return moved, found.ravel().astype(bool)


def _free_of(people: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """A mask that is 0 on people and at the border."""
    free = np.zeros(shape, np.uint8)
    free[_BORDER:-_BORDER, _BORDER:-_BORDER] = 1
    for keypoints in people:
        keypoints = keypoints[np.isfinite(keypoints).all(axis=1)]
        if len(keypoints):
            margin = _BODY_MARGIN * np.ptp(keypoints, axis=0).max()
            left, top = np.maximum(keypoints.min(axis=0) - margin, 0).astype(int)
            right, bottom = np.maximum(keypoints.max(axis=0) + margin, 0).astype(int)
            free[top:bottom, left:right] = 0
    return free
