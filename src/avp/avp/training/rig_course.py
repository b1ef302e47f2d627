"""The course of a policy that chooses among fixed cameras."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

import numpy as np

from avp.training.course import Advance, Comparison, Course, Examiner
from avp.training.data import load_data
from avp.training.exam import HeldOut
from avp.training.job import Job, Progress
from avp.training.methods import method_by_name
from avp.training.report import compare, describe, summary
from avp.training.split import Split, split
from avp.training.trainer import RigTrainer
from avp.viewpoint.policy_file import PolicyFile

_VALIDATION_SEQUENCES = 36  # a few seconds each time, so a small share of a run
_REPORT_SEQUENCES = 120


def rig_course(job: Job, model: str | None, store: Path, tell: Callable[[Progress], None]) -> Course:
    """The arguments are as for `load_data`."""
    data = load_data(job, method_by_name(job.method), model, store, tell)
    parts = split(data.scenes)
    words = describe(parts.train), describe(parts.validation)
    return Course(parts.train, data.fingerprint, data.model, *words, partial(_RigExaminer, parts))


class _RigExaminer(Examiner):
    def __init__(self, parts: Split, trainer: RigTrainer) -> None:
        self._parts, self._exam = parts, trainer.exam
        self._validation = HeldOut(parts.validation, trainer.exam, _VALIDATION_SEQUENCES)
        self._held_out = HeldOut(parts.report, trainer.exam, _REPORT_SEQUENCES)
        self.against = self._held_out.against

    def validate(self, policy: PolicyFile) -> Mapping[str, float]:
        validation = self._validation
        marks = {views: validation.marks(policy, views) for views in validation.views}
        return {
            "score": float(validation.scores(list(marks.values())).mean()),
            "error_mm": float(np.mean([each.errors_mm for each in marks.values()])),
            **{f"error_mm_at_{views}": float(each.errors_mm.mean()) for views, each in marks.items()},
            **({"views_at_auto": float(marks["auto"].views.mean())} if "auto" in marks else {}),
        }

    def compare(self, before: PolicyFile, after: PolicyFile, advance: Advance) -> Comparison:
        return compare(self._held_out, before, after, advance)

    def summary(self, comparison: Comparison, fine_tuned: bool, best_step: int) -> str:
        return summary(comparison, self._held_out, self._exam, self._parts, fine_tuned, best_step)
