"""Takes a policy through the views of one instant after another."""

from collections.abc import Sequence
from typing import Literal, Protocol

from avp.fusion.observation import Observation
from avp.fusion.papers.methods import Fusion
from avp.geometry.camera import Camera
from avp.geometry.skeleton import Skeletons
from avp.viewpoint.rig import RigPolicy, Situation

#: How many views an instant gets: so many, or until the policy has had enough.
Views = int | Literal["auto"]
MOST_AUTO_VIEWS = 10  # the papers' exploration budget


class Belief(Protocol):
    def skeletons(self, stamp: float, unconfirmed: bool) -> Skeletons:
        """As a Fusion gives them."""


class Chooser:
    """For each instant: `start`, then `next_camera`, fuse its view and `saw`, until there is no next."""

    def __init__(self, policy: RigPolicy, views: Views) -> None:
        self.policy = policy
        self._may_stop = views == "auto"
        self._most = MOST_AUTO_VIEWS if views == "auto" else views
        self._seen: list[Observation] = []
        self.start(0.0, ())

    def takes_all(self, cameras: Sequence[Camera]) -> bool:
        return not self._may_stop and self._most >= len(cameras)

    def start(self, stamp: float, cameras: Sequence[Camera]) -> None:
        self._stamp, self._cameras = stamp, cameras
        self._earlier, self._seen = self._seen, []
        self._taken: list[int] = []

    def next_camera(self, belief: Belief) -> int | None:
        """Its index, or None when the instant is over."""
        left = min(self._most, len(self._cameras)) - len(self._taken)
        if left <= 0:
            return None
        index = self.policy.choose(
            Situation(
                belief.skeletons(self._stamp, unconfirmed=True),
                self._cameras,
                tuple(self._taken),
                tuple(self._seen),
                self._earlier,
                may_stop=self._may_stop and bool(self._taken),
                last=left == 1,
            )
        )
        if index is not None:
            self._taken.append(index)
        return index

    def saw(self, observations: Sequence[Observation]) -> None:
        self._seen += observations

    def look(self, fusion: Fusion, views: Sequence[Observation]) -> list[int]:
        """A whole instant whose detections exist already. The policy is shown only those that it chose."""
        self.start(views[0].stamp, [view.camera for view in views])
        while (index := self.next_camera(fusion)) is not None:
            fusion.update([views[index]])
            self.saw([views[index]])
        return self._taken
