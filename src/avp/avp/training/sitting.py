"""One sitting of a training job: from wherever its folder stands, to the report."""

import hashlib
from collections.abc import Callable, Mapping
from contextlib import closing
from typing import Any

import numpy as np
import torch
from pydantic import BaseModel, ValidationError

from avp.errors import InputError, unknown_name
from avp.files import atomic_path
from avp.processes import core_count
from avp.training.card import card
from avp.training.data import Data, load_data
from avp.training.exam import HeldOut
from avp.training.export import Exporter, Weights, set_weights, weights_in, weights_of
from avp.training.folder import RunFolder, Standing
from avp.training.job import Cancelled, Job, Progress, Result
from avp.training.loop import Loop, seed_torch
from avp.training.methods import Method
from avp.training.report import compare, describe, summary
from avp.training.split import Split, split
from avp.training.trainer import Setup, Trainer
from avp.viewpoint.policy_file import PolicyFile, PolicyInfo

DEVICES = ("auto", "cpu", "cuda")
_VALIDATION_SEQUENCES = 36  # a few seconds each time, so a small share of a run
_REPORT_SEQUENCES = 120


class Sitting:
    def __init__(self, job: Job, method: Method, tell: Callable[[Progress], None]) -> None:
        self._job, self._method, self._tell = job, method, tell
        self._folder, self._device = RunFolder(job.output), _device(job.device)
        self._start = PolicyFile.open(job.start_from) if job.start_from else None
        if self._start and self._start.method != job.method:
            raise InputError(
                f"{self._start.name} is a policy of {self._start.method!r}, not of {job.method!r}."
            )
        inherited = self._start.info.settings if self._start else {}
        self._settings = _settings(method.trainer().Settings, {**inherited, **job.settings})
        self._identity: dict[str, Any] = {
            "method": job.method,
            "seed": job.seed,
            "starting policy": self._start and hashlib.sha256(self._start.contents).hexdigest()[:16],
            **{f"setting {name}": value for name, value in self._settings.model_dump(mode="json").items()},
        }

    def run(self) -> Result:
        job = self._job
        with self._folder.claimed():
            self._folder.standing(self._identity)  # refuses before what may be hours of preparing
            model = self._start.info.model if self._start else None
            data = load_data(job, self._method, model, self._folder.prepared, self._tell)
            parts = split(data.scenes)
            torch.set_num_threads(1)  # the networks are small, and sums must not depend on the cores
            seed_torch(job.seed)
            setup = Setup(parts.train, job.seed, self._device, self._settings, self._start is not None)
            with closing(self._method.trainer()(setup)) as trainer:
                return self._train(trainer, data, parts)

    def _train(self, trainer: Trainer, data: Data, parts: Split) -> Result:
        job, folder, steps = self._job, self._folder, self._job.steps or trainer.default_steps
        identity = self._identity | {"data": data.fingerprint, "number of steps": steps}
        standing = folder.standing(identity)
        validation = HeldOut(parts.validation, trainer.exam, _VALIDATION_SEQUENCES)
        held_out = HeldOut(parts.report, trainer.exam, _REPORT_SEQUENCES)
        if self._start:
            set_weights(trainer.network, weights_in(self._start, trainer.network))
        info = self._info(data, parts)
        self._tell(Progress("preparing", 0, 0, note="Tracing the network"))
        exporter = Exporter(trainer, info)
        before = self._start or exporter.policy(weights_of(trainer.network), "in training")

        def validate(weights: Weights) -> Mapping[str, float]:
            policy = exporter.policy(weights, "in training")
            marks = {views: validation.marks(policy, views) for views in validation.views}
            return {
                "score": float(validation.scores(list(marks.values())).mean()),
                "error_mm": float(np.mean([each.errors_mm for each in marks.values()])),
                **{f"error_mm_at_{views}": float(each.errors_mm.mean()) for views, each in marks.items()},
                **({"views_at_auto": float(marks["auto"].views.mean())} if "auto" in marks else {}),
            }

        loop = Loop(trainer, folder, standing or Standing(identity=identity), steps, job.seed)
        if standing:
            loop.resume()
        standing = loop.standing
        try:
            for _ in loop.run(validate, may_keep_start=self._start is not None):
                self._tell(Progress("training", standing.step, steps, loop.validated.get("error_mm")))
        except Cancelled:
            loop.save()
            raise

        after = exporter.policy(loop.best, str(folder.policy))
        with atomic_path(folder.policy) as partial:
            partial.write_bytes(after.contents)
        comparison = compare(held_out, before, after, lambda *done: self._tell(Progress("reporting", *done)))
        text = summary(comparison, held_out, trainer.exam, parts, self._start is not None, standing.best_step)
        with atomic_path(folder.card) as partial:
            partial.write_text(card(job, info, parts, standing, _hardware(self._device), text), "utf-8")
        return Result(
            policy=folder.policy,
            card=folder.card,
            steps=steps,
            best_step=standing.best_step,
            seconds=standing.seconds,
            rows=comparison.rows,
            before_mm=comparison.mean_mm("before"),
            after_mm=comparison.mean_mm("after"),
            greedy_mm=comparison.mean_mm("greedy"),
            against=held_out.against,
            summary=text,
        )

    def _info(self, data: Data, parts: Split) -> PolicyInfo:
        earlier = f"{self._start.info.learned_from}, then " if self._start else ""
        return PolicyInfo(
            method=self._job.method,
            model=data.model,
            settings=self._settings.model_dump(mode="json"),
            learned_from=earlier + describe(parts.train),
        )


def _settings(kind: type[BaseModel], values: Mapping[str, Any]) -> BaseModel:
    for name in values:
        if name not in kind.model_fields:
            raise unknown_name("setting", name, kind.model_fields)
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        problems = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
        raise InputError(f"Bad setting. {'; '.join(problems)}.") from error


def _device(name: str) -> torch.device:
    if name not in DEVICES:
        raise unknown_name("device", name, DEVICES)
    cuda = name != "cpu" and torch.cuda.is_available()
    if name == "cuda" and not cuda:
        raise InputError("PyTorch finds no CUDA device. Use --device cpu.")
    return torch.device("cuda" if cuda else "cpu")


def _hardware(device: torch.device) -> str:
    gpu = f" and one {torch.cuda.get_device_name(device)}" if device.type == "cuda" else ""
    return f"{core_count()} CPU cores{gpu}"
