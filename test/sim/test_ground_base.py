import numpy as np
import pytest

from avp.sim.ground_base import DifferentialDrive
from avp.sim.ground_scanner import Scanner, room_outlines
from support.flight import people_at


def drive(base, speed, turn_rate, seconds):
    for _ in range(round(seconds / 0.1)):
        base.command(speed, turn_rate)
        base.advance(0.1)


def test_it_drives_a_circle_while_its_odometry_drifts_a_little():
    base = DifferentialDrive(seed=1, start=(0, 0, 0))
    drive(base, 0.375, 1.0, 3.3)  # both reach their speed at the same time
    assert np.linalg.norm(base.pose[:2, 3] - [0, 0.375]) == pytest.approx(0.375, abs=0.002)
    assert base.pose[1, 3] > 0.7
    assert 0 < np.linalg.norm(base.odometry[:2, 3] - base.pose[:2, 3]) < 0.05


def test_it_brakes_when_commands_stop_and_does_not_drift_at_rest():
    base = DifferentialDrive()
    drive(base, 0.5, 0.0, 1)
    base.advance(1)
    before = base.odometry
    base.advance(1)
    assert not base.speeds.any() and (base.odometry == before).all()


def test_the_scanner_sees_shins_and_the_room():
    ranges = Scanner(room_outlines()).scan(np.eye(4), people_at(0.0, [(0, 2)]))
    assert np.nanmin(ranges[269:272]) == pytest.approx(1.94, abs=0.04)
    assert np.nanmin(ranges[:260]) > 4 and np.nanmax(ranges) < 7.2
