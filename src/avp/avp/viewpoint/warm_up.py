"""Compile the policies' loops before they are needed."""

import numpy as np

from avp.geometry.camera import Camera, Intrinsics
from avp.geometry.skeleton import Skeletons
from avp.viewpoint.gain import Candidates, after_views, expected_gains
from avp.viewpoint.rig import Situation
from avp.viewpoint.scout_state import ScoutState


def warm_up() -> None:
    camera = Camera("warm_up", Intrinsics.from_field_of_view(640, 480, 1.0), np.eye(4))
    expected_gains(Skeletons.nobody(0.0), Candidates.of([camera]))
    after_views(Skeletons.nobody(0.0), Candidates.of([camera]))
    ScoutState().features(Situation(Skeletons.nobody(0.0), [camera]))
