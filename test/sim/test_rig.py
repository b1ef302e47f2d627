import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from avp.geometry.skeleton import FACE
from avp.sim.body import Body
from avp.sim.motion import open_motion
from avp.sim.rig import Rig


@settings(max_examples=20)
@given(st.integers(0, 1000), st.floats(0, 100))
def test_the_skin_wraps_the_joints_and_stands_on_the_floor(seed, time):
    joints = open_motion(people=1, seed=seed).at(time).joints[0]
    skin = Rig(Body.draw(seed, 1)).pose(joints)[:, 0]
    depth, _ = KDTree(skin).query(joints)
    assert depth[FACE].max() < 0.025
    assert depth.max() < 0.13
    assert skin[:, 2].min() == pytest.approx(0, abs=0.035)


def test_the_skin_moves_and_scales_with_the_joints():
    joints = open_motion(people=1).at(6.0).joints[0]
    rig, turn = Rig(Body.draw(0, 1)), Rotation.from_rotvec([0, 0, 2.0])
    expected = 0.8 * turn.apply(rig.pose(joints)[:, 0]) + [1, 2, 0]
    np.testing.assert_allclose(rig.pose(0.8 * turn.apply(joints) + [1, 2, 0])[:, 0], expected, atol=1e-4)


def test_the_skin_does_not_snap_as_limbs_straighten_and_bend():
    motion, rig = open_motion(people=1, seed=3), Rig(Body.draw(3, 1))
    skins = np.array([rig.pose(motion.at(time).joints[0])[::10, 0] for time in np.arange(0, 30, 0.02)])
    assert np.linalg.norm(np.diff(skins, axis=0), axis=-1).max() < 0.15


def test_people_differ():
    bodies = [Body.draw(7, person) for person in range(1, 11)]
    heights = [body.vertices[:, 2].max() for body in bodies]
    assert 1.5 < min(heights) < max(heights) - 0.1 < 1.9
    assert len({body.outfit.shirt for body in bodies}) == 10
    assert len({body.outfit.skin for body in bodies}) > 5
    assert Body.draw(7, 1).outfit == bodies[0].outfit != Body.draw(8, 1).outfit
