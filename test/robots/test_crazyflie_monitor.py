import math

from avp.robots.crazyflie_monitor import CHARGING, LEAST_THRUST, Monitor
from avp.sim.crazyflie.firmware import Firmware
from avp.sim.crazyflie.vehicle import Vehicle


def logged(monitor, stamp, changes):
    """The health after a pose and a report of a drone at rest, with some values changed."""
    firmware = Firmware(Vehicle())
    values = firmware.pose_values() | firmware.health_values() | changes
    monitor.pose_logged(stamp, values)
    monitor.health_logged(stamp, values)
    return monitor.health


def test_a_pose_that_is_not_finite_is_withheld_and_counts_as_lost():
    poses = []
    monitor = Monitor(poses.append)
    assert "not finite" in logged(monitor, 0.0, {"stateEstimate.y": math.nan}).lost and not poses
    assert "unsure" in logged(monitor, 2.0, {"kalman.varZ": math.nan}).lost
    assert logged(monitor, 2.1, {}).lost == ""


def test_a_cable_or_running_motors_hold_up_a_take_off():
    assert "USB" in logged(Monitor(), 0.0, {"pm.state": CHARGING}).doubts["battery"]
    assert "running already" in logged(Monitor(), 0.0, {"stabilizer.thrust": 30000.0}).doubts["estimator"]


def test_one_dip_of_the_battery_does_not_end_a_flight():
    monitor = Monitor()
    problems = [logged(monitor, 0.0, {"pm.vbatMV": volts}).problem for volts in [3500] * 9 + [2900] * 6]
    assert not any(problems[:12]) and "battery is low" in problems[-1]


def test_a_hovers_thrust_is_never_guessed_high():
    monitor = Monitor()
    logged(monitor, 0.0, {"stabilizer.thrust": 60000.0})
    assert monitor.hover_thrust() == LEAST_THRUST
    for _ in range(10):
        logged(monitor, 0.0, {"stabilizer.thrust": 45000.0, "acc.z": 1.25})
    assert monitor.hover_thrust() == 36000
