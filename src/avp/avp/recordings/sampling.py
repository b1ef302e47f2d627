"""A few instants a second of a recording, chosen from its stamps alone."""

from collections.abc import Sequence

import numpy as np

from avp.recordings.recording import Recording

#: Of a camera's period. Free-running cameras are up to half a period from any instant, and they jitter.
_REACH = 0.6
_FURTHEST = 0.05  # s from the instant, however slow the camera: a hand moves 10 cm in that time
_WHOLE_STEP = 0.01  # the share by which the rate may differ from that asked for, to take every Nth frame
_LEEWAY = 0.25  # of the sampling period: how long an instant may be put off for one with more cameras


def sample(recording: Recording, stamps: Sequence[np.ndarray], fps: float) -> tuple[np.ndarray, np.ndarray]:
    """From the stamps of each stream: N instants' stamps, and the (N, streams) rows of their frames, or -1.

    Each camera gives its nearest frame, so cameras that are not in step still share their instants.
    """
    clock = max(stream.fps for stream in recording.streams)
    fps = min(fps, clock)
    step = clock / fps
    period = round(step) / clock if abs(round(step) / step - 1) < _WHOLE_STEP else 1 / fps
    reaches = [min(_REACH / stream.fps, _FURTHEST) for stream in recording.streams]

    candidates = np.unique(np.concatenate(stamps))
    slots = ((candidates - candidates[0] + 0.5 / clock) // period).astype(int)
    delays = candidates - candidates[np.searchsorted(slots, slots)]
    early = delays <= _LEEWAY * period
    candidates, slots = candidates[early], slots[early]
    counts = sum(_nearest(each, candidates, reach) >= 0 for each, reach in zip(stamps, reaches, strict=True))
    order = np.lexsort((candidates, -np.asarray(counts), slots))
    instants = candidates[order[np.unique(slots[order], return_index=True)[1]]]

    rows = np.stack([_nearest(each, instants, reach) for each, reach in zip(stamps, reaches, strict=True)], 1)
    rows[1:][rows[1:] <= np.maximum.accumulate(rows)[:-1]] = -1  # no frame serves twice
    seen = (rows >= 0).any(axis=1)
    return instants[seen], rows[seen]


def _nearest(stamps: np.ndarray, instants: np.ndarray, reach: float) -> np.ndarray:
    rows = np.searchsorted((stamps[:-1] + stamps[1:]) / 2, instants)
    return np.where(np.abs(stamps[rows] - instants) <= reach, rows, -1)
