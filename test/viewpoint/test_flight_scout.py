from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from avp.errors import InputError
from avp.geometry.camera import Camera, Intrinsics
from avp.geometry.fence import Fence
from avp.geometry.transforms import look_at
from avp.viewpoint.flight import Company, bearing
from avp.viewpoint.flight_dome import DomeFlight
from avp.viewpoint.flight_scout import ScoutFlight
from avp.viewpoint.limits import FlightLimits
from avp.viewpoint.policies import flight_policy, rig_policy
from avp.viewpoint.policy_file import SHIPPED
from support.tracking import standing

LIMITS = FlightLimits(Fence(np.array([-4, -4, 0.5]), np.array([4, 4, 2.5])))
LENS = Intrinsics.from_field_of_view(640, 480, 1.4)
places = st.tuples(st.floats(-3, 3), st.floats(-3, 3))


def camera_at(x, y, z=1.5, facing=(0.0, 0.0)):
    position = np.array([x, y, z])
    ahead = np.subtract(facing, (x, y))
    return Camera("drone", LENS, look_at(position, position + np.append(ahead, -0.175 * np.hypot(*ahead))))


def flown(policy, people, camera, decisions=16, company=Company()):  # noqa: B008
    for step in range(decisions):
        goal = policy.next_viewpoint(standing(people, step / 2), camera, company=company)
        way = goal.position - camera.position
        camera = camera_at(*camera.position + way * 0.3 / max(np.linalg.norm(way), 0.3), goal.look_at[:2])
    return camera


def test_scout_flies_by_its_own_file_and_a_rigs_file_gets_the_dome():
    assert isinstance(flight_policy("scout", LIMITS), ScoutFlight)
    assert isinstance(flight_policy(str(SHIPPED / "scout_flight.onnx"), LIMITS), ScoutFlight)
    assert isinstance(flight_policy(str(SHIPPED / "scout.onnx"), LIMITS), DomeFlight)
    with pytest.raises(InputError, match="cannot choose among fixed cameras"):
        rig_policy("scout_flight")


def test_it_comes_near_and_keeps_its_clearance():
    camera = flown(flight_policy("scout", LIMITS), [(0, 0)], camera_at(-3.8, -3.8))
    assert LIMITS.clearance < np.hypot(*camera.position[:2]) < 3.5
    assert camera.sees(standing([(0, 0)]).joints).mean() > 0.8


def test_it_steps_aside_when_one_person_hides_another():
    people = np.array([(-0.6, 0.0), (0.6, 0.0)])
    camera = flown(flight_policy("scout", LIMITS), people, camera_at(-3.5, 0.0), decisions=8)
    assert abs(np.diff(bearing(people - camera.position[:2]))) > 0.1


def test_it_looks_across_a_fixed_cameras_sight():
    company = Company(fixed=(camera_at(-4.0, 0.0),))
    camera = flown(flight_policy("scout", LIMITS), [(0, 0)], camera_at(-3.0, 0.1), company=company)
    assert abs(np.sin(bearing(camera.position))) > 0.6


def test_a_robot_that_cannot_climb_keeps_its_height():
    flat = FlightLimits(Fence(np.array([-4, -4, 0.58]), np.array([4, 4, 0.62])))
    goal = flight_policy("scout", flat).next_viewpoint(standing([(0, 0)]), camera_at(-3, 0, 0.6))
    assert goal.position[2] == 0.6


@settings(max_examples=25)
@given(st.lists(places, min_size=1, max_size=4), st.floats(-50, 50), st.floats(-5, 5))
def test_what_it_reads_is_finite_and_does_not_depend_on_the_origin(people, x, z):
    def table(shift):
        tables = []
        limits = FlightLimits(Fence(LIMITS.fence.low + shift, LIMITS.fence.high + shift))
        policy = ScoutFlight(lambda found: tables.append(found) or found[..., 0].mean(axis=1), limits, 0)
        believed, camera = standing(people), camera_at(-3.513, 0.217)
        pose = camera.T_world_camera.copy()
        pose[:3, 3] += shift
        policy.next_viewpoint(replace(believed, joints=believed.joints + shift), Camera("drone", LENS, pose))
        return tables[0]

    here = table(np.zeros(3))
    assert np.isfinite(here).all()
    np.testing.assert_allclose(table(np.array([x, -x, z])), here, atol=1e-3)
