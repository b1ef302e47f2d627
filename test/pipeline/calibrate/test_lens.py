import cv2
import numpy as np
import pytest

from avp.errors import InputError
from avp.pipeline.calibrate.board import Board
from avp.pipeline.calibrate.lens import fit_lens
from avp.sim.board_images import FISHEYE, PINHOLE, board_images

PICTURE = Board().picture()


@pytest.mark.parametrize("lens", [PINHOLE, FISHEYE], ids=["pinhole", "fisheye"])
def test_a_lens_is_found_within_its_sigmas(lens):
    fit = fit_lens(board_images(PICTURE, lens, 16, 100), Board(), lens.fisheye)
    off = np.abs(fit.intrinsics.K - lens.K)[(0, 1, 0, 1), (0, 1, 2, 2)]
    assert (off < 4 * fit.sigmas).all()
    assert fit.sigmas.max() < 0.3
    assert np.allclose(fit.intrinsics.distortion, lens.distortion, atol=0.005)
    assert 0 < fit.error < 0.2


@pytest.mark.parametrize(
    ("count", "motion", "reason"),
    [
        (4, {}, "Too few views: .* in 4 of 4 images"),
        (12, {"wander": 0, "tilt": 0}, "too alike: of 12"),
        (16, {"tilt": 0}, "faces much the same way"),
    ],
)
def test_views_that_cannot_settle_a_lens_are_refused(count, motion, reason):
    with pytest.raises(InputError, match=reason):
        fit_lens(board_images(PICTURE, PINHOLE, count, 100, **motion), Board(), fisheye=False)


@pytest.mark.parametrize("legacy", [False, True])
def test_a_users_own_board_is_found_in_both_of_opencvs_patterns(legacy):
    theirs = cv2.aruco.CharucoBoard((7, 6), 40, 30, cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_5X5_250))
    theirs.setLegacyPattern(legacy)
    image = cv2.cvtColor(theirs.generateImage((480, 420), marginSize=30), cv2.COLOR_GRAY2RGB)
    view = Board.parse("7x6,5,0.75").find(image)
    assert len(view.ids) == 30
    assert np.allclose(view.pixels, 29.5 + 60 * view.points[:, :2], atol=0.1)
    assert Board().find(image) is None


@pytest.mark.parametrize("text", ["", "9", "2x7", "9x99", "9x7,3", "9x7,4,1.5", "9x7,4,0.1"])
def test_an_impossible_board_is_refused(text):
    with pytest.raises(InputError, match="COLUMNSxROWS"):
        Board.parse(text)
