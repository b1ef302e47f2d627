"""Where around the people the robots of a team should be, by geometry alone."""

import numpy as np

from avp.geometry.transforms import wrap_angle

_LOPSIDED = 0.5  # fixed cameras that are more evenly spread than this favour no direction; one alone has 1


def formation(azimuths: np.ndarray, fixed: np.ndarray | None = None) -> np.ndarray:
    """For robots at these azimuths from the group, the nearest ones at which they are well spread.

    Two stand a right angle apart, and more share the circle evenly. They keep their order, so that none has
    to pass another. Given the azimuths of `fixed` cameras, they look across those cameras' lines of sight.
    """
    count = len(azimuths)
    order = np.argsort(azimuths)
    gaps = np.diff(azimuths[order], append=azimuths[order[0]] + 2 * np.pi)
    places = np.empty(count)
    places[np.roll(order, -1 - gaps.argmax())] = np.arange(count) * (
        2 * np.pi / count if count > 2 else np.pi / 2
    )
    turn = np.angle(np.exp(1j * (azimuths - places)).sum())
    if fixed is not None:
        # Opposite cameras share a line of sight, so the angles are doubled.
        alignment = np.exp(2j * (places[:, None] + turn - fixed)).sum()
        if abs(alignment) > _LOPSIDED:
            turn += wrap_angle(np.pi - np.angle(alignment)) / 2
    return places + turn
