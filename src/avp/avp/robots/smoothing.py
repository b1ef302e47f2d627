"""The filter that turns any motion into a gentle one."""

import math

import numpy as np

from avp.compiled import kernel

#: s. Reversing at 1 m/s then takes at most 3.7 m/s^2, which is the 20 degrees of tilt that a Crazyflie's
#: firmware allows, and starting half of that.
TIME_CONSTANT = 0.2

LEADER, _BETWEEN, VALUE, RATE, ACCELERATION = range(5)


def at_rest(value: np.ndarray) -> np.ndarray:
    """The state of a follower: a row for each of LEADER to ACCELERATION."""
    return np.array([value, value, value, 0 * value, 0 * value], dtype=float)


@kernel
def follow(state: np.ndarray, dt: float, move: tuple[float, ...]) -> None:
    """Trail the leader through two first-order lags while it makes a steady move. Exact for any `dt` > 0.

    The value is always a weighted mean of where the leader has been. So it stays in any box that the leader
    stays in, is never faster, and has a continuous acceleration however abruptly the leader turns.
    """
    decay = math.exp(-dt / TIME_CONSTANT)
    for axis in range(len(move)):
        lag = TIME_CONSTANT * move[axis] / dt  # of each stage, once settled
        first = state[_BETWEEN, axis] - state[LEADER, axis] + lag
        second = state[VALUE, axis] - state[LEADER, axis] + 2 * lag
        leader = state[LEADER, axis] + move[axis]
        between = leader - lag + decay * first
        value = leader - 2 * lag + decay * (second + first * dt / TIME_CONSTANT)
        state[LEADER, axis], state[_BETWEEN, axis], state[VALUE, axis] = leader, between, value
        state[RATE, axis] = (between - value) / TIME_CONSTANT
        state[ACCELERATION, axis] = (leader - 2 * between + value) / TIME_CONSTANT**2
