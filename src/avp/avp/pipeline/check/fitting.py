"""The guess of each kind that best explains one camera's keypoints."""

from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np

from avp.pipeline.check.comparison import FOCAL, RESOLUTION, SHIFT, TURN, Comparison, Guess
from avp.pipeline.check.findings import Kind
from avp.pipeline.check.reference import Reference

PARTS: dict[Kind, list[int]] = {
    "displaced": SHIFT,
    "turned": TURN,
    "focal_length": FOCAL,
    "resolution": RESOLUTION,
    "displaced_and_turned": SHIFT + TURN,
}
_REWEIGHTINGS, _PAIRINGS = 3, 4
_FEWEST_JOINTS = 24  # to fit anything to
_SEEDS = 6  # people of the reference, each tried as every detection of their instant
_JUDGES = 24  # people by whom those tries are ranked
_MOST_LAG = 40  # instants


def step_towards(comparison: Comparison, kind: Kind) -> Guess:
    """One of Gauss-Newton, with Cauchy's weights."""
    misses, slopes = comparison.linearised
    step, parts = np.zeros(slopes.shape[-1]), PARTS[kind]
    if len(misses) < _FEWEST_JOINTS:
        return comparison.guess
    slopes, left = slopes[..., parts].reshape(-1, len(parts)), misses
    for _ in range(_REWEIGHTINGS):
        squares = np.einsum("ni,ni->n", left, left)
        weighted = slopes.T * np.repeat(1 / (max(np.median(squares), 1.0) + squares), 2)
        step[parts] = np.linalg.lstsq(weighted @ slopes, weighted @ misses.ravel(), rcond=None)[0]
        left = misses - (slopes @ step[parts]).reshape(-1, 2)
    return comparison.guess.stepped(step)


def refined(comparison: Comparison, kind: Kind) -> Comparison:
    for _ in range(_PAIRINGS):
        comparison = Comparison(comparison.footage, comparison.reference, step_towards(comparison, kind))
    return comparison


def searched(start: Comparison, kind: Kind) -> Comparison:
    """For a camera too far off to pair by nearness: from the best guess that any one pair gives."""
    footage, reference = start.footage, start.reference
    rows = np.flatnonzero(start.taken & (footage.counts[start.instants] > 0))
    judges = rows[:: max(len(rows) // _JUDGES, 1)]
    few = Reference(
        reference.instants[judges], reference.joints[judges], reference.covariance[judges], reference.metre
    )
    guesses = [start.guess]
    for row in rows[:: max(len(rows) // _SEEDS, 1)]:
        instant = start.instants[row]
        for points in footage.points[instant, : footage.counts[instant]]:
            guesses += _from_one_pair(
                start.guess, kind, reference.joints[row], points, footage.camera.intrinsics.K
            )
    best = min(guesses, key=lambda guess: Comparison(footage, few, guess).costs.sum())
    return refined(Comparison(footage, reference, best), kind)


def lagged(start: Comparison, lag: int) -> Comparison:
    return Comparison(start.footage, start.reference, replace(start.guess, lag=lag))


def best_lag(start: Comparison) -> Comparison:
    reach = min(_MOST_LAG, np.bincount(start.footage.runs).max() * 2 // 3)
    tries = (lagged(start, lag) for lag in sorted(range(-reach, reach + 1), key=abs))
    # The root lets a long lag, which fewer frames can show, compete without winning by chance.
    return max(tries, key=lambda each: (gain := gains(start, each)).sum() / np.sqrt(max(len(gain), 1)))


def gains(before: Comparison, after: Comparison) -> np.ndarray:
    """By how much each person that both can judge is better explained."""
    return (before.costs - after.costs)[before.taken & after.taken]


def _from_one_pair(
    guess: Guess, kind: Kind, joints: np.ndarray, points: np.ndarray, K: np.ndarray
) -> Iterator[Guess]:
    known = np.isfinite(joints[:, 0]) & np.isfinite(points[:, 0])
    joints, points = joints[known], points[known]
    if len(joints) < 6 or points.std(axis=0).min() < 1e-4:
        return
    local = (joints - guess.position) @ guess.rotation
    rays = np.column_stack([points, np.ones(len(points))])
    rays /= np.linalg.norm(rays, axis=1, keepdims=True)
    if kind == "turned":
        left, _, right = np.linalg.svd((local / np.linalg.norm(local, axis=1, keepdims=True)).T @ rays)
        left[:, 2] *= np.linalg.det(left @ right)
        yield replace(guess, rotation=guess.rotation @ left @ right)
    elif kind == "displaced":
        across = np.eye(3) - rays[:, :, None] * rays[:, None]
        shift = np.linalg.solve(across.sum(axis=0), np.einsum("kij,kj->i", across, local))
        yield replace(guess, position=guess.position + guess.rotation @ shift)
    elif kind == "displaced_and_turned":
        size = local.std(axis=0).max()  # OpenCV's tolerances assume metres
        found, turn, shift = cv2.solvePnP(local / size, points, np.eye(3), None, flags=cv2.SOLVEPNP_EPNP)
        if found and np.isfinite([turn, shift]).all():
            rotation = guess.rotation @ cv2.Rodrigues(turn)[0].T
            yield replace(guess, rotation=rotation, position=guess.position - size * rotation @ shift[:, 0])
    elif (local[:, 2] > 0).all():
        origin = -K[:2, 2] / K.diagonal()[:2] if kind == "resolution" else 0.0
        plane = local[:, :2] / local[:, 2:] - origin
        if (scale := float((plane * (points - origin)).sum() / (plane**2).sum())) > 0:
            yield replace(guess, resolution=scale) if kind == "resolution" else replace(guess, focal=scale)
