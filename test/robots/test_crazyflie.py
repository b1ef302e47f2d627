"""The driver, through real cflib, against the simulated Crazyflie."""

import socket
import time
from contextlib import closing

import numpy as np
import pytest

from avp.geometry.transforms import invert
from avp.robots.crazyflie import CrazyflieRobot
from avp.robots.limits import flight_limits
from avp.robots.pilot import TICK, Pilot, State
from avp.sim.crazyflie import server
from avp.sim.crazyflie.server import SimulatedCrazyflie
from avp.viewpoint.flight import Viewpoint
from support.flight import people_at, wait_for


def pilot_until(pilot, condition):
    def tick():
        pilot.tick(time.time())
        pilot.see(people_at(time.time(), []))
        time.sleep(TICK / 2)
        return condition()

    wait_for(tick)


def take_off(robot):
    pilot = Pilot(robot, flight_limits("sim"), takeoff_height=0.8)
    pilot_until(pilot, lambda: pilot.state is State.GROUNDED and not pilot.take_off())
    pilot_until(pilot, lambda: pilot.state is State.FLYING)
    return pilot


def test_a_flight_with_telemetry_stamped_when_it_was_true():
    errors, ages = [], []

    def compare(telemetry):
        errors.append(np.abs(invert(drone.true_pose(telemetry.stamp)) @ telemetry.pose - np.eye(4)).max())
        ages.append(time.time() - telemetry.stamp)

    with (
        SimulatedCrazyflie(position_noise=0.0, angle_noise=0.0, delay=0.05) as drone,
        closing(CrazyflieRobot(drone.uri, compare)) as robot,
    ):
        pilot = take_off(robot)
        mission = pilot.go_to(Viewpoint(np.array([-1.5, 1.0, 0.8]), np.array([-1.5, 5.0, 1.0])))
        pilot_until(pilot, lambda: mission.done)
        pose = drone.true_pose(time.time())
        assert mission.failure == ""
        assert pose[:3, 3] == pytest.approx(mission.goal.position, abs=0.1)
        assert pose[:3, 0] == pytest.approx([0, 1, 0], abs=0.1)

        pilot.land()
        pilot_until(pilot, lambda: pilot.state is State.GROUNDED)
        wait_for(lambda: not drone.firmware.commander.armed)
        assert not drone.flying and not drone.firmware.commander.locked
        assert drone.firmware.vehicle.hardest_touchdown < 0.6
    # Stamped on arrival, or with pitch the wrong way round, the error would pass 0.05.
    assert np.quantile(errors, 0.9) < 0.02
    assert np.median(ages) > 0.03


def test_closing_in_the_air_lands_first():
    with SimulatedCrazyflie(delay=0.0) as drone:
        with closing(CrazyflieRobot(drone.uri)) as robot:
            take_off(robot)
        assert not drone.flying
        assert drone.firmware.vehicle.hardest_touchdown < 0.6


def test_an_emergency_stop_drops_and_locks_the_drone():
    with SimulatedCrazyflie(delay=0.0) as drone, closing(CrazyflieRobot(drone.uri)) as robot:
        take_off(robot).emergency_stop()
        wait_for(lambda: robot.health.halted and not drone.flying)
        assert drone.firmware.vehicle.hardest_touchdown > 1.5


def test_a_drone_that_vanishes_in_flight_hangs_nothing(monkeypatch):
    monkeypatch.setattr(server, "LANDING_WAIT", 0.0)
    with SimulatedCrazyflie(delay=0.0) as drone, closing(CrazyflieRobot(drone.uri)) as robot:
        pilot = take_off(robot)
        drone.close()
        pilot_until(pilot, lambda: pilot.state is State.LANDING)
        assert pilot.fault == "Telemetry is stale."
        assert "Lost the link" in robot.link.error


def test_the_firmwares_worries_are_reported():
    with SimulatedCrazyflie(delay=0.0) as drone, closing(CrazyflieRobot(drone.uri)) as robot:
        assert wait_for(lambda: robot.health).problem == ""
        drone.firmware.health["kalman.varY"] = 100.0
        wait_for(lambda: "positioning" in robot.health.problem)
        drone.firmware.health |= {"pm.state": 3, "pm.vbat": 3.1}
        wait_for(lambda: "battery is low, at 3.10 V" in robot.health.problem)


def test_connecting_to_a_silent_peer_times_out():
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as peer:
        peer.bind(("127.0.0.1", 0))
        uri = f"udp://127.0.0.1:{peer.getsockname()[1]}"
        with closing(CrazyflieRobot(uri, connect_timeout=0.2)) as robot:
            assert f"{uri}: it does not answer" in wait_for(lambda: robot.link.error)


def test_it_waits_for_a_simulator_that_starts_later():
    with SimulatedCrazyflie() as earlier:
        pass
    with closing(CrazyflieRobot(earlier.uri)) as robot:
        first_attempt = robot.link.cf
        wait_for(lambda: robot.link.cf is not first_attempt)
        with SimulatedCrazyflie(earlier.port, delay=0.0):
            assert wait_for(lambda: robot.telemetry).position == pytest.approx([-3, 0, 0], abs=0.12)
