"""Write H.264 that browsers play."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from avp.files import atomic_path

#: In the file's metadata, so that a result left beside the footage is never taken for a camera.
RESULT_COMMENT = "3d poses drawn by avp"
_TICK = Fraction(1, 90_000)  # s
_LONGEST_PAUSE = 1.0  # s for which a frame stays on screen, however far off the next one is
_BT601 = 6  # FFmpeg's name for the matrix that OpenCV converts with; untagged, players guess another
_RESULT = {"preset": "veryfast", "crf": "21"}
# Dozens are written at once. On one thread, the bytes do not depend on the number of cores.
_FOOTAGE = {"preset": "ultrafast", "crf": "21", "threads": "1"}


@contextmanager
def video_writer(
    path: Path, width: int, height: int, fps: float, footage: bool = False
) -> Iterator[Callable[[np.ndarray, float], None]]:
    """Yield `write(image, stamp)` for RGB images of even width and height. Stamps set the pace.

    `footage` stands for a camera's own video, and is not marked as a result.
    """
    with (
        atomic_path(path) as partial,
        av.open(str(partial.absolute()), "w", format="mp4", options={"movflags": "+faststart"}) as container,
    ):
        if not footage:
            container.metadata["comment"] = RESULT_COMMENT
        rate = Fraction(max(fps, 1 / _LONGEST_PAUSE)).limit_denominator(1001)
        stream = container.add_stream("libx264", rate, {**(_FOOTAGE if footage else _RESULT), "bf": "0"})
        stream.width, stream.height, stream.pix_fmt = width, height, "yuv420p"
        stream.codec_context.time_base, stream.codec_context.colorspace = _TICK, _BT601
        previous: float | None = None
        ticks = 0

        def write(image: np.ndarray, stamp: float) -> None:
            nonlocal previous, ticks
            if previous is not None:
                ticks += max(1, round(min(stamp - previous, _LONGEST_PAUSE) / _TICK))
            previous = stamp
            planes = np.asarray(cv2.cvtColor(image, cv2.COLOR_RGB2YUV_I420), np.uint8)
            frame = av.VideoFrame.from_ndarray(planes, format="yuv420p")
            frame.pts, frame.time_base = ticks, _TICK
            container.mux(stream.encode(frame))

        yield write
        container.mux(stream.encode(None))
