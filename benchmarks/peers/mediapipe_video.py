"""MediaPipe's pose solution and aniposelib, from video files to 3d. It runs in the peer's environment.

Each camera has a thread, so decoding overlaps inference. The solution follows one person, so each person in
each camera has their own, on the part of the image that they stay in. Whenever it has nobody, or the wrong
person, it is shown that person's box alone. The boxes, and so the identities and head count, come for free.
"""

import json
import shutil
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier

import cv2
import mediapipe
import numpy as np
from aniposelib.cameras import CameraGroup

COMPLEXITIES = {"lite": 0, "full": 1}
COCO_LANDMARKS = [0, 2, 5, 7, 8, 11, 12, 13, 14, 15, 16, 23, 24, 25, 26, 27, 28]
HIPS = [11, 12]
MARGINS = (0.15, 0.4)  # around a box, against its longer side; tried in turn on someone lost
STRAYED = 0.15  # of the box's longer side: hips this far from the person's belong to someone else
LOWEST_VISIBILITY = 0.5


def box_around(points: np.ndarray, margin: float) -> tuple[slice, slice]:
    """Rows and columns around (N, 2) pixels."""
    margin *= np.ptp(points, axis=0).max()
    left, top = np.maximum(points.min(axis=0) - margin, 0).astype(int)
    right, bottom = (points.max(axis=0) + margin).astype(int)
    return slice(top, bottom), slice(left, right)


class Follower:
    """Follows one person, who stays around the pixels in `places`."""

    def __init__(self, model: str, places: np.ndarray) -> None:
        self._pose = mediapipe.solutions.pose.Pose(model_complexity=COMPLEXITIES[model])
        self._region = box_around(places, max(MARGINS))  # its detector misses those small in the image
        self._corner = np.array([self._region[1].start, self._region[0].start])
        self._found, self._tries = False, 0

    def step(self, image: np.ndarray, guide: np.ndarray) -> np.ndarray:
        """(17, 3): pixels and visibility of the person near `guide`, or NaN."""
        if not self._found:
            box = box_around(guide, MARGINS[self._tries % len(MARGINS)])
            whole, image = image, np.zeros_like(image)
            image[box] = whole[box]
            self._tries += 1
        image = np.ascontiguousarray(image[self._region])
        image.flags.writeable = False  # MediaPipe then makes no copy
        result = self._pose.process(image).pose_landmarks
        self._found = False
        if result:
            points = np.array([(point.x, point.y, point.visibility) for point in result.landmark])
            points = points[COCO_LANDMARKS] * (*image.shape[1::-1], 1) + (*self._corner, 0)
            astray = np.linalg.norm((points[HIPS, :2] - guide[HIPS]).mean(axis=0))
            self._found = astray < STRAYED * np.ptp(guide, axis=0).max()
            if self._found:
                return points
            self._pose.reset()
        return np.full((len(COCO_LANDMARKS), 3), np.nan)


def follow(video: Path, guides: np.ndarray, model: str, first_frame: Barrier) -> np.ndarray:
    """(frames, people, 17, 3), from guides of (frames, people, 17, 2) that are NaN for those out of view."""
    in_view = np.isfinite(guides).all(axis=(2, 3))
    followers = {
        person: Follower(model, guides[in_view[:, person], person].reshape(-1, 2))
        for person in np.flatnonzero(in_view.any(axis=0))
    }
    capture, found = cv2.VideoCapture(str(video)), np.full((*guides.shape[:3], 3), np.nan)
    for frame, guide in enumerate(guides):
        image = cv2.cvtColor(capture.read()[1], cv2.COLOR_BGR2RGB)
        for person in np.flatnonzero(in_view[frame]):
            found[frame, person] = followers[person].step(image, guide[person])
        if frame == 0:
            first_frame.wait()
    return found


def main() -> None:
    calibration, guides_path, output, model, weights, *videos = sys.argv[1:]
    # The wheel carries only `full`, and would download the others to this place.
    place = Path(mediapipe.__file__).parent / f"modules/pose_landmark/pose_landmark_{model}.tflite"
    if not place.exists():
        shutil.copy(weights, place)

    guides, rig = np.load(guides_path), CameraGroup.load(calibration)
    rig.triangulate(np.zeros((len(videos), guides[0, ..., 0].size, 2)))  # compiling is start-up
    clocks = []
    first_frame = Barrier(len(videos), lambda: clocks.append((time.time(), time.process_time())))
    with ThreadPoolExecutor(len(videos)) as pool:
        found = np.array(list(pool.map(lambda *job: follow(*job, model, first_frame), videos, guides)))

    # Hidden joints are left out, where that leaves two views.
    clear = found[..., 2] > LOWEST_VISIBILITY
    points = np.where((clear | (clear.sum(axis=0) < 2))[..., None], found[..., :2], np.nan)
    joints = rig.triangulate(points.reshape(len(videos), -1, 2))
    np.save(output, np.reshape(joints, (*points.shape[1:-1], 3)))
    print(json.dumps([*clocks, (time.time(), time.process_time())]))


if __name__ == "__main__":
    main()
