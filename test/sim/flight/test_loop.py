from dataclasses import replace

import numpy as np
import pytest

from avp.errors import InputError
from avp.geometry.camera import Camera
from avp.geometry.skeleton import pelvis
from avp.geometry.transforms import look_at
from avp.sim import aideck
from avp.sim.captured import Clip
from avp.sim.flight.drones import Drone
from avp.sim.flight.loop import Simulation, fly
from avp.sim.flight.quick_drone import QuickDrone
from avp.sim.flight.schedule import Schedule
from avp.sim.flight.setup import Setup, usual_setup
from avp.sim.flight_summary import summarise
from avp.sim.motion import Sampled, flight_motion, open_motion
from avp.sim.ring import ring
from avp.sim.room import TAKEOFF_SPOTS

PEOPLE = Sampled(open_motion("builtin", 2, seed=100))


def error(setup, seconds=6):
    return summarise(fly(PEOPLE, "orbit", seconds, setup, seed=1)).error_mm


def test_a_second_drone_or_a_fixed_camera_lowers_the_error():
    corner = Camera("/fixed1/camera", Setup().lens, look_at(np.array([2.0, 4.0, 2.0]), np.array([0, 0, 1.0])))
    alone = error(Setup())
    assert alone < 250
    assert max(error(Setup(starts=TAKEOFF_SPOTS[:2])), error(Setup(fixed=[corner]))) < 0.8 * alone


@pytest.mark.parametrize("quick", [True, False])
def test_a_drone_takes_off_follows_its_policy_and_lands(quick):
    with Simulation(PEOPLE, Setup(quick=quick), seed=1) as simulation:
        simulation.follow("orbit", 6)
        assert 0.1 - 1e-6 <= simulation.now - simulation.skeletons.stamp < 0.2 + 1e-6  # the camera's delay
        simulation.land()
    flight = simulation.flight()
    path = np.array([moment.robots["drone1"][:3, 3] for moment in flight.moments])
    assert not flight.faults and flight.end - flight.start == pytest.approx(5.9)
    assert (
        path[:, 2].max() > 1.2 and np.linalg.norm(path[-1] - path[0]) > 1 and not flight.moments[-1].airborne
    )


def test_a_fork_has_the_same_luck_and_leaves_the_original_alone():
    simulation = Simulation(PEOPLE, usual_setup(2, aideck=True, modelled=True), seed=2)
    simulation.follow("orbit", 1)
    since, twin, other = simulation.now, simulation.fork(), simulation.fork()
    other.follow("hover", 3)
    for each in (simulation, twin):
        each.follow("orbit", 2)
    assert simulation.error(since) == twin.error(since) != other.error(since)
    assert 0 < twin.error(since) < 0.3 and len(twin.flight().moments) < len(other.flight().moments)


def test_instants_count_through_an_aidecks_stalls_and_after_a_landing():
    simulation = Simulation(PEOPLE, Setup(aideck=True), seed=3)
    simulation.follow("hover", 24)
    simulation.pilots["drone1"].land()
    simulation.follow("hover", 6)
    flight = simulation.flight()
    stamps = [shot.view.stamp for shot in flight.shots]
    assert flight.shots[0].view.camera.intrinsics is aideck.LENS
    assert np.diff(stamps).max() > 1.5 and np.median(np.diff(stamps)) == pytest.approx(0.2, abs=0.02)
    assert not flight.moments[-1].airborne and summarise(flight).frames == pytest.approx(300, abs=1)


def test_the_quick_drones_noise_is_half_white_and_half_drifting():
    reports = QuickDrone(0, (0.0, 0.0), 0.02, 0.01, yaw=1.0).advance(300.0)
    told, true = np.array([each.pose for each, _ in reports]), np.array([pose for _, pose in reports])
    turns = true[:, :3, :3].swapaxes(1, 2) @ told[:, :3, :3]
    for errors, sigma in (((told - true)[:, :3, 3], 0.02), (turns[:, [2, 0, 1], [1, 2, 0]], 0.01)):
        assert np.sqrt((errors**2).mean()) == pytest.approx(sigma, rel=0.1)
        assert np.diff(errors, axis=0).std() == pytest.approx(sigma, rel=0.05)


def test_captured_people_stay_on_the_stage_and_start_away_from_the_drones():
    walk = np.array([PEOPLE.at(time).joints[:1] for time in np.arange(0, 12, 0.1)])
    motion = flight_motion({"walk": Clip(walk, 10)}, people=3, seconds=30, seed=0)
    places = np.array([pelvis(motion.at(time).joints)[:, :2] for time in np.arange(0, 40, 0.5)])
    assert places.shape[1] == 3 and np.linalg.norm(places, axis=-1).max() < 2.5
    assert np.linalg.norm(places[:20, :, None] - np.array(TAKEOFF_SPOTS)[:, :2], axis=-1).min() > 2.0


@pytest.mark.parametrize("wrong", [{"starts": ()}, {"frame_rate": 0}, {"delay": np.nan}, {"tick": 1.0}])
def test_a_setup_that_cannot_fly_is_refused(wrong):
    with pytest.raises(InputError):
        replace(Setup(), **wrong)


def test_hidden_errors_change_only_the_true_camera_and_a_drones_stamps():
    turn = np.diag([-1.0, -1, 1, 1])
    setup = Setup(errors=None, fixed=ring(1), hidden_turn=turn, hidden_delay=0.15)
    drone, schedule = Drone("drone1", (0, 0), setup, 0), Schedule(setup, [0], 1.0)
    drone.advance(1.0)
    assert np.allclose(drone.true_camera(0.9).T_world_camera, drone.true_pose(0.9) @ setup.mount @ turn)
    assert np.allclose(drone.camera(0.9).T_world_camera, drone.reported.at(0.9) @ setup.mount)
    late = {schedule[index].source: schedule[index].stamp - schedule[index].exposed for index in range(6)}
    assert late == pytest.approx({0: 0.15, 1: 0.0})
