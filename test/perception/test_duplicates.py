import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from avp.geometry.skeleton import JOINT, MIRROR
from avp.perception.crops import Crop
from avp.perception.duplicates import distinct, doubt_borrowed_joints
from avp.perception.keypoints import Pose

POINTS = np.random.default_rng(0).uniform(0, 300, (17, 2))


def pose(keypoints, evidence):
    return Pose(keypoints, np.ones(17), np.full(17, evidence), 1.0, np.zeros((17, 3)), Crop(np.zeros(2), 400))


@given(st.permutations(range(4)))
def test_the_clearest_of_each_person_stays_in_any_order(order):
    poses = [pose(POINTS, 0.9), pose(POINTS + 100, 0.8), pose(POINTS + 3, 0.7), pose(POINTS[MIRROR], 0.6)]
    assert distinct(poses[index] for index in order) == poses[:2]


def test_a_shared_wrist_is_doubted_only_in_the_less_clear_pose():
    wrist, neighbour = JOINT["left_wrist"], POINTS + 400
    neighbour[wrist] = POINTS[JOINT["right_wrist"]]
    clear, unclear = doubt_borrowed_joints(distinct([pose(POINTS, 0.9), pose(neighbour, 0.5)]))
    assert (clear.sigma == 1).all()
    assert np.flatnonzero(unclear.sigma > 10).tolist() == [wrist]
