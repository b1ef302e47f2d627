"""A policy's card: how it was made and how it does. It is meant to be shared, so it holds no paths."""

import json
import shlex
import textwrap
from importlib.metadata import version
from pathlib import Path

from avp.training.folder import Standing
from avp.training.job import Job
from avp.viewpoint.policy_file import PolicyInfo


def card(
    job: Job, info: PolicyInfo, validated_on: str, standing: Standing, hardware: str, summary: str
) -> str:
    facts = {
        "learned from": info.learned_from,
        "validated on": validated_on,
        "data's fingerprint": standing.identity["data"],
        "keypoint model": info.model or "any",
        "seed": job.seed,
        "settings": json.dumps(info.settings),
        "steps": f"{standing.step}; the weights are those of step {standing.best_step}",
        "time": f"{standing.seconds / 60:.1f} minutes on {hardware}",
        "versions": f"avp {version('avp')}, PyTorch {version('torch')}",
    }
    # Names come from users, so they stay inside code blocks.
    return "\n\n".join(
        [
            f"# Policy card: {job.method}",
            _block(_command(job, standing.step)),
            _block("\n".join(f"{name:20}{fact}" for name, fact in facts.items())),
            "## Held-out error",
            _block(summary) + "\n",
        ]
    )


def _command(job: Job, steps: int) -> str:
    words = ["avp", "train", job.method, *(path.resolve().name for path in job.data)]
    if job.start_from:
        words += ["--from", Path(job.start_from).name]
    for name, value in job.settings.items():
        words += ["--set", f"{name}={value}"]
    return shlex.join([*words, "--steps", str(steps), "--seed", str(job.seed), "-o", "DIR"])


def _block(text: str) -> str:
    return textwrap.indent(text, "    ")
