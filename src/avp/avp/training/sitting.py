"""One sitting of a training job: from wherever its folder stands, to the report."""

import hashlib
from collections.abc import Callable, Mapping
from contextlib import closing
from typing import Any

import torch
from pydantic import BaseModel, ValidationError

from avp.errors import InputError, unknown_name
from avp.files import atomic_path
from avp.processes import core_count
from avp.training.card import card
from avp.training.course import Course
from avp.training.export import Exporter, Weights, set_weights, weights_in, weights_of
from avp.training.folder import RunFolder, Standing
from avp.training.job import Cancelled, Job, Progress, Result
from avp.training.loop import Loop, seed_torch
from avp.training.methods import Method
from avp.training.trainer import Setup, Trainer
from avp.viewpoint.policy_file import PolicyFile, PolicyInfo

DEVICES = ("auto", "cpu", "cuda")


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
            course = self._method.course()(job, model, self._folder.prepared, self._tell)
            torch.set_num_threads(1)  # the networks are small, and sums must not depend on the cores
            seed_torch(job.seed)
            setup = Setup(course.scenes, job.seed, self._device, self._settings, self._start is not None)
            with closing(self._method.trainer()(setup)) as trainer:
                return self._train(trainer, course)

    def _train(self, trainer: Trainer, course: Course) -> Result:
        job, folder, steps = self._job, self._folder, self._job.steps or trainer.default_steps
        identity = self._identity | {"data": course.fingerprint, "number of steps": steps}
        standing = folder.standing(identity)
        examiner = course.examiner(trainer)
        if self._start:
            set_weights(trainer.network, weights_in(self._start, trainer.network))
        info = self._info(course)
        self._tell(Progress("preparing", 0, 0, note="Tracing the network"))
        exporter = Exporter(trainer, info)
        before = self._start or exporter.policy(weights_of(trainer.network), "in training")

        def validate(weights: Weights) -> Mapping[str, float]:
            return examiner.validate(exporter.policy(weights, "in training"))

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
        comparison = examiner.compare(
            before, after, lambda done, total: self._tell(Progress("reporting", done, total))
        )
        text = examiner.summary(comparison, self._start is not None, standing.best_step)
        with atomic_path(folder.card) as partial:
            hardware = _hardware(self._device)
            partial.write_text(card(job, info, course.validated_on, standing, hardware, text), "utf-8")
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
            against=examiner.against,
            summary=text,
        )

    def _info(self, course: Course) -> PolicyInfo:
        earlier = f"{self._start.info.learned_from}, then " if self._start else ""
        return PolicyInfo(
            method=self._job.method,
            model=course.model,
            settings=self._settings.model_dump(mode="json"),
            learned_from=earlier + course.learned_from,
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
