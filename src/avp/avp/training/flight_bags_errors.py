"""How the detector erred in a recorded flight, measured without truth.

A reconstruction from one camera follows that camera's errors, so what is left between the two understates
them. The modelled detector therefore flies the same path past the same people, and is reconstructed and
measured in the same way. Its errors are then changed by as much as the two measurements differ.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from avp.errors import InputError
from avp.fusion.observation import Observation
from avp.geometry.skeleton import LIMB_JOINTS, Skeletons
from avp.sim.flight.measured_errors import IN_FLIGHT
from avp.sim.keypoint_errors import KeypointErrors
from avp.sim.modelled_detector import ModelledDetector
from avp.sim.pairing import Pairs
from avp.training.flight_bags_motion import Hindsight

_MOST_VIEWS = 2000  # more would change little, and take longer than the training
_FAR_OFF = 0.15  # m
_PRIOR_COUNT = 10  # added to each count of rare events, so that a short bag changes little
_LARGEST_FACTOR = 8.0


def measured_errors(
    views: Sequence[Observation], frames: Sequence[Skeletons], floor: float | None
) -> KeypointErrors:
    """`frames` holds the smoothed people at each of the `views`."""
    first = next(index for index, people in enumerate(frames) if len(people))
    views, frames = views[first : first + _MOST_VIEWS], frames[first : first + _MOST_VIEWS]
    shown = [view.detections for view in views if len(view.detections)]
    errors = (
        IN_FLIGHT if any(each.monocular is not None for each in shown) else replace(IN_FLIGHT, extras=None)
    )

    detector, hindsight = ModelledDetector(0, errors), Hindsight(floor)
    replayed = [
        replace(view, detections=detector.detect(view.camera, people))
        for view, people in zip(views, frames, strict=True)
    ]
    for view in replayed:
        hindsight.add(view)
    try:
        change = _symptoms(views, frames) - _symptoms(replayed, hindsight.finish())
    except InputError:  # nobody is seen well enough to judge the detector by
        return errors
    sigma, ratio, outliers, swapped, losses = np.clip(
        change, -np.log(_LARGEST_FACTOR), np.log(_LARGEST_FACTOR)
    )
    return replace(
        errors,
        sigma=errors.sigma * float(np.exp(sigma)),
        error_ratio=errors.error_ratio * float(np.exp(ratio)),
        outliers=float(expit(logit(errors.outliers) + outliers)),
        swapped=float(expit(logit(errors.swapped) + swapped)),
        found=float(expit(logit(errors.found) - losses)),
    )


def _symptoms(views: Sequence[Observation], frames: Sequence[Skeletons]) -> np.ndarray:
    """Logarithms: the reported sigma, the misfit against it, and the odds of outliers, swaps and losses."""
    everyone = Pairs.of_views([list(zip(views, frames, strict=True))])
    pairs = everyone.select(everyone.found)
    misses, sigma = pairs.error[:, LIMB_JOINTS], pairs.sigma[:, LIMB_JOINTS]
    # An error of the camera's pose shifts all of a person's joints alike.
    lengths = np.linalg.norm(misses - np.nanmedian(misses, axis=1, keepdims=True), axis=-1)
    usable = pairs.seen[:, LIMB_JOINTS] & np.isfinite(lengths) & np.isfinite(sigma) & (sigma > 0)
    if not usable.any():
        raise InputError("No joint is both seen and reported.")
    lengths, sigma = lengths[usable], sigma[usable]
    events = lengths > np.maximum(_FAR_OFF, 4 * sigma), pairs.swapped, ~everyone.found[~everyone.lost]
    odds = [(each.sum() + _PRIOR_COUNT) / ((~each).sum() + _PRIOR_COUNT) for each in events]
    return np.log([np.median(sigma), max(np.median(lengths / sigma), 1e-6), *odds])
