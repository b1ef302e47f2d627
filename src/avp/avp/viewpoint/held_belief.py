"""A tracker's belief, for a Chooser that runs apart from the tracker."""

from dataclasses import dataclass, replace

from avp.geometry.skeleton import Skeletons


@dataclass(frozen=True)
class HeldBelief:
    people: Skeletons  # as the tracker last reported them

    def skeletons(self, stamp: float, unconfirmed: bool) -> Skeletons:
        """Where they are now, under the instant's `stamp`: to a policy, time stands still in an instant."""
        return replace(self.people if unconfirmed else self.people.select(self.people.ids != 0), stamp=stamp)
