"""The scenes to evaluate on: held-out simulated ones, or pieces of the user's."""

import hashlib
import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

import avp
from avp.errors import InputError
from avp.geometry.camera import Camera
from avp.recordings.calibration.read import read_rig
from avp.recordings.prepared.scene import FRAMES_A_PIECE, Scene, read_scenes
from avp.sim.captured import Clip
from avp.sim.clips import read_clips
from avp.training.prepare.run import PrepareSettings, prepare_simulated
from avp.training.prepare.work import Progress
from avp.training.simulated import SUBJECTS, SimulatedScene

_log = logging.getLogger(__name__)

_CMU_MOTION = "cmu_mocap/joints15.npz"  # under AVP_DATA
#: All in the package that a simulated scene's detections depend on.
_SOURCES = (
    "data/human.npz",
    "data/models.json",
    "geometry/*.py",
    "inference/*.py",
    "perception/*.py",
    "recordings/prepared/piece.py",
    "sim/*.py",
    "sim/shaders/*",
    "training/simulated.py",
)


@dataclass(frozen=True)
class SceneSet:
    scenes: Sequence[Scene]  # each is one active-sequence, with labels and views in every frame
    source: str  # in words


def simulated_scenes(
    count: int,
    calibration: Path | None,
    motion: Sequence[Path],
    chosen_clips: Sequence[str] | None,
    device: str,
    progress: Progress,
    units: str | None = None,
    up: str | None = None,
) -> SceneSet:
    """Prepared at first use, and then kept in the user's cache."""
    rig = read_rig(calibration, units, up) if calibration else None
    clips, moves = _motion(motion, chosen_clips)
    scenes = [SimulatedScene("test", number, clips or None, rig or "builtin") for number in range(count)]
    folder = user_cache_path("avp") / "scenes" / _key(rig or [], clips, device)
    prepared = prepare_simulated(scenes, folder, PrepareSettings(device=device), progress)
    dome = f"the dome of {calibration.name}" if calibration else "the built-in dome"
    return SceneSet([Scene.read(path) for path in prepared.scenes], f"held out, in {dome}, with {moves}")


def _motion(paths: Sequence[Path], chosen: Sequence[str] | None) -> tuple[dict[str, Clip], str]:
    if paths or chosen is not None:
        clips = read_clips(paths, chosen)
        return clips, f"{len(clips)} clips of motion from {', '.join(path.name for path in paths)}"
    data = os.environ.get("AVP_DATA")
    if data and (file := Path(data).expanduser() / _CMU_MOTION).is_file():
        return read_clips([file], SUBJECTS["test"]), "the motion of held-out CMU subjects"
    return {}, f"built-in motion, which training used too (AVP_DATA has no {_CMU_MOTION})"


def _key(rig: Sequence[Camera], clips: Mapping[str, Clip], device: str) -> str:
    digest, package = hashlib.sha256(device.encode()), Path(avp.__file__).parent
    for pattern in _SOURCES:
        for path in sorted(package.glob(pattern)):
            digest.update(path.read_bytes())
    for camera in rig:
        lens = camera.intrinsics
        digest.update(repr((camera.name, lens.width, lens.height, lens.fisheye)).encode())
        digest.update(lens.K.tobytes() + lens.distortion.tobytes() + camera.T_world_camera.tobytes())
    for name, clip in clips.items():
        digest.update(repr((name, clip.fps, clip.joints.shape)).encode() + clip.joints.tobytes())
    return digest.hexdigest()[:16]


def prepared_scenes(folders: Sequence[Path], most: int) -> SceneSet:
    """Active-sequences of ten frames, as the papers cut them, spread evenly over the folders' scenes."""
    where = ", ".join(map(str, folders))
    found = read_scenes(folders)
    if not found:
        raise InputError(f"There is no prepared scene in {where}. `avp prepare` makes them from recordings.")
    held_out = [scene for scene in found if scene.description.split not in ("train", "val")]
    if held_out and len(held_out) < len(found):
        _log.warning("Leaving out %d scenes that are for training or validation.", len(found) - len(held_out))
    pieces = [(scene, start) for scene in held_out or found for start in range(0, len(scene), FRAMES_A_PIECE)]
    scenes = []
    for stretch in np.array_split(np.arange(len(pieces)), max(min(most, len(pieces)), 1)):
        usable = (piece for index in stretch if (piece := _labelled_piece(*pieces[index])) is not None)
        if (first := next(usable, None)) is not None:
            scenes.append(first)
    if not scenes:
        raise InputError(f"No scene in {where} has labelled people, so there is nothing to score against.")
    return SceneSet(scenes, f"from {where}" + ("" if held_out else ", not held out from training"))


def _labelled_piece(scene: Scene, start: int) -> Scene | None:
    frames = [frame for frame in scene.frames(start, start + FRAMES_A_PIECE) if frame.labels is not None]
    frames = [frame for frame in frames if frame.views]
    if not any(frame.labels for frame in frames):
        return None
    return Scene.of(scene.description.model_copy(update={"frames": len(frames)}), frames)
