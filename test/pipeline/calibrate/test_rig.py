from dataclasses import replace

import numpy as np
import pytest

from avp.errors import InputError
from avp.perception.detections import Detections
from avp.pipeline.calibrate.rig import refine_rig
from avp.pipeline.survey import Survey
from avp.sim.miscalibration import degrees_between, knocked
from avp.sim.ring import ring
from support.tracking import observe, standing, walking

RIG = ring(4, 100)


@pytest.fixture(scope="module")
def survey():
    return Survey(RIG, [observe(RIG, walking(2, 100, seconds=20, fps=2), 100)], 2)


def with_last_view(survey, detections):
    runs = [
        [
            [*views[:-1], replace(views[-1], detections=detections(index))]
            for index, views in enumerate(survey.instants)
        ]
    ]
    return replace(survey, runs=runs)


def test_a_rig_with_every_camera_off_comes_back(survey):
    rng = np.random.default_rng(100)
    fit = refine_rig(survey.with_cameras([knocked(camera, rng) for camera in RIG]))
    for found, true, change in zip(fit.cameras, RIG, fit.changes, strict=True):
        assert (
            degrees_between(found.rotation.T @ fit.cameras[0].rotation, true.rotation.T @ RIG[0].rotation)
            < 0.3
        )
        assert change.after < min(change.before, 3.5)


def test_a_right_rig_stays(survey):
    assert max(change.moved for change in refine_rig(survey).changes) < 0.02


def test_a_camera_that_saw_nobody_is_named(survey):
    with pytest.raises(InputError, match="between the rest and cam4"):
        refine_rig(with_last_view(survey, lambda _: Detections.nobody()))


def test_a_camera_that_saw_something_else_is_named(survey):
    with pytest.raises(InputError, match="cam4"):
        refine_rig(with_last_view(survey, lambda index: survey.instants[index - 13][-1].detections))


@pytest.mark.parametrize("rig", [RIG, RIG[::2]])
def test_someone_who_stands_still_fixes_too_little(rig):
    survey = Survey(rig, [observe(rig, [standing([(0, 0)], stamp) for stamp in range(40)], 100)], 1)
    with pytest.raises(InputError, match="walk all over the room"):
        refine_rig(survey)


def test_an_empty_room_is_refused():
    with pytest.raises(InputError, match="Too few people"):
        refine_rig(Survey(RIG, [], 25))
