"""The errors of BlazePose `full` from a drone: `fit_flight_errors` of ten rendered flights (2,300 images)."""

import numpy as np

from avp.sim.keypoint_errors import Extras, KeypointErrors

# fmt: off
_TRENDS = np.array([
    # found swapped sigma error_ratio outliers across depth looks
    [-0.48,  1.58,  0.06, -0.13, -0.24, -0.04, -0.23,  0.02],  # small
    [-1.88,  0.57,  0.34,  0.20,  1.08,  0.29,  0.02,  0.76],  # covered
    [-2.70,  1.68,  0.43,  0.03,  1.87,  0.37,  0.28,  0.62],  # fringe
    [ 0.72, -0.34,  0.22,  0.02,  2.12,  0.21,  0.18,  0.54],  # backdrop
    [ 0.51, -1.36,  0.34,  0.12,  1.43,  0.16,  0.18,  1.18],  # far side
    [-2.25,  0.70,  1.47, -0.16,  3.72,  0.74,  0.28,  0.96],  # outside
    [-1.66,  0.56,  0.44,  0.17,  0.70,  0.62,  0.50,  1.22],  # share covered
    [-2.66,  0.26,  1.25,  0.59,  2.14,  1.24,  0.84,  1.44],  # share outside
    [-2.40,  0.59,  0.14, -0.06,  0.61,  0.10,  0.00, -0.34],  # face covered
    [-1.26,  1.77,  0.34,  0.02,  0.98,  0.29, -0.02, -0.18],  # face outside
    [-0.24, -0.10,  0.16,  0.01,  0.36,  0.05,  0.25,  0.04],  # back
    [-1.40,  2.01,  0.21,  0.22,  1.41,  0.24,  0.00,  0.06],  # side
    [ 3.17, -2.28,  0.16, -0.02, -0.69,  0.61,  0.06, -0.29],  # steep
    [ 0.00,  0.00, -0.18,  0.24,  0.36,  0.07, -0.10,  0.00],  # face
    [ 0.00,  0.00,  0.17,  0.02, -0.12, -0.41, -0.31,  0.00],  # hip
    [ 0.00,  0.00,  0.34, -0.07,  1.41,  0.22,  0.31,  0.00],  # elbow or knee
    [ 0.00,  0.00,  0.38, -0.04,  2.54,  0.40,  0.94,  0.00],  # wrist or ankle
])
# fmt: on

IN_FLIGHT = KeypointErrors(
    sigma=0.0158,
    sigma_spread=0.309,
    lasting_share=0.66,
    reach=0.133,
    outliers=0.000359,
    outlier_sigma=0.294,
    missing=0.0,
    swapped=0.000987,
    found=0.99955,
    refound=-4.63,
    guesses=True,
    pose_spread=0.152,
    error_ratio=0.747,
    error_slope=0.0234,
    error_spread=0.283,
    outlier_slope=-0.298,
    shared_sigma=0.0102,
    limb_share=0.38,
    extras=Extras(
        width_gain=0.978,
        depth_gain=0.833,
        lean=0.0741,
        steep_lean=-0.51,
        lean_spread=0.0987,
        across=0.0223,
        depth=0.0396,
        looks=0.0911,
        looks_spread=0.523,
        looks_apart=0.836,
    ),
    trends=_TRENDS,
)
