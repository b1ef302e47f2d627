import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from avp.geometry.pose_history import PoseHistory
from avp.geometry.transforms import apply, from_quaternion, invert, look_at, quaternion, rigid

vectors = st.lists(st.floats(-3, 3), min_size=3, max_size=3).map(np.array)
poses = st.builds(lambda turn, shift: rigid(Rotation.from_rotvec(turn).as_matrix(), shift), vectors, vectors)


def turned(yaw, x):
    return rigid(Rotation.from_euler("z", yaw).as_matrix(), [x, 0, 0])


@given(poses, vectors)
def test_the_inverse_undoes_a_transform(pose, point):
    np.testing.assert_allclose(apply(invert(pose), apply(pose, point)), point, atol=1e-9)


@given(poses)
def test_a_quaternion_holds_the_rotation(pose):
    np.testing.assert_allclose(from_quaternion(quaternion(pose), pose[:3, 3]), pose, atol=1e-9)


@given(vectors, vectors)
def test_a_camera_that_looks_at_a_point_is_upright_and_has_it_on_its_axis(position, target):
    pose = look_at(position, target)
    np.testing.assert_allclose(
        apply(invert(pose), target), [0, 0, np.linalg.norm(target - position)], atol=1e-6
    )
    assert abs(pose[2, 0]) < 1e-9
    assert pose[2, 1] < 1e-9


def test_history_interpolates_the_short_way_round_and_never_guesses():
    history = PoseHistory()
    for stamp, yaw in [(1.2, -3.0), (1.0, 3.0), (3.0, 0.0)]:
        history.add(stamp, turned(yaw, stamp))
    np.testing.assert_allclose(history.at(1.1), turned(np.pi, 1.1), atol=1e-9)
    assert [history.at(stamp) for stamp in (0.9, 2.0, 3.1)] == [None] * 3


def test_history_starts_again_when_the_clock_jumps_back():
    history = PoseHistory()
    history.add(100.0, turned(0, 0))
    history.add(1.0, turned(0, 1))
    assert history.newest_stamp == 1.0
