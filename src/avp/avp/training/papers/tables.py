"""Prepared scenes as flat arrays, in which an environment's step is a look-up."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from avp.errors import InputError
from avp.fusion.papers.monocular import poses_in_world
from avp.geometry.skeleton import LIMB_JOINTS, Skeletons, pelvis
from avp.recordings.prepared.piece import PreparedFrame
from avp.recordings.prepared.scene import Scene
from avp.training.consensus import consensus
from avp.viewpoint.papers.glimpse import NOBODY, glimpse, sightings_of, traits
from avp.viewpoint.papers.sphere import angles_of

_FRAMES_AT_ONCE = 100  # unpacked together, which bounds the memory that a long scene takes
_PADDING = {"angles": np.nan, "rows": 0, "sightings": NOBODY, "truth": np.nan, "earlier": NOBODY}


@dataclass(frozen=True, eq=False)
class Tables:
    """F frames with up to C cameras and P people, and D detections. Frames with nobody are left out."""

    angles: np.ndarray  # (F, C, 2), as in sphere.py
    rows: np.ndarray  # (F, C, 2): where each view's detections start and stop
    sightings: np.ndarray  # (F, C, P): the row of each person's detection in each view, or NOBODY
    truth: np.ndarray  # (F, P, 12, 3) m about the hips, from labels or the consensus; NaN where unknown
    earlier: np.ndarray  # (F, P): each person's place among those of the frame before, or NOBODY
    people: np.ndarray  # (F,) how many
    follows: np.ndarray  # (F,) whether a frame comes straight after the one before it
    seconds: np.ndarray  # (F,) of recording that each stands for
    places: np.ndarray  # this and the next four: D rows, as glimpse.py gives them
    clarity: np.ndarray
    detected: np.ndarray
    bearings: np.ndarray
    traits: np.ndarray
    poses: np.ndarray  # (D, 12, 3) m about the hips, in the world's axes, each from its own image

    @classmethod
    def of(cls, scenes: Sequence[Scene], labels: bool) -> Tables:
        """Who is who comes from the consensus, or with `labels` from those, where a scene has them."""
        frames, detections = [], 0
        for scene in scenes:
            for start in range(0, len(scene), _FRAMES_AT_ONCE):
                for frame, people, before in _usable(scene.frames(start, start + _FRAMES_AT_ONCE), labels):
                    frames.append(_tabulate(frame, people, before, detections))
                    frames[-1]["seconds"] = np.array([1 / scene.description.fps])
                    detections += len(frames[-1]["traits"])
        if not frames:
            raise InputError("There is nothing to learn from: no frame has two cameras and a person.")
        columns = {}
        for name in list(frames[0]):
            parts = [frame.pop(name) for frame in frames]
            columns[name] = _padded(parts, _PADDING[name]) if name in _PADDING else np.concatenate(parts)
        return cls(**columns)


def _usable(
    frames: Sequence[PreparedFrame], labels: bool
) -> Iterator[tuple[PreparedFrame, Skeletons, Skeletons | None]]:
    """Each frame with its people, and with those of the frame before if that was usable too."""
    everyone = [frame.labels for frame in frames] if labels else []
    if not any(everyone):
        everyone = [agreed.people for agreed in consensus(frames)]
    before = None
    for frame, people in zip(frames, everyone, strict=True):
        if people:
            people = people.select(np.isfinite(pelvis(people.joints)).all(axis=-1))
        if people and len(frame.views) > 1 and any(view.detections for view in frame.views):
            yield frame, people, before
            before = people
        else:
            before = None


def _tabulate(
    frame: PreparedFrame, people: Skeletons, before: Skeletons | None, first_row: int
) -> dict[str, np.ndarray]:
    bounds = first_row + np.cumsum([0, *(len(view.detections) for view in frame.views)])
    earlier = {} if before is None else {person: place for place, person in enumerate(before.ids)}
    views = [view for view in frame.views if view.detections]
    _, places, clarity, detected, bearings = map(np.concatenate, zip(*map(glimpse, views), strict=True))
    return {
        "angles": angles_of(frame.cameras),
        "rows": np.stack([bounds[:-1], bounds[1:]], axis=1),
        "sightings": sightings_of(people.joints, frame.views, first_row),
        "truth": (people.joints[:, LIMB_JOINTS] - pelvis(people.joints)[:, None]).astype(np.float32),
        "earlier": np.array([earlier.get(person, NOBODY) for person in people.ids]),
        "people": np.array([len(people)]),
        "follows": np.array([before is not None]),
        "places": places,
        "clarity": clarity,
        "detected": detected,
        "bearings": bearings,
        "traits": np.concatenate([traits(view) for view in views]),
        "poses": np.concatenate([poses_in_world(view)[:, LIMB_JOINTS] for view in views], dtype=np.float32),
    }


def _padded(parts: Sequence[np.ndarray], padding: float) -> np.ndarray:
    table = np.full((len(parts), *np.max([part.shape for part in parts], axis=0)), padding, parts[0].dtype)
    for row, part in zip(table, parts, strict=True):
        row[tuple(map(slice, part.shape))] = part
    return table
