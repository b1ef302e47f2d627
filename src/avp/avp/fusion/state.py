"""What the filter knows of one person.

A track is one Gaussian over the 12 limb joints, their velocities, the person's bone lengths and the floor
under them. Keeping the correlations is what lets a single view move a whole body, and lets the floor teach
a single camera someone's height.
"""

import numpy as np

from avp.compiled import helper
from avp.fusion.records import Record
from avp.geometry.small_algebra import ORIGIN, Vector, add, vector_at

# Limb joints are COCO's from the shoulders on, so `joint ^ 1` is the other side's.
FACE_COUNT = 5
LIMB_COUNT = 12
SHOULDER, ELBOW, WRIST, HIP, KNEE, ANKLE = range(0, LIMB_COUNT, 2)
TRUNK = (SHOULDER, SHOULDER + 1, HIP, HIP + 1)

#: Networks swap left and right in these two parts separately. The legs begin at the knees.
BODY, LEGS = 0, 1

# Where each part of the state starts. Positions come first.
VELOCITY = 3 * LIMB_COUNT
LENGTH = 2 * VELOCITY
FLOOR = LENGTH + 8
#: The rest is zero between updates. First, the logarithm of the factor by which all lengths are off.
SIZE = FLOOR + 1
#: How far a moving camera's wrong pose displaces the person, in the view being fused.
DISPLACEMENT = SIZE + 1
STATE_SIZE = DISPLACEMENT + 6  # three unused make it 88, which vector registers divide

#: m, for an adult of 1.72 m: upper arm, forearm, thigh, shin, side of the torso, shoulders, hips, diagonal.
TYPICAL_LENGTHS = np.array([0.275, 0.245, 0.41, 0.40, 0.51, 0.34, 0.21, 0.575])
#: Upper joint, lower joint and which length. The torso comes first, then outward along the limbs.
LINKS = np.array(
    [
        *((SHOULDER + side, HIP + side, 4) for side in (0, 1)),
        *((SHOULDER + side, ELBOW + side, 0) for side in (0, 1)),
        *((ELBOW + side, WRIST + side, 1) for side in (0, 1)),
        *((HIP + side, KNEE + side, 2) for side in (0, 1)),
        *((KNEE + side, ANKLE + side, 3) for side in (0, 1)),
        (SHOULDER, SHOULDER + 1, 5),
        (HIP, HIP + 1, 6),
        *((SHOULDER + side, HIP + 1 - side, 7) for side in (0, 1)),
    ]
)
#: The first links hang straight down in someone standing at rest.
HANGING_LINKS = 10

TRACK = np.dtype(
    [
        ("covariance", float, (STATE_SIZE, STATE_SIZE)),
        ("mean", float, (STATE_SIZE,)),
        ("stamp", float),
        ("face", float, (3 * FACE_COUNT,)),  # m from the neck, along the torso's axes
        ("face_covariance", float, (3 * FACE_COUNT, 3)),
        ("disagreement", float),  # m^2 along each axis by which its views have lately missed its joints
        ("view_count", float),  # lately, at one instant
        ("camera_variance", float),  # m^2 that the last camera's drifting pose adds to every joint
        ("from_robot", np.int64),  # 1 once a moving camera has seen it; an index into the tunings
        ("rest", float, (VELOCITY,)),  # where the limb joints have lately been
        ("activity", float, (4,)),  # of each of activity.py's parts, from 0 (still) to 1
        ("settled", float, (4,)),  # how long each has kept still, from 0 to 1
        ("serial", np.int64),  # tells it from all others
        ("id", np.int64),  # what users see; 0 until the track is confirmed
        ("confirmed", np.int64),
        ("born", float),
        ("last_seen", float),
        ("instants", np.int64),  # in which it was seen
        ("odds", float),  # that it is a person, summed over its matches
        ("bearing", float, (3,)),  # from where it was last seen anew
        ("eye", float, (3,)),  # of the camera that saw it last
        ("last_triangulated", float),  # when it was last seen from a new bearing
        ("misses", np.int64),  # views that had it in plain sight, since it was last seen
        ("doubters", np.int64),  # a bit for each camera with such a view, since it was last triangulated
        ("swap_votes", float, (2,)),  # for BODY and LEGS: for exchanging left and right, less those against
        ("mirrored", np.int64, (2,)),  # 1 after an odd number of exchanges of left and right
    ]
)


@helper
def trunk_mean(mean: np.ndarray, start: int) -> Vector:
    """The mean over shoulders and hips of the positions (`start` 0) or velocities (`VELOCITY`)."""
    total = ORIGIN
    for joint in TRUNK:
        total = add(total, vector_at(mean, start + 3 * joint), 0.25)
    return total


@helper
def midpoint(mean: np.ndarray, left_joint: int) -> Vector:
    left = add(ORIGIN, vector_at(mean, 3 * left_joint), 0.5)
    return add(left, vector_at(mean, 3 * left_joint + 3), 0.5)


@helper
def mirror(track: Record, part: int) -> None:
    """Exchange the names of left and right in the BODY or the LEGS."""
    mean, matrix = track.mean, track.covariance
    for left in range(0, LENGTH, 6):
        if part == (LEGS if left % VELOCITY >= 3 * KNEE else BODY):
            for a in range(left, left + 3):
                mean[a], mean[a + 3] = mean[a + 3], mean[a]
                if a < VELOCITY:
                    track.rest[a], track.rest[a + 3] = track.rest[a + 3], track.rest[a]
                for i in range(STATE_SIZE):
                    matrix[a, i], matrix[a + 3, i] = matrix[a + 3, i], matrix[a, i]
                for i in range(STATE_SIZE):
                    matrix[i, a], matrix[i, a + 3] = matrix[i, a + 3], matrix[i, a]
    track.mirrored[part] ^= 1
