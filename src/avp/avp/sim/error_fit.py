"""Fit the modelled detector to a network's detections of labelled people."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import nnls
from scipy.spatial.distance import pdist
from scipy.special import expit

from avp.errors import InputError
from avp.geometry.skeleton import LIMB_JOINTS
from avp.recordings.prepared.scene import Scene
from avp.sim.keypoint_errors import EFFECTS, SAME_LIMB, Extras, KeypointErrors
from avp.sim.pairing import Pairs

_FEWEST_POSES = 200  # about ten for each weight of a pose's chances
_OUTLIER = 0.1, 4.0  # an error beyond both this many metres and this many reported sigmas
_RIDGE = 0.3  # keeps the weight of a condition that never occurs at 0
_NEWTON_STEPS = 25
# Errors are cut to this where their products are averaged, so that a few do not decide. Of 0.06 to 0.3,
# about this gives the tracker the error that it has on the real detections of the training scenes.
_LARGE = 0.12  # m
_PARTNERS, _FURTHEST_PARTNER = 20, 200  # views that each is compared with, and the most frames between them
_REACHES = np.geomspace(0.02, 0.5, 40)  # m
_MOST_LASTING = 0.99

# Of standard normal numbers: the logarithm of a 2d vector's length, and of one number's size.
_LOG_LENGTH_MEAN, _LOG_LENGTH_VARIANCE = (np.log(2) - np.euler_gamma) / 2, np.pi**2 / 24
_LOG_SIZE_MEAN = -(np.log(2) + np.euler_gamma) / 2
_MEDIAN_LENGTH = np.sqrt(2 * np.log(2))


def fit_errors(scenes: Sequence[Scene]) -> KeypointErrors:
    """For fixed cameras, whose frames are far apart."""
    return _fit(Pairs.of(scenes))


def fit_flight_errors(everyone: Pairs) -> KeypointErrors:
    """For video from moving cameras, at `USUAL_PERIOD`: errors last as the view does, and losses last too."""
    errors, pairs = _fit(everyone), everyone.select(everyone.found)
    found, weights = _chance(
        np.column_stack([everyone.conditions.mean(axis=1), everyone.lost]), everyone.found
    )
    errors.trends[:, EFFECTS.index("found")] = weights[:-1]
    reach, lasting_share, shared_sigma = _lasting_in_view(pairs)
    return replace(
        errors,
        found=found,
        refound=float(weights[-1]),
        reach=reach,
        lasting_share=lasting_share,
        shared_sigma=shared_sigma,
    )


def _fit(everyone: Pairs) -> KeypointErrors:
    """One regression for each of `EFFECTS`, on the conditions under which each joint was seen."""
    pairs, trends = everyone.select(everyone.found), {}
    if len(pairs.found) < _FEWEST_POSES:
        raise InputError(
            f"A fit needs {_FEWEST_POSES} detections of labelled people, not {len(pairs.found)}."
        )
    conditions, reported = pairs.conditions, np.isfinite(pairs.sigma)
    found, trends["found"] = _chance(everyone.conditions.mean(axis=1), everyone.found)
    swapped, trends["swapped"] = _chance(conditions.mean(axis=1), pairs.swapped)

    sigma, trends["sigma"], doubt = _size(conditions, np.where(reported, pairs.sigma, np.nan))
    pose_spread, sigma_spread = _spreads(doubt)
    trouble = np.broadcast_to(np.nanmean(doubt, axis=1)[:, None], doubt.shape)
    lengths = np.linalg.norm(pairs.error, axis=-1)
    known, far_off = np.isfinite(lengths), lengths > np.maximum(_OUTLIER[0], _OUTLIER[1] * pairs.sigma)
    outliers, outlier_weights = _chance(np.dstack([conditions, trouble])[known], far_off[known])
    ratios = np.where(far_off, np.nan, lengths / pairs.sigma / np.exp(_LOG_LENGTH_MEAN))
    error_ratio, ratio_weights, surprise = _size(np.dstack([conditions, doubt]), ratios)
    trends["outliers"], trends["error_ratio"] = outlier_weights[:-1], ratio_weights[:-1]

    extras = _extras(pairs, trends) if np.isfinite(pairs.monocular).any() and pairs.appearance.size else None
    return KeypointErrors(
        sigma=sigma,
        sigma_spread=sigma_spread,
        lasting_share=_lasting_share(pairs),
        outliers=outliers,
        outlier_sigma=float(np.median(lengths[far_off]) / _MEDIAN_LENGTH) if far_off.any() else _OUTLIER[0],
        missing=float(1 - reported[pairs.seen].mean()),
        swapped=swapped,
        found=found,
        guesses=bool(reported[~pairs.seen].sum() > (~pairs.seen).sum() / 2),
        pose_spread=pose_spread,
        error_ratio=error_ratio,
        error_slope=float(ratio_weights[-1]),
        error_spread=_root(np.nanvar(surprise) - _LOG_LENGTH_VARIANCE),
        outlier_slope=float(outlier_weights[-1]),
        shared_sigma=_shared_sigma(pairs),
        limb_share=_limb_share(pairs),
        extras=extras,
        trends=np.column_stack([trends.get(effect, np.zeros(conditions.shape[-1])) for effect in EFFECTS]),
    )


def _extras(pairs: Pairs, trends: dict[str, np.ndarray]) -> Extras:
    """Adds their trends to `trends`."""
    true, guessed = pairs.pose, pairs.monocular
    width_gain = (true * guessed)[..., :2].sum() / (true[..., :2] ** 2).sum()
    misses = np.linalg.norm((guessed - width_gain * true)[..., :2], axis=-1)
    across, trends["across"], _ = _size(pairs.conditions, misses / np.exp(_LOG_LENGTH_MEAN))

    down = true[..., 1]
    terms = np.dstack([true[..., 2], down, down * pairs.steepness[:, None]])
    weights = np.linalg.lstsq(terms.reshape(-1, 3), guessed[..., 2].ravel(), rcond=None)[0]
    misses = guessed[..., 2] - terms @ weights
    leans = (misses * down).sum(axis=1) / (down**2).sum(axis=1)
    misses = np.abs(misses - leans[:, None] * down)
    depth, trends["depth"], _ = _size(pairs.conditions, misses / np.exp(_LOG_SIZE_MEAN))

    _, whose = np.unique(pairs.person, return_inverse=True)
    means = np.array([pairs.appearance[whose == person].mean(axis=0) for person in range(whose.max() + 1)])
    distances = np.linalg.norm(pairs.appearance - means[whose], axis=-1)
    looks, trends["looks"], rest = _size(pairs.conditions.mean(axis=1), distances)
    apart = _root((pdist(means) ** 2).mean()) if len(means) > 1 else 0.0
    depth_gain, lean, steep_lean = weights.tolist()
    return Extras(
        float(width_gain),
        depth_gain,
        lean,
        steep_lean,
        float(leans.std()),
        across,
        depth,
        looks,
        float(np.nanstd(rest)),
        apart,
    )


def _shared_sigma(pairs: Pairs) -> float:
    """From how alike different cameras' errors are, for one person at one instant."""
    errors = _cut(pairs) @ pairs.axes.swapaxes(1, 2)
    planes = pairs.axes @ pairs.axes.swapaxes(1, 2)
    _, instant = np.unique(np.column_stack([pairs.person, pairs.stamp]), axis=0, return_inverse=True)

    def products_of_different_rows(values: np.ndarray) -> float:
        sums = np.zeros((instant.max() + 1, *values.shape[1:]))
        np.add.at(sums, instant.ravel(), values)
        return float((sums**2).sum() - (values**2).sum())

    expected = products_of_different_rows(planes) * errors.shape[1]
    return _root(products_of_different_rows(errors) / expected) if expected > 1 else 0.0


