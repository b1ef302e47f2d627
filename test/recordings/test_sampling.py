from types import SimpleNamespace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from avp.recordings.panoptic import PANOPTIC_FPS
from avp.recordings.sampling import sample


def sampled(stamps, clock, fps):
    return sample(SimpleNamespace(streams=[SimpleNamespace(fps=clock)] * len(stamps)), stamps, fps)


def test_panoptic_gives_every_fifteenth_frame_to_its_end():
    _, rows = sampled([np.arange(count) / PANOPTIC_FPS for count in (30_000, 29_000)], PANOPTIC_FPS, 2)
    assert rows[:, 0].tolist() == list(range(0, 30_000, 15))
    assert rows[:, 1].tolist() == [row if row < 29_000 else -1 for row in rows[:, 0]]


def test_a_rate_that_does_not_divide_is_kept_on_average():
    stamps, _ = sampled([np.arange(2500) / 25], 25, 2)
    assert len(stamps) == 200 and set(np.diff(stamps).round(2)) == {0.48, 0.52}


def test_an_instant_waits_for_a_camera_that_dropped_a_frame():
    _, rows = sampled([np.arange(20) / 30, np.delete(np.arange(20), 15) / 30], 30, 2)
    assert rows.tolist() == [[0, 0], [16, 15]]


@given(
    st.lists(st.sets(st.integers(0, 3000), min_size=1), min_size=1, max_size=4),
    st.sampled_from([0.5, 2, 7, 30, 100]),
)
def test_views_are_near_their_instants_and_used_once(milliseconds, fps):
    stamps = [np.array(sorted(each)) / 1000 for each in milliseconds]
    instants, rows = sampled(stamps, 30, fps)
    assert 1 <= len(instants) <= 3 * fps + 2 and (np.diff(instants) > 0).all()
    assert (rows >= 0).any(axis=1).all()
    for its_stamps, its_rows in zip(stamps, rows.T, strict=True):
        taken = its_rows >= 0
        assert (np.diff(its_rows[taken]) > 0).all()
        assert (np.abs(its_stamps[its_rows] - instants)[taken] <= 0.02).all()
