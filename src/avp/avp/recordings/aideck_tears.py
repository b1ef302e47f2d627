"""Finds a frame in which the sensor's bytes slipped: from some row on, the picture is shifted sideways.

Such a frame has the right size and no checksum, so only its pixels tell.
"""

import cv2
import numpy as np

SUSPECTS = 3  # of the rows that differ most from the next; true edges are among them
SMALLEST_SLIP = 3  # px; a slanted edge moves about this far from row to row
BETTER_FIT = 0.5  # a torn row differs from the next by at most this share, once it is shifted back
STANDS_OUT = 2.0  # times the difference between the rows just above, and between those just below


def is_torn(grey: np.ndarray) -> bool:
    """Of a (height, width) uint8 image."""
    if min(grey.shape) < 16:
        return False
    # Rows two apart are compared, as the one between may hold the tear itself, or a Bayer pattern's others.
    rows = cv2.blur(grey, (4, 1)).astype(np.float32)
    steps = np.abs(rows[2:] - rows[:-2]).mean(axis=1)
    around = np.maximum(steps[:-4], steps[4:]) + 0.1
    contrast = steps[2:-2] / around
    return any(
        contrast[row] > STANDS_OUT and _fits_when_shifted(rows[row + 2], rows[row + 4])
        for row in np.argsort(contrast)[-SUSPECTS:]
    )


def _fits_when_shifted(upper: np.ndarray, lower: np.ndarray) -> bool:
    shifted = np.lib.stride_tricks.sliding_window_view(np.tile(lower, 2), len(lower))
    misfits = np.abs(shifted - upper).mean(axis=1)
    return bool(misfits[SMALLEST_SLIP:-SMALLEST_SLIP].min() < BETTER_FIT * misfits[0])
