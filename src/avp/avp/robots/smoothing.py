"""The filter that turns any motion into a gentle one."""

import numpy as np

#: s. Reversing at 1 m/s then takes at most 2.5 m/s^2 (14 degrees of tilt), and starting half of that.
TIME_CONSTANT = 0.3


class Follower:
    """Trails a leading point through two first-order lags.

    Its value is always a weighted mean of where the leader has been. So it stays in any box that the leader
    stays in, is never faster, and has a continuous acceleration however abruptly the leader turns.
    """

    def __init__(self, value: np.ndarray) -> None:
        self.leader = self._between = self.value = np.array(value, dtype=float)

    @property
    def rate(self) -> np.ndarray:
        return (self._between - self.value) / TIME_CONSTANT

    @property
    def acceleration(self) -> np.ndarray:
        return (self.leader - 2 * self._between + self.value) / TIME_CONSTANT**2

    def step(self, dt: float, leader: np.ndarray) -> None:
        """Advance while the leader moves steadily to its new place. Exact for any positive `dt`."""
        lag = TIME_CONSTANT * (leader - self.leader) / dt  # of each stage, once settled
        first, second = self._between - self.leader + lag, self.value - self.leader + 2 * lag
        decay = np.exp(-dt / TIME_CONSTANT)
        self.leader = leader
        self._between = leader - lag + decay * first
        self.value = leader - 2 * lag + decay * (second + first * dt / TIME_CONSTANT)
