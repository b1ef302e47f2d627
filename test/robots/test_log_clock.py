import numpy as np
import pytest

from avp.robots.log_clock import WRAP_MS, LogClock


@pytest.mark.parametrize("first_ms", [0, WRAP_MS - 5000])
def test_stamps_survive_jitter_drift_and_the_wrap(first_ms):
    random = np.random.default_rng(0)
    clock, errors = LogClock(), []
    for elapsed_ms in range(0, 120_000, 30):
        valid = 1.8e9 + elapsed_ms / 1000 * (1 + 50e-6)
        if elapsed_ms % 210 == 0:
            clock.add_round_trip(0.06 + random.exponential(0.01))
        arrival = valid + 0.03 + random.exponential(0.02) + 0.5 * (random.random() < 0.01)
        errors.append(clock.host_time((first_ms + elapsed_ms) % WRAP_MS, arrival) - valid)
    assert np.abs(errors[100:]).max() < 0.002
