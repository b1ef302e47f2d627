import socket
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from avp.errors import InputError
from avp.robots.crazyflie_commands import plan
from avp.robots.crazyflie_monitor import LOW_POWER
from avp.sim.crazyflie import server
from avp.sim.crazyflie.dynamics import STEP
from avp.sim.crazyflie.firmware import Firmware
from avp.sim.crazyflie.planner import Trajectory
from avp.sim.crazyflie.server import SimulatedCrazyflie
from avp.sim.crazyflie.vehicle import Target, Vehicle

ARM, DISARM = b"\x91\x01\x01", b"\x91\x01\x00"
END_STREAM = b"\x71\x00\x00\x00\x00\x00"
LAND = b"\x80" + struct.pack("<BBff?f", 8, 0, -0.15, 0.0, True, 2.5)
ZERO_THRUST = b"\x30" + bytes(14)


def setpoint(x, y, z):
    return b"\x70" + struct.pack("<Bffff", 7, x, y, z, 0.0)


def run(firmware, seconds, packet=None):
    for _ in range(round(seconds / STEP)):
        if packet:
            firmware.receive(packet)
        firmware.step()
    return firmware.vehicle.pose[:3, 3]


@pytest.fixture
def hovering():
    firmware = Firmware(Vehicle())
    firmware.receive(ARM)
    assert run(firmware, 3, setpoint(-3, 0, 1)) == pytest.approx([-3, 0, 1], abs=0.06)
    return firmware


def test_no_motor_turns_before_arming():
    firmware = Firmware(Vehicle())
    run(firmware, 1, setpoint(-3, 0, 1))
    assert firmware.vehicle.on_floor and not firmware.motors_on


def test_silence_levels_the_drone_and_then_locks_it(hovering):
    hovering.receive(setpoint(3, 0, 1))
    run(hovering, 1.9)
    assert hovering.vehicle.pose[2, 2:] == pytest.approx([1, 1], abs=0.06)
    assert hovering.motors_on and hovering.vehicle.position[0] < -1  # it has only coasted
    run(hovering, 0.2)
    hovering.receive(ARM)
    run(hovering, 1, setpoint(-3, 0, 1))
    assert hovering.supervisor.locked and hovering.vehicle.on_floor


def test_the_high_level_commander_lands_only_once_the_stream_has_ended(hovering):
    hovering.receive(LAND)
    assert run(hovering, 1.5)[2] > 0.9
    hovering.receive(setpoint(-3, 0, 1))  # which stops the planner
    hovering.receive(END_STREAM)
    hovering.receive(LAND)
    run(hovering, 5)
    assert hovering.vehicle.on_floor and hovering.vehicle.hardest_touchdown < 0.6
    assert not hovering.motors_on and not hovering.supervisor.locked


@pytest.mark.parametrize("packet", [ZERO_THRUST, DISARM, END_STREAM])
def test_what_drops_a_real_drone_drops_this_one(hovering, packet):
    hovering.receive(packet)
    run(hovering, 1)
    assert hovering.vehicle.hardest_touchdown > 3 and hovering.highest_cut > 0.9


def test_arming_lapses_on_the_floor():
    firmware = Firmware(Vehicle())
    firmware.receive(ARM)
    run(firmware, 29)
    assert firmware.supervisor.armed
    run(firmware, 2)
    assert not firmware.supervisor.armed


def test_the_battery_warns_and_runs_flat_but_the_firmware_does_not_land(hovering):
    hovering.battery.charge = 0.09
    for _ in range(60):
        run(hovering, 0.1, setpoint(-3, 0, 1))
        power = hovering.health_values()["pm.state"]
    assert power == LOW_POWER and hovering.motors_on
    run(hovering, 35, setpoint(-3, 0, 1))
    assert hovering.highest_cut > 0.9


def test_a_plan_reads_as_it_does_in_the_firmware():
    """The bytes and the heights are from a run of the firmware's own planner.c and pptraj_compressed.c."""
    stored = plan(np.array([-3, 1.25, 1.5]), -2.0, floor=0.015)
    assert stored.hex() == "48f4e204dc0586fb00e803106a1327fc10000027fc"
    trajectory = Trajectory(bytearray(stored), 0)
    for time, height in [(0.0, 1.5), (1.0, 1.5), (1.5, 1.25), (4.0, 0.0), (5.5, -0.75)]:
        position, yaw, _ = trajectory.at(time)
        assert [*position, yaw] == pytest.approx([-3, 1.25, height, -2], abs=1e-3)
    assert trajectory.at(6.0) is None


@given(st.lists(st.binary(max_size=31), max_size=20))
def test_malformed_packets_are_harmless(packets):
    firmware = Firmware(Vehicle())
    for packet in [ARM, setpoint(np.nan, 0, 1), *packets]:
        firmware.receive(packet)
    assert np.isfinite(run(firmware, 0.03)).all()


def test_the_estimates_error_is_half_white_and_half_drift():
    errors, sigmas = [], np.repeat([0.02, np.radians(1)], 3)
    for seed in range(300):
        vehicle = Vehicle(seed)
        truth = [*vehicle.position, 0, 0, 0]
        errors.append(np.subtract([vehicle.estimate(), vehicle.estimate()], truth) / sigmas)
    first, second = np.swapaxes(errors, 0, 1)
    assert first.std(axis=0) == pytest.approx(1, abs=0.12)
    assert (first * second).mean() == pytest.approx(0.5, abs=0.07)


def test_the_seed_alone_decides_the_flight():
    vehicles = [Vehicle(1), Vehicle(1), Vehicle(2)]
    for _ in range(100):
        vehicles[0].estimate()
        for vehicle in vehicles:
            vehicle.step(Target((-3.0, 0.0, 1.0), 0.0))
    first, same, other = (vehicle.pose for vehicle in vehicles)
    assert np.array_equal(first, same) and not np.array_equal(first, other)


def test_a_port_that_is_taken_is_an_error():
    with SimulatedCrazyflie() as first, pytest.raises(InputError, match=f"port {first.port}"):
        SimulatedCrazyflie(first.port)


@pytest.mark.realtime
def test_a_second_client_cannot_fly_it(monkeypatch):
    monkeypatch.setattr(server, "CLIENT_SILENCE", 60.0)
    with (
        SimulatedCrazyflie(delay=0.0) as drone,
        socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as owner,
        socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as stranger,
    ):
        owner.settimeout(30)
        for sender, packet in [(owner, b"\xf0one"), (stranger, ARM), (owner, b"\xf0two")]:
            sender.sendto(packet, ("127.0.0.1", drone.port))
        assert [owner.recv(32), owner.recv(32)] == [b"\xf0one", b"\xf0two"]
        assert not drone.firmware.supervisor.armed
