"""Every measure of an episode, for all its people or for one target."""

from collections.abc import Sequence

import numpy as np

from avp.geometry.skeleton import Skeletons
from avp.pipeline.measures import paired, score
from avp.pipeline.papers_error import papers_error


def measures_of(
    estimates: Sequence[Skeletons], truths: Sequence[Skeletons], target: int | None = None
) -> dict[str, float]:
    """avp's measures and the papers', over so many true `poses`. `target` is a true person's id."""
    if target is not None:
        pairs = [about_target(*pair, target) for pair in zip(estimates, truths, strict=True)]
        estimates, truths = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
    ours, theirs = score(estimates, truths), papers_error(estimates, truths)
    return {
        "poses": sum(map(len, truths)),
        "error_mm": ours.error_mm,
        "total_mm": theirs.total_mm,
        "hip_aligned_mm": theirs.hip_aligned_mm,
        "recall": ours.recall,
        "limb_pcp": ours.limb_pcp,
        "identity_switches": ours.identity_switches,
        "ghosts": ours.ghosts,
    }


def about_target(estimate: Skeletons, truth: Skeletons, target: int) -> tuple[Skeletons, Skeletons]:
    """The target alone. Everyone is paired first, so that a neighbour's pose cannot stand in for theirs."""
    rows = [ours for true, ours in paired(estimate, truth)[0] if truth.ids[true] == target]
    return estimate.select(np.array(rows, int)), truth.select(truth.ids == target)
