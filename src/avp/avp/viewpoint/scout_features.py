"""What scout's network reads of each camera and person: lengths, angles and shares, none tied to a rig."""

import math

import numpy as np

from avp.compiled import helper, kernel
from avp.geometry.occlusion import clear_share
from avp.geometry.skeleton import JOINT_COUNT, LIMBS, MIRROR, Skeletons
from avp.geometry.small_algebra import (
    UP,
    Vector,
    add,
    cross,
    dot,
    length,
    matrix_at,
    quadratic,
    row_of,
    scale,
    subtract,
    times_vector,
    trace,
    unit,
)
from avp.viewpoint.gain import Candidates, deviation_drop, in_image

# The columns. Six body parts have six each; then come the groups that the helpers below fill.
_PARTS = 6  # head, shoulders, arms, hips, knees, ankles
_PART_OF = np.array([0, 0, 0, 0, 0, 1, 1, 2, 2, 2, 2, 3, 3, 4, 4, 5, 5])
_PART_SIZE = np.array([1, 2, 4, 2, 2, 2])  # the nose stands for the head
_IN_IMAGE, _CLEAR, _DROP, _LIKELY_DROP, _DEVIATION, _SELF_HIDDEN = range(0, 6 * _PARTS, _PARTS)
_SIGHT = 6 * _PARTS
_BODY = _SIGHT + 12
_CROWD = _BODY + 10
_OTHER_VIEWS = _CROWD + 6
GEOMETRY_FEATURES = _OTHER_VIEWS + 6
#: The columns that say something of a view as a whole: clear hips, ankles in the image, overlap and novelty.
OF_THE_VIEW = [_CLEAR + 3, _IN_IMAGE + 5, _CROWD, _OTHER_VIEWS, _OTHER_VIEWS + 3]

_NOSE, _SHOULDER, _ELBOW, _HIP, _ANKLE = 0, 5, 7, 11, 15
_LIMBS = np.array(LIMBS)
_TYPICAL = 0.1  # m; lengths that span decades are logarithms of their ratio to this
_COVER = 0.22  # m that a trunk hides to each side, give or take the error of the belief
_FAR_ASIDE = 1.5  # m beyond which a neighbour or the image's edge is of no account


def pair_features(
    people: Skeletons, candidates: Candidates, taken: np.ndarray, earlier: np.ndarray
) -> np.ndarray:
    """(cameras, people, GEOMETRY_FEATURES). `taken` and `earlier` are the (N, 3) places of recent views."""
    return _pair_features(
        np.ascontiguousarray(people.joints, dtype=float),
        np.ascontiguousarray(people.covariance, dtype=float),
        np.ascontiguousarray(people.velocity, dtype=float),
        np.sign(people.ids),  # confirmed, unconfirmed or missing; the missing hide nobody
        candidates.positions,
        candidates.axes,
        candidates.bounds,
        candidates.focals,
        taken,
        earlier,
    )


@kernel
def _pair_features(
    joints: np.ndarray,
    covariances: np.ndarray,
    velocities: np.ndarray,
    standing: np.ndarray,
    positions: np.ndarray,
    axes: np.ndarray,
    bounds: np.ndarray,
    focals: np.ndarray,
    taken: np.ndarray,
    earlier: np.ndarray,
) -> np.ndarray:
    features = np.zeros((len(positions), len(joints), GEOMETRY_FEATURES), np.float32)
    for view in range(len(positions)):
        eye = row_of(positions, view)
        for person in range(len(joints)):
            out, hips = features[view, person], _middle(joints[person], _HIP)
            _parts(
                out,
                joints,
                standing,
                covariances[person],
                person,
                eye,
                axes[view],
                bounds[view],
                focals[view],
            )
            _sight(
                out[_SIGHT:], joints[person], covariances[person], eye, axes[view], bounds[view], focals[view]
            )
            _body(out[_BODY:], joints[person], row_of(velocities, person), eye)
            _crowd(out[_CROWD:], joints, standing, person, eye)
            _other_views(out[_OTHER_VIEWS:], hips, eye, taken)
            _other_views(out[_OTHER_VIEWS + 3 :], hips, eye, earlier)
    return features


