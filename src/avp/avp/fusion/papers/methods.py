"""Fusion by name."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol

from avp.errors import unknown_name
from avp.fusion.observation import Observation
from avp.fusion.papers.active_views import ActiveViews
from avp.fusion.papers.monocular import fuse_monocular
from avp.fusion.papers.pairwise import fuse_pairwise
from avp.fusion.tracker import Tracker
from avp.geometry.skeleton import Skeletons

_RULES = {"pairwise": fuse_pairwise, "monocular": fuse_monocular}
FUSIONS = ("filter", *_RULES)


class Fusion(Protocol):
    def update(self, observations: Sequence[Observation]) -> None:
        """Take views. Those of one instant may come together or one at a time."""

    def skeletons(self, stamp: float | None = None, unconfirmed: bool = False) -> Skeletons:
        """Everyone's pose after the newest view, or at `stamp`. `unconfirmed` people have id 0."""

    def fork(self) -> Fusion:
        """A copy that can take other views, and leaves this one as it is."""


def fusion_by_name(name: str, floor: float | None = None, temporal: bool = True) -> Fusion:
    """Only the filter has a use for the `floor`'s height, and only the papers' can do without the past."""
    if name not in FUSIONS:
        raise unknown_name("fusion", name, FUSIONS)
    return Tracker(floor) if name == "filter" else ActiveViews(_RULES[name], temporal)
