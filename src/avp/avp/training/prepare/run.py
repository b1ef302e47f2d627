"""Prepare recordings, or simulated scenes, into a store.

The work is done in spawned processes, so a script that calls this needs `if __name__ == "__main__":`.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from avp.errors import InputError
from avp.inference.catalog import KEYPOINT_MODELS
from avp.inference.session import candidate_devices
from avp.perception.networks import check_networks
from avp.pipeline.scale import settled
from avp.recordings.habitat import is_habitat
from avp.recordings.layout import session_folder
from avp.recordings.open import open_recording
from avp.recordings.panoptic import split_of
from avp.recordings.prepared.store import SceneWriter, locked
from avp.recordings.recording import Split
from avp.recordings.world import World
from avp.training.prepare.plan import Networks, ScenePlan
from avp.training.prepare.recorded import plan_recording
from avp.training.prepare.work import Gap, Progress, fill
from avp.training.prepare.workers import open_workers

if TYPE_CHECKING:
    from avp.training.simulated import SimulatedScene

FPS = 2.0  # the papers'
_FPS_RANGE = (0.001, 1000.0)


@dataclass(frozen=True)
class PrepareSettings:
    model: str = "full"
    device: str = "auto"
    scheduler: str | None = None  # a Dask scheduler's address; None for this machine's cores

    def networks(self) -> Networks:
        check_networks(self.model, None)
        if not self.scheduler:  # a cluster's devices are not ours
            candidate_devices(self.device)
        listed = self.model in KEYPOINT_MODELS
        return Networks(self.model if listed else str(Path(self.model).expanduser().absolute()), self.device)


@dataclass(frozen=True)
class Prepared:
    scenes: list[Path]  # folders, in the order of the inputs
    rooms: list[Path]
    frames: int  # of all scenes
    new_frames: int  # that this run added
    foretold_seconds: float  # for the work after the timed sample
    worlds: Mapping[str, World] = field(default_factory=dict)  # each recording's unit and up, by its name


@contextmanager
def quietly(_description: str, _total: float | None) -> Iterator[Callable[..., None]]:
    yield lambda _steps=1: None


_DEFAULTS = PrepareSettings()


def prepare_recordings(
    inputs: Sequence[Path],
    store: Path,
    settings: PrepareSettings = _DEFAULTS,
    progress: Progress = quietly,
    *,
    fps: float = FPS,
    input_fps: float | None = None,
    calibration: Path | None = None,
    cameras: Sequence[str] | None = None,
    pose_topic: str | None = None,
    split: Split | None = None,
    units: str | None = None,
    up: str | None = None,
) -> Prepared:
    """Every input is checked before any work. Without `split`, Panoptic's sequences get the papers'."""
    if not _FPS_RANGE[0] <= fps <= _FPS_RANGE[1]:
        raise InputError(f"--fps must be from {_FPS_RANGE[0]:g} to {_FPS_RANGE[1]:g}, not {fps:g}.")
    networks, named = settings.networks(), _named(inputs, store)
    rooms = {store / name: path for name, path in named.items() if is_habitat(path)}
    if rooms and split not in (None, "train"):
        raise InputError(
            f"{next(iter(rooms)).name} is a room, and rooms train. It cannot have --split {split}."
        )
    plans, worlds = [], {}
    with progress("Opening the inputs", len(named)) as advance:
        for name, path in named.items():
            if store / name not in rooms:
                recording = open_recording(
                    path,
                    calibration,
                    cameras,
                    fps=input_fps,
                    fps_option="--input-fps",
                    pose_topic=pose_topic,
                    units=units,
                    up=up,
                )
                recording = settled(recording, networks.model, "cpu")  # the workers get the GPU's memory
                worlds[name] = recording.world
                its_split = split or split_of(session_folder(path).name)
                plans.append(plan_recording(recording, name, networks, fps, its_split))
            advance(1)
    return replace(_prepare(plans, rooms, store, settings.scheduler, progress, "views"), worlds=worlds)


def prepare_simulated(
    scenes: Sequence[SimulatedScene],
    store: Path,
    settings: PrepareSettings = _DEFAULTS,
    progress: Progress = quietly,
) -> Prepared:
    from avp.training.prepare.simulated import plan_simulated  # the simulator is an optional extra

    networks = settings.networks()
    if len({scene.name for scene in scenes}) < len(scenes):
        raise InputError("Two simulated scenes have one name. Prepare each rig into a folder of its own.")
    return _prepare(
        [plan_simulated(scene, networks) for scene in scenes],
        {},
        store,
        settings.scheduler,
        progress,
        "frames",
    )


def _prepare(
    plans: Sequence[ScenePlan],
    rooms: dict[Path, Path],
    store: Path,
    scheduler: str | None,
    progress: Progress,
    unit: str,
) -> Prepared:
    with ExitStack() as stack:
        with progress(f"Looking for earlier work in {store}", len(plans)) as advance:
            stack.enter_context(locked(store, lambda: advance(0)))
            writers = []
            for plan in plans:
                writers.append(SceneWriter(store / plan.description.name, plan.description))
                advance(1)
        if rooms:
            from avp.training.prepare.rooms import plan_room  # it loads Numba

            for make_room in [plan_room(source, folder) for folder, source in rooms.items()]:
                make_room(progress)
        gaps = [
            Gap(writer, number, plan.piece(number))
            for writer, plan in zip(writers, plans, strict=True)
            for number in writer.missing
        ]
        jobs = [job for gap in gaps for job in gap.plan.jobs]
        workers = stack.enter_context(open_workers(scheduler, len(jobs))) if jobs else None
        for writer in writers:
            writer.begin()
        before = sum(writer.frames for writer in writers)
        foretold = fill(gaps, workers, progress, unit) if workers else 0.0
    frames = sum(writer.frames for writer in writers)
    return Prepared([writer.folder for writer in writers], list(rooms), frames, frames - before, foretold)


def _named(inputs: Sequence[Path], store: Path) -> dict[str, Path]:
    """Each input by its name in the store: its own, after its parent's where two would clash."""
    paths = {path.expanduser().resolve(): path.expanduser() for path in inputs}
    if store.resolve() in paths:
        raise InputError(f"{store} is an input. Prepare into another folder.")
    homes = {
        path: resolved.with_suffix("") if path.is_file() else session_folder(path)
        for resolved, path in paths.items()
    }
    uses = Counter(home.name for home in homes.values())
    named: dict[str, Path] = {}
    for path, home in homes.items():
        if not path.exists():
            raise InputError(f"The recording {path} does not exist.")
        name = home.name if uses[home.name] == 1 else f"{home.parent.name}-{home.name}"
        if named.setdefault(name, path) != path:
            raise InputError(f"{named[name]} and {path} would both be {name}. Prepare them into two folders.")
    return named
