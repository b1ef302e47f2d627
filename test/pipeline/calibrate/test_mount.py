import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from avp.errors import InputError
from avp.geometry.transforms import rigid
from avp.pipeline.calibrate.mount import fit_mount
from avp.sim.miscalibration import degrees_between, some_turn
from support.carried_camera import LENS, MOUNT, corners_seen, reported, roaming

TRUE_MOUNT = MOUNT @ rigid(some_turn(np.random.default_rng(0), 3), np.zeros(3))


def fitted(path, delay=0.15, mount=TRUE_MOUNT, body_at=None):
    return fit_mount(corners_seen(path, mount, delay), LENS, body_at or reported(path).at, MOUNT)


@pytest.mark.parametrize("delay", [0.15, 1.2])
def test_mount_and_delay_are_found(delay):
    fit = fitted(roaming, delay)
    assert fit.shown.all()
    assert degrees_between(fit.T_body_camera, TRUE_MOUNT) < 0.5
    assert fit.changes[3] == pytest.approx(delay, abs=0.01)


def test_a_mount_whose_pitch_has_the_wrong_sign_is_mended():
    mount = MOUNT @ rigid(Rotation.from_euler("x", 0.35).as_matrix(), np.zeros(3))
    assert fitted(roaming, mount=mount).parameter[3:] == pytest.approx([0, -0.175, 0], abs=0.01)


def test_a_gap_in_the_poses_is_left_out():
    track = reported(roaming)
    fit = fitted(roaming, body_at=lambda stamp: None if 8 < stamp < 11 else track.at(stamp))
    assert fit.changes[3] == pytest.approx(0.15, abs=0.01)
    assert degrees_between(fit.T_body_camera, TRUE_MOUNT) < 0.6


@pytest.mark.parametrize(
    ("kept", "shown"),
    [
        ((0, 0, 0), [False, False, False, False]),
        ((0, 0, 1), [True, True, False, True]),  # turning on the spot
        ((1, 0, 0), [False, True, False, True]),  # one line, which a tilted camera's roll and yaw share
    ],
)
def test_what_a_flight_cannot_show_is_named_and_kept(kept, shown):
    fit = fitted(lambda time: roaming(time, kept))
    assert fit.shown.tolist() == shown
    assert not fit.changes[~fit.shown].any()


def test_an_image_that_is_upside_down_is_refused():
    with pytest.raises(InputError, match="upside down"):
        fitted(roaming, mount=MOUNT @ np.diag([-1.0, -1, 1, 1]))


def test_a_flight_without_corners_is_refused():
    with pytest.raises(InputError, match="No corners"):
        fit_mount([], LENS, roaming, MOUNT)