@helper
def _parts(
    out: np.ndarray,
    joints: np.ndarray,
    standing: np.ndarray,
    covariance: np.ndarray,
    person: int,
    eye: Vector,
    axes: np.ndarray,
    bounds: np.ndarray,
    focal: float,
) -> None:
    """Whether each part is in the image and clear of others, and how much a view of it could teach."""
    for joint in range(JOINT_COUNT):
        if _NOSE < joint < _SHOULDER:
            continue
        point, part = row_of(joints[person], joint), _PART_OF[joint]
        sight = subtract(point, eye)
        x, y, depth = times_vector(matrix_at(axes, 0, 0), sight)
        inside, clear = in_image(x, y, depth, bounds), 1.0
        for other in range(len(joints)):
            if other != person and standing[other] >= 0:
                clear *= clear_share(eye, point, _middle(joints[other], _ANKLE), row_of(joints[other], _NOSE))
        spread = matrix_at(covariance[joint], 0, 0)
        drop, share = deviation_drop(spread, sight, focal / (length(sight) + 1e-6)), 1 / _PART_SIZE[part]
        out[_IN_IMAGE + part] += share * inside
        out[_CLEAR + part] += share * clear
        out[_DROP + part] += share * drop
        out[_LIKELY_DROP + part] += share * drop * inside * clear
        out[_DEVIATION + part] += share * math.sqrt(trace(spread))
        out[_SELF_HIDDEN + part] += share * drop * _self_hidden(joints[person], joint, eye)
    for part in range(_PARTS):
        out[_SELF_HIDDEN + part] *= 3 / (out[_DROP + part] + 1e-6)
    for column in range(_DROP, _SELF_HIDDEN):
        out[column] = _compressed(out[column])


@helper
def _self_hidden(joints: np.ndarray, joint: int, eye: Vector) -> float:
    """How squarely an arm's joint is behind the trunk, or any other behind its twin."""
    point = row_of(joints, joint)
    cover = row_of(joints, MIRROR[joint])
    if _ELBOW <= joint < _HIP:
        hips = _middle(joints, _HIP)
        spine = subtract(_middle(joints, _SHOULDER), hips)
        height = dot(subtract(point, hips), spine) / (dot(spine, spine) + 1e-6)
        cover = add(hips, spine, min(max(height, -0.3), 1.2))
    forward, offset = unit(subtract(point, eye)), subtract(point, cover)
    behind = dot(offset, forward)
    return min(max(behind / _TYPICAL, 0.0), 1.0) * math.exp((behind**2 - dot(offset, offset)) / _COVER**2)


@helper
def _sight(
    out: np.ndarray,
    joints: np.ndarray,
    covariance: np.ndarray,
    eye: Vector,
    axes: np.ndarray,
    bounds: np.ndarray,
    focal: float,
) -> None:
    """Where the person is in the image, how large, and along which of the view's axes they are uncertain."""
    sight, rotation = subtract(_middle(joints, _HIP), eye), matrix_at(axes, 0, 0)
    forward, distance = unit(sight), length(sight) + 1e-6
    x, _, depth = times_vector(rotation, sight)
    _, head_y, head_depth = times_vector(rotation, subtract(row_of(joints, _NOSE), eye))
    _, feet_y, feet_depth = times_vector(rotation, subtract(_middle(joints, _ANKLE), eye))
    out[0] = _near(min(x - bounds[0] * depth, bounds[2] * depth - x))
    out[1] = _near(head_y - bounds[1] * head_depth)
    out[2] = _near(bounds[3] * feet_depth - feet_y)
    out[3] = min(
        max(math.log(focal / distance / 150), -2.0), 0.5
    )  # more pixels than a crop holds add nothing
    out[4] = min(max(math.log(distance / 3), -2.0), 1.0)
    out[5] = 2 * forward[2]
    right = unit(add(cross(forward, UP), rotation[0], 1e-3))
    column = 6
    for joint in (_HIP, _ELBOW):
        for direction in (forward, right, cross(forward, right)):
            variance = 0.0
            for side in range(2):
                variance += quadratic(direction, matrix_at(covariance[joint + side], 0, 0), direction) / 2
            out[column] = _compressed(math.sqrt(max(variance, 0.0)))
            column += 1


