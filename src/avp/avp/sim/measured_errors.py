"""The errors of BlazePose `full`, as `fit_errors` finds them in 11 simulated scenes (2,740 images)."""

import numpy as np

from avp.sim.modelled_detector import Extras, KeypointErrors

# fmt: off
_TRENDS = np.array([
    # found swapped sigma error_ratio outliers across depth looks
    [-0.17,  0.59,  0.09,  0.05,  0.46, -0.08,  0.10, -0.16],  # small
    [-1.47,  0.73,  0.43,  0.16,  0.97,  0.35, -0.06,  0.49],  # covered
    [-3.23,  0.44,  0.21, -0.01,  0.41,  0.02,  0.00,  0.37],  # fringe
    [-1.43,  2.23,  0.10,  0.00,  0.97,  0.05,  0.12,  0.03],  # backdrop
    [-5.87, -0.16,  0.38,  0.11,  0.90,  0.12,  0.00,  0.82],  # far side
    [-3.68,  2.40,  1.66, -0.34,  1.92,  0.50,  0.10,  0.60],  # outside
    [-1.59,  0.42,  0.49,  0.07,  1.07,  0.68,  0.48,  0.77],  # share covered
    [-4.40,  3.02,  0.66,  0.13,  1.67,  0.73,  0.58,  0.99],  # share outside
    [-1.19,  1.48,  0.10, -0.03,  0.48,  0.11,  0.28, -0.18],  # face covered
    [-1.97,  0.92,  0.21, -0.10,  0.40,  0.05, -0.05, -0.35],  # face outside
    [-0.64,  0.56,  0.19,  0.02,  0.16,  0.05,  0.06,  0.07],  # back
    [-0.16,  0.19,  0.25,  0.05,  0.70,  0.22, -0.10, -0.04],  # side
    [-0.98, -1.71,  0.33,  0.19, -0.21,  0.89,  0.32,  0.34],  # steep
    [ 0.00,  0.00, -0.17, -0.02, -0.53, -0.04,  0.04,  0.00],  # face
    [ 0.00,  0.00,  0.27, -0.16, -0.27, -0.67, -0.06,  0.00],  # hip
    [ 0.00,  0.00,  0.43, -0.27,  0.53,  0.22,  0.62,  0.00],  # elbow or knee
    [ 0.00,  0.00,  0.49, -0.39,  1.07,  0.23,  1.04,  0.00],  # wrist or ankle
])
# fmt: on

BLAZEPOSE = KeypointErrors(
    sigma=0.0155,
    sigma_spread=0.447,
    lasting_share=1.0,
    outliers=0.00386,
    outlier_sigma=0.304,
    missing=0.0,
    swapped=0.00501,
    found=0.999,
    guesses=True,
    pose_spread=0.222,
    error_ratio=1.05,
    error_slope=-0.156,
    error_spread=0.309,
    outlier_slope=-0.59,
    shared_sigma=0.0153,
    extras=Extras(
        width_gain=0.964,
        depth_gain=0.683,
        lean=0.033,
        steep_lean=-0.213,
        lean_spread=0.139,
        across=0.0269,
        depth=0.0367,
        looks=0.134,
        looks_spread=0.337,
        looks_apart=0.815,
    ),
    trends=_TRENDS,
)