def _lasting_share(pairs: Pairs) -> float:
    """From how alike one camera's errors are in successive frames, at the usual memory."""
    pairs = pairs.select(np.lexsort([pairs.stamp, pairs.camera, pairs.person]))
    follows = np.flatnonzero(
        (pairs.person[1:] == pairs.person[:-1]) & (pairs.camera[1:] == pairs.camera[:-1])
    )
    both = pairs.error[[follows, follows + 1]]
    before, after = np.where(
        (np.linalg.norm(both, axis=-1, keepdims=True) < _OUTLIER[0]).all(axis=0), both, 0
    )
    expected = np.exp(-np.diff(pairs.stamp)[follows] / KeypointErrors.memory) @ (before**2).sum(axis=(1, 2))
    return float(np.clip((before * after).sum() / (expected or 1.0), 0, 1))


def _lasting_in_view(pairs: Pairs) -> tuple[float, float, float]:
    """The reach, the lasting share and the shared sigma, from how alike two views of one person err.

    The product of their errors has a part that every view shares, and one that fades as the pose differs.
    """
    random, order = np.random.default_rng(0), np.lexsort([pairs.stamp, pairs.person])
    starts = np.arange(len(order)).repeat(_PARTNERS)
    ends = starts + np.ceil(_FURTHEST_PARTNER ** random.random(len(starts))).astype(int)
    first, second = order[starts[ends < len(order)]], order[ends[ends < len(order)]]
    first, second = (rows[pairs.person[first] == pairs.person[second]] for rows in (first, second))

    errors, poses = _cut(pairs), pairs.pose[:, LIMB_JOINTS]
    products = (errors[first] * errors[second]).mean(axis=(1, 2))
    alike = (pairs.axes[first] * pairs.axes[second]).sum(axis=(1, 2)) / 2
    change = np.sqrt(((poses[first] - poses[second]) ** 2).sum(axis=-1).mean(axis=-1))
    fits = {reach: nnls(np.column_stack([alike, np.exp(-change / reach)]), products) for reach in _REACHES}
    reach = min(fits, key=lambda each: fits[each][1])
    shared, lasting = fits[reach][0]
    own = ((errors[first] ** 2 + errors[second] ** 2) / 2).mean() - shared
    return float(reach), float(np.clip(lasting / own, 0, _MOST_LASTING)), _root(shared)


