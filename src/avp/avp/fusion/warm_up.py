"""Compile the filter before it is needed: the first call would otherwise stall for seconds."""

import numpy as np

from avp.fusion.observation import Observation
from avp.fusion.smoother import Smoother
from avp.fusion.tracker import Tracker
from avp.geometry.camera import Camera, Intrinsics
from avp.geometry.skeleton import JOINT_COUNT
from avp.perception.detections import Detections, Scenery


def warm_up(smoother: bool = False) -> None:
    camera = Camera("warm_up", Intrinsics.from_field_of_view(640, 480, 1.0), np.eye(4), 0.02, 0.02)
    keypoints = np.linspace((300, 100), (340, 400), JOINT_COUNT)[None]
    scenery = Scenery(np.arange(JOINT_COUNT), keypoints[0])
    somebody = Detections(keypoints, np.ones((1, JOINT_COUNT)), np.ones(1), scenery=scenery)
    tracker = Tracker()
    hindsight = Smoother(tracker.tuning)
    for stamp in (0.0, 0.1):
        tracker.update([Observation(stamp, camera, somebody)])
        hindsight.add(stamp, tracker.tracks)
    tracker.skeletons()
    if smoother:
        hindsight.finish()
