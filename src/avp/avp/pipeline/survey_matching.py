"""Who is who across a survey's views, by angles alone: at any scale, and with cameras some degrees off."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from avp.fusion.observation import Observation
from avp.geometry.camera import Camera
from avp.geometry.skeleton import JOINT_COUNT, LIMB_JOINTS, MIRROR
from avp.pipeline.survey import Survey

_TOLERANCE = np.radians(4)  # by which two cameras may miss each other's rays, as a whole
_SHAPE_ERROR = 0.08  # of a person's spread in the image: what keypoints miss by beyond that
_SAME_PERSON = 2.0  # the sum of those two misses, each over its allowance
_MIRROR_DOUBT = 0.15  # a cost: to cameras side by side, left and right lie on one epipolar line
_STRANGERS, _SAME_VIEW = 4.0, 1e6  # costs: one bad pair may be outvoted, two people of one view never
FEWEST_JOINTS = 6  # of the limbs, that two views share
MOST_PEOPLE = 12  # of a view: the work grows with the square
LIMB_MIRROR = MIRROR[LIMB_JOINTS] - LIMB_JOINTS.start


@dataclass(frozen=True, eq=False)
class Matches:
    """M sightings of a person at an instant, each by two or more of C cameras. Some are wrong."""

    cameras: list[Camera]
    instants: np.ndarray  # (M,) indices into the survey's `instants`
    stamps: np.ndarray  # (M,)
    pixels: np.ndarray  # (M, C, 17, 2) as detected, but with left and right agreed; NaN where unseen
    sigma: np.ndarray  # (M, C, 17) px; inf where unseen

    def __len__(self) -> int:
        return len(self.stamps)


def match_people(survey: Survey, most_instants: int = 100, tolerance: float = _TOLERANCE) -> Matches:
    """At up to `most_instants`, evenly spread. `tolerance` is the error of the cameras to allow, in rad."""
    instants = survey.instants
    column = {camera.name: index for index, camera in enumerate(survey.cameras)}
    chosen = np.linspace(0, len(instants), min(most_instants, len(instants)), endpoint=False).astype(int)
    people = [(index, each) for index in chosen for each in _people(instants[index], tolerance)]
    pixels = np.full((len(people), len(column), JOINT_COUNT, 2), np.nan)
    sigma = np.full(pixels.shape[:-1], np.inf)
    for row, (_, sightings) in enumerate(people):
        for view, person, mirrored in sightings:
            place, order = (row, column[view.camera.name]), MIRROR if mirrored else slice(None)
            pixels[place] = view.detections.keypoints[person, order]
            sigma[place] = view.detections.sigma[person, order]
    indices = np.array([index for index, _ in people], int)
    return Matches(survey.cameras, indices, np.array([instants[i][0].stamp for i in indices]), pixels, sigma)


def whole_people(view: Observation) -> np.ndarray:
    """The rows of the detections that show enough of a body to be matched."""
    counts = np.isfinite(view.detections.sigma[:, LIMB_JOINTS]).sum(axis=1)
    return np.flatnonzero(counts >= FEWEST_JOINTS)[:MOST_PEOPLE]


def _people(views: Sequence[Observation], tolerance: float) -> list[list[tuple[Observation, int, bool]]]:
    """Each person's views, with their row there and whether left and right are to be exchanged."""
    rows = {view: found for view in views if len(found := whole_people(view))}
    if len(rows) < 2:
        return []
    sightings = [(view, int(row)) for view, found in rows.items() for row in found]
    rays = [view.camera.rays(view.detections.keypoints[found, LIMB_JOINTS]) for view, found in rows.items()]
    origins = np.array([view.camera.position for view, _ in sightings])
    plain, mirrored = _costs(origins, np.concatenate(rays), tolerance)
    costs = np.minimum(plain, mirrored)
    owners = np.repeat(np.arange(len(rows)), [len(found) for found in rows.values()])
    costs[owners[:, None] == owners] = _SAME_VIEW
    tree = linkage(costs[np.triu_indices(len(costs), 1)], "average")
    labels = fcluster(tree, _SAME_PERSON, "distance")
    people = []
    for label in np.flatnonzero(np.bincount(labels) > 1):
        members = np.flatnonzero(labels == label)
        votes = (mirrored + _MIRROR_DOUBT - plain)[members[:, None], members]
        np.fill_diagonal(votes, 0)
        flipped = votes.sum(axis=1) < 0
        flipped[0] &= len(members) > 2  # of two that disagree, only one is to change
        people.append([(*sightings[each], bool(flip)) for each, flip in zip(members, flipped, strict=True)])
    return people


def _costs(origins: np.ndarray, rays: np.ndarray, tolerance: float) -> np.ndarray:
    """(2, N, N) for N detections' (N, 12, 3) rays: as they are, and with one of each pair mirrored."""
    seen = np.isfinite(rays[..., 0])
    rays = np.where(seen[..., None], rays, 0.0)
    counts = seen.sum(axis=1)
    sights = rays.sum(axis=1) / counts[:, None]
    spreads = np.sqrt(np.maximum(1 - (sights**2).sum(axis=1), 1e-12))
    baselines = origins - origins[:, None]
    lengths = np.maximum(np.linalg.norm(baselines, axis=-1), 1e-12)
    along = np.einsum("abi,ai->ab", baselines, sights) / lengths
    # Two lines' reciprocal product, over this, is the angle by which they would have to turn to meet.
    levers = lengths * np.sqrt(np.maximum(2 - along**2 - along.T**2, 1e-2))
    moments = np.cross((origins - origins.mean(axis=0))[:, None], rays)
    lines = np.concatenate([rays, moments], axis=-1).transpose(1, 0, 2)
    duals = np.concatenate([moments, rays], axis=-1).transpose(1, 2, 0)
    misses = lines @ np.stack([duals, duals[LIMB_MIRROR]]) / levers
    shared = seen.T[:, :, None] & np.stack([seen.T, seen.T[LIMB_MIRROR]])[:, :, None]
    shared_counts = np.maximum(shared.sum(axis=1), 1)
    offsets = misses.sum(axis=1) / shared_counts
    shapes = (np.abs(misses - offsets[:, None]) * shared).sum(axis=1) / shared_counts
    costs = np.abs(offsets) / tolerance + shapes / (_SHAPE_ERROR * np.sqrt(spreads * spreads[:, None]))
    angles = np.arccos(along.clip(-1, 1))
    diverging = angles + angles.T > np.pi + tolerance
    costs = np.where(shared_counts < FEWEST_JOINTS, _SAME_PERSON, costs)
    return np.where(diverging, _STRANGERS, np.minimum(costs, _STRANGERS))
