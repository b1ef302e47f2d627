from dataclasses import replace

import numpy as np
import pytest

from avp.errors import InputError
from avp.geometry.camera import Camera, Intrinsics
from avp.geometry.skeleton import ANKLES, SHOULDERS
from avp.geometry.transforms import look_at
from avp.recordings.prepared.room import FREE, LAYERS, OCCUPIED, Room
from avp.recordings.prepared.scene import Scene
from avp.sim.error_fit import fit_errors
from avp.sim.keypoint_errors import EFFECTS, KeypointErrors
from avp.sim.measured_errors import BLAZEPOSE
from avp.sim.modelled_detector import ModelledDetector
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
