"""A training run in a process of its own, which yields the processor and the memory to a flight.

The job goes in as a line of JSON, and progress and the outcome come back as such lines. Closing the input
cancels the run, so it also stops at a checkpoint when the node is killed.
"""

import json
import os
import select
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from dataclasses import asdict, dataclass
from math import nan
from pathlib import Path
from typing import Any, Literal

from avp.errors import InputError
from avp.training.job import Cancelled, Job, Progress

_FIRST_TO_GO = ("choom", "-n", "1000", "--")  # when memory runs out


@dataclass(frozen=True)
class Outcome:
    status: Literal["trained", "cancelled", "refused", "failed"]
    message: str
    policy: str = ""
    before_mm: float = nan
    after_mm: float = nan
    greedy_mm: float = nan


class TrainingProcess:
    def __init__(self, job: Job, nice: int) -> None:
        self.progress: Progress | None = None
        self.outcome: Outcome | None = None  # set once the run is over
        self._child = subprocess.Popen(
            ["nice", "-n", str(nice), *_FIRST_TO_GO, sys.executable, "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={"OMP_NUM_THREADS": "1", **os.environ},
            start_new_session=True,  # Ctrl-C is for the node, which then cancels
        )
        # Desktop kernels share the processor equally among sessions, unless a session has a niceness too.
        with suppress(OSError):
            Path(f"/proc/{self._child.pid}/autogroup").write_text(str(nice))
        assert self._child.stdin
        self._input = self._child.stdin
        self._input.write(f"{json.dumps(asdict(job), default=str)}\n".encode())
        self._input.flush()
        threading.Thread(target=self._listen, daemon=True).start()

    def cancel(self) -> None:
        self._input.close()

    def kill(self) -> None:
        """For a run that does not get to its next checkpoint in time. The outcome does not wait for it."""
        with suppress(ProcessLookupError):
            os.killpg(self._child.pid, signal.SIGKILL)
        self.outcome = Outcome(
            "cancelled", "Stopped by force. The same goal resumes from the last checkpoint."
        )

    def _listen(self) -> None:
        outcome = None
        with self._child as child:
            for fields in map(json.loads, child.stdout or ()):
                if "stage" in fields:
                    self.progress = Progress(**fields)
                else:
                    outcome = Outcome(**fields)
        cause = f"status {child.returncode}" if child.returncode >= 0 else f"signal {-child.returncode}"
        failure = f"Training ended with {cause}: see the node's output. The same goal resumes it."
        self.outcome = self.outcome or outcome or Outcome("failed", failure)


def main() -> None:
    answers = os.dup(sys.stdout.fileno())
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # libraries print too, some as they are imported
    from avp.training.run import train

    def send(value: Any) -> None:
        with suppress(BrokenPipeError):  # the node has gone, and the checkpoint is still to be written
            os.write(answers, f"{json.dumps(asdict(value), default=float)}\n".encode())

    fields = json.loads(sys.stdin.readline())
    job = Job(**fields | {"data": [Path(each) for each in fields["data"]], "output": Path(fields["output"])})
    try:
        result = train(job, progress=send, cancelled=lambda: bool(select.select([sys.stdin], [], [], 0)[0]))
    except Cancelled:
        send(Outcome("cancelled", "Stopped early. The same goal resumes it."))
    except (InputError, OSError) as error:
        send(Outcome("refused", str(error)))
    else:
        errors = result.before_mm, result.after_mm, result.greedy_mm
        send(Outcome("trained", result.summary, str(result.policy.absolute()), *errors))


if __name__ == "__main__":
    main()
