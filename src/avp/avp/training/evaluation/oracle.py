"""The one policy that reads the truth. It is a bound for evaluation, and nothing that can run."""

from collections.abc import Callable, Sequence

from avp.fusion.papers.methods import Fusion
from avp.geometry.skeleton import Skeletons
from avp.recordings.prepared.piece import PreparedFrame
from avp.viewpoint.rig import Situation

#: Of an estimate, against the truth.
Error = Callable[[Skeletons, Skeletons], float]


class Oracle:
    """Fuses each free view into a fork of the fusion, and takes the one that leaves the least error."""

    def __init__(self, frames: Sequence[PreparedFrame], fusion: Fusion, error: Error) -> None:
        self._frames = {frame.stamp: frame for frame in frames}
        self._fusion, self._error = fusion, error
        self._last = ""

    def choose(self, situation: Situation) -> int:
        frame = self._frames[situation.people.stamp]
        assert frame.labels is not None
        forks = {
            index: self._fusion.fork() for index in range(len(frame.views)) if index not in situation.taken
        }
        for index, fork in forks.items():
            fork.update([frame.views[index]])
        # One view confirms nobody, so all may tie. Then the best guesses decide.
        for unconfirmed in (False, True):
            errors = {
                index: self._error(fork.skeletons(frame.stamp, unconfirmed), frame.labels)
                for index, fork in forks.items()
            }
            least = min(errors.values())
            forks = {index: fork for index, fork in forks.items() if not errors[index] > least}
            if len(forks) == 1:
                break
        # Nor does one view triangulate anything. Then it stays where it was, as the papers' agents do.
        choice = min(forks, key=lambda index: frame.views[index].camera.name != self._last)
        self._last = frame.views[choice].camera.name
        return choice
