"""One direction of a radio link."""

from collections import deque
from collections.abc import Iterator
from typing import Generic, TypeVar

Message = TypeVar("Message")


class DelayLine(Generic[Message]):
    """Delivers in order, after a fixed delay. Times are milliseconds on the firmware's clock."""

    def __init__(self, delay: float) -> None:
        self._delay_ms = round(1000 * delay)
        self._underway: deque[tuple[int, Message]] = deque()

    def send(self, clock_ms: int, message: Message) -> None:
        self._underway.append((clock_ms + self._delay_ms, message))

    def arrived(self, clock_ms: int) -> Iterator[Message]:
        while self._underway and self._underway[0][0] <= clock_ms:
            yield self._underway.popleft()[1]
