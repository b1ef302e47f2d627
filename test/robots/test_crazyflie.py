"""The driver, through real cflib, against the simulated Crazyflie in real time.

Each flight has a thread of its own, and all run side by side. Every wait has a timeout.
"""

import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest

from avp.geometry.transforms import invert
from avp.robots import external_pose, pilot
from avp.robots.crazyflie import CrazyflieRobot
from avp.robots.crazyflie_link import CrazyflieLink
from avp.robots.crazyflie_monitor import Monitor
from avp.robots.external_pose import ExternalPose
from avp.robots.limits import flight_limits
from avp.robots.pilot import TICK, Pilot, State
from avp.sim.crazyflie.server import SimulatedCrazyflie
from avp.sim.crazyflie.vehicle import Tilt
from avp.viewpoint.flight import Viewpoint
from support.flight import OfflineFlight, assert_landed, captured, show, wait_for

pytestmark = pytest.mark.realtime

GENTLY, WITHOUT_POSITION = 1.0, 2.0  # m/s at touchdown; a fall from the height of these flights gives 3.5


class Flight:
    def __init__(self, drone, motion_capture=False):
        self.drone, self.firmware, self.faults = drone, drone.firmware, drone.firmware.faults
        self.filming, self.capturing, self.sank = True, motion_capture, False
        self.faults.positioning_lost = motion_capture
        self.errors, self.ages = [], []
        self.link = CrazyflieLink(
            drone.uri, Monitor(self.compare, ExternalPose("/mocap") if motion_capture else None)
        )
        self.robot = CrazyflieRobot(self.link)
        self.pilot = Pilot(self.robot, flight_limits("sim"), takeoff_height=0.9)
        self.random = np.random.default_rng(0)

    def compare(self, telemetry):
        truth = self.drone.true_pose(telemetry.stamp)
        self.errors.append(np.abs(invert(truth) @ telemetry.pose - np.eye(4)).max())
        self.ages.append(time.time() - telemetry.stamp)

    def until(self, condition):
        def tick():
            time.sleep(TICK / 2)
            now = time.time()
            if self.capturing:
                self.robot.locate(now, captured(self.drone.true_pose(now), self.random))
            self.pilot.tick(now)
            show(self.pilot, now, filming=self.filming)
            self.sank |= isinstance(self.firmware.commander.setpoint, Tilt)
            return condition()

        wait_for(tick)

    def take_off(self):
        self.until(lambda: self.pilot.state is State.GROUNDED and not self.pilot.take_off())
        self.until(lambda: self.pilot.state is State.FLYING)

    def go_to(self, *position):
        return self.pilot.go_to(Viewpoint(np.array(position), np.array([-2.0, 9.0, 1.0])))

    def ends(self, fault, sinking=False):
        self.until(lambda: self.pilot.state is not State.FLYING and not self.drone.flying)
        assert fault in self.pilot.fault and self.sank == sinking
        assert_landed(self.firmware, WITHOUT_POSITION if sinking else GENTLY)


def a_goal_with_telemetry_stamped_when_it_was_true(flight):
    mission = flight.go_to(-2.0, 1.0, 0.9)
    flight.until(lambda: mission.done)
    pose = flight.drone.true_pose(time.time())
    assert mission.failure == ""
    assert pose[:3, 3] == pytest.approx(mission.goal.position, abs=0.2)
    assert pose[:3, 0] == pytest.approx([0, 1, 0], abs=0.15)
    flight.pilot.land()
    flight.ends("")
    flight.until(lambda: not flight.firmware.supervisor.armed)
    assert not flight.firmware.supervisor.locked and flight.pilot.fault == ""
    # Stamped on arrival, or with pitch the wrong way round, the error would pass 0.05.
    assert np.quantile(flight.errors, 0.9) < 0.02 and np.median(flight.ages) > 0.03


def a_dead_policy(flight):
    mission = flight.go_to(-2.5, 0.0, 0.9)
    flight.until(lambda: mission.done)
    began = flight.firmware.clock_ms
    flight.until(lambda: flight.firmware.clock_ms > began + 3000)
    assert flight.pilot.state is State.FLYING
    assert flight.firmware.vehicle.position == pytest.approx(mission.goal.position, abs=0.2)


def stale_telemetry(flight):
    flight.faults.mute = True
    flight.ends("stale")
    assert not flight.firmware.supervisor.locked


