import numpy as np
import pytest

from avp.fusion.existence import LONGEST_ABSENCE
from avp.geometry.transforms import wrap_angle
from avp.viewpoint.flight import bearing, heading
from avp.viewpoint.team import Team
from support.ground import Yard
from support.tracking import standing


@pytest.mark.parametrize(
    ("legs", "nav2", "longest_unseen"), [("tack", False, LONGEST_ABSENCE), ("hop", True, 8)]
)
def test_a_base_gets_around_a_person_and_keeps_coming_back_to_them(legs, nav2, longest_unseen):
    yard = Yard(nav2)
    yard.people = [(0, 0)]
    yard.started()
    team, last_seen = Team("orbit", {"robot": yard.limits}, legs=legs), 0.0
    for _ in range(60):
        camera = yard.camera
        if abs(wrap_angle(bearing(-camera.position) - heading(camera))) < 0.65:
            last_seen = yard.now
        assert yard.now - last_seen < longest_unseen
        tracked = standing(yard.people if yard.now - last_seen < LONGEST_ABSENCE else [], yard.now)
        yard.driver.go_to(team.next_viewpoints(tracked, {"robot": camera})["robot"])
        yard.run(0.5)
    assert wrap_angle(bearing(yard.position) - np.pi) > np.radians(35)
    assert np.linalg.norm(yard.path, axis=1).min() > 1.5
