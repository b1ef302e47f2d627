"""The host's time for the stamps on a Crazyflie's log packets."""

from collections import deque

WRAP_MS = 2**24  # the stamps have 24 bits, and start again after 4.7 hours
#: Packets and pings remembered: 10 s of each, over which a crystal drifts by less than a millisecond.
PACKETS = 330
PINGS = 50


class LogClock:
    """Maps the firmware's clock to the host's.

    Queues and scheduling only ever make a packet later, so the earliest recent arrival is the best sign of
    the offset between the clocks. It still holds the link's own delay: half of the quickest round trip.
    """

    def __init__(self) -> None:
        self._clock_ms: int | None = None
        self._offsets: deque[float] = deque(maxlen=PACKETS)
        self._round_trips: deque[float] = deque(maxlen=PINGS)
        self.delay = 0.0  # s, one way

    def add_round_trip(self, seconds: float) -> None:
        self._round_trips.append(seconds)
        self.delay = min(self._round_trips) / 2

    def host_time(self, stamp_ms: int, arrival: float) -> float:
        """When, on the clock that gave `arrival`, the firmware stamped this packet."""
        last = stamp_ms if self._clock_ms is None else self._clock_ms
        self._clock_ms = last + (stamp_ms - last + WRAP_MS // 2) % WRAP_MS - WRAP_MS // 2
        self._offsets.append(arrival - self._clock_ms / 1000)
        return self._clock_ms / 1000 + min(self._offsets) - self.delay
