"""The filter's tuned constants. One set serves every rig and keypoint network, and one every robot."""

from dataclasses import astuple, dataclass, fields

import numpy as np


@dataclass(frozen=True)
class Tuning:
    """Compiled code receives these as records, so a change needs no new compilation."""

    # Motion: each velocity wanders about zero with this deviation (m/s) and memory (s).
    trunk_speed: float = 0.6
    trunk_vertical_speed: float = 0.2
    trunk_memory: float = 2.5
    torso_speed: float = 0.3  # of shoulders and hips about the trunk
    elbow_speed: float = 0.4  # this and the next three: about the parent joint
    wrist_speed: float = 0.6
    knee_speed: float = 0.4
    ankle_speed: float = 0.5
    limb_memory: float = 0.3
    agitation: float = 0.3  # share of a joint's present speed that adds to its deviation

    # Keeping still, which is judged only for people whom a robot sees.
    stir: float = 0.03  # m that a part's joints stray from where they lately were, at which it may be moving
    rest_memory: float = 0.3  # s that "lately" means
    activity_memory: float = 0.14  # s
    calm_share: float = 0.0002  # of the variance of speed, that is left to a still part: about 1 cm/s
    calm_news: float = 0.1  # the share of their weight that guesses at a still limb's direction keep
    foot_speed: float = 1.8  # m/s, while the legs move

    # Keypoints.
    joint_sigma: float = 0.012  # m by which views disagree on where a joint is, whatever the resolution
    tail: float = 3.0  # degrees of freedom of Student's t; fewer distrusts outliers sooner
    bias_sigma: float = 0.013  # m of error that no number of views averages away
    lasting_share: float = 1.2  # of the views' disagreement over their number, which time does not either
    hindsight_share: float = 0.6  # of the certainty that later frames seem to add: they repeat some errors

    # Knowledge of bodies. Errors of these last a while, so they count once in `..._memory` seconds.
    bone_sigma: float = 0.015  # m
    length_drift: float = 0.001  # m/sqrt(s), which lets a badly learned length recover
    monocular_sigma: float = 0.08  # m of depth along one bone
    monocular_memory: float = 0.3
    torso_swing: float = 0.15  # this and the next three: bone lengths by which it differs from hanging down
    upper_arm_swing: float = 0.4
    forearm_swing: float = 0.8
    leg_swing: float = 0.25
    posture_memory: float = 0.4
    ankle_height: float = 0.085  # m above the floor
    floor_sigma: float = 0.025  # m, of the lower ankle's height
    floor_memory: float = 0.2

    # Matching, in natural-log odds of "this track" against "someone new".
    joint_weight: float = 0.25  # the joints of one pose err together, so each counts for less than one
    match_tail: float = 4.0  # as `tail`, for the joints
    trunk_tail: float = 8.0
    trunk_slack: float = 0.03  # m, for errors of calibration and timing
    joint_slack: float = 0.025  # m, because a filter is surer of a pose than it should be
    unconfirmed_odds: float = -2.0  # a doubtful track should not take a known person's sighting
    swap_penalty: float = 1.5  # for left and right the other way round
    crossed_penalty: float = 2.5  # for the same in the body or the legs alone
    half_vote_odds: float = 3.0  # of a swap, at which a view has half a vote on which side is left
    body_agreement: float = 4  # views that count at most for a track's left and right, so it can be outvoted
    legs_agreement: float = 2
    confirm_odds: float = 5.0  # the sum, over new bearings, that makes a track a person


#: A robot sees each person from one side, whose keypoints err alike from frame to frame. So it follows
#: limbs more closely, coasts them less, and leans more on posture and the floor for depth.
FROM_A_ROBOT = Tuning(
    torso_speed=0.7,
    elbow_speed=0.6,
    knee_speed=0.45,
    ankle_speed=0.45,
    limb_memory=0.06,
    agitation=0.5,
    monocular_sigma=0.05,
    torso_swing=0.1,
    leg_swing=0.2,
    ankle_height=0.1,
    floor_sigma=0.015,
    floor_memory=0.1,
)


def packed(rig: Tuning, robot: Tuning) -> np.ndarray:
    """Two records, which a track's `from_robot` chooses between."""
    return np.array([astuple(rig), astuple(robot)], dtype=[(field.name, float) for field in fields(Tuning)])
