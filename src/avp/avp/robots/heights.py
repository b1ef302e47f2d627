"""A drone's way up and down. Threatened, it ducks, so that landing is quick if it comes to that."""

import math

from avp.robots.avoidance import APPROACH_TIME

DESCENT_SPEED = 1.0  # m/s, whatever the speed limit: a walker covers 1.2 m meanwhile
SETTLING = 0.35  # m of a descent's end, over which it stops moving sideways; the smoothing makes the flare
SKIMMING = 0.1  # m above the floor, below which it does not move sideways, lest it tip over
FREE_HEIGHT = 0.35  # m above the floor, from which it does so freely
LIFTING_SHARE = 0.7  # of the speed limit for moving sideways below the fence; the rest is for the climb
LANDING_EXTRA = 1.15  # s that a landing takes beyond the descent: the smoothing's lag, and a margin
LOWEST_DUCK = 0.6  # m above the floor; from lower, the camera would lose the person
AMONG_WALKERS = 1.3  # m above the floor at most; from higher, someone near is below the image
DUCK_FOR = 2.5  # s for which it goes on ducking after a threat


class Heights:
    """All are the leader's."""

    def __init__(self, floor: float, fence: float, lowest: float, speed: float) -> None:
        """`fence` is the fence's bottom, and `lowest` the height to keep to above it."""
        self.target = floor
        self._lifting = floor < fence
        self._floor = floor if self._lifting else fence - LOWEST_DUCK
        self._fence, self._lowest, self._speed = fence, max(lowest, self._floor + LOWEST_DUCK), speed
        self._descending = False
        self._ducked_for = 0.0

    def go_to(self, height: float) -> None:
        self.target, self._descending = height, False

    def descend(self, height: float) -> None:
        self.target, self._descending = height, True

    def is_lowest(self, height: float) -> bool:
        """Whether it can duck no further."""
        return height <= self._lowest + 1e-6

    def landing_time(self, height: float) -> float:
        return (height - self._floor) / DESCENT_SPEED + LANDING_EXTRA

    def moves_for(self, height: float) -> float:
        """The seconds until it can move sideways no more."""
        return (height - self.target) / DESCENT_SPEED if self._descending else math.inf

    def sideways_share(self, height: float) -> float:
        """Of the speed limit."""
        if self._descending:
            return min(max((height - self.target) / SETTLING, 0.0), 1.0)
        if self._lifting:
            return min(max((height - self._floor - SKIMMING) / (FREE_HEIGHT - SKIMMING), 0.0), LIFTING_SHARE)
        return 1.0

    def climb(
        self, dt: float, height: float, sideways_speed: float, threatened: bool, keep_low: bool
    ) -> float:
        """The metres to rise in this step. Giving way comes first."""
        self._lifting &= height < self._fence
        self._ducked_for = DUCK_FOR if threatened else self._ducked_for - dt
        rise = self.target - height
        if self._descending:
            return max(rise, -DESCENT_SPEED * dt)
        if keep_low:
            rise = min(rise, max(self._floor + AMONG_WALKERS, self._lowest) - height)
        if self._ducked_for > 0:
            if height > self._lowest:
                return max(self._lowest - height, -DESCENT_SPEED * dt)
            rise = min(rise, self._lowest - height)
        spare = max(self._speed**2 - sideways_speed**2, 0.0) ** 0.5
        return dt * min(max(rise / APPROACH_TIME, -spare), spare)
