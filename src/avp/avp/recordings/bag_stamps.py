"""Which of a topic's stamps can be believed."""

import numpy as np

_WILD_RUN = 3  # stamps in a row that may leap ahead and come back, and be taken for a glitch


def rising(stamps: np.ndarray) -> np.ndarray:
    """The indices to keep: of stamps later than all before them, apart from those that leap ahead briefly.

    After a clock has jumped back, every topic thus keeps the first pass, and images meet their own poses.
    """
    believed = stamps.copy()
    for before in np.flatnonzero(np.diff(stamps) < 0):
        after = stamps[before + 1]
        first = before
        while first > 0 and before - first < _WILD_RUN and stamps[first - 1] > after:
            first -= 1
        stays_back = before + 2 < len(stamps) and stamps[before + 2] < stamps[first]
        if before - first < _WILD_RUN and stays_back:
            believed[first : before + 1] = -np.inf
    latest = np.maximum.accumulate(np.append(-np.inf, believed[:-1]))
    return np.flatnonzero(believed > latest)
