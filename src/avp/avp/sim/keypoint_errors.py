"""The kinds and sizes of a keypoint network's errors."""

from dataclasses import dataclass, field

import numpy as np

from avp.sim.viewing import CONDITIONS

#: What changes with a joint's conditions: the logarithm of a size, or of a chance's odds.
EFFECTS = ("found", "swapped", "sigma", "error_ratio", "outliers", "across", "depth", "looks")
USUAL_PERIOD = 0.1  # s between the images for which `refound` holds; the network's searches keep their pace
# Each joint's limb: the head, the trunk, an arm or a leg.
_LIMB = np.array([0, 0, 0, 0, 0, 1, 1, 2, 3, 2, 3, 1, 1, 4, 5, 4, 5])
SAME_LIMB = _LIMB[:, None] == _LIMB


@dataclass(frozen=True)
class Extras:
    """The errors of monocular 3d and of appearance."""

    width_gain: float  # by which a pose is scaled across the line of sight
    depth_gain: float  # and along it
    lean: float  # m of depth for each metre down the pose, from a level camera
    steep_lean: float  # added from straight above
    lean_spread: float  # from pose to pose
    across: float  # m of noise
    depth: float  # m of noise
    looks: float  # distance from one view's appearance to the person's mean
    looks_spread: float  # of its logarithm
    looks_apart: float  # distance between two people's means


@dataclass(frozen=True, eq=False)
class KeypointErrors:
    """The defaults are about OpenPose's, judged by how its views of real people disagree."""

    sigma: float = 0.022  # m, of a typical joint
    sigma_spread: float = 0.35  # of its logarithm; the detector reports each joint's sigma
    lasting_share: float = 0.8  # of the variance, which stays from frame to frame in one camera
    memory: float = 0.8  # s for which it stays
    #: m. If given, all errors stay, in any camera, until the pose as it is seen has changed by about this.
    reach: float | None = None
    outliers: float = 0.015  # share of joints that are far off without warning
    outlier_sigma: float = 0.2  # m
    missing: float = 0.04  # share of joints
    swapped: float = 0.02  # share of poses

    found: float = 1.0  # share of people
    refound: float = 0.0  # added to the log odds of that, where the camera's last image lacked the person
    guesses: bool = False  # whether it reports the joints that it cannot see
    pose_spread: float = 0.0  # as `sigma_spread`, for all of a pose's joints at once
    error_ratio: float = 1.0  # of the true sigma to the reported one
    error_slope: float = 0.0  # of that ratio's logarithm, against what the two spreads added
    error_spread: float = 0.0  # of that logarithm
    outlier_slope: float = 0.0  # of an outlier's log odds, against what `pose_spread` added
    shared_sigma: float = 0.0  # m by which all cameras misplace a joint alike
    limb_share: float = 0.0  # of a keypoint's variance, that the rest of its limb shares
    extras: Extras | None = None
    #: (CONDITIONS, EFFECTS). The values above hold where all conditions are 0.
    trends: np.ndarray = field(default_factory=lambda: np.zeros((len(CONDITIONS), len(EFFECTS))))
