"""From a recording to skeletons, and on to any output."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np

from avp.api.keypoints import Network, NetworkStage
from avp.errors import InputError
from avp.geometry.skeleton import Skeletons
from avp.pipeline import reconstruct as pipeline
from avp.pipeline.outputs import write_output
from avp.recordings import exports
from avp.recordings.open import open_recording
from avp.recordings.recording import Recording
from avp.viewpoint.rig import RigPolicy, Situation


@dataclass(frozen=True, eq=False)
class Result:
    """People's 3d poses, in metres and seconds, with z up."""

    details: pipeline.Reconstruction = field(repr=False)

    @property
    def frames(self) -> Sequence[Skeletons]:
        """One for each instant, read from disk on demand."""
        return self.details.frames

    @cached_property
    def stamps(self) -> np.ndarray:
        return np.fromiter((frame.stamp for frame in self.frames), float)

    @cached_property
    def track_ids(self) -> np.ndarray:
        return exports.track_ids(self.frames)

    @cached_property
    def joints(self) -> np.ndarray:
        """(frames, tracks, 17, 3) in memory; NaN where a track is absent."""
        return np.array([exports.by_track(frame, "joints", self.track_ids) for frame in self.frames])

    def save(self, path: str | Path) -> list[Path]:
        """In the format of the suffix. Returns the files written: a TRC holds one person."""
        path = Path(path).expanduser()
        exports.check_output(path, self.details.recording.inputs)
        return write_output(path, self.details)


def reconstruct(
    source: str | Path | Recording,
    *,
    views: int | Literal["auto", "all"] = "all",
    policy: str | Path | RigPolicy | None = None,
    model: str | Path | Network = "full",
    detector: str | Path | None = None,
    device: str = "auto",
    fusion: str = "filter",
    causal: bool = False,
    seed: int = 0,
    on_frame: Callable[[], None] | None = None,
    spool_folder: str | Path | None = None,
) -> Result:
    """What `avp reconstruct` does, with its options. For those on input, pass what `open_recording` gives."""
    if not isinstance(source, str | Path | Recording):
        raise InputError("The source is a path or a Recording. For an array, see avp.from_keypoints.")
    if not isinstance(views, int) and views not in ("auto", "all"):
        raise InputError(f"views must be a number from 1 up, 'auto' or 'all', not {views!r}.")
    settings = pipeline.ReconstructSettings(
        views=None if views == "all" else views,
        policy=str(policy) if isinstance(policy, str | Path) else policy and _Checked(policy),
        model=str(model) if isinstance(model, str | Path) else NetworkStage(model),
        detector=Path(detector) if detector else None,
        device=device,
        fusion=fusion,
        causal=causal,
        seed=seed,
    )
    recording = source if isinstance(source, Recording) else open_recording(source)
    folder = Path(spool_folder) if spool_folder else None
    return Result(pipeline.reconstruct(recording, settings, lambda _: nullcontext(on_frame), folder))


class _Checked:
    """A user's policy. A wrong choice would otherwise pass for a view, or for "enough"."""

    def __init__(self, policy: RigPolicy) -> None:
        if isinstance(policy, type) or not hasattr(policy, "choose"):
            raise InputError(f"A policy is a name, a file or an object with choose(). This is {policy!r}.")
        self._policy = policy

    def choose(self, situation: Situation) -> int | None:
        choice = self._policy.choose(situation)
        free = [index for index in range(len(situation.cameras)) if index not in situation.taken]
        if choice is None and situation.may_stop:
            return None
        if not isinstance(choice, int | np.integer) or choice not in free:
            raise InputError(f"The policy chose {choice!r}, and the cameras not yet taken are {free}.")
        return int(choice)
