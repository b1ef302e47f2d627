import socket
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from avp.errors import InputError
from avp.sim.crazyflie import server
from avp.sim.crazyflie.firmware import Firmware
from avp.sim.crazyflie.server import SimulatedCrazyflie
from avp.sim.crazyflie.vehicle import STEP, Target, Vehicle

ARM = b"\x91\x01\x01"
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
    assert firmware.vehicle.on_floor and not firmware.commander.motors_on


def test_silence_levels_the_drone_and_then_locks_it(hovering):
    hovering.receive(setpoint(3, 0, 1))
    run(hovering, 1.9)
    assert hovering.vehicle.pose[2, 2:] == pytest.approx([1, 1], abs=0.06)
    assert hovering.commander.step().level
    run(hovering, 0.2)
    hovering.receive(ARM)
    run(hovering, 1, setpoint(-3, 0, 1))
    assert hovering.commander.locked and hovering.vehicle.on_floor


def test_the_high_level_commander_lands_only_once_the_stream_has_ended(hovering):
    hovering.receive(LAND)
    assert run(hovering, 1.5)[2] > 0.9
    hovering.receive(END_STREAM)
    hovering.receive(LAND)
    run(hovering, 5)
    assert hovering.vehicle.on_floor and hovering.vehicle.hardest_touchdown < 0.6
    assert not hovering.commander.motors_on and not hovering.commander.locked


def test_closing_the_link_in_the_air_drops_the_drone(hovering):
    hovering.receive(ZERO_THRUST)
    run(hovering, 1)
    assert hovering.vehicle.hardest_touchdown > 3


@given(st.lists(st.binary(max_size=31), max_size=20))
def test_malformed_packets_are_harmless(packets):
    firmware = Firmware(Vehicle())
    for packet in [ARM, setpoint(np.nan, 0, 1), *packets]:
        firmware.receive(packet)
    assert np.isfinite(run(firmware, 0.03)).all()


def test_the_estimates_error_is_half_white_and_half_drift():
    errors = []
    for seed in range(300):
        vehicle = Vehicle(seed)
        poses = np.array([vehicle.estimate(), vehicle.estimate()])
        turns = Rotation.from_matrix(poses[:, :3, :3]).as_rotvec(degrees=True)
        errors.append(np.hstack([(poses[:, :3, 3] - vehicle.pose[:3, 3]) / 0.02, turns]))
    first, second = np.swapaxes(errors, 0, 1)
    assert first.std(axis=0) == pytest.approx(1, abs=0.12)
    assert (first * second).mean() == pytest.approx(0.5, abs=0.07)


def test_the_seed_alone_decides_the_flight():
    vehicles = [Vehicle(1), Vehicle(1), Vehicle(2)]
    for _ in range(100):
        vehicles[0].estimate()
        for vehicle in vehicles:
            vehicle.step(Target(np.array([-3.0, 0.0, 1.0]), 0.0))
    first, same, other = (vehicle.pose for vehicle in vehicles)
    assert np.array_equal(first, same) and not np.array_equal(first, other)


def test_a_port_that_is_taken_is_an_error():
    with SimulatedCrazyflie() as first, pytest.raises(InputError, match=f"port {first.port}"):
        SimulatedCrazyflie(first.port)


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
        assert not drone.firmware.commander.armed
