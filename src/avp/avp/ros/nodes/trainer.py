"""Trains viewpoint policies, one goal at a time. It never changes the policy of another node."""

import math
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

from avp_interfaces.action import TrainPolicy
from pydantic import Field
from rclpy.action import ActionClient, ActionServer, CancelResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.task import Future

from avp.errors import InputError
from avp.ros import domain, names
from avp.ros.diagnostics import Diagnostics, Status
from avp.ros.parameters import NodeSettings, declare
from avp.ros.run import AvpNode, run
from avp.ros.stop_order import STOP_TIMEOUT
from avp.ros.training_process import Outcome, TrainingProcess
from avp.training.job import Job, Progress
from avp.training.methods import method_by_name

_TICK = 0.25  # s between feedback messages, at least
_LOG_PERIOD = 5.0  # s between lines of progress
_GRACE = STOP_TIMEOUT - 10  # s for a last checkpoint, which a starved run may not reach
_EXIT_STATUS = {"trained": 0, "cancelled": 0, "refused": 2, "failed": 1}


class Settings(NodeSettings):
    device: Literal["auto", "cpu", "cuda"] = "auto"
    """Where every goal trains. cpu leaves the GPU to a flight's networks."""
    nice: int = Field(default=19, ge=0, le=19)
    """19 trains only on the processor time that others leave over. 0 takes an equal share."""
    method: str = ""
    """scout, scout_flight, actor or pose_drl starts a goal at once, and exits at its end. Empty waits."""
    data: list[str] = Field(default=[])
    """That goal's recordings, bags or prepared folders."""
    output: str = ""
    """Its folder, for the policy, the card, the checkpoint and the curves."""
    start_from: str = ""
    """A policy that it fine-tunes, by name or as a file."""
    seed: int = Field(default=0, ge=0, lt=2**32)
    """Its seed."""
    steps: int = Field(default=0, ge=0, lt=2**32)
    """Its training steps. 0 takes the method's own number."""
    settings: list[str] = Field(default=[])
    """Its method's own settings, each as name=value."""

    def goal(self) -> TrainPolicy.Goal | None:
        fields = self.model_dump(exclude={"device", "nice"})
        return TrainPolicy.Goal(**fields) if any(fields.values()) else None

    def check(self) -> None:
        if goal := self.goal():
            _job(goal, self.device)


def _job(goal: TrainPolicy.Goal, device: str) -> Job:
    needs_data = not goal.method or method_by_name(goal.method).needs_data
    needed = ("method", "data", "output") if needs_data else ("output",)
    if missing := [name for name in needed if not getattr(goal, name)]:
        raise InputError(f"A training goal needs {' and '.join(missing)}.")
    data = [Path(path).expanduser() for path in goal.data]
    for text, path in zip(goal.data, data, strict=True):
        if not text or not path.exists():
            raise InputError(f"There is no data at {text!r}, seen from {Path.cwd()}.")
    if unnamed := [setting for setting in goal.settings if "=" not in setting]:
        raise InputError(f"A setting is written name=value, not {unnamed[0]!r}.")
    return Job(
        goal.method,
        data,
        Path(goal.output).expanduser(),
        start_from=goal.start_from or None,
        steps=goal.steps or None,
        seed=goal.seed,
        device=device,
        settings=dict(setting.split("=", 1) for setting in goal.settings),
    )


@dataclass
class _Run:
    handle: ServerGoalHandle
    process: TrainingProcess
    ended: Future
    reported: Progress | None = None


