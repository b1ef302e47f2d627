from dataclasses import astuple, replace

import numpy as np
import pytest

from avp.geometry.skeleton import FACE, JOINT, Skeletons, neck, pelvis
from avp.pipeline.papers_error import papers_error
from support.tracking import standing

TRUTH = standing([(0, 0)])


def fifteen(joints):
    return np.vstack([joints[0], neck(joints), pelvis(joints), joints[5:]])


def test_a_shift_counts_in_full_and_not_at_all_once_hips_are_aligned():
    estimate = standing([(9, 9), (3, 0)])  # the other is a ghost, which costs nothing
    assert astuple(papers_error([estimate], [TRUTH])) == pytest.approx((3000, 0, 15), abs=1e-6)


def test_a_missing_person_is_at_their_true_hips():
    expected = 1000 * np.linalg.norm(fifteen(TRUTH.joints[0]) - pelvis(TRUTH.joints[0]), axis=1).mean()
    error = papers_error([Skeletons.nobody(0), TRUTH], [TRUTH, TRUTH])
    assert (error.total_mm, error.hip_aligned_mm) == pytest.approx((expected / 2, expected / 2))


def test_a_missing_joint_is_at_the_mean_of_the_others():
    joints = TRUTH.joints.copy()
    joints[0, JOINT["nose"]] = np.nan
    nose, *others = fifteen(TRUTH.joints[0])
    expected = 1000 * np.linalg.norm(nose - np.mean(others, axis=0)) / 15
    assert papers_error([replace(TRUTH, joints=joints)], [TRUTH]).total_mm == pytest.approx(expected)


def test_joints_without_a_label_are_left_out():
    labels, joints = TRUTH.joints.copy(), TRUTH.joints.copy()
    labels[:, FACE] = np.nan
    joints[0, JOINT["left_wrist"], 2] += 1.4
    error = papers_error([replace(TRUTH, joints=joints)], [replace(TRUTH, joints=labels)])
    assert astuple(error) == pytest.approx((100, 100, 14))
