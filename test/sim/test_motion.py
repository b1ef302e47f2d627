import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from avp.errors import InputError
from avp.geometry.skeleton import ANKLES, JOINT, LIMBS, pelvis
from avp.sim.body import Body
from avp.sim.motion import open_motion
from avp.sim.room import CLEAR_HALF_WIDTH, TAKEOFF_SPOT
from avp.sim.routes import ACT, PERSONAL_SPACE, TICK, TOP_SPEED, Stage, homes, plan_routes

STEP = 1 / 25
RIGID = np.array([*LIMBS, (5, 6), (11, 12), (0, 1), (0, 4), (3, 4)]).T
seeds = st.integers(0, 2**32)


def lengths(joints):
    return np.linalg.norm(joints[..., RIGID[0], :] - joints[..., RIGID[1], :], axis=-1)


@pytest.fixture(scope="module")
def frames():
    """A whole act, and the start of the next."""
    motion = open_motion("builtin", 3, seed=4)
    return [motion.at(time) for time in np.arange(0, ACT + 5, STEP)]


@pytest.fixture(scope="module")
def joints(frames):
    return np.array([people.joints for people in frames])


@settings(max_examples=15)
@given(seeds, st.integers(1, 4), st.floats(0, 1e7))
def test_any_instant_has_the_bodies_own_bones_inside_the_furniture(seed, people, time):
    skeletons = open_motion("builtin", people, seed).at(time)
    rest = np.array([Body.draw(seed, person).joints for person in skeletons.ids])
    np.testing.assert_allclose(lengths(skeletons.joints), lengths(rest), atol=1e-4)
    assert np.abs(skeletons.joints[..., :2]).max() < CLEAR_HALF_WIDTH


@settings(max_examples=10)
@given(seeds, st.integers(2, 10))
def test_routes_keep_apart_and_to_the_speed_limit_and_end_at_home(seed, people):
    stage = Stage.for_flight(people)
    starts = homes(people, seed, stage)
    positions = plan_routes(starts, np.random.default_rng(seed), stage).positions
    first, second = np.triu_indices(people, 1)
    assert np.linalg.norm(positions[first] - positions[second], axis=-1).min() >= PERSONAL_SPACE
    assert 0.5 < np.linalg.norm(np.diff(positions, axis=1), axis=-1).max() / TICK <= TOP_SPEED
    np.testing.assert_array_equal(positions[:, -1], starts)


@pytest.mark.parametrize("name", ["still", "builtin"])
@pytest.mark.parametrize("people", [0, 1, 10])
def test_people_start_clear_of_the_takeoff_spot(name, people):
    skeletons = open_motion(name, people, seed=people).at(0.0)
    assert skeletons.ids.tolist() == list(range(1, people + 1))
    assert (np.linalg.norm(pelvis(skeletons.joints)[:, :2] - TAKEOFF_SPOT, axis=-1) >= 2.0).all()


def test_an_instant_does_not_depend_on_those_asked_before():
    used, fresh = open_motion(seed=1), open_motion(seed=1)
    for time in (900.0, 3.0, 250.0, 410.0):
        used.at(time)
    np.testing.assert_array_equal(used.at(17.0).joints, fresh.at(17.0).joints)
    assert not np.allclose(open_motion(seed=2).at(17.0).joints, fresh.at(17.0).joints)


def test_still_people_do_not_move():
    motion = open_motion("still")
    np.testing.assert_array_equal(motion.at(0.0).joints, motion.at(77.0).joints)
    assert not motion.at(5.0).velocity.any()


def test_no_joint_jumps_even_between_acts(joints):
    assert np.linalg.norm(np.diff(joints, 2, axis=0), axis=-1).max() / STEP**2 < 50  # m/s^2
    np.testing.assert_allclose(np.ptp(lengths(joints), axis=0), 0, atol=1e-9)


def test_a_foot_is_always_down_and_does_not_slide(joints):
    ankles = joints[:, :, ANKLES]
    lift = ankles[..., 2] - ankles[0, ..., 2]
    assert lift.min() > -1e-9
    assert lift.min(axis=-1).max() < 0.03
    assert lift.max() > 0.1
    planted = (lift[1:] < 1e-9) & (lift[:-1] < 1e-9)
    assert np.linalg.norm(np.diff(ankles, axis=0), axis=-1)[planted].max() < 1e-6


def test_people_walk_forwards_at_the_velocity_that_they_report(frames, joints):
    velocity = np.array([people.velocity for people in frames])[..., :2]
    walking = np.linalg.norm(velocity, axis=-1) > 0.6
    assert walking.mean(axis=0).min() > 0.1
    measured = np.gradient(pelvis(joints)[..., :2], STEP, axis=0)
    assert np.linalg.norm(measured - velocity, axis=-1)[walking].max() < 0.25
    left = (joints[:, :, JOINT["left_hip"]] - joints[:, :, JOINT["right_hip"]])[..., :2]
    assert (velocity[..., 0] * left[..., 1] - velocity[..., 1] * left[..., 0])[walking].min() > 0


def test_people_crouch_and_raise_their_hands(joints):
    heights = joints[..., 2]
    assert (pelvis(joints)[..., 2] / pelvis(joints)[0, :, 2]).min() < 0.7
    assert (heights[..., JOINT["right_wrist"]] > heights[..., JOINT["nose"]]).any()


def test_memory_is_flat_over_hours():
    motion = open_motion(people=1)
    tracemalloc.start()
    for act in range(60):
        motion.at(act * 3 * ACT)
    kept, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert kept < 1e6  # an act's track alone is 48 kB


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("bultin",), "Did you mean 'builtin'"),
        (("builtin", 11), "0 to 10 people"),
        (("still", -1), "0 to 10 people"),
        (("builtin", 2, -1), "seed"),
        (("absent.bvh",), "absent.bvh: No such file"),
    ],
)
def test_bad_input_names_its_cause(arguments, cause):
    with pytest.raises(InputError, match=cause):
        open_motion(*arguments)
