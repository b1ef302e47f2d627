"""Who is who: what each track looks like, and which id a newly confirmed one gets."""

from __future__ import annotations

from copy import copy
from dataclasses import dataclass

import numpy as np

from avp.fusion.state import LIMB_COUNT

_UNDECIDED_DISTANCE = 0.55  # between appearances; nearer is more likely the same person than not
_ODDS_PER_DISTANCE = 15.0
_MOST_ODDS = 3.0  # light and occlusion change looks, so they never outvote clear geometry
_LOOKS_REMEMBERED = 30  # sightings
# Between two tracks' mean appearances. People in dark clothes come as near as 0.4, and two people under one
# id are worse than one person under two.
_RETURN_DISTANCE = 0.33
_STRICTER_A_SECOND = 0.1  # down to that, for someone found where they were lost
_CLEAR_LEAD = 0.08  # by which the best misfit must be below the next
_FOUND_WITHIN = 0.7  # m of where a person was lost, plus a walk for as long as they were gone
_WALKING_SPEED = 1.0  # m/s
_SPRINT = 3.0  # times that
_PLACE_REMEMBERED = 3.5  # s after which a place says nothing about who stands there
_MOST_ABSENT = 200  # people remembered


@dataclass(frozen=True)
class _LastKnown:
    stamp: float
    position: np.ndarray
    looks: np.ndarray | None


class Identities:
    def __init__(self) -> None:
        self._looks: dict[int, tuple[np.ndarray, int]] = {}  # by serial: the mean, and of how many
        self._serials: dict[int, int] = {}  # by id, of those present
        self._absent: dict[int, _LastKnown] = {}  # by id
        self._last_id = 0

    def fork(self) -> Identities:
        fork = copy(self)
        fork._looks, fork._serials = self._looks.copy(), self._serials.copy()
        fork._absent = self._absent.copy()
        return fork

    def appearance_odds(self, appearance: np.ndarray, tracks: np.ndarray) -> np.ndarray:
        """(detections, tracks) log odds that they are the same person."""
        odds = np.zeros((len(appearance), len(tracks)))
        for column, serial in enumerate(tracks["serial"].tolist()):
            if serial in self._looks:
                distance = np.linalg.norm(appearance - self._looks[serial][0], axis=1)
                comparable = appearance @ self._looks[serial][0] >= 0  # grey and colour are not
                odds[:, column] = comparable * _ODDS_PER_DISTANCE * (_UNDECIDED_DISTANCE - distance)
        # The longer someone has been away, the less geometry knows, and the more a difference counts.
        away = np.minimum(tracks["stamp"] - np.maximum(tracks["last_seen"], tracks["born"]), 1.0)
        # Many people dress alike, so a likeness says less than a difference.
        return np.clip(odds * (1 + 2 * away), -_MOST_ODDS * (1 + 4 * away), _MOST_ODDS / 3)

    def learn(self, serials: np.ndarray, appearances: np.ndarray) -> None:
        for serial, appearance in zip(serials.tolist(), appearances, strict=True):
            mean, seen = self._looks.get(serial, (appearance, 0))
            if appearance @ mean < 0:  # one is grey and one in colour; the first kind is kept
                continue
            seen = min(seen + 1, _LOOKS_REMEMBERED)
            self._looks[serial] = mean + (appearance - mean) / seen, seen

    def remember_ended(self, before: np.ndarray, after: np.ndarray) -> None:
        """Keep what is needed to recognise the people in `before` who are not in `after`."""
        if all(before[key].tolist() == after[key].tolist() for key in ("serial", "id")):
            return
        ids, serials = set(after["id"].tolist()), set(after["serial"].tolist())
        for track in before:
            if track["id"] and track["id"] not in ids:
                self._absent[int(track["id"])] = self._last_known(track)
        self._serials = {id_: serial for id_, serial in self._serials.items() if serial in serials}
        self._looks = {serial: looks for serial, looks in self._looks.items() if serial in serials}
        while len(self._absent) > _MOST_ABSENT:
            del self._absent[next(iter(self._absent))]

    def name(self, tracks: np.ndarray, priors: np.ndarray) -> None:
        """Give each confirmed track without an id that of the absent person whom it fits, or a new one.

        The tracks' priors get the same, since a further view of the instant starts from them.
        """
        for index in np.flatnonzero((tracks["confirmed"] != 0) & (tracks["id"] == 0)):
            newcomer = self._last_known(tracks[index])
            lost = np.flatnonzero((tracks["id"] != 0) & (tracks["last_seen"] < tracks["born"][index]))
            candidates = self._absent | {int(tracks["id"][i]): self._last_known(tracks[i]) for i in lost}
            best = _clear_winner({id_: _misfit(known, newcomer) for id_, known in candidates.items()})
            if best is None:
                best = self._last_id = self._last_id + 1
            self._absent.pop(best, None)
            self._serials[best] = int(tracks["serial"][index])
            self.restore(tracks, priors)

    def restore(self, tracks: np.ndarray, priors: np.ndarray) -> None:
        """Write the ids into an instant, which may be from before they were given."""
        for id_, serial in self._serials.items():
            holder = tracks["serial"] == serial
            if holder.any():
                replaced = (tracks["id"] == id_) & ~holder
                for records in (tracks, priors):
                    records["id"][replaced] = records["confirmed"][replaced] = 0
                    records["last_seen"][replaced] = -np.inf  # which ends it
                    records["id"][holder], records["confirmed"][holder] = id_, 1

    def _last_known(self, track: np.void) -> _LastKnown:
        looks, _ = self._looks.get(int(track["serial"]), (None, 0))
        position = track["mean"][: 3 * LIMB_COUNT].reshape(-1, 3).mean(axis=0)
        return _LastKnown(float(track["last_seen"]), position, looks)


def _clear_winner(misfits: dict[int, float]) -> int | None:
    ranking = [*sorted((misfit, id_) for id_, misfit in misfits.items()), (np.inf, 0), (np.inf, 0)]
    (misfit, best), (runner_up, _) = ranking[:2]
    return best if misfit <= min(1.0, runner_up - _CLEAR_LEAD) else None


def _misfit(absent: _LastKnown, newcomer: _LastKnown) -> float:
    """At most 1 if the newcomer may be the absent person; the lower the likelier."""
    gone = abs(newcomer.stamp - absent.stamp)
    walked = float(np.linalg.norm(newcomer.position - absent.position)) / (
        _FOUND_WITHIN + _WALKING_SPEED * gone
    )
    nearby = gone < _PLACE_REMEMBERED and walked <= 1
    if absent.looks is None or newcomer.looks is None or absent.looks @ newcomer.looks < 0:
        return walked / 2 if nearby else np.inf
    unlike = float(np.linalg.norm(absent.looks - newcomer.looks))
    # Whoever was lost just there comes before a likeness from elsewhere.
    allowed = max(_UNDECIDED_DISTANCE - _STRICTER_A_SECOND * gone, _RETURN_DISTANCE)
    if nearby and unlike <= allowed:
        return max(walked, unlike / allowed) / 2
    return (1 + unlike / _RETURN_DISTANCE) / 2 if walked <= _SPRINT else np.inf
