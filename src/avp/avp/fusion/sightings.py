"""Detections as the filter reads them: each through a virtual camera that looks straight at the person.

That takes the lens out of everything downstream, and keeps a pixel's error an angle in a fisheye too.
"""

import math
from functools import partial

import numpy as np

from avp.compiled import helper, kernel
from avp.fusion.observation import Observation
from avp.fusion.records import Record
from avp.fusion.state import FACE_COUNT, KNEE
from avp.geometry.skeleton import JOINT_COUNT, MIRROR
from avp.geometry.small_algebra import (
    Matrix,
    Vector,
    add,
    add_outer,
    cross,
    diagonal,
    dot,
    matrix_at,
    row_of,
    store_matrix,
    store_vector,
    times_vector,
    transpose,
    unit,
    vector_at,
)

UNMATCHED = -1

VIEW = np.dtype(
    [
        ("eye", float, (3,)),
        ("axes", float, (3, 3)),  # rows: the camera's right, down and forward in the world
        ("bounds", float, (4,)),  # Intrinsics.bounds
        ("camera", np.int64),  # its number
    ]
)

SIGHTING = np.dtype(
    [
        ("view_index", np.int64),
        ("eye", float, (3,)),
        ("axes", float, (3, 3)),  # as in VIEW, of the virtual camera
        ("position_sigma", float),
        ("angle_sigma", float),
        ("plane", float, (JOINT_COUNT, 2)),  # on the virtual camera's plane z = 1
        ("variance", float, (JOINT_COUNT,)),  # rad^2; inf where missing
        ("depth", float, (JOINT_COUNT,)),  # m beyond the pelvis, by the network; NaN without monocular 3d
        ("track", np.int64),  # an index, or UNMATCHED
        ("odds", float),  # of that match, or of the best that it lost
        ("unusual", np.int64),  # whether it holds only if the track's depths are far off
        ("swap_odds", float, (2,)),  # for BODY and LEGS: that left and right are the other way round
        ("body_swapped", np.int64),  # and the verdicts
        ("legs_swapped", np.int64),
    ]
)

# A network knows only the crop, and takes a camera that looks down to be more level than it is. These
# are the radians by which its poses then lean, measured on renders and on real rigs.
_LEAN_PER_RADIAN = 0.35
_LEVEL_LEAN = 0.06

_FINEST = 1e-5  # rad; no keypoint is surer, whatever it claims
_NO_MONOCULAR = np.zeros((0, JOINT_COUNT, 3))
# One memory layout and type, because each other one would be compiled anew.
_plain = partial(np.ascontiguousarray, dtype=float)


def read_observation(
    observation: Observation, camera_number: int, views: np.ndarray, view: int, sightings: np.ndarray
) -> None:
    """Fill in `views[view]`, and a row of `sightings` for each detection."""
    camera, detections = observation.camera, observation.detections
    lens = camera.intrinsics
    monocular = _NO_MONOCULAR if detections.monocular is None else detections.monocular
    _read(
        views,
        view,
        sightings,
        camera_number,
        _plain(camera.T_world_camera),
        lens.bounds,
        lens.focal,
        float(camera.position_sigma),
        float(camera.angle_sigma),
        _plain(lens.K),
        _plain(lens.undistort(detections.keypoints)),
        _plain(detections.sigma),
        _plain(monocular),
    )


@kernel
def _read(
    views: np.ndarray,
    view: int,
    sightings: np.ndarray,
    camera_number: int,
    T_world_camera: np.ndarray,
    bounds: np.ndarray,
    focal: float,
    position_sigma: float,
    angle_sigma: float,
    K: np.ndarray,
    pixels: np.ndarray,
    sigma: np.ndarray,
    monocular: np.ndarray,
) -> None:
    rotation = matrix_at(T_world_camera, 0, 0)
    eye = T_world_camera[0, 3], T_world_camera[1, 3], T_world_camera[2, 3]
    store_vector(views[view].eye, 0, eye)
    store_matrix(views[view].axes, 0, 0, transpose(rotation))
    views[view].camera = camera_number
    for side in range(4):
        views[view].bounds[side] = bounds[side]

    for person in range(len(sightings)):
        sighting = sightings[person]
        sighting.view_index, sighting.track = view, UNMATCHED
        sighting.position_sigma, sighting.angle_sigma = position_sigma, angle_sigma
        forward = (0.0, 0.0, 1e-9)
        for joint in range(JOINT_COUNT):
            ray = _ray(K, pixels[person, joint, 0], pixels[person, joint, 1])
            found = math.isfinite(ray[0] + ray[1] + sigma[person, joint])
            sighting.variance[joint] = max(sigma[person, joint] / focal, _FINEST) ** 2 if found else np.inf
            if found:
                forward = add(forward, unit(ray), 1.0)
        forward = unit(forward)
        right = unit(cross((0.0, 1.0, 0.0), forward))
        axes = right, cross(forward, right), forward
        lean = _LEAN_PER_RADIAN * math.asin(-dot(rotation[2], forward)) - _LEVEL_LEAN
        for joint in range(JOINT_COUNT):
            sighting.depth[joint] = np.nan
            if len(monocular):
                sighting.depth[joint] = monocular[person, joint, 2] + lean * monocular[person, joint, 1]
            ray = times_vector(axes, _ray(K, pixels[person, joint, 0], pixels[person, joint, 1]))
            sighting.plane[joint, 0], sighting.plane[joint, 1] = ray[0] / ray[2], ray[1] / ray[2]
        store_vector(sighting.eye, 0, eye)
        for axis in range(3):
            store_vector(sighting.axes[axis], 0, times_vector(rotation, axes[axis]))


@helper
def _ray(K: np.ndarray, x: float, y: float) -> Vector:
    return (x - K[0, 2]) / K[0, 0], (y - K[1, 2]) / K[1, 1], 1.0


@helper
def keypoint_of(sighting: Record, joint: int) -> int:
    """Which of the sighting's keypoints is the track's COCO `joint`, with swaps undone."""
    swapped = sighting.legs_swapped if joint >= FACE_COUNT + KNEE else sighting.body_swapped
    return MIRROR[joint] if swapped else joint


@helper
def ray_of(sighting: Record, keypoint: int) -> Vector:
    """The keypoint's direction in the world, scaled to one metre along the line of sight."""
    ray = add(row_of(sighting.axes, 2), row_of(sighting.axes, 0), sighting.plane[keypoint, 0])
    return add(ray, row_of(sighting.axes, 1), sighting.plane[keypoint, 1])


@helper
def depth_of(sighting: Record, point: Vector) -> float:
    return dot(row_of(sighting.axes, 2), add(point, vector_at(sighting.eye, 0), -1.0))


@helper
def is_moving(sighting: Record) -> bool:
    return sighting.position_sigma > 0 or sighting.angle_sigma > 0


@helper
def displacement_covariance(sighting: Record, depth: float) -> Matrix:
    """How far the error of the camera's pose seems to move something at `depth`."""
    sideways = (sighting.angle_sigma * depth) ** 2
    return add_outer(diagonal(sighting.position_sigma**2 + sideways), row_of(sighting.axes, 2), -sideways)