def _limb_share(pairs: Pairs) -> float:
    """The correlation between the errors of two joints of one limb."""
    errors = _cut(pairs)
    products = np.einsum("pjx,pkx->jk", errors, errors)
    sizes = np.sqrt(np.outer(products.diagonal(), products.diagonal()))
    neighbours = np.triu(SAME_LIMB[LIMB_JOINTS, LIMB_JOINTS], 1)
    return max(float(products[neighbours].sum() / sizes[neighbours].sum()), 0.0)


def _cut(pairs: Pairs) -> np.ndarray:
    errors = np.nan_to_num(pairs.error[:, LIMB_JOINTS])
    return errors / np.maximum(np.linalg.norm(errors, axis=-1, keepdims=True) / _LARGE, 1)


def _spreads(values: np.ndarray) -> tuple[float, float]:
    """Standard deviations between the rows, and within them."""
    within = np.nanmean(np.nanvar(values, axis=1, ddof=1))
    return _root(np.nanvar(values) - within), _root(within)


def _size(conditions: np.ndarray, sizes: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
    """Least squares on logarithms: the size at 0, the conditions' weights, and what they leave over."""
    logarithms = np.log(np.where(sizes > 0, sizes, np.nan))
    known = np.isfinite(logarithms)
    terms, penalty = _with_constant(conditions[known])
    weights = np.linalg.solve(terms.T @ terms + penalty, terms.T @ logarithms[known])
    return float(np.exp(weights[0])), weights[1:], logarithms - weights[0] - conditions @ weights[1:]


def _chance(conditions: np.ndarray, happened: np.ndarray) -> tuple[float, np.ndarray]:
    """Logistic regression: the chance at 0, and the conditions' weights."""
    terms, penalty = _with_constant(conditions)
    weights = np.zeros(terms.shape[1])
    for _ in range(_NEWTON_STEPS):
        chances = expit(terms @ weights)
        curvature = (terms.T * chances * (1 - chances)) @ terms + penalty
        weights += np.linalg.solve(curvature, terms.T @ (happened - chances) - penalty @ weights)
    return float(expit(weights[0])), weights[1:]


def _with_constant(conditions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The terms of a regression, and its penalty, which all but spares the constant."""
    penalty = _RIDGE * np.diag([1e-4, *np.ones(conditions.shape[1])])
    return np.column_stack([np.ones(len(conditions)), conditions]), penalty


def _root(variance: float | np.floating) -> float:
    return float(np.sqrt(max(float(variance), 0.0)))
