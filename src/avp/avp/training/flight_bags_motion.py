"""From a recorded flight's views to motion that can be replayed: smoothed, with nobody coming or going."""

from collections.abc import Sequence

import numpy as np
from scipy.interpolate import make_interp_spline

from avp.fusion.observation import Observation
from avp.fusion.smoother import Smoother
from avp.fusion.tracker import Tracker
from avp.geometry.skeleton import Skeletons, pelvis
from avp.sim.motion import MOST_PEOPLE

FPS = 20.0
_SHORTEST_TRACK = 1.0  # s; a shorter one is likelier a ghost than a person
_LEAST_PRESENCE = 0.25  # of the time, for someone to be replayed: they would stand frozen for the rest
_BRISK = 2.0  # m/s at which someone may have gone from one track's end to another's start...
_MISPLACED = 1.0  # m ...besides what one camera misjudges

#: One track's or one person's stamps, each with the joints.
_Sightings = list[tuple[float, np.ndarray]]


class Hindsight:
    """Takes views in order of stamp, and gives the smoothed people at each."""

    def __init__(self, floor: float | None) -> None:
        self.tracker = Tracker(floor)
        self._smoother = Smoother(self.tracker.tuning)
        self._frames: list[Skeletons] = []

    def add(self, view: Observation) -> None:
        self.tracker.update([view])
        self._frames += self._smoother.add(view.stamp, self.tracker.tracks_at(view.stamp))

    def finish(self) -> list[Skeletons]:
        return self._frames + self._smoother.finish()


def steady_cast(frames: Sequence[Skeletons]) -> np.ndarray | None:
    """(frames at `FPS`, people, 17, 3), or None with nobody.

    Whoever leaves the view is still in the room. So tracks that follow each other are joined into one person,
    who glides across the gaps, and waits before the first and after the last.
    """
    tracks: dict[int, dict[float, np.ndarray]] = {}
    for people in frames:
        for id_, joints in zip(people.ids.tolist(), people.joints, strict=True):
            if np.isfinite(joints).all():
                tracks.setdefault(id_, {})[people.stamp] = joints
    lasting = [list(track.items()) for track in tracks.values() if max(track) - min(track) >= _SHORTEST_TRACK]
    if not lasting:
        return None
    cast = sorted(_joined(lasting), key=len, reverse=True)[:MOST_PEOPLE]
    cast = [person for person in cast if len(person) >= _LEAST_PRESENCE * len(cast[0])]
    start, end = min(person[0][0] for person in cast), max(person[-1][0] for person in cast)
    times = np.arange(0.0, end - start, 1 / FPS)
    played = []
    for person in cast:
        stamps, joints = (np.array(column) for column in zip(*person, strict=True))
        stamps -= start
        played.append(make_interp_spline(stamps, joints, k=1)(times.clip(stamps[0], stamps[-1])))
    return np.stack(played, axis=1)


def _joined(tracks: Sequence[_Sightings]) -> list[_Sightings]:
    """Each track, in order of start, goes on from the nearest that has ended within reach."""
    people: list[_Sightings] = []
    for track in tracks:
        start, place = track[0][0], pelvis(track[0][1])
        distances = [float(np.linalg.norm(pelvis(person[-1][1]) - place)) for person in people]
        within_reach = [
            index
            for index, person in enumerate(people)
            if (gap := start - person[-1][0]) > 0 and distances[index] < _MISPLACED + _BRISK * gap
        ]
        if within_reach:
            people[min(within_reach, key=distances.__getitem__)] += track
        else:
            people.append(list(track))
    return people
