"""What a person wears: colour histograms of five body parts, with left and right pooled.

The bins are broad and soft, and hue is kept apart from brightness, so that another camera's exposure and
white balance move a feature little. Features are square roots, which makes their distance Hellinger's.
A grey image has no hue, so it gets finer bins of brightness, and negative features to tell them apart.
"""

import cv2
import numpy as np

from avp.geometry.skeleton import LIMBS
from avp.perception.coarse import is_grey
from avp.perception.crops import Box

#: (part, side, end): the trunk's two diagonals, upper arms, forearms, thighs and shins.
PART_JOINTS = np.array([(5, 12), (6, 11), *LIMBS]).reshape(-1, 2, 2)
PART_WEIGHTS = np.array([0.4, 0.15, 0.05, 0.25, 0.15])  # large parts are less often hidden or missed; sum 1
ALONG = np.linspace(0.15, 0.85, 12)  # where a bone is sampled, as shares of its length
ACROSS = np.linspace(-0.08, 0.08, 3)  # the same, sideways

DARK_NOISE = 20.0  # grey levels added before the logarithm, so that black has no hue
BRIGHTNESS_BINS = np.linspace(np.log(DARK_NOISE + 10), np.log(DARK_NOISE + 230), 5)
HUE_BINS = np.linspace(-0.6, 0.6, 5)  # log ratios: red to green, and blue to both
BIN_SOFTNESS = 0.5  # a bin's standard deviation, against the bins' spacing
GREY_BINS = np.linspace(BRIGHTNESS_BINS[0], BRIGHTNESS_BINS[-1], len(BRIGHTNESS_BINS) + len(HUE_BINS) ** 2)
GREY_SOFTNESS = 1.5  # a tenth in brightness; two people then differ about as much as they do in colour


def describe(image: np.ndarray, keypoints: np.ndarray, evidence: np.ndarray) -> np.ndarray:
    """(150,) features, 30 a part: 1 long, or less where parts are outside the image and so left at zero."""
    start, end = keypoints[PART_JOINTS].transpose(2, 0, 1, 3)[..., None, None, :]
    bone = end - start
    points = start + ALONG[:, None, None] * bone + ACROSS[:, None] * bone[..., ::-1] * (1, -1)
    # The side that shows more clearly counts for more: the other may be behind the body.
    clarity = evidence[PART_JOINTS].mean(axis=-1)[..., None, None] ** 2
    weights = (clarity * Box.of_image(image).contains(points)).reshape(len(PART_JOINTS), -1, 1)
    weights /= weights.sum(axis=1, keepdims=True) + 1e-12

    x, y = points.reshape(len(PART_JOINTS), -1, 2).astype(np.float32).transpose(2, 0, 1)
    colours = cv2.remap(image, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    red, green, blue = np.log(colours + DARK_NOISE).transpose(2, 0, 1)
    if is_grey(image):
        shares = (weights * _soft_bins(green, GREY_BINS, GREY_SOFTNESS)).sum(axis=1)
        return -np.sqrt(shares * PART_WEIGHTS[:, None]).ravel()
    brightness = (weights * _soft_bins((red + green + blue) / 3, BRIGHTNESS_BINS)).sum(axis=1)
    redness, blueness = _soft_bins(red - green, HUE_BINS), _soft_bins(blue - (red + green) / 2, HUE_BINS)
    hue = np.einsum("psr,psb->prb", weights * redness, blueness).reshape(len(PART_JOINTS), -1)
    return np.sqrt(np.hstack([brightness, hue]) / 2 * PART_WEIGHTS[:, None]).ravel()


def _soft_bins(values: np.ndarray, centres: np.ndarray, softness: float = BIN_SOFTNESS) -> np.ndarray:
    """Each value's shares of the bins, along a new last axis."""
    steps = (np.clip(values, centres[0], centres[-1])[..., None] - centres) / (centres[1] - centres[0])
    shares = np.exp(-0.5 * (steps / softness) ** 2)
    return shares / shares.sum(axis=-1, keepdims=True)
