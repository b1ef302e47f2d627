import numpy as np
import pytest

from avp.geometry.transforms import wrap_angle
from avp.viewpoint.flight import bearing, heading
from avp.viewpoint.team import Team
from support.ground import Yard
from support.tracking import standing


@pytest.mark.parametrize(("legs", "nav2", "least_in_view"), [("tack", False, 0.99), ("hop", True, 0.4)])
def test_a_base_gets_around_a_person_and_sees_them(legs, nav2, least_in_view):
    yard = Yard(nav2)
    yard.people = [(0, 0)]
    yard.started()
    team, in_view = Team("orbit", {"robot": yard.limits}, legs=legs), []
    for _ in range(60):
        camera = yard.camera
        in_view.append(abs(wrap_angle(bearing(-camera.position) - heading(camera))) < 0.65)
        seen = standing(yard.people if in_view[-1] else [], yard.now)
        yard.driver.go_to(team.next_viewpoints(seen, {"robot": camera})["robot"])
        yard.run(0.5)
    assert np.mean(in_view) > least_in_view
    assert wrap_angle(bearing(yard.position) - np.pi) > np.radians(35)
    assert np.linalg.norm(yard.path, axis=1).min() > 1.5
