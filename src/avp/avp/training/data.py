"""The scenes of a training job: read, prepared first where they are raw, and checked against the method."""

import hashlib
import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from avp.errors import InputError
from avp.recordings.prepared.description import INPUT_FILES
from avp.recordings.prepared.room import read_rooms
from avp.recordings.prepared.scene import FRAMES_A_PIECE, Scene, read_scenes
from avp.training.inputs import sort_inputs
from avp.training.job import Job, Progress
from avp.training.methods import WHICH_DATA, Method
from avp.training.split import LEAST_FRAMES

_SCENES_A_ROOM = 24  # four rounds of 1 to 6 people
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Data:
    scenes: list[Scene]
    fingerprint: str  # of their contents: it outlasts a move, and the order does not count
    model: str | None  # the keypoint network, if the method depends on it


def load_data(
    job: Job, method: Method, model: str | None, store: Path, tell: Callable[[Progress], None]
) -> Data:
    """Raw recordings are prepared into `store`. `model` is that of the policy to be fine-tuned."""
    folders, raw = sort_inputs(job.data)
    if raw:
        folders += _prepare(raw, store, model, tell)
    scenes, rooms = read_scenes(folders), read_rooms(folders)
    flaws = []
    for done, room in enumerate(rooms):
        if method.takes_rooms:
            from avp.training.room_scenes import scenes_in  # loads the simulator

            tell(Progress("preparing", done, len(rooms), note="Putting people into rooms"))
            scenes += scenes_in(room, _SCENES_A_ROOM, job.seed)
        else:
            flaws.append(f"{room.name} is a room, without people")

    digests: dict[Scene, bytes] = {}
    for done, scene in enumerate(scenes):
        tell(Progress("preparing", done, len(scenes), note="Reading scenes"))
        digest, flaw = _inspect(scene, method)
        if flaw:
            flaws.append(f"{scene.description.name} {flaw}")
        else:
            digests[scene] = digest
    scenes = sorted(_without_repeats(digests, flaws), key=digests.__getitem__)
    if not scenes:
        raise InputError(
            f"{job.method} cannot train on this: {_some(flaws) or 'it has no scenes'}. {WHICH_DATA}"
        )
    if flaws:
        _log.warning("Left out: %s.", _some(flaws))

    named = [(scene.description.name, scene.description.split) for scene in scenes]
    fingerprint = hashlib.sha256(repr(([digests[scene] for scene in scenes], named)).encode()).hexdigest()[
        :16
    ]
    return Data(scenes, fingerprint, _one_model(job, scenes, model) if method.reads_features else None)


def _without_repeats(digests: Mapping[Scene, bytes], flaws: list[str]) -> Iterator[Scene]:
    """A recording that is given twice, even at two rates, could both train and be held out."""

    def rank(scene: Scene) -> tuple:
        held_out = ("test", "val", None, "train").index(scene.description.split)
        return held_out, -len(scene), digests[scene], scene.description.name

    names: dict[bytes | str, str] = {}  # of the scenes so far, by their contents and by their input's files
    for scene in sorted(digests, key=rank):
        marks = digests[scene], scene.description.origin.get(INPUT_FILES, digests[scene])
        if twin := next((names[mark] for mark in marks if mark in names), None):
            flaws.append(f"{scene.description.name} is another copy of {twin}")
        else:
            names |= dict.fromkeys(marks, scene.description.name)
            yield scene


def _prepare(
    raw: Sequence[Path], store: Path, model: str | None, tell: Callable[[Progress], None]
) -> list[Path]:
    from avp.training.prepare.run import PrepareSettings, prepare_recordings

    @contextmanager
    def progress(description: str, total: float | None) -> Iterator[Callable[..., None]]:
        done = 0.0

        def advance(steps: float = 1) -> None:
            nonlocal done
            done += steps
            tell(Progress("preparing", done, total or 0, note=description))

        advance(0)
        yield advance

    settings = PrepareSettings(model) if model else PrepareSettings()
    try:
        prepared = prepare_recordings(raw, store, settings, progress)
    except InputError as error:
        if " --" not in str(error):
            raise
        raise InputError(f"{error} That is an option of `avp prepare`: run it first.") from error
    return [*prepared.scenes, *prepared.rooms]


def _inspect(scene: Scene, method: Method) -> tuple[bytes, str | None]:
    """A digest of what is in it, and why the method cannot use it, if it cannot."""
    digest, most_views, most_sightings, features = hashlib.sha256(), 0, 0, True
    for start in range(0, len(scene), FRAMES_A_PIECE):
        for frame in scene.frames(start, start + FRAMES_A_PIECE):
            found = [view for view in frame.views if len(view.detections)]
            most_views, most_sightings = max(most_views, len(frame.views)), max(most_sightings, len(found))
            for view in found:
                features &= view.detections.features is not None
                digest.update(view.detections.keypoints.tobytes() + view.camera.T_world_camera.tobytes())
            if frame.labels is not None:
                digest.update(frame.labels.joints.tobytes())
    flaws = {
        f"has fewer than {LEAST_FRAMES} frames": len(scene) < LEAST_FRAMES,
        "has one camera, so there is no view to choose": most_views < 2,
        "has nobody in view": not most_sightings,
        "has nobody whom two cameras see at once": most_sightings < 2,
        # A bag of keypoints may have features, but does not say which network's they are.
        "has keypoints, but not the features that a built-in network takes from images": (
            method.reads_features and not (features and scene.description.model)
        ),
    }
    return digest.digest(), next((flaw for flaw, present in flaws.items() if present), None)


def _one_model(job: Job, scenes: Sequence[Scene], wanted: str | None) -> str | None:
    sources = {scene.description.model: scene.description.name for scene in scenes}
    if wanted:
        sources[wanted] = str(job.start_from)
    if len(sources) > 1:
        models = "; ".join(f"{source} is of {model}" for model, source in sources.items())
        raise InputError(
            f"{job.method} reads one keypoint network's features, but {models}. "
            f"Prepare all data with the same --model. {WHICH_DATA}"
        )
    return next(iter(sources))


def _some(flaws: Sequence[str], most: int = 3) -> str:
    return "; ".join(flaws[:most]) + f"; and {len(flaws) - most} more" * (len(flaws) > most)
