"""How a policy does before and after training, beside `greedy`, in figures and in words."""

import math
from collections.abc import Sequence

import numpy as np

from avp.recordings.prepared.scene import Scene
from avp.training.course import Advance, Comparison
from avp.training.exam import HeldOut, Marks
from avp.training.job import Row
from avp.training.split import Split
from avp.training.trainer import Exam
from avp.viewpoint.chooser import Views
from avp.viewpoint.policy_file import PolicyFile

_MEASURES = {
    "error_mm": "Error of limb joints",
    "total_mm": "The papers' error of joints",
    "hip_aligned_mm": "The papers' hip-aligned error of joints",
}
_CLEAR = 2.0  # standard errors
_LEAST_SEQUENCES = 5  # for a standard error to mean much


def compare(held_out: HeldOut, before: PolicyFile, after: PolicyFile, advance: Advance) -> Comparison:
    rows: list[Row] = []
    marks: dict[str, list[Marks]] = {"before": [], "after": [], "greedy": []}

    def measure(name: str, policy: str | PolicyFile, views: Views) -> None:
        advance(len(rows), len(marks) * len(held_out.views))
        found = held_out.marks(policy, views)
        marks[name].append(found)
        rows.append(Row(name, views, float(found.views.mean()), float(found.errors_mm.mean())))

    for views in held_out.views:
        measure("before", before, views)
        measure("after", after, views)
        # As in the papers, a policy that stops by itself meets a baseline with no fewer views.
        measure("greedy", "greedy", math.ceil(rows[-1].mean_views) if views == "auto" else views)
    scores = {name: held_out.scores(found) for name, found in marks.items()}
    return Comparison(rows, scores["after"] - scores["before"], scores["after"] - scores["greedy"])


def describe(scenes: Sequence[Scene]) -> str:
    """Such as "3 simulated scenes (30 frames)"."""
    simulated = sum(scene.description.simulated for scene in scenes)
    counts = {"simulated": simulated, "recorded": len(scenes) - simulated}
    kinds = " and ".join(f"{count} {kind}" for kind, count in counts.items() if count)
    return f"{kinds} scene{'s' * (len(scenes) > 1)} ({sum(map(len, scenes))} frames)"


def summary(
    comparison: Comparison, held_out: HeldOut, exam: Exam, parts: Split, fine_tuned: bool, best_step: int
) -> str:
    lines = [f"{'policy':10}{'views':>12}{'error, mm':>12}"]
    for row in comparison.rows:
        name = "untrained" if row.policy == "before" and not fine_tuned else row.policy
        views = f"auto: {row.mean_views:.1f}" if row.views == "auto" else row.views
        lines.append(f"{name:10}{views:>12}{row.error_mm:12.1f}")
    reference = "labels" if held_out.against == "labels" else "the all-view consensus, which is not the truth"
    lines += [
        "",
        f"{_MEASURES[exam.measure]}{', for one target' * exam.one_target}, with --fusion {exam.fusion}, "
        f"against {reference}.",
        f"Held out: {len(held_out)} sequence{'s' * (len(held_out) > 1)} of {describe(parts.report)}.",
    ]
    if parts.cut:
        lines.append(
            "Held-out frames include the end of a recording that trained: new scenes may fare worse."
        )
    if parts.shares_held_out:
        lines.append("With so little data, these frames also picked the checkpoint, which flatters it.")
    if exam.mm_a_view:
        lines.append(f"Below, a view counts as {exam.mm_a_view:g} mm.")
    return "\n".join([*lines, *verdict(comparison, fine_tuned, best_step)])


def verdict(comparison: Comparison, fine_tuned: bool, best_step: int) -> list[str]:
    lines = []
    if best_step == 0:
        lines.append("Fine-tuning did not help on the validation data, so the starting weights were kept.")
    else:
        worse = comparison.changes.mean() > 0
        action = "Fine-tuning" if fine_tuned else "Training"
        lines.append(f"{action} made the policy {_difference(comparison.changes)}.")
        if worse and fine_tuned:
            lines.append("Keep the policy that you started from.")
    return [*lines, f"Beside greedy it is {_difference(comparison.over_greedy)}."]


def _difference(changes: np.ndarray) -> str:
    mean = changes.mean()
    if round(mean, 1) == 0:
        return "neither better nor worse"
    words = f"{'WORSE' if mean > 0 else 'better'} by {abs(mean):.1f}"
    if len(changes) < _LEAST_SEQUENCES:
        return f"{words} mm, on too little data to be sure"
    standard_error = changes.std(ddof=1) / math.sqrt(len(changes))
    doubt = ", which may be chance" if abs(mean) < _CLEAR * standard_error else ""
    return f"{words} ± {standard_error:.1f} mm{doubt}"
