from itertools import islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from avp.recordings.aideck_clock import LATEST, ExposureClock
from avp.sim.aideck import shots

DELAY = 0.05


def through_a_stall(size, period, start, length, buffer):
    """Each frame's exposure and stamp. The deck captures until `buffer` bytes wait for the link."""
    clock, exposed, link_free, ends, results = ExposureClock(DELAY), 0.0, 0.0, [], []
    transfer = size / 1.3e6

    def carried(time):
        return start + length if start <= time < start + length else time

    while exposed < start + length + 6:
        began = carried(max(exposed + DELAY, link_free))
        link_free = carried(began + transfer)
        ends.append(link_free)
        results.append((exposed, clock.stamp(began, link_free, size)))
        room = ends[-1 - buffer // size] if len(ends) > buffer // size else 0.0
        exposed = max(exposed + period, room + 0.03)
    return results


@given(
    size=st.sampled_from([79_056, 15_000, 5_000]),
    period=st.floats(0.13, 0.4),
    start=st.floats(7.0, 8.0),
    length=st.floats(0.1, 3.5),
    buffer=st.sampled_from([65_535, 10**7]),  # the deck's, and the host's own while its process is held up
)
def test_no_frame_that_waited_through_a_stall_gets_a_later_stamp(size, period, start, length, buffer):
    results = through_a_stall(size, period, start, length, buffer)
    assert max(abs(stamp - exposed) for exposed, stamp in results if stamp is not None) <= LATEST
    assert results[-1][1] == pytest.approx(results[-1][0], abs=0.002)
    assert sum(stamp is None for exposed, stamp in results if exposed > start + 2 * length) <= 3


def test_stamps_are_nearer_to_the_exposures_than_arrivals_are_and_few_frames_are_lost():
    frames = list(islice(shots(seed=100), 3000))
    kept = [shot for shot in frames if shot.stamp is not None]
    errors = np.array([shot.stamp - shot.exposed for shot in kept])
    plain = np.array([shot.began - DELAY - shot.exposed for shot in kept])
    assert np.sqrt(np.mean(errors**2)) < 0.6 * np.sqrt(np.mean(plain**2))
    assert np.abs(errors).max() < LATEST
    assert len(kept) > 0.93 * len(frames)
    assert np.all(np.diff([shot.stamp for shot in kept]) > 0)


@pytest.mark.parametrize("period", [0.1, 0.45])
def test_a_new_pace_is_learned(period):
    clock = ExposureClock(DELAY)
    arrivals = np.cumsum([0.2] * 40 + [period] * 30)
    stamps = [clock.stamp(began, began + 0.05, 79_056) for began in arrivals]
    assert stamps[-10:] == pytest.approx(arrivals[-10:] - DELAY)
