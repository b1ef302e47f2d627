from dataclasses import replace

import numpy as np
import pytest

from avp.pipeline.measures import score
from support.tracking import standing

TRUTH = standing([(0, 0), (2, 0)])


def shifted(metres):
    return replace(TRUTH, joints=TRUTH.joints + np.array([0, metres, 0]))


def test_error_is_the_mean_distance_in_any_order():
    result = score([shifted(0.05).select([1, 0])], [TRUTH])
    assert (result.error_mm, result.limb_pcp, result.recall, result.ghosts) == pytest.approx((50, 1, 1, 0))


def test_a_missing_person_costs_the_cap():
    result = score([TRUTH.select([0])], [TRUTH])
    assert (result.error_mm, result.limb_pcp, result.recall) == pytest.approx((250, 0.5, 0.5))


def test_a_far_estimate_is_capped_and_a_ghost():
    result = score([shifted(3)], [TRUTH])
    assert (result.error_mm, result.recall, result.ghosts) == pytest.approx((500, 0, 2))


def test_switches_count_only_within_a_run_of_labelled_frames():
    renamed, unlabelled = replace(TRUTH, ids=np.array([1, 7])), TRUTH.select([0])
    assert score([TRUTH, renamed], [TRUTH, TRUTH]).identity_switches == 1
    assert score([TRUTH, unlabelled, renamed], [TRUTH, TRUTH, TRUTH]).identity_switches == 1
    assert score([TRUTH, TRUTH, renamed], [TRUTH, unlabelled, TRUTH]).identity_switches == 0


@pytest.mark.parametrize(("sigma", "coverage"), [(0.017, 0), (0.019, 1)])
def test_coverage_uses_the_95_percent_ellipsoid(sigma, coverage):
    estimate = replace(shifted(0.05), covariance=TRUTH.covariance + sigma**2 * np.eye(3))
    assert score([estimate], [TRUTH]).coverage == coverage


def test_joints_without_a_label_are_left_out():
    joints = TRUTH.joints.copy()
    joints[0, 15:] = np.nan
    result = score([shifted(0.05)], [replace(TRUTH, joints=joints)])
    assert (result.error_mm, result.limb_pcp, result.recall) == pytest.approx((50, 1, 1))
