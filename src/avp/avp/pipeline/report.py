"""A reconstruction as one HTML page, which needs no network and stays small however long the recording."""

import json
import math
from base64 import b64encode
from collections.abc import Sequence
from hashlib import sha256
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

import numpy as np

from avp.files import atomic_path
from avp.geometry.camera import Camera
from avp.geometry.skeleton import BONES, Skeletons
from avp.pipeline.check.findings import CameraQuality
from avp.pipeline.reconstruct import Reconstruction
from avp.recordings.drawing import track_colour
from avp.recordings.marker_table import presences
from avp.recordings.recording import Recording
from avp.recordings.scene_view import Stage

FORMAT_VERSION = 1
MOST_FRAMES, MOST_POSES = 9_000, 30_000  # that can be played: 5 MB
MOST_COLUMNS = 400  # of the chart of views
MOST_CAMERA_POSES = 6_000  # of all moving cameras together
_MISSING = -32_768  # in place of a joint's millimetres


def write_report(path: Path, result: Reconstruction) -> None:
    parts = {
        kind: (files("avp") / f"data/report.{kind}").read_text("utf-8") for kind in ("html", "css", "js")
    }
    # With no "<" in it, no name can end the element. The script shows names through textContent alone.
    data = json.dumps(_contents(path, result), allow_nan=False).replace("<", "\\u003c")
    digest = b64encode(sha256(parts["js"].encode()).digest()).decode()
    page = Template(parts["html"]).substitute(style=parts["css"], script=parts["js"], data=data, hash=digest)
    with atomic_path(path) as partial:
        partial.write_text(page, "utf-8", newline="")


def _contents(path: Path, result: Reconstruction) -> dict[str, Any]:
    frames, recording = result.frames, result.recording
    stamps, tracks = presences(frames)
    poses = sum(track.count for track in tracks.values())
    step = max(math.ceil(max(len(frames) / MOST_FRAMES, poses / MOST_POSES)), 1)
    times = stamps - stamps[:1]
    stage = Stage.around(np.array([camera.position for camera in recording.cameras]), frames)
    notes = list(result.notes)
    if not tracks:
        notes.append("Nobody was found.")
    if result.skipped_views:
        notes.append(f"{result.skipped_views} views could not be read, and were skipped.")
    if not result.complete:
        notes.append("The recording broke off. This is the part before that.")
    columns = np.array_split(result.chosen, max(min(len(result.chosen), MOST_COLUMNS), 1))
    shares = np.array([column.sum(axis=0) / max(len(column), 1) for column in columns]).T
    return {
        "format_version": FORMAT_VERSION,
        "title": path.stem,
        "frames": len(frames),
        "people": len(tracks),
        "seconds": float(times.max(initial=0)),
        "views_per_frame": result.views_per_frame,
        "device": result.device,
        "ms_per_frame": sum(result.ms_per_frame.values()),
        "notes": notes,
        "stage": {"centre": stage.centre.tolist(), "points": stage.points.tolist(), "azimuth": stage.azimuth},
        "bones": BONES,
        "step": step,
        "times": times[::step].round(4).tolist(),
        **_playback(frames, step),
        "cameras": [
            {
                **_quality(camera.name, result),
                "used": float(result.chosen[:, index].sum() / max(len(frames), 1)),
                "shares": _packed(np.ceil(255 * shares[index]), "u1"),
                "chosen": _packed(np.packbits(result.chosen[::step, index]), "u1"),
                "frusta": _packed([_frustum(each) for each in _track(camera, recording, stamps)], "<f4"),
            }
            for index, camera in enumerate(recording.cameras)
        ],
    }


def _playback(frames: Sequence[Skeletons], step: int) -> dict[str, Any]:
    """Each pose is a point near it, and its joints' whole millimetres from there."""
    counts, ids, origins, offsets = [], [], [], []
    for row in range(0, len(frames), step):
        frame = frames[row]
        known = np.isfinite(frame.joints)
        origin = np.where(known, frame.joints, 0).sum(axis=1) / np.maximum(known.sum(axis=1), 1)
        millimetres = np.round(1000 * (frame.joints - origin[:, None])).clip(_MISSING + 1, -_MISSING - 1)
        counts.append(len(frame))
        ids += frame.ids.tolist()
        origins += list(origin)
        offsets += list(np.where(known, millimetres, _MISSING).astype(np.int16))
    return {
        "counts": counts,
        "ids": _packed(ids, "<i4"),
        "colours": {track: track_colour(track) for track in set(ids)},
        "origins": _packed(origins, "<f4"),
        "offsets": _packed(offsets, "<i2"),
    }


def _quality(name: str, result: Reconstruction) -> dict[str, Any]:
    quality = next((each for each in result.cameras if each.name == name), CameraQuality(name))
    verdict: str = quality.verdict
    if name in result.left_out:
        verdict = "left out"
    elif name in result.shifted:
        verdict = "corrected"
    error, matched = quality.error_px, quality.matched
    return {
        "name": name,
        "verdict": verdict,
        "remark": f"It {quality.fault.text}." if quality.fault else "",
        "error_px": float(error) if math.isfinite(error) else None,
        "matched": float(matched) if math.isfinite(matched) else None,
    }


def _track(camera: Camera, recording: Recording, stamps: np.ndarray) -> list[Camera]:
    """A fixed camera once, and a moving one at even steps through the frames."""
    moving = {stream.camera.name: stream for stream in recording.streams if stream.camera_at}
    if camera.name not in moving or not len(stamps):
        return [camera]
    rows = np.linspace(0, len(stamps) - 1, min(len(stamps), MOST_CAMERA_POSES // len(moving))).round()
    stream = moving[camera.name]
    own = stream.index().stamps  # at any other stamp it may have no pose
    nearest = np.interp(stamps[rows.astype(int)], own, np.arange(len(own))).round().astype(int)
    return [stream.posed(stamp) for stamp in own[nearest].tolist()]


def _frustum(camera: Camera) -> np.ndarray:
    """Its centre, then the directions of its image's corners."""
    left, top, right, bottom = np.nan_to_num(camera.intrinsics.bounds).clip(-2, 2)  # a fisheye has no bounds
    corners = np.array([[left, top, 1], [right, top, 1], [right, bottom, 1], [left, bottom, 1]])
    return np.vstack([camera.position, corners @ camera.rotation.T / np.linalg.norm(corners[0])])


def _packed(values: Any, dtype: str) -> str:
    return b64encode(np.asarray(values, dtype).tobytes()).decode()
