"""The floor's height, from a drone that rested on it before it took off."""

from collections.abc import Sequence

import numpy as np

from avp.recordings.recording import Stream

_RESTING, _RESTING_SPREAD, _CLIMB = 0.5, 0.05, 0.4  # s, m and m: a camera that began on the floor
_CAMERA_HEIGHT = 0.03  # m above the floor, at rest
_MOST_HEIGHTS = 500  # looked up over the whole flight; enough for their median


def resting_floor(streams: Sequence[Stream]) -> float | None:
    """Known where a moving camera rested at first, and then climbed."""
    floors = (_floor_under(stream) for stream in streams if stream.camera_at)
    known = [floor for floor in floors if floor is not None]
    return float(np.median(known)) if known else None


def _floor_under(stream: Stream) -> float | None:
    stamps = stream.index().stamps
    resting, flown = (
        np.array([stream.posed(stamp).position[2] for stamp in some])
        for some in (stamps[stamps <= stamps[0] + _RESTING], stamps[:: len(stamps) // _MOST_HEIGHTS + 1])
    )
    took_off = resting.std() < _RESTING_SPREAD and np.median(flown) > resting.max() + _CLIMB
    return float(np.median(resting)) - _CAMERA_HEIGHT if took_off else None
