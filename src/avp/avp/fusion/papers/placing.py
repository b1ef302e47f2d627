"""A monocular pose, put into the world."""

import math

import numpy as np

from avp.compiled import kernel
from avp.geometry.skeleton import JOINT_COUNT
from avp.geometry.small_algebra import (
    ORIGIN,
    add,
    add_matrix,
    add_outer,
    cross,
    diagonal,
    inverse,
    row_of,
    store_vector,
    times_vector,
    transpose,
    unit,
    vector_at,
)

_RIDGE = 1e-9  # keeps the shift finite where all keypoints coincide


@kernel
def placed(
    monocular: np.ndarray, rays: np.ndarray, sigma: np.ndarray, T_world_camera: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The pose about its hips in world axes, the place of the hips, and the line of sight to the person."""
    sight = ORIGIN
    for joint in range(JOINT_COUNT):
        if not math.isnan(rays[joint, 0]):
            sight = add(sight, row_of(rays, joint), 1.0)
    sight = unit(sight)
    right = unit(cross(vector_at(T_world_camera[:, 1], 0), sight))
    rotation = transpose((right, cross(sight, right), sight))
    # The shift that brings the joints nearest to their keypoints' rays.
    pose, stiffness, pull = np.empty((JOINT_COUNT, 3)), diagonal(_RIDGE), ORIGIN
    for joint in range(JOINT_COUNT):
        point = times_vector(rotation, row_of(monocular, joint))
        store_vector(pose[joint], 0, point)
        if not math.isnan(rays[joint, 0]):
            across, weight = add_outer(diagonal(1.0), row_of(rays, joint), -1.0), sigma[joint] ** -2.0
            stiffness = add_matrix(stiffness, across, weight)
            pull = add(pull, times_vector(across, point), -weight)
    place = add(vector_at(T_world_camera[:, 3], 0), times_vector(inverse(stiffness), pull), 1.0)
    return pose, np.array(place), np.array(sight)
