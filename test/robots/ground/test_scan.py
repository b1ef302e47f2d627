import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.spatial.transform import Rotation

from avp.geometry.skeleton import Skeletons
from avp.geometry.transforms import rigid
from avp.robots.ground.drive import GAP, scan_limit, stopping_distance
from avp.robots.ground.scan import Scan
from avp.sim.ground_scanner import ANGLES, RANGES, Scanner, outline

HERE, AHEAD, RADIUS = np.zeros(2), np.array([1.0, 0.0]), 0.25


def scan_of(ranges, angles=ANGLES):
    return Scan.from_ranges(0.0, np.eye(4), angles, np.broadcast_to(ranges, angles.shape), RANGES)


@given(yaw=st.floats(-np.pi, np.pi), upside_down=st.booleans(), offset=st.floats(-0.15, 0.15))
def test_a_box_is_in_the_same_place_however_the_scanner_is_mounted(yaw, upside_down, offset):
    mount = rigid(
        Rotation.from_euler("xz", [np.pi * upside_down, yaw]).as_matrix(), np.array([offset, 0, 0.2])
    )
    ranges = Scanner(outline(np.array([1.0, 0.1]), np.array([1.4, 0.9]))).scan(mount, Skeletons.nobody(0.0))
    scan = Scan.from_ranges(0.0, mount, ANGLES, ranges, RANGES)
    assert (scan.hits[:, 1] > 0).all()
    assert scan.free(HERE, AHEAD, RADIUS) == pytest.approx(1 - np.sqrt(0.3**2 - 0.1**2), abs=0.04)
    assert scan.free(HERE, -AHEAD, RADIUS) == np.inf


@pytest.mark.parametrize(
    ("reading", "may_drive"),
    [(np.inf, True), (RANGES[1] + 1, True), (np.nan, False), (0.0, False), (-1.0, False), (-np.inf, False)],
)
def test_special_readings(reading, may_drive):
    assert (scan_limit(scan_of(reading), HERE, AHEAD, RADIUS)[0] > 0) == may_drive


def test_a_scanner_that_leaves_its_limits_unset_shows_no_free_space():
    scan = Scan.from_ranges(0.0, np.eye(4), ANGLES, np.full(len(ANGLES), 0.3), (0.0, 0.0))
    assert scan_limit(scan, HERE, AHEAD, RADIUS) == (0.0, "The scan does not cover the way.")


@pytest.mark.parametrize("middle", range(-12, 13, 4))
def test_a_mast_s_shadow_is_bridged_and_a_wider_gap_is_not(middle):
    off = np.abs(np.degrees(ANGLES) - middle)
    assert scan_of(np.where(off < 3.5, np.nan, 5.0)).covers(HERE, AHEAD, RADIUS)
    assert not scan_of(np.where(off < 7.5, np.nan, 5.0)).covers(HERE, AHEAD, RADIUS)


@pytest.mark.parametrize("half_angle", [30, 135])
def test_a_front_scanner_covers_the_front_alone(half_angle):
    scan = scan_of(5.0, np.radians(np.linspace(half_angle, -half_angle, 200)))
    assert scan.covers(HERE, AHEAD, RADIUS) and not scan.covers(HERE, -AHEAD, RADIUS)


def test_an_empty_scan_covers_nothing():
    assert scan_limit(scan_of(1.0, np.zeros(0)), HERE, AHEAD, RADIUS)[0] == 0


@given(arrays(float, 360, elements=st.floats(width=32) | st.floats(0, 3)))
def test_whatever_the_ranges_it_can_stop_before_every_return(ranges):
    scan = scan_of(ranges)
    speed, _ = scan_limit(scan, HERE, AHEAD, RADIUS)
    assert speed >= 0
    if 0 < speed < np.inf:
        end = (stopping_distance(speed) + GAP) * AHEAD
        assert (np.linalg.norm(scan.hits[scan.hits[:, 0] > 0] - end, axis=1) >= RADIUS).all()
