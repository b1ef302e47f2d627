"""What a real camera adds to a pinhole image: distortion, softness and sensor noise."""

import cv2
import numpy as np

from avp.geometry.camera import Intrinsics

_WIDEST = np.tan(np.radians(75))  # a flat image cannot hold much more; beyond it a fisheye's pixels are black
_MOST_OVERSIZE = 2.0  # the pinhole image's sides, as a multiple of the camera's
_SOFTNESS = 0.55  # px of Gaussian blur, which also hides the steps in edges
_CHECK_STEP = 4  # px between those checked for folds; checking all takes half a second a lens
_NOISE_SHIFTS = 2**16  # different noise images, cut from one strip


class Lens:
    """Turns an image that was rendered with `pinhole` into one from the real lens."""

    def __init__(self, intrinsics: Intrinsics) -> None:
        self.pinhole = intrinsics
        self._maps: tuple[np.ndarray, np.ndarray] | None = None
        if not intrinsics.distorted:
            return
        pixels = np.dstack(np.meshgrid(np.arange(intrinsics.width), np.arange(intrinsics.height))).astype(
            float
        )
        plane = intrinsics.normalize(pixels)
        x, y = plane[..., 0], plane[..., 1]
        seen = _has_ray(intrinsics, pixels, plane) & (np.abs(x) < _WIDEST) & (np.abs(y) < _WIDEST)
        within = np.stack([x[seen], y[seen]])
        low, high = within.min(axis=1, initial=0.0), within.max(axis=1, initial=0.0)
        largest = _MOST_OVERSIZE * np.array([intrinsics.width, intrinsics.height])
        focal = np.minimum(intrinsics.focal, largest / np.maximum(high - low, 1e-6))
        centre = 1 - low * focal
        width, height = np.ceil((high - low) * focal).astype(int) + 3
        K = np.array([[focal[0], 0, centre[0]], [0, focal[1], centre[1]], [0, 0, 1]])
        self.pinhole = Intrinsics(K, int(width), int(height))
        source = np.where(seen[..., None], plane * focal + centre, -2).astype(np.float32)
        self._maps = source[..., 0].copy(), source[..., 1].copy()

    def apply(self, image: np.ndarray) -> np.ndarray:
        if self._maps is not None:
            image = cv2.remap(image, *self._maps, cv2.INTER_LINEAR)
        return cv2.GaussianBlur(image, (3, 3), _SOFTNESS)


def _has_ray(intrinsics: Intrinsics, pixels: np.ndarray, plane: np.ndarray) -> np.ndarray:
    """False where a calibration folds over: no ray leads to the pixel, and undistortion gives a wrong one."""
    height, width, _ = pixels.shape
    grid = np.ix_(*(np.linspace(0, side - 1, side // _CHECK_STEP + 2, dtype=int) for side in (height, width)))
    returned = intrinsics.project(np.insert(plane[grid], 2, 1.0, axis=-1))
    agrees = (np.abs(returned - pixels[grid]) < 0.1).all(axis=-1).astype(np.uint8)
    clear = cv2.erode(agrees, np.ones((3, 3), np.uint8))
    return cv2.resize(clear, (width, height), interpolation=cv2.INTER_NEAREST).astype(bool)


class SensorNoise:
    """Gaussian noise. Drawing it afresh would cost more than the rest of a frame."""

    def __init__(self, sigma: float) -> None:
        self._sigma = sigma
        self._strip = np.zeros(0, np.int8)

    def add(self, image: np.ndarray, key: int) -> np.ndarray:
        """The same noise for the same key."""
        if len(self._strip) < image.size + _NOISE_SHIFTS:
            normal = np.random.default_rng(0).standard_normal(image.size + _NOISE_SHIFTS, np.float32)
            self._strip = np.round(self._sigma * normal).clip(-127, 127).astype(np.int8)
        noise = self._strip[key % _NOISE_SHIFTS :][: image.size].reshape(image.shape)
        return cv2.add(image, noise, dtype=cv2.CV_8U)
