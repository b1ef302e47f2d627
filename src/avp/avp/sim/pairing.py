"""Labelled people beside the detections that they gave rise to: the evidence on a network's errors."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from avp.errors import InputError
from avp.fusion.observation import Observation
from avp.geometry.skeleton import JOINT_COUNT, LIMB_JOINTS, MIRROR, Skeletons
from avp.recordings.prepared.scene import Scene
from avp.sim.modelled_detector import FEWEST_JOINTS
from avp.sim.viewing import Viewing

_SAME_PERSON = 0.3  # m, in the mean over the limb joints in the image, up to which a detection is theirs
_FAR = 0.6  # m; what one joint adds at most, and what a missing one does
_CLEAR_SWAP = 0.8  # of the distance, that exchanging left and right must leave at most


@dataclass(frozen=True, eq=False)
class Pairs:
    """A row for each labelled person in each view that shows them. What was not detected is NaN."""

    person: np.ndarray  # (R,) a number that lasts through a scene
    camera: np.ndarray  # (R,) its name
    stamp: np.ndarray  # (R,)
    conditions: np.ndarray  # (R, 17, CONDITIONS)
    seen: np.ndarray  # (R, 17)
    pose: np.ndarray  # (R, 17, 3), as in Viewing
    steepness: np.ndarray  # (R,)
    axes: np.ndarray  # (R, 3, 2): the image's x and y, in level axes that turn with the hips
    lost: np.ndarray  # (R,): the camera's image before this did not find them
    found: np.ndarray  # (R,)
    swapped: np.ndarray  # (R,); the columns below have it undone
    error: np.ndarray  # (R, 17, 2) m at the joint's distance
    sigma: np.ndarray  # (R, 17) m, as reported
    monocular: np.ndarray  # (R, 17, 3)
    appearance: np.ndarray  # (R, D)

    @classmethod
    def of(cls, scenes: Sequence[Scene]) -> Pairs:
        return cls.of_views(
            [
                [
                    (view, frame.labels)
                    for frame in scene.frames()
                    if frame.labels is not None
                    for view in frame.views
                ]
                for scene in scenes
            ]
        )

    @classmethod
    def of_views(cls, scenes: Sequence[Sequence[tuple[Observation, Skeletons]]]) -> Pairs:
        """Each scene is its views, in order of time, each with its labels."""
        people: dict[tuple[int, int], int] = {}
        rows = []
        for number, views in enumerate(scenes):
            found_by: dict[str, set[int]] = {}
            for view, labels in views:
                shown = dict(_rows(view, labels.select(np.isfinite(labels.joints).all(axis=(1, 2)))))
                before = found_by.get(view.camera.name, set())
                rows += [
                    {
                        "person": people.setdefault((number, id_), len(people)),
                        "lost": id_ not in before,
                        **row,
                    }
                    for id_, row in shown.items()
                ]
                found_by[view.camera.name] = {id_ for id_, row in shown.items() if row["found"]}
        example = next((row for row in rows if row["found"]), None)
        if example is None:
            raise InputError("The scenes hold no detection of a person with all joints labelled.")
        blank = {key: np.full(np.shape(value), np.nan) for key, value in example.items()}
        return cls(**{key: np.array([row.get(key, blank[key]) for row in rows]) for key in example})

    def select(self, rows: np.ndarray) -> Pairs:
        return Pairs(**{key: column[rows] for key, column in vars(self).items()})


def _rows(view: Observation, labels: Skeletons) -> Iterator[tuple[int, dict]]:
    viewing, found = Viewing.of(view.camera, labels.joints), view.detections
    orders = np.array([np.arange(JOINT_COUNT), MIRROR])
    errors = (found.keypoints[:, orders][:, :, None] - viewing.pixels) / viewing.scale[..., None]
    distances = np.fmin(np.linalg.norm(errors, axis=-1), _FAR)[
        ..., LIMB_JOINTS
    ]  # (detection, order, person, joint)
    shown = view.camera.intrinsics.contains(viewing.pixels)[:, LIMB_JOINTS]
    costs = np.where(shown.any(axis=-1), (distances * shown).sum(axis=-1) / shown.sum(axis=-1).clip(1), _FAR)
    best = costs.min(axis=1).T
    own = dict(zip(*linear_sum_assignment(np.minimum(best, _SAME_PERSON)), strict=True))

    for person in np.flatnonzero(viewing.seen[:, LIMB_JOINTS].sum(axis=1) >= FEWEST_JOINTS):
        row = {key: getattr(viewing, key)[person] for key in ("conditions", "seen", "pose", "steepness")}
        x, y, _ = labels.joints[person, 11] - labels.joints[person, 12]
        to_hips = np.array([[y, -x, 0], [x, y, 0], [0, 0, np.hypot(x, y)]]) / max(np.hypot(x, y), 1e-9)
        row.update(camera=view.camera.name, stamp=view.stamp, axes=to_hips @ view.camera.rotation[:, :2])
        row.update(found=person in own and best[person, own[person]] < _SAME_PERSON, swapped=False)
        if row["found"]:
            detection = own[person]
            swapped = costs[detection, 1, person] < _CLEAR_SWAP * costs[detection, 0, person]
            order = orders[int(swapped)]
            row.update(
                swapped=swapped,
                error=errors[detection, int(swapped), person],
                sigma=found.sigma[detection, order] / viewing.scale[person],
                monocular=viewing.pose[person] * np.nan
                if found.monocular is None
                else found.monocular[detection, order],
                appearance=np.zeros(0) if found.appearance is None else found.appearance[detection],
            )
        yield int(labels.ids[person]), row
