from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from avp.errors import InputError
from avp.fusion.observation import Observation
from avp.geometry.camera import Camera, Intrinsics
from avp.geometry.fence import Fence
from avp.geometry.skeleton import pelvis
from avp.geometry.transforms import look_at, wrap_angle
from avp.perception.detections import Detections
from avp.viewpoint.flight import bearing, heading
from avp.viewpoint.flight_dome import DomeFlight
from avp.viewpoint.limits import FlightLimits
from avp.viewpoint.policies import FLIGHT_POLICIES, flight_policy, rig_policy, shipped_rig_policies
from avp.viewpoint.policy_file import SHIPPED
from avp.viewpoint.rehearsal import rehearse
from avp.viewpoint.rig import MaxAzimCamera
from support.tracking import standing

LIMITS = FlightLimits(Fence(np.array([-4, -4, 0.5]), np.array([4, 4, 2.5])))
LENS = Intrinsics.from_field_of_view(640, 480, 1.4)
NAMES = [*FLIGHT_POLICIES, "dome", "actor"]
START = np.array([-3.0, 0.0, 1.5])
places = st.tuples(st.floats(-5, 5), st.floats(-5, 5))


def drone(position, facing):
    ahead = np.append((facing - position)[:2], 0)
    ahead[2] = -0.175 * np.linalg.norm(ahead)
    return Camera("drone", LENS, look_at(position, position + ahead))


def seen_from(camera, places, stamp):
    """People whose depth is what is least sure."""
    people = standing(places, stamp)
    rays = people.joints - camera.position
    rays /= np.linalg.norm(rays, axis=-1, keepdims=True)
    return replace(people, covariance=0.15**2 * rays[..., None] * rays[..., None, :] + 0.03**2 * np.eye(3))


def build(name):
    return DomeFlight(MaxAzimCamera(0), LIMITS, 0) if name == "dome" else flight_policy(name, LIMITS)


def fly(policy, places, seconds=20):
    cameras = [drone(START, np.zeros(3))]
    for step in range(2 * seconds):
        here = cameras[-1].position
        view = Observation(step / 2, cameras[-1], Detections.nobody())
        goal = policy.next_viewpoint(seen_from(cameras[-1], places, step / 2), cameras[-1], view)
        way = goal.position - here
        cameras.append(drone(here + way * 0.5 / max(np.linalg.norm(way), 0.5), goal.look_at))
    return cameras


def degrees_flown(cameras):
    return np.degrees(np.abs(wrap_angle(np.diff([bearing(camera.position) for camera in cameras]))).sum())


@pytest.mark.parametrize("name", NAMES)
def test_people_stay_in_view_and_at_a_distance(name):
    people = standing([(0, 0.6), (0.3, -0.6)])
    cameras = fly(build(name), pelvis(people.joints)[:, :2])
    assert np.mean([camera.sees(people.joints).mean() for camera in cameras]) > 0.97
    offsets = np.array([pelvis(people.joints) - camera.position for camera in cameras])
    assert np.linalg.norm(offsets[..., :2], axis=-1).min() > LIMITS.clearance
    assert degrees_flown(cameras) < 1 if name == "hover" else degrees_flown(cameras) > 200


@pytest.mark.parametrize("name", NAMES)
def test_with_nobody_in_view_the_robot_turns_on_the_spot(name):
    cameras = fly(build(name), [], seconds=6)
    np.testing.assert_allclose([camera.position for camera in cameras], [START] * len(cameras))
    assert wrap_angle(np.diff([heading(camera) for camera in cameras])).sum() > 2 * np.pi


def test_it_looks_for_someone_just_lost_before_it_searches():
    policy, camera = flight_policy("hover", LIMITS), drone(START, np.zeros(3))
    policy.next_viewpoint(standing([(0, 1)], 0.0), camera)
    np.testing.assert_allclose(
        policy.next_viewpoint(standing([], 1.0), camera).look_at[:2], [0, 1], atol=0.01
    )
    assert np.linalg.norm(policy.next_viewpoint(standing([], 20.0), camera).look_at[:2] - [0, 1]) > 0.5


class Noting(MaxAzimCamera):
    def __init__(self):
        super().__init__(0)
        self.situations = []

    def choose(self, situation):
        self.situations.append(situation)
        return super().choose(situation)


def test_a_rig_policy_is_offered_safe_views_and_is_shown_those_that_it_chose():
    policy, place = Noting(), (2.5, 0.0)  # near the fence, which leaves no room on that side
    fly(DomeFlight(policy, LIMITS, 0), [place], seconds=60)
    assert [len(situation.taken) for situation in policy.situations[:6]] == [0, 1, 2, 3, 4, 0]
    for situation in policy.situations:
        positions = np.array([camera.position for camera in situation.cameras])
        assert all(map(LIMITS.fence.contains, positions))
        assert np.linalg.norm(positions[:, :2] - place, axis=-1).min() > LIMITS.clearance + 0.8
        for index, view in zip(situation.taken, situation.seen, strict=True):
            assert view.camera.name == situation.cameras[index].name
            assert view.stamp == situation.people.stamp  # or scout would carry people back to the view's time
            flown, chosen = bearing(np.array([view.camera.position, positions[index]]) - (*place, 0))
            assert abs(wrap_angle(flown - chosen)) < 0.3


@pytest.mark.parametrize("name", shipped_rig_policies())
def test_a_shipped_policy_passes_its_rehearsal_and_keeps_the_drone_moving(name):
    rehearse(rig_policy(name))
    policy = flight_policy(str(SHIPPED / f"{name}.onnx"), LIMITS)
    assert degrees_flown(fly(policy, [(0, 0)], seconds=30)) > 90


def test_a_rehearsal_leaves_the_policy_as_it_was():
    policy = Noting()
    rehearse(policy)
    assert not policy.situations


@pytest.mark.parametrize("count", [0, 1, 2])
def test_a_rehearsal_finds_a_policy_that_fails_at_one_head_count(count):
    class Brittle(MaxAzimCamera):
        def choose(self, situation):
            if len(situation.people) == count:
                raise InputError("It failed.")
            return super().choose(situation)

    with pytest.raises(InputError):
        rehearse(Brittle(0))


def test_with_no_safe_station_a_rig_policy_is_not_asked():
    policy, cramped = Noting(), FlightLimits(Fence(np.array([-1, -1, 0.5]), np.array([1, 1, 2.5])))
    cameras = fly(DomeFlight(policy, cramped, 0), [(0, 0)], seconds=5)
    assert not policy.situations
    assert cramped.fence.contains(cameras[-1].position)


@settings(max_examples=40)
@given(st.sampled_from(NAMES), st.lists(places, max_size=5), places)
def test_every_goal_is_finite_and_inside_the_fence(name, people, spot):
    camera = drone(np.array([*spot, 1.5]), np.array([0.1, 9, 1]))
    goal = build(name).next_viewpoint(seen_from(camera, people, 0.0), camera)
    assert LIMITS.fence.contains(goal.position)
    assert np.isfinite(goal.look_at).all()
