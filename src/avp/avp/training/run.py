"""Train a policy, from data to an exported file and its report. Importing this needs no torch."""

from collections.abc import Callable
from dataclasses import replace
from importlib.util import find_spec

from avp.errors import InputError
from avp.training.job import Cancelled, Job, Progress, Result
from avp.training.methods import method_by_name

MOST_STEPS = 10**8
_LIBRARIES = ("torch", "gymnasium", "onnxscript", "safetensors", "tensorboard")


def train(
    job: Job,
    progress: Callable[[Progress], object] = lambda _: None,
    cancelled: Callable[[], bool] = lambda: False,
) -> Result:
    """Go on from the checkpoint in the job's folder, if there is one. Raises `Cancelled` when asked to."""
    method = method_by_name(job.method)
    if job.steps is not None and not 0 < job.steps <= MOST_STEPS:
        raise InputError(f"The number of steps must be from 1 to {MOST_STEPS:,}, not {job.steps}.")
    if job.seed < 0:
        raise InputError(f"The seed must be 0 or more, not {job.seed}.")
    if not job.data and method.needs_data:
        raise InputError("Name some data to train on.")
    for path in job.data:
        if not path.exists():
            raise InputError(f"There is no {path}.")
    if missing := [name for name in _LIBRARIES if not find_spec(name)]:
        raise InputError(
            f"Training needs {', '.join(missing)}. In the clone, run `make setup` or pip install '.[train]'."
        )

    from avp.training.sitting import Sitting

    def tell(news: Progress) -> None:
        progress(news)
        if cancelled():
            raise Cancelled

    job = _for_flight(job)
    return Sitting(job, method_by_name(job.method), tell).run()


def _for_flight(job: Job) -> Job:
    """To a user, scout is one policy. On flight bags it is its network for flight that trains."""
    from avp.training.inputs import sort_flight_bags
    from avp.viewpoint.flight_scout import FLIGHT_METHOD

    if job.method == "scout" and not sort_flight_bags(job.data)[1]:
        job = replace(job, method=FLIGHT_METHOD)
    if job.method == FLIGHT_METHOD and job.start_from == "scout":
        job = replace(job, start_from=FLIGHT_METHOD)
    return job
