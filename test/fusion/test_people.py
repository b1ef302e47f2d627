"""People whom trackers get wrong. test_rigs.py has lying, children alone, a poster in one view, and nobody;
test_time.py has those who come and go in clothes that tell them apart."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from avp.geometry.camera import Camera
from avp.geometry.skeleton import ANKLES, HIPS, JOINT, MIRROR, pelvis
from avp.geometry.transforms import look_at
from avp.pipeline.measures import score
from avp.sim.modelled_detector import KeypointErrors
from avp.sim.ring import ring
from support.tracking import ids_in, observe, standing, track, walking

FPS = 25
SETTLED = 10  # frames
KNEES = [JOINT["left_knee"], JOINT["right_knee"]]


def wrong(reason):
    """The tracker fails this case. Once it no longer does, the mark must go."""
    return pytest.mark.xfail(strict=True, raises=AssertionError, reason=reason)


def facing(person):
    left, right = person[HIPS]
    ahead = np.cross(left - right, [0, 0, 1])
    return ahead / np.linalg.norm(ahead)


def posed(frame, *people):
    return standing([]).exact(frame / FPS, np.reshape(people, (-1, 17, 3)))


def upright():
    return standing([(0, 0)]).joints[0]


def turned(person, angle):
    return Rotation.from_rotvec([0, 0, angle]).apply(person)


def assert_followed(instants, truths, error_mm):
    result = score(track(instants)[SETTLED:], truths[SETTLED:])
    assert (result.recall, result.identity_switches, result.ghosts) == (1, 0, 0)
    assert result.error_mm < error_mm


@pytest.mark.parametrize("count", [3, 4])
def test_left_and_right_flip_in_every_camera_that_someone_turns_away_from(count):
    """Unlike a chance swap, this one lasts, and neighbouring cameras agree on it."""
    truths = [posed(frame, turned(upright(), 2 * np.pi * frame / 100)) for frame in range(150)]

    def flipped(view, person):
        sight = pelvis(person) - view.camera.position
        if facing(person) @ sight / np.linalg.norm(sight) < 0.5:  # within 60 degrees of straight behind
            return view
        found = view.detections
        found = replace(found, keypoints=found.keypoints[:, MIRROR], sigma=found.sigma[:, MIRROR])
        return replace(view, detections=found)

    instants = observe(ring(count), truths, errors=KeypointErrors(swapped=0))
    instants = [
        [flipped(view, truth.joints[0]) for view in views]
        for views, truth in zip(instants, truths, strict=True)
    ]
    assert_followed(instants, truths, 35)


@pytest.mark.parametrize("count", [2, 4])
def test_two_people_whose_paths_cross_shoulder_to_shoulder(count):
    truths = [standing([(x, 0), (0, x + 0.6)], frame / FPS) for frame, x in enumerate(np.arange(-2, 2, 0.05))]
    assert_followed(observe(ring(4)[:count], truths), truths, 50)


@pytest.mark.parametrize(
    ("pause", "place"),
    [
        pytest.param(0, (-1.5, 1), id="at once, elsewhere"),
        pytest.param(4, (1.5, 0), id="later, by the same door"),
        pytest.param(2, (1.5, 0), id="soon, by the same door", marks=wrong("The id passes on for 3 s.")),
    ],
)
def test_one_leaves_and_another_enters_with_no_looks_to_tell_them_apart(pause, place):
    places = [[(1.5, 0)]] * 30 + [[]] * pause * FPS + [[place]] * 40
    estimates = track(observe(ring(4), [standing(now, frame / FPS) for frame, now in enumerate(places)]))
    assert (ids_in(estimates[:30]), ids_in(estimates[-20:])) == ([1], [2])
    assert len(estimates[-20]) == 1


def test_a_bystander_who_walks_behind_someone_in_one_view_is_left_out():
    first, *others = ring(4)
    truths = [standing([(0, 0)], frame / FPS) for frame in range(100)]
    with_bystander = [standing([(0, 0), (-3, 2 - truth.stamp)], truth.stamp) for truth in truths]
    views = zip(observe([first], with_bystander), observe(others, truths), strict=True)
    assert_followed([one + rest for one, rest in views], truths, 35)


@wrong("A life-size picture triangulates like someone who keeps still.")
def test_a_poster_that_two_cameras_see_is_not_a_person():
    person = upright()
    ahead = facing(person)
    poster = person - np.outer(person @ ahead, ahead) - 2 * ahead
    cameras = [camera for camera in ring(5) if (camera.position - poster[0]) @ ahead > 1]
    assert not ids_in(track(observe(cameras, [posed(frame, poster) for frame in range(50)]))[SETTLED:])


def seated(person, share):
    """The thighs swing forward by this share of a right angle, and the feet stay on the floor."""
    axis = np.cross(facing(person), [0, 0, 1])
    thighs = person[KNEES] - person[HIPS]
    moved = Rotation.from_rotvec(axis * share * np.pi / 2).apply(thighs) - thighs
    joints = person - moved.mean(axis=0)
    joints[KNEES] += moved
    joints[ANKLES] += moved
    return joints


@pytest.mark.parametrize("start", [0, 1], ids=["sits down", "found sitting"])
def test_someone_sitting(start):
    truths = [posed(frame, seated(upright(), np.clip((frame - 25) / FPS, start, 1))) for frame in range(75)]
    assert pelvis(truths[-1].joints)[0, 2] < 0.6
    assert_followed(observe(ring(4), truths), truths, 35)


def test_a_child_who_walks_beside_an_adult():
    def with_child(truth):
        (adult,) = truth.joints
        under = pelvis(adult) * [1, 1, 0]
        return truth.exact(truth.stamp, np.stack([adult, 0.55 * (adult - under) + under + [0.4, 0.4, 0]]))

    truths = [with_child(truth) for truth in walking(1)]
    assert_followed(observe(ring(4), truths), truths, 35)


@pytest.mark.parametrize("degrees", [30, 90, 180])
def test_two_cameras_only(degrees):
    first, truths = ring(1)[0], walking(2)
    place = turned(first.position, np.radians(degrees))
    second = Camera("cam2", first.intrinsics, look_at(place, np.array([0, 0, 0.9])))
    assert_followed(observe([first, second], truths), truths, 60)
