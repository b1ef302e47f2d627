"""A tracker's belief, for a Chooser that runs apart from the tracker."""

from collections.abc import Sequence
from dataclasses import dataclass

from avp.fusion.observation import Observation
from avp.geometry.skeleton import Skeletons


@dataclass(frozen=True)
class HeldBelief:
    """Stands in for a Fusion, with what that last reported."""

    people: Skeletons

    def update(self, observations: Sequence[Observation]) -> None:
        """The tracker gets its views from perception, and not through here."""

    def fork(self) -> "HeldBelief":
        return self

    def skeletons(self, stamp: float | None = None, unconfirmed: bool = False) -> Skeletons:
        return self.people if unconfirmed else self.people.select(self.people.ids != 0)
