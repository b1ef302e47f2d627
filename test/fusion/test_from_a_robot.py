from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from avp.fusion.observation import Observation
from avp.fusion.odometry import Odometer
from avp.fusion.tracker import Tracker
from avp.fusion.tuning import FROM_A_ROBOT
from avp.geometry.camera import Camera, Intrinsics
from avp.geometry.transforms import look_at, rigid
from avp.perception.detections import Detections, Scenery
from avp.pipeline.measures import score
from avp.sim.flight.measured_errors import IN_FLIGHT
from avp.sim.modelled_detector import ModelledDetector
from support.tracking import standing

LENS = Intrinsics.from_field_of_view(640, 480, 1.4)
SIGMAS = 0.02, np.radians(1)
STAMPS = np.arange(200) / 10


def circling(stamp):
    place = np.array([3 * np.cos(0.25 * stamp), 3 * np.sin(0.25 * stamp), 1.4])
    return Camera("drone", LENS, look_at(place, np.array([0, 0, 0.9])))


def flight(seed):
    """Each stamp's true camera, the reported one, and the corners of a round room."""
    random = np.random.default_rng(seed)
    angles, heights = random.uniform(0, 2 * np.pi, 120), random.uniform(0, 3, 120)
    room = np.column_stack([5 * np.cos(angles), 5 * np.sin(angles), heights])
    half, kept = np.repeat(SIGMAS, 3) / np.sqrt(2), np.exp(-0.1 / 3)
    drift = half * random.standard_normal(6)
    for stamp in STAMPS:
        drift = kept * drift + np.sqrt(1 - kept**2) * half * random.standard_normal(6)
        error, true = drift + half * random.standard_normal(6), circling(stamp)
        pose = rigid(Rotation.from_rotvec(error[3:]).as_matrix() @ true.rotation, true.position + error[:3])
        ids = np.flatnonzero(true.sees(room))
        pixels = true.project(room[ids]) + random.normal(0, 0.3, (len(ids), 2))
        yield stamp, true, Camera("drone", LENS, pose, *SIGMAS), Scenery(ids, pixels)


def degrees_apart(a, b):
    return np.degrees(Rotation.from_matrix(a.rotation @ b.rotation.T).magnitude())


def test_the_rooms_corners_halve_the_error_of_a_pose_and_say_what_is_left():
    before, after, claimed = [], [], []
    for seed in range(3):
        odometer = Odometer()
        for stamp, true, reported, scenery in flight(seed):
            corrected = odometer.corrected(stamp, reported, scenery)
            before.append(degrees_apart(reported, true))
            after.append(degrees_apart(corrected, true))
            claimed.append(np.degrees(corrected.angle_sigma) * np.sqrt(3))
    assert np.mean(after) < 0.5 * np.mean(before)
    assert np.mean(claimed) == pytest.approx(np.mean(after), rel=0.4)


@pytest.mark.parametrize("fault", ["none left", "stuck to the lens", "random", "sliding"])
def test_corners_that_mean_nothing_leave_the_pose_near_what_the_robot_says(fault):
    odometer, random, errors = Odometer(), np.random.default_rng(0), []
    for stamp, true, reported, scenery in flight(0):
        ids, spread = np.arange(30), np.random.default_rng(1).uniform(0, 480, (30, 2))
        wrong = {
            "none left": Scenery(ids[:0], spread[:0]),
            "stuck to the lens": Scenery(
                np.append(scenery.ids, 200 + ids[:5]), np.vstack([scenery.pixels, spread[:5]])
            ),
            "random": Scenery(ids, random.uniform(0, 480, (30, 2))),
            "sliding": Scenery(ids, spread + np.array([5 * stamp, 0])),
        }[fault]
        errors.append(
            [degrees_apart(camera, true) for camera in (odometer.corrected(stamp, reported, wrong), reported)]
        )
    corrected, uncorrected = np.mean(errors, axis=0)
    assert corrected < 1.5 * uncorrected


def test_a_fork_of_the_tracker_leaves_its_odometry_alone():
    def tracked(forking):
        tracker, detector = Tracker(floor=0.0), ModelledDetector(0, IN_FLIGHT)
        for stamp, true, reported, scenery in list(flight(0))[:30]:
            found = replace(detector.detect(true, standing([(0, 0)], stamp)), scenery=scenery)
            tracker.update([Observation(stamp, reported, found)])
            if forking:
                nobody = replace(Detections.nobody(), scenery=scenery)
                tracker.fork().update([Observation(stamp + 1, reported, nobody)])
        return tracker.skeletons().joints

    assert np.array_equal(tracked(True), tracked(False))


def test_someone_who_keeps_still_is_triangulated_over_time_and_followed_once_they_walk():
    truths = [standing([(0, 0.8 * max(stamp - 18, 0))], stamp) for stamp in STAMPS]

    def scores(tuning):
        tracker, detector, estimates = Tracker(0.0, robot_tuning=tuning), ModelledDetector(0, IN_FLIGHT), []
        for truth in truths:
            true = circling(truth.stamp)
            reported = replace(true, position_sigma=0.01, angle_sigma=0.005)
            tracker.update([Observation(truth.stamp, reported, detector.detect(true, truth))])
            estimates.append(tracker.skeletons())
        return score(estimates[120:180], truths[120:180]), score(estimates[170:], truths[170:])

    still, setting_off = scores(FROM_A_ROBOT)
    never_calm, _ = scores(replace(FROM_A_ROBOT, calm_share=1.0, calm_news=1.0))
    assert still.error_mm < 0.8 * never_calm.error_mm
    assert setting_off.recall == 1 and setting_off.identity_switches == 0
    assert setting_off.error_mm < 150


def test_someone_still_who_is_out_of_view_is_reported_as_uncertain():
    tracker, detector = Tracker(floor=0.0), ModelledDetector(1, IN_FLIGHT)
    for stamp in STAMPS[:60]:
        true = circling(stamp)
        reported = replace(true, position_sigma=0.01, angle_sigma=0.005)
        tracker.update([Observation(stamp, reported, detector.detect(true, standing([(0, 0)], stamp)))])
    watched, unwatched = (tracker.skeletons(stamp).covariance[0, 11, 0, 0] ** 0.5 for stamp in (5.9, 8.0))
    assert watched < 0.1 and unwatched > 0.3


def test_someone_on_a_stool_is_not_taken_for_a_giant_further_off():
    tracker, detector, truth = Tracker(floor=0.0), ModelledDetector(1, IN_FLIGHT), standing([(0, 0)])
    truth.joints[..., 2] += 0.4
    for stamp in STAMPS[:60]:
        true = circling(stamp)
        reported = replace(true, position_sigma=0.01, angle_sigma=0.005)
        tracker.update([Observation(stamp, reported, detector.detect(true, replace(truth, stamp=stamp)))])
    assert score([tracker.skeletons()], [truth]).error_mm < 300
