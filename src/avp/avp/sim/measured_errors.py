"""The errors of BlazePose `full`, as `fit_errors` finds them in 14 simulated scenes (3,750 images)."""

import numpy as np

from avp.sim.modelled_detector import Extras, KeypointErrors

# fmt: off
_TRENDS = np.array([
    # found swapped sigma error_ratio outliers across depth looks
    [-0.34,  0.78,  0.14,  0.04,  0.47, -0.03,  0.03, -0.17],  # small
    [-2.07,  1.61,  0.41,  0.12,  0.74,  0.28, -0.07,  0.50],  # covered
    [-2.91, -0.61,  0.20,  0.05,  0.61,  0.10, -0.01,  0.43],  # fringe
    [-1.27,  1.43,  0.11, -0.05,  0.99,  0.08,  0.07, -0.10],  # backdrop
    [-5.90, -1.25,  0.38,  0.11,  0.99,  0.14, -0.01,  0.83],  # far side
    [-3.97,  2.55,  1.62, -0.35,  2.03,  0.47,  0.10,  0.64],  # outside
    [-2.32,  1.74,  0.54,  0.02,  1.06,  0.61,  0.57,  0.79],  # share covered
    [-4.81,  3.32,  0.77,  0.09,  1.60,  0.83,  0.53,  1.05],  # share outside
    [-1.46,  1.31,  0.11, -0.04,  0.56,  0.11,  0.29, -0.21],  # face covered
    [-1.96,  0.70,  0.22, -0.07,  0.43,  0.08, -0.03, -0.35],  # face outside
    [-0.59,  0.48,  0.18,  0.03,  0.24,  0.07,  0.06,  0.03],  # back
    [-0.40,  0.86,  0.25,  0.07,  0.67,  0.26, -0.01,  0.03],  # side
    [-1.09, -1.71,  0.32,  0.23, -0.31,  0.89,  0.37,  0.36],  # steep
    [ 0.00,  0.00, -0.18, -0.01, -0.78, -0.01,  0.04,  0.00],  # face
    [ 0.00,  0.00,  0.25, -0.16, -0.27, -0.62, -0.09,  0.00],  # hip
    [ 0.00,  0.00,  0.43, -0.27,  0.48,  0.24,  0.62,  0.00],  # elbow or knee
    [ 0.00,  0.00,  0.51, -0.39,  1.10,  0.26,  1.04,  0.00],  # wrist or ankle
])
# fmt: on

BLAZEPOSE = KeypointErrors(
    sigma=0.0155,
    sigma_spread=0.434,
    lasting_share=1.0,
    outliers=0.00383,
    outlier_sigma=0.296,
    missing=0.0,
    swapped=0.00531,
    found=0.999,
    guesses=True,
    pose_spread=0.216,
    error_ratio=1.01,
    error_slope=-0.156,
    error_spread=0.313,
    outlier_slope=-0.48,
    shared_sigma=0.0203,
    limb_share=0.342,
    extras=Extras(
        width_gain=0.963,
        depth_gain=0.674,
        lean=0.0382,
        steep_lean=-0.206,
        lean_spread=0.133,
        across=0.0252,
        depth=0.0347,
        looks=0.126,
        looks_spread=0.341,
        looks_apart=0.812,
    ),
    trends=_TRENDS,
)
