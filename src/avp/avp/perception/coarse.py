"""Small grey images, such as an AI-deck's. Their crops are magnified, and the sensor's noise with them."""

import cv2
import numpy as np

LONGEST_SIDE = 400  # px; the keypoint network's input then spans most of the image
NOISE_STEP = 10.0  # grey levels; a smaller step between neighbours is smoothed, and a larger one is an edge
REACH = 5  # px across


def is_grey(image: np.ndarray) -> bool:
    sample = image[::7, ::7]  # an odd step, so that it meets all of a Bayer pattern
    return bool((sample[..., 1:] == sample[..., :1]).all())


def is_coarse(image: np.ndarray) -> bool:
    return max(image.shape) <= LONGEST_SIDE and is_grey(image)


def prepared(image: np.ndarray) -> np.ndarray:
    """The image as the networks should see it."""
    if not is_coarse(image):
        return np.ascontiguousarray(image)  # or OpenCV would copy it for each crop
    smooth = cv2.bilateralFilter(np.ascontiguousarray(image[..., 0]), REACH, NOISE_STEP, REACH / 2)
    return cv2.cvtColor(smooth, cv2.COLOR_GRAY2RGB)
