import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from avp.inference.catalog import HEATMAP_WINDOW
from avp.perception.crops import PAINT, Box, Crop
from avp.perception.heatmaps import find_peaks

WHITE = np.full((100, 100, 3), 255, np.uint8)


@given(st.floats(-np.pi, np.pi), st.floats(60, 200), st.booleans())
def test_a_spot_in_the_crop_maps_back_to_its_place(angle, side, windowed):
    image = cv2.circle(np.zeros((120, 160, 3), np.uint8), (90, 50), 5, (255, 255, 255), -1)
    window = Box(np.array([70.3, 20.7]), np.array([400.0, 80.0])) if windowed else None
    crop = Crop(np.array([80.0, 60.0]), side, angle, window)
    moments = cv2.moments(crop.cut(image, 128)[..., 0])
    spot = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
    assert crop.to_image((spot + 0.5) / 128) == pytest.approx([90, 50], abs=0.2)


def test_masks_change_the_crop_and_not_the_image():
    stroke = (np.array([[50.0, 0.0], [50.0, 99.0]]), 6.0)
    crop = Crop(np.full(2, 49.5), 100, window=Box(np.full(2, 20.0), np.full(2, 80.0)), strokes=(stroke,))
    assert crop.cut(WHITE, 100)[50, [10, 30, 50], 0].tolist() == [0, 255, PAINT[0]]
    assert WHITE.min() == 255


def test_a_window_beside_the_image_shows_nothing():
    crop = Crop(np.full(2, 50.0), 300, window=Box(np.full(2, -90.0), np.full(2, -10.0)))
    assert not crop.cut(WHITE, 32).any()


def test_a_clear_blob_moves_its_joint_and_a_flat_map_does_not():
    x, y = np.meshgrid(np.add(HEATMAP_WINDOW, 21), np.add(HEATMAP_WINDOW, 30))
    blob = 0.9 * np.exp(-((x - 20.4) ** 2 + (y - 30.7) ** 2) / 2) + 1e-6
    cells = np.array([[21.0, 30.0], [21.0, 30.0], [-500.0, 900.0]])
    regressed = cells / 64
    windows = np.stack([np.log(blob / (1 - blob)), np.full_like(blob, -3.0), np.full_like(blob, -200.0)])
    peaks = find_peaks(regressed, windows, cells)
    assert peaks.points[0] * 64 == pytest.approx([20.4, 30.7], abs=0.05)
    assert (peaks.points[1:] == regressed[1:]).all()
    assert peaks.spread == pytest.approx([1, 2, 2], abs=0.05)
