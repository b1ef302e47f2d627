import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from avp.errors import InputError
from avp.geometry.camera import Camera, Intrinsics
from avp.geometry.transforms import look_at

K = Intrinsics.from_field_of_view(640, 480, 1.4).K
LENSES = [
    Intrinsics(K, 640, 480),
    Intrinsics(K, 640, 480, np.array([-0.3, 0.1, 0.002, -0.001, -0.01])),
    Intrinsics(K, 640, 480, np.array([0.05, -0.02, 0.01, 0.0]), fisheye=True),
]
POSE = look_at(np.array([3.0, -1.0, 2.0]), np.zeros(3))


@given(st.sampled_from(LENSES), st.floats(0, 639), st.floats(0, 479), st.floats(0.2, 50))
def test_a_point_on_a_pixels_ray_projects_to_that_pixel(lens, x, y, distance):
    camera, pixel = Camera("a", lens, POSE), np.array([[x, y]])
    np.testing.assert_allclose(
        camera.project(camera.position + distance * camera.rays(pixel)), pixel, atol=0.01
    )


@pytest.mark.parametrize("lens", LENSES)
def test_missing_and_empty_input_pass_through(lens):
    camera = Camera("a", lens, POSE)
    assert np.isnan(camera.rays(np.full((2, 2), np.nan))).all()
    assert np.isnan(camera.project(2 * camera.position[None])).all()  # behind it
    assert camera.project(np.zeros((0, 17, 3))).shape == (0, 17, 2)


def test_distortion_does_not_fold_far_points_into_the_image():
    angles = np.radians(np.arange(60, 89))
    points = np.stack([np.tan(angles), np.zeros_like(angles), np.ones_like(angles)], axis=-1)
    assert not LENSES[1].contains(LENSES[1].project(points)).any()


def test_a_resized_lens_keeps_the_images_corners():
    small = LENSES[0].resized(320, 240)
    corner = LENSES[0].normalize(np.array([639.5, 479.5]))
    np.testing.assert_allclose(small.normalize(np.array([319.5, 239.5])), corner)


def test_an_all_zero_matrix_is_no_calibration():
    with pytest.raises(InputError, match="not calibrated"):
        Intrinsics(np.zeros((3, 3)), 640, 480)
