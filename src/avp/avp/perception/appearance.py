"""What a person wears, as colour histograms of body parts."""

import cv2
import numpy as np


def describe(image: np.ndarray, keypoints: np.ndarray) -> np.ndarray:
    parts = np.array([[(5, 12), (6, 11)], [(5, 7), (6, 8)], [(11, 13), (12, 14)], [(13, 15), (14, 16)]])
    along = np.linspace(0.15, 0.85, 24)[:, None]
    points = keypoints[parts[..., 0], None] * along + keypoints[parts[..., 1], None] * (1 - along)
    pixels = (
        cv2.remap(image, points.reshape(len(parts), -1, 2).astype(np.float32), None, cv2.INTER_NEAREST) // 86
    )
    counts = np.array([np.bincount(row, minlength=27) for row in pixels @ [9, 3, 1]])
    return np.sqrt(counts / counts.sum()).ravel()