class TrainerNode(AvpNode):
    claims = domain.TRAINING

    def __init__(self) -> None:
        super().__init__("trainer")
        self._settings = declare(self, Settings)
        self._run: _Run | None = None
        self._stopping, self._last_result, self._last_status = False, "", 0
        self._kill_at = math.inf
        self._server = ActionServer(
            self,
            TrainPolicy,
            names.TRAIN_POLICY,
            self._result,
            handle_accepted_callback=self._start,
            cancel_callback=lambda handle: CancelResponse.ACCEPT,
        )
        # The launch's goal goes through the action too, so that others can follow and cancel it.
        self._own_goal = self._settings.goal()
        self._client = ActionClient(self, TrainPolicy, names.TRAIN_POLICY)
        self.create_timer(_TICK, self._tick)
        Diagnostics(self, self._status)
        if self._own_goal is None:
            self.get_logger().info(f"Waiting for goals on {names.TRAIN_POLICY}.")

    def on_stop(self) -> None:
        self._stopping, self._kill_at = True, time.monotonic() + _GRACE

    def _start(self, handle: ServerGoalHandle) -> None:
        """Every goal is accepted, because a rejection cannot carry a reason. A bad one is aborted."""
        ended = Future(executor=self.executor)
        try:
            if self._run:
                raise InputError(f"A goal is running, into {self._run.handle.request.output}. One at a time.")
            if self._stopping:
                raise InputError("The node is shutting down.")
            job = _job(handle.request, self._settings.device)
            self._run = _Run(handle, TrainingProcess(job, self._settings.nice), ended)
        except (InputError, OSError, RuntimeError) as error:  # the last for a ~user who does not exist
            ended.set_result(Outcome("refused", str(error)))
        handle.execute(partial(self._result, ended))

    def _tick(self) -> None:
        if self._run:
            self._follow(self._run)
        elif self._stopping:  # a tick after the last result, which has gone out by now
            self.finish(self._last_status)
        elif self._own_goal and self._client.server_is_ready():
            self._client.send_goal_async(self._own_goal)
            self._own_goal = None

    def _follow(self, run: _Run) -> None:
        outcome, progress = run.process.outcome, run.process.progress
        if progress and progress is not run.reported:
            run.reported = progress
            feedback = TrainPolicy.Feedback(
                stage=progress.stage,
                done=float(progress.done),
                total=float(progress.total),
                error_mm=math.nan if progress.error_mm is None else float(progress.error_mm),
            )
            run.handle.publish_feedback(feedback)
            self.get_logger().info(f"{self._activity()}.", throttle_duration_sec=_LOG_PERIOD)
        if outcome:
            self._run = None
            run.ended.set_result(outcome)
        elif time.monotonic() > self._kill_at:
            run.process.kill()
        elif self._stopping or run.handle.is_cancel_requested:
            run.process.cancel()

    async def _result(self, ended: Future, handle: ServerGoalHandle) -> TrainPolicy.Result:
        outcome: Outcome = await ended
        if outcome.status == "trained":
            handle.succeed()
        elif handle.is_cancel_requested:
            handle.canceled()
        else:
            handle.abort()
        if _EXIT_STATUS[outcome.status]:
            self.get_logger().error(outcome.message)
        else:
            self.get_logger().info(outcome.message)
        self._last_result = outcome.policy or outcome.message
        if self._run is None and handle.request == self._settings.goal():
            self._stopping, self._last_status = True, _EXIT_STATUS[outcome.status]
        return TrainPolicy.Result(
            policy=outcome.policy,
            message=outcome.message,
            error_before_mm=float(outcome.before_mm),
            error_after_mm=float(outcome.after_mm),
            error_greedy_mm=float(outcome.greedy_mm),
        )

    def _activity(self) -> str:
        if self._run is None:
            return "Waiting for a goal"
        if (progress := self._run.reported) is None:
            return "Starting"
        error = "" if progress.error_mm is None else f", {progress.error_mm:.0f} mm on the validation data"
        doing = progress.note or progress.stage.capitalize()
        return f"{doing}: {progress.done:.0f} of {progress.total:.0f}{error}" if progress.total else doing

    def _status(self) -> Status:
        return Status(self._activity(), {"last_result": self._last_result})


def main() -> None:
    run(TrainerNode)
