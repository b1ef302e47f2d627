"""The images of a board's video or folder."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import av
import numpy as np

from avp.errors import InputError
from avp.recordings.layout import IMAGE_SUFFIXES, files_in
from avp.recordings.numbered import read_image, read_like
from avp.recordings.video import ASSUMED_FPS, open_video, video_frames

_ENOUGH_IMAGES = 200  # from twice as many on, some are passed over: neighbours in a video are alike


@dataclass(frozen=True, eq=False)
class Footage:
    count: int | None  # an estimate, for progress
    images: Callable[[], Iterator[np.ndarray]]


def open_footage(path: Path) -> Footage:
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if path.is_dir():
        if not (files := files_in(path, IMAGE_SUFFIXES)):
            raise InputError(
                f"{path} holds no image ({', '.join(IMAGE_SUFFIXES)}). For a video, name its file."
            )
        files = files[:: max(len(files) // _ENOUGH_IMAGES, 1)]
        shape = read_image(files[0]).shape
        return Footage(len(files), lambda: (read_like(files[0], shape, file) for file in files))
    with open_video(path) as container:
        count = container.streams.video[0].frames or round(
            (container.duration or 0) / av.time_base * ASSUMED_FPS
        )
    step = max(count // _ENOUGH_IMAGES, 1)
    return Footage(
        -(-count // step) or None,
        lambda: (fetch() for _, fetch in islice(video_frames(path, ASSUMED_FPS), 0, None, step)),
    )
