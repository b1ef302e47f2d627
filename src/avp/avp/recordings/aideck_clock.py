"""When an AI-deck exposed each frame, from when the frames arrive: they carry no stamp.

The deck captures a frame, sends it, and captures the next. So a frame's first packet follows its exposure
closely, and at a steady pace, unless it waited on the way.
"""

import math
from collections import deque
from statistics import median_low

#: s from mid-exposure to the first packet, on a quiet link. A guess: half a shutter, the readout, the radio.
USUAL_DELAY = 0.05
#: Bytes that the deck can hold back: its ESP32's TCP send buffer of 65,535, and the packet queues before it.
DECK_BUFFER = 75_000
LATEST = 0.08  # s behind the pace, beyond which a frame may have waited for any time
LONGEST_TRANSFER = 0.45  # s; a frame that took longer is too old to steer by, and the tracker would refuse it
SHORTEST_PERIOD = 0.001  # s
LONGEST_PERIOD = 1.0  # s between frames; a longer gap is a stall, whatever the pace was
FOLLOWED = 0.3  # the share of a frame's lateness that is put down to the deck, the rest to the link
QUEUED = 0.6  # of the period: a frame that comes this soon after a late one stood in line behind it
FEWEST_INTERVALS, MOST_INTERVALS = 3, 25  # of which the period is the median


class ExposureClock:
    """Stamps one stream's frames. `delay` is the seconds from mid-exposure to the first packet."""

    def __init__(self, delay: float = USUAL_DELAY) -> None:
        self._delay = delay
        self._intervals: deque[float] = deque(maxlen=MOST_INTERVALS)
        self._began = math.nan  # the last frame's
        self._sent = math.nan  # when it would have begun on a quiet link
        self._given = -math.inf  # the last `_sent` that became a stamp
        self._backlog: int | None = None  # bytes still to come that may predate a stall; None while on pace

    def stamp(self, began: float, ended: float, size: int) -> float | None:
        """The exposure of a frame whose `size` bytes came from `began` to `ended`. None if it is in doubt.

        Give every frame, torn ones too.
        """
        interval, self._began = began - self._began, began
        period = median_low(self._intervals) if self._intervals else LONGEST_PERIOD
        known = len(self._intervals) >= FEWEST_INTERVALS
        queued = self._backlog is not None and interval < QUEUED * period
        if 0 < interval <= LONGEST_PERIOD and not (queued and known):
            self._intervals.append(interval)
        if math.isnan(interval):  # the first frame
            self._sent, self._backlog = began, DECK_BUFFER - size
            return None
        due = self._sent + period
        if interval > period + LATEST or (self._backlog is None and began > due + LATEST):
            self._sent, self._backlog = due if known else -math.inf, DECK_BUFFER - size
            return None
        if began <= due + LATEST and known:
            self._sent = min(began, due + FOLLOWED * (began - due))
        elif self._backlog is not None and (self._backlog > 0 or queued or not known):
            self._sent, self._backlog = due if known else -math.inf, self._backlog - size
            return None
        else:  # the buffers are empty, and the deck, which had to wait, has started a new pace
            self._sent = began
        self._backlog = None
        if self._sent < self._given + SHORTEST_PERIOD:  # it came in one burst with the last
            return None
        self._given = self._sent
        return self._sent - self._delay if ended - began <= LONGEST_TRANSFER else None
