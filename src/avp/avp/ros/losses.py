"""Counting the messages that a subscriber missed, from the gaps in their sequence numbers."""

from collections.abc import Callable


class Losses:
    """Of one topic. Each publisher numbers its own messages, and rclpy does not say whose a message is."""

    def __init__(self, count_publishers: Callable[[], int]) -> None:
        self._count_publishers = count_publishers
        self._last: list[int] = []  # each publisher's last number; the one heard longest ago first
        self.count = 0

    def note(self, number: int) -> None:
        before = max((last for last in self._last if last < number), default=None)
        if before is not None and (before == number - 1 or len(self._last) >= self._count_publishers()):
            self.count += number - before - 1
            self._last.remove(before)
        elif self._last and len(self._last) >= self._count_publishers():
            del self._last[0]  # a publisher has started again
        self._last.append(number)
