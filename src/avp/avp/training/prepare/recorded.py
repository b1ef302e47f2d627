"""The plan for a recording. A job is one camera's part of a piece, so a worker holds one decoder."""

import logging
from collections.abc import Sequence
from functools import partial

import numpy as np

from avp.errors import InputError
from avp.fusion.observation import Observation
from avp.perception.detections import Detections
from avp.perception.estimator import PoseEstimator
from avp.recordings.prepared.description import INPUT_FILES, MOST_FRAMES, Description
from avp.recordings.prepared.piece import PreparedFrame
from avp.recordings.prepared.scene import FRAMES_A_PIECE
from avp.recordings.recording import Excerpt, Recording, Split
from avp.recordings.sampling import sample
from avp.training.prepare.plan import (
    Job,
    Networks,
    PiecePlan,
    ScenePlan,
    digest,
    digest_cameras,
    digest_files,
)

_log = logging.getLogger(__name__)


def plan_recording(
    recording: Recording, name: str, networks: Networks, fps: float, split: Split | None
) -> ScenePlan:
    streams = recording.streams
    if len(streams) == 1:  # said now, since the networks may take long over it
        _log.warning("%s has one camera, so no policy can train on it.", name)
    indexes = [stream.index() for stream in streams]
    stamps, rows = sample(recording, [index.stamps for index in indexes], fps)
    if len(stamps) > MOST_FRAMES:
        raise InputError(
            f"{name} would have {len(stamps)} frames, and {MOST_FRAMES} is the most. Lower --fps."
        )
    labels = recording.labels()
    used = networks if recording.has_images else None

    def piece(number: int) -> PiecePlan:
        span = slice(number * FRAMES_A_PIECE, (number + 1) * FRAMES_A_PIECE)
        taken = {
            column: each[each >= 0].tolist() for column, each in enumerate(rows[span].T) if each.max() >= 0
        }

        def assemble(results: Sequence[Sequence[Detections | None]]) -> list[PreparedFrame]:
            found = {
                column: dict(zip(taken[column], result, strict=True))
                for column, result in zip(taken, results, strict=True)
            }
            for column, by_row in found.items():
                if lost := [indexes[column].stamps[row] for row in by_row if by_row[row] is None]:
                    camera, times = streams[column].camera.name, ", ".join(f"{stamp:.2f}" for stamp in lost)
                    _log.warning("%s: leaving out the damaged frames of %s at %s s.", name, camera, times)
            frames = []
            for stamp, its_rows in zip(stamps[span].tolist(), rows[span].tolist(), strict=True):
                views = [
                    Observation(stamp, streams[column].posed(indexes[column].stamps[row]), detections)
                    for column, row in enumerate(its_rows)
                    if row >= 0 and (detections := found[column][row]) is not None
                ]
                if views:
                    frames.append(PreparedFrame(stamp, views, labels.at(stamp) if labels else None))
            return frames

        excerpts = {column: indexes[column].excerpt(each) for column, each in taken.items()}
        return PiecePlan(
            [Job(partial(_detect, excerpts[key]), used, len(taken[key])) for key in taken], assemble
        )

    description = Description(
        name=name,
        model=used.name if used else None,
        fps=min(fps, recording.fps),
        frames=len(stamps),
        simulated=recording.simulated,
        split=split,
        pieces=-(-len(stamps) // FRAMES_A_PIECE),
        origin={
            INPUT_FILES: digest_files(file for index in indexes for file in index.files),
            "labels": digest_files(labels.files) if labels else "none",
            "cameras": digest_cameras(stream.camera for stream in streams),
            "--fps": repr(float(fps)),
            "--input-fps": digest(round(stream.fps, 3) for stream in streams),
            "--model": used.identity() if used else "none",
        },
    )
    return ScenePlan(description, piece)


def _detect(excerpt: Excerpt, estimator: PoseEstimator) -> list[Detections | None]:
    """Image by image: a batch gains nothing on one core, and a view's result then depends on nothing else."""
    return [
        estimator.estimate_apart([content])[0] if isinstance(content, np.ndarray) else content
        for content in excerpt()
    ]
