import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from avp.geometry.skeleton import pelvis
from avp.sim.walkers import Walkers

STARTS = np.array([[0.0, 1.0], [0.0, -1.0]])


@settings(max_examples=4)
@given(st.integers(0, 2**32 - 1), st.sampled_from([2.0, 4.0]))
def test_walkers_wait_and_then_cross_their_square_at_up_to_the_top_speed(seed, half):
    walkers = Walkers(STARTS, half, 60, seed, wait=3.0)
    moments = [walkers.at(time) for time in np.arange(0, 60, 0.5)]
    places = np.array([pelvis(each.joints)[:, :2] for each in moments])
    assert np.isfinite([each.joints for each in moments]).all()
    assert np.abs(places[:6] - STARTS).max() < 0.02
    assert 0.7 * half < np.abs(places).max() < half + 0.3
    assert 1.19 < np.linalg.norm([each.velocity for each in moments], axis=-1).max() < 1.2 + 1e-9
