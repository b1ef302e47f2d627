"""The errors of BlazePose `full`, as `fit_errors` finds them in 19 simulated scenes (5,090 images)."""

import numpy as np

from avp.sim.keypoint_errors import Extras, KeypointErrors

# fmt: off
_TRENDS = np.array([
    # found swapped sigma error_ratio outliers across depth looks
    [-0.42,  0.10,  0.15,  0.09,  0.68, -0.01,  0.05, -0.12],  # small
    [-2.09,  1.87,  0.41,  0.16,  0.91,  0.24,  0.00,  0.50],  # covered
    [-2.63, -0.83,  0.19,  0.01,  0.72,  0.12, -0.01,  0.43],  # fringe
    [-1.40,  0.87,  0.11, -0.03,  1.09,  0.07,  0.05, -0.06],  # backdrop
    [-6.26, -3.05,  0.37,  0.12,  0.97,  0.12, -0.02,  0.82],  # far side
    [-4.05,  2.48,  1.67, -0.47,  1.83,  0.36,  0.06,  0.71],  # outside
    [-2.16,  1.89,  0.48, -0.02,  0.84,  0.61,  0.42,  0.77],  # share covered
    [-4.87,  3.09,  0.83,  0.16,  1.83,  0.89,  0.40,  1.16],  # share outside
    [-1.93,  1.82,  0.09, -0.01,  0.65,  0.13,  0.29, -0.14],  # face covered
    [-2.07,  1.02,  0.20, -0.04,  0.80,  0.09,  0.05, -0.36],  # face outside
    [-0.66,  0.81,  0.20,  0.05,  0.16,  0.08,  0.09,  0.04],  # back
    [-0.17,  0.28,  0.28,  0.10,  0.66,  0.27, -0.01,  0.01],  # side
    [-1.02, -2.48,  0.29,  0.24, -0.32,  0.90,  0.45,  0.35],  # steep
    [ 0.00,  0.00, -0.19,  0.09, -0.69,  0.04,  0.02,  0.00],  # face
    [ 0.00,  0.00,  0.28, -0.06, -0.28, -0.63, -0.24,  0.00],  # hip
    [ 0.00,  0.00,  0.45, -0.18,  0.51,  0.18,  0.55,  0.00],  # elbow or knee
    [ 0.00,  0.00,  0.52, -0.28,  1.23,  0.26,  0.98,  0.00],  # wrist or ankle
])
# fmt: on

BLAZEPOSE = KeypointErrors(
    sigma=0.0152,
    sigma_spread=0.431,
    lasting_share=1.0,
    outliers=0.00294,
    outlier_sigma=0.298,
    missing=0.0,
    swapped=0.0132,
    found=0.999,
    guesses=True,
    pose_spread=0.211,
    error_ratio=0.884,
    error_slope=-0.173,
    error_spread=0.336,
    outlier_slope=-0.378,
    shared_sigma=0.0182,
    limb_share=0.372,
    extras=Extras(
        width_gain=0.966,
        depth_gain=0.704,
        lean=0.049,
        steep_lean=-0.267,
        lean_spread=0.134,
        across=0.0247,
        depth=0.0347,
        looks=0.123,
        looks_spread=0.341,
        looks_apart=0.802,
    ),
    trends=_TRENDS,
)
