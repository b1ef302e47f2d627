"""Small scenes with known truth, for the tracker and the policies."""

from dataclasses import replace
from functools import cache

import numpy as np

from avp.fusion.tracker import Tracker
from avp.sim.modelled_detector import ModelledDetector
from avp.sim.motion import open_motion


@cache
def walking(people=2, seed=0, seconds=4, fps=25):
    motion = open_motion("builtin", people, seed)
    return tuple(replace(motion.at(8 + frame / fps), stamp=frame / fps) for frame in range(seconds * fps))


def standing(places, stamp=0.0):
    """People in one pose, with their pelvis above each (x, y)."""
    pose = open_motion("still", 1, 0).at(stamp)
    centred = pose.joints[0] - [*pose.joints[0, 11:13, :2].mean(axis=0), 0]
    return pose.exact(stamp, np.reshape([centred + np.append(place, 0) for place in places], (-1, 17, 3)))


def observe(cameras, truths, seed=0, errors=None):
    detector = ModelledDetector(seed, errors)
    return [detector.observe(cameras, truth) for truth in truths]


def track(instants, **options):
    tracker = Tracker(**options)
    estimates = []
    for observations in instants:
        tracker.update(observations)
        estimates.append(tracker.skeletons())
    return estimates


def ids_in(estimates):
    return sorted({int(id_) for people in estimates for id_ in people.ids})
