from dataclasses import replace

import numpy as np
import pytest

from avp.errors import InputError
from avp.geometry.camera import Camera, Intrinsics
from avp.geometry.skeleton import ANKLES, SHOULDERS
from avp.geometry.transforms import look_at
from avp.recordings.prepared.room import FREE, LAYERS, OCCUPIED, Room
from avp.recordings.prepared.scene import Scene
from avp.sim.error_fit import fit_errors, fit_flight_errors
from avp.sim.flight.measured_errors import IN_FLIGHT
from avp.sim.keypoint_errors import EFFECTS, KeypointErrors
from avp.sim.measured_errors import BLAZEPOSE
from avp.sim.modelled_detector import ModelledDetector
from avp.sim.motion import open_motion
from avp.sim.pairing import Pairs
from avp.sim.viewing import CONDITIONS
from support.scenes import modelled_scene
from support.tracking import standing

CAMERA = Camera(
    "front",
    Intrinsics.from_field_of_view(640, 480, 1.2),
    look_at(np.array([-3.0, 0, 1.2]), np.array([0, 0, 1.0])),
)


def wall(layers):
    """Half a metre in front of the origin."""
    cells = np.full((160, 160, LAYERS), FREE, np.uint8)
    cells[70, :, :layers] = OCCUPIED
    return Room("wall", cells, np.ones((160, 160), bool), np.full(2, -4.0), np.eye(4))


def looks(places, room=None):
    truth = standing(places)
    return [ModelledDetector(seed, BLAZEPOSE, room).detect(CAMERA, truth) for seed in range(100)]


def test_a_wall_hides_a_person_and_a_counter_makes_their_legs_doubtful():
    plain, counter, hidden = (looks([(0, 0)], wall(layers)) for layers in (0, 14, LAYERS))
    assert sum(map(len, plain)) > 95 and sum(map(len, hidden)) == 0
    clear, doubtful = (np.concatenate([found.sigma for found in views]) for views in (plain, counter))
    assert np.median(doubtful[:, ANKLES]) > 1.7 * np.median(clear[:, ANKLES])
    assert np.median(doubtful[:, SHOULDERS]) < 1.4 * np.median(clear[:, SHOULDERS])


def test_someone_in_front_hides_a_person():
    beside, behind = (sum(map(len, looks([(-0.5, 0), place]))) for place in ((0, 1.2), (0.7, 0)))
    assert beside > 190 and behind < 130


def test_an_empty_room_gives_no_detections():
    assert not any(map(len, looks([], wall(0))))


def scenes_with(errors):
    scenes = []
    for seed in range(6):
        scene, detector = modelled_scene(4, 8, 10, seed), ModelledDetector(seed, errors)
        frames = [replace(each, views=detector.observe(each.cameras, each.labels)) for each in scene.frames()]
        scenes.append(Scene.of(scene.description, frames))
    return scenes


def test_the_fit_recovers_the_errors_that_made_the_detections():
    trends = np.zeros((len(CONDITIONS), len(EFFECTS)))
    trends[CONDITIONS.index("covered"), EFFECTS.index("sigma")] = 0.8
    trends[CONDITIONS.index("back"), EFFECTS.index("found")] = -1.0
    true = KeypointErrors(
        sigma=0.012,
        swapped=0.08,
        found=0.8,
        guesses=True,
        error_ratio=1.3,
        extras=BLAZEPOSE.extras,
        trends=trends,
    )
    fitted = fit_errors(scenes_with(true))
    for name in (
        "sigma",
        "sigma_spread",
        "error_ratio",
        "lasting_share",
        "missing",
        "outlier_sigma",
        "guesses",
    ):
        assert getattr(fitted, name) == pytest.approx(getattr(true, name), rel=0.2), name
    assert fitted.shared_sigma < 0.004 and 0.04 < fitted.swapped < 0.16 and 0.7 < fitted.found < 0.9
    np.testing.assert_allclose(fitted.trends[trends != 0], trends[trends != 0], atol=0.25)
    for name in ("width_gain", "depth_gain", "lean_spread", "looks", "looks_apart"):
        assert getattr(fitted.extras, name) == pytest.approx(getattr(true.extras, name), rel=0.2), name


def test_the_fit_finds_the_error_that_cameras_share():
    fitted = fit_errors(scenes_with(KeypointErrors(shared_sigma=0.015, swapped=0)))
    assert fitted.shared_sigma == pytest.approx(0.015, rel=0.2)
    assert fitted.extras is None and not fitted.guesses


@pytest.mark.parametrize(("labels", "message"), [(False, "no detection"), (True, "needs 200")])
def test_the_fit_refuses_too_little_evidence(labels, message):
    with pytest.raises(InputError, match=message):
        fit_errors([modelled_scene(labels=labels)])


def from_around(angle):
    place = np.array([-3 * np.cos(angle), 3 * np.sin(angle), 1.2])
    return Camera(f"at {angle}", CAMERA.intrinsics, look_at(place, np.array([0, 0, 1.0])))


def test_in_flight_errors_follow_the_view_and_not_the_clock():
    truth, errors = (
        standing([(0, 0)]),
        replace(IN_FLIGHT, refound=0.0, shared_sigma=0.0, found=1.0, swapped=0.0),
    )
    misses = []
    for seed in range(60):
        detector = ModelledDetector(seed, errors)
        for stamp, camera in ((0.0, from_around(0)), (0.1, from_around(1.5)), (60.0, from_around(0.01))):
            found = detector.detect(camera, replace(truth, stamp=stamp))
            misses.append((found.keypoints - camera.project(truth.joints)).clip(-10, 10).ravel())
    first, elsewhere, back = np.reshape(misses, (60, 3, -1)).swapaxes(0, 1).reshape(3, -1)
    assert np.corrcoef(first, back)[0, 1] > 0.5 > 0.25 > np.corrcoef(first, elsewhere)[0, 1]


def test_the_flight_fit_finds_how_errors_and_losses_last():
    true = replace(IN_FLIGHT, reach=0.08, lasting_share=0.8, shared_sigma=0.0, found=0.98, refound=-4.0)
    scenes = []
    for seed in range(4):
        motion, detector = open_motion("builtin", 2, seed), ModelledDetector(seed, true)
        camera = replace(CAMERA, T_world_camera=look_at(np.array([-4.5, 0, 1.2]), np.array([0, 0, 1.0])))
        truths = [motion.at(time) for time in np.arange(0, 15, 0.1)]
        scenes.append([(detector.observe([camera], truth)[0], truth) for truth in truths])
    fitted = fit_flight_errors(Pairs.of_views(scenes))
    assert 0.04 < fitted.reach < 0.14 and 0.6 < fitted.lasting_share < 0.95 and fitted.shared_sigma < 0.01
    assert fitted.refound == pytest.approx(-4.0, abs=1.2)
