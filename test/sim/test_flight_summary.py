from dataclasses import replace

import numpy as np
import pytest

from avp.errors import InputError
from avp.geometry.skeleton import Skeletons, pelvis
from avp.geometry.transforms import rigid
from avp.sim.flight_summary import Flight, Moment, summarise
from avp.sim.motion import open_motion

STANDING = open_motion("still", 1).at(0.0).joints
STANDING = STANDING - pelvis(STANDING)[0] * [1, 1, 0]
EPOCH = 1.8e9


def walker(tenth, offset=0.0):
    """Someone who walks along +x at 1 m/s."""
    joints = STANDING + np.array([tenth / 10, offset, 0.0])
    return Skeletons.exact(EPOCH + tenth / 10, joints, np.array([[1.0, 0.0, 0.0]]))


def flight(estimates):
    """Four seconds, of which the middle two are scored. The drone hovers at (0, 2), then rests on the way."""
    places = [(0.0, 2.0, 1.5)] * 35 + [(3.8, 0.0, 0.0)] * 5
    moments = [
        Moment(walker(tenth), {"drone1": rigid(np.eye(3), place)}) for tenth, place in enumerate(places)
    ]
    return Flight(moments, estimates, EPOCH + 0.95, EPOCH + 2.95)


def test_only_the_flight_is_scored():
    summary = summarise(flight([walker(tenth, 0.05 if 10 <= tenth < 30 else 0.3) for tenth in range(40)]))
    assert summary.frames == 20
    assert summary.error_mm == pytest.approx(50)
    assert summary.recall == 1
    assert summary.frames_per_second == pytest.approx(10)


def test_a_dropped_frame_is_scored_against_the_estimate_before_it():
    summary = summarise(flight([walker(tenth) for tenth in range(0, 40, 2)]))
    assert summary.error_mm == pytest.approx(50)  # every other frame is 100 mm behind
    assert summary.frames_per_second == pytest.approx(5)


def test_a_stamp_that_was_rounded_up_is_still_its_frames():
    rounded = [replace(people, stamp=people.stamp + 1e-6) for people in map(walker, range(40))]
    assert summarise(flight(rounded)).error_mm == pytest.approx(0)


def test_a_silent_pipeline_misses_everyone():
    summary = summarise(flight([]))
    assert (summary.error_mm, summary.recall, summary.frames_per_second) == (500, 0, 0)


def test_the_closest_approach_is_horizontal_and_counts_all_time_in_the_air():
    assert summarise(flight([])).closest_approach_m == pytest.approx(2.0)


def test_a_flight_without_images_is_refused():
    with pytest.raises(InputError, match="nothing to score"):
        summarise(replace(flight([]), start=EPOCH + 9, end=EPOCH + 10))