@helper
def _body(out: np.ndarray, joints: np.ndarray, velocity: Vector, eye: Vector) -> None:
    """Which side the person shows, how they stand and move, and what of them their own trunk hides."""
    hips, neck = _middle(joints, _HIP), _middle(joints, _SHOULDER)
    forward, spine = unit(subtract(hips, eye)), unit(subtract(neck, hips))
    left = unit(subtract(row_of(joints, _SHOULDER), row_of(joints, _SHOULDER + 1)))
    out[0] = dot(forward, cross(left, spine))
    out[1] = abs(dot(forward, left))
    out[2] = dot(forward, spine)
    out[3] = spine[2]
    out[4] = hips[2] - _middle(joints, _ANKLE)[2]
    out[5] = min(length(velocity), 2.0)
    out[6] = min(abs(dot(velocity, forward)), 2.0)
    for joint in range(_ELBOW, _HIP):
        out[7] += clear_share(eye, row_of(joints, joint), hips, neck) / 4
    for limb in range(len(_LIMBS)):  # foreshortening, of the arms and of the legs
        bone = unit(subtract(row_of(joints, _LIMBS[limb, 0]), row_of(joints, _LIMBS[limb, 1])))
        out[8 + limb // 4] += dot(bone, forward) ** 2 / 4


@helper
def _crowd(out: np.ndarray, joints: np.ndarray, standing: np.ndarray, person: int, eye: Vector) -> None:
    """Neighbours in the image, also those behind: they draw a crop's attention, and confuse matching."""
    hips = _middle(joints[person], _HIP)
    sight = subtract(hips, eye)
    forward, distance = unit(sight), length(sight)
    before = behind = nearest = _FAR_ASIDE
    for other in range(len(joints)):
        if other != person and standing[other] >= 0:
            theirs = _middle(joints[other], _HIP)
            their_sight = subtract(theirs, eye)
            aside = distance * abs(cross(forward, unit(their_sight))[2])
            if length(their_sight) < distance:
                before = min(before, aside)
            else:
                behind = min(behind, aside)
            nearest = min(nearest, length(subtract(theirs, hips)))
            out[0] += math.exp(-2 * aside**2)
    out[1], out[2], out[3], out[4] = before, behind, nearest, standing[person]
    out[5] = min((standing >= 0).sum(), 8) / 4


@helper
def _other_views(out: np.ndarray, hips: Vector, eye: Vector, places: np.ndarray) -> None:
    """Views from a like direction share their mistakes, and those from the opposite one give no depth."""
    forward = unit(subtract(hips, eye))
    nearest, opposite, widest = -1.0, 1.0, 0.0
    for place in range(len(places)):
        cosine = dot(forward, unit(subtract(hips, row_of(places, place))))
        nearest, opposite, widest = max(nearest, cosine), min(opposite, cosine), max(widest, 1 - cosine**2)
    out[0], out[1], out[2] = math.acos(min(nearest, 1.0)), opposite, widest


@helper
def _middle(joints: np.ndarray, left: int) -> Vector:
    return scale(add(row_of(joints, left), row_of(joints, left + 1), 1.0), 0.5)


@helper
def _compressed(metres: float) -> float:
    return math.log(min(max(metres, 0.0), 2.0) / _TYPICAL + 0.05)


@helper
def _near(metres: float) -> float:
    return min(max(metres, -_FAR_ASIDE), _FAR_ASIDE)