def a_lost_radio(flight):
    flight.go_to(3.0, 0.0, 0.9)
    flight.until(lambda: flight.firmware.vehicle.position[0] > -2.5)
    flight.faults.lose_radio()
    flight.ends("stale")
    assert flight.firmware.vehicle.position[0] < -1.5


def a_low_battery(flight):
    flight.firmware.battery.charge = 0.05
    flight.ends("battery is low")


def a_dead_camera(flight):
    flight.filming = False
    flight.ends("No image")


def positioning_lost_during_a_move(flight):
    flight.go_to(3.0, 0.0, 0.9)
    flight.faults.positioning_lost = True
    flight.ends("unsure of its position", sinking=True)


def positioning_that_drifts(flight):
    flight.faults.drift = (2.5, 0.0, 0.0)
    flight.ends("does not follow", sinking=True)


def motion_capture_that_stops(flight):
    flight.capturing = False
    flight.ends("No usable pose on /mocap", sinking=True)


def closing_in_the_air(flight):
    flight.robot.close()
    wait_for(lambda: not flight.drone.flying)
    assert_landed(flight.firmware, GENTLY)


def closing_only_the_link(flight):
    """cflib would send zero thrust."""
    flight.link.close()
    wait_for(lambda: not flight.drone.flying)
    assert_landed(flight.firmware, GENTLY)


def an_emergency_stop(flight):
    flight.pilot.emergency_stop()
    flight.until(lambda: flight.robot.health.halted and not flight.drone.flying)
    assert flight.firmware.highest_cut > 0.5


def a_drone_that_is_switched_off(flight):
    """The send error that follows is what deadlocks cflib."""
    flight.firmware.battery.charge = 0.0
    flight.drone.close()
    flight.until(lambda: flight.link.error and flight.pilot.state is State.GROUNDED)
    assert "Lost the link" in flight.link.error and flight.pilot.fault


SCENARIOS = [
    a_goal_with_telemetry_stamped_when_it_was_true,
    a_dead_policy,
    stale_telemetry,
    a_lost_radio,
    a_low_battery,
    a_dead_camera,
    positioning_lost_during_a_move,
    positioning_that_drifts,
    motion_capture_that_stops,
    closing_in_the_air,
    closing_only_the_link,
    an_emergency_stop,
    a_drone_that_is_switched_off,
]


def fly(scenario):
    with SimulatedCrazyflie(position_noise=0.0, angle_noise=0.0, delay=0.04) as drone:
        flight = Flight(drone, motion_capture=scenario is motion_capture_that_stops)
        with closing(flight.robot):
            flight.take_off()
            scenario(flight)


@pytest.fixture(scope="module")
def outcomes():
    OfflineFlight().take_off()  # compiling would stall the others
    with pytest.MonkeyPatch.context() as patch, ThreadPoolExecutor(len(SCENARIOS)) as threads:
        # A loaded machine must not add faults of its own. These limits are tested on a simulated clock.
        patch.setattr(pilot, "LONGEST_STALL", 30.0)
        patch.setattr(external_pose, "SILENCE", 2.0)
        yield {scenario: threads.submit(fly, scenario) for scenario in SCENARIOS}


@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda scenario: scenario.__name__)
def test_a_flight_through_cflib(outcomes, scenario):
    outcomes[scenario].result(timeout=200)


def test_connecting_to_a_silent_peer_times_out():
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as peer:
        peer.bind(("127.0.0.1", 0))
        uri = f"udp://127.0.0.1:{peer.getsockname()[1]}"
        with closing(CrazyflieLink(uri, Monitor(), timeout=0.2)) as link:
            assert f"{uri}: it does not answer" in wait_for(lambda: link.error)


def test_another_controller_is_refused():
    with SimulatedCrazyflie(delay=0.0) as drone:
        drone.firmware.parameters.values["stabilizer.controller"] = 2
        with closing(CrazyflieLink(drone.uri, Monitor())) as link:
            assert "stabilizer.controller 2" in wait_for(lambda: link.error)


def test_it_waits_for_a_simulator_that_starts_later():
    with SimulatedCrazyflie() as earlier:
        pass
    with closing(CrazyflieLink(earlier.uri, Monitor())) as link:
        first_attempt = link.cf
        wait_for(lambda: link.cf is not first_attempt)
        with SimulatedCrazyflie(earlier.port, delay=0.0):
            assert wait_for(lambda: link.monitor.telemetry).position == pytest.approx([-3, 0, 0], abs=0.12)
