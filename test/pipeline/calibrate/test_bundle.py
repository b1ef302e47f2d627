from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from avp.geometry.camera import Camera, Intrinsics
from avp.geometry.transforms import look_at, rigid
from avp.pipeline.calibrate.bundle import adjust_cameras

LENS = Intrinsics.from_field_of_view(1000, 800, 1.2)


def scene(unit=1.0):
    """Five cameras, and points with a pixel of noise, a tenth of them wrong and a fifth missing."""
    rng = np.random.default_rng(0)
    places = [np.array([4 * np.cos(angle), 4 * np.sin(angle), 2.5]) for angle in np.arange(5) * 1.2]
    cameras = [
        Camera(str(index), LENS, look_at(unit * place, np.zeros(3))) for index, place in enumerate(places)
    ]
    points = unit * rng.uniform(-1.3, 1.3, (600, 3))
    pixels = np.stack([camera.project(points) for camera in cameras], axis=1) + rng.normal(size=(600, 5, 2))
    pixels += (rng.random((600, 5, 1)) < 0.1) * rng.normal(0, 80, pixels.shape)
    pixels[rng.random((600, 5)) < 0.2] = np.nan
    return cameras, pixels, np.ones((600, 5))


def knocked(camera, shift, turn):
    rotation = Rotation.from_rotvec(turn).as_matrix() @ camera.rotation
    return replace(camera, T_world_camera=rigid(rotation, camera.position + shift))


@pytest.mark.parametrize("unit", [1.0, 1000.0])
def test_one_free_camera_comes_back_in_any_unit(unit):
    cameras, pixels, sigma = scene(unit)
    given = [*cameras[:4], knocked(cameras[4], [0.15 * unit, 0, 0], [0, 0.05, 0.05])]
    adjusted = adjust_cameras(given, pixels, sigma, free=[4])
    assert np.linalg.norm(adjusted.cameras[4].position - cameras[4].position) < 0.01 * unit
    assert np.allclose(adjusted.cameras[4].rotation, cameras[4].rotation, atol=0.003)
    assert np.allclose(adjusted.cameras[0].T_world_camera, cameras[0].T_world_camera)


def test_all_cameras_come_to_agree_and_keep_their_centre():
    cameras, pixels, sigma = scene()
    rng = np.random.default_rng(1)
    given = [knocked(camera, rng.normal(0, 0.06, 3), rng.normal(0, 0.02, 3)) for camera in cameras]
    before, after = adjust_cameras(given, pixels, sigma, free=[]), adjust_cameras(given, pixels, sigma)
    assert LENS.focal * np.nanmedian(after.misses) < 1.3 < 8 < LENS.focal * np.nanmedian(before.misses)
    centres = [np.mean([camera.position for camera in rig], axis=0) for rig in (given, after.cameras)]
    assert np.allclose(*centres, atol=1e-3)


def test_without_shared_points_nothing_moves():
    cameras, pixels, sigma = scene()
    pixels[:, 1:] = np.nan
    adjusted = adjust_cameras(cameras, pixels, sigma)
    assert np.isnan(adjusted.points).all()
    assert np.allclose(adjusted.cameras[0].T_world_camera, cameras[0].T_world_camera)
