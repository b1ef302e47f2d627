"""What there is to do for a scene: pieces, each put together from jobs that may run anywhere."""

import hashlib
import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from avp.geometry.camera import Camera
from avp.inference.catalog import KEYPOINT_MODELS
from avp.perception.estimator import PoseEstimator
from avp.recordings.prepared.description import Description
from avp.recordings.prepared.piece import PreparedFrame, camera_numbers


@dataclass(frozen=True)
class Networks:
    model: str  # a listed name, or a file's absolute path
    device: str

    @property
    def name(self) -> str:
        return Path(self.model).name

    def identity(self) -> str:
        return self.model if self.model in KEYPOINT_MODELS else digest([Path(self.model).read_bytes()])

    def estimator(self) -> PoseEstimator:
        """Loaded once for each thread that works."""
        return _estimator(self, threading.get_ident())


@cache
def _estimator(networks: Networks, _thread: int) -> PoseEstimator:
    return PoseEstimator(networks.model, networks.device, threads=1)


@dataclass(frozen=True, eq=False)
class Job:
    """Sent to a worker, which needs no access to the store."""

    work: Callable[[Any], Any]  # takes the estimator, or None if `networks` is
    networks: Networks | None
    size: int  # in views of a recording, or frames of a simulated scene


@dataclass(frozen=True, eq=False)
class PiecePlan:
    jobs: Sequence[Job]
    assemble: Callable[[Sequence[Any]], Sequence[PreparedFrame]]  # from the jobs' results, in their order


@dataclass(frozen=True, eq=False)
class ScenePlan:
    description: Description
    piece: Callable[[int], PiecePlan]


def digest(parts: Iterable[object]) -> str:
    hashed = hashlib.sha256()
    for part in parts:
        hashed.update(hashlib.sha256(part if isinstance(part, bytes) else repr(part).encode()).digest())
    return hashed.hexdigest()[:32]


def digest_files(files: Iterable[Path]) -> str:
    """By name, size and time of change: reading a terabyte of video would take longer than many runs."""
    statuses = ((file.name, file.stat()) for file in files)
    return digest((name, status.st_size, status.st_mtime_ns) for name, status in statuses)


def digest_cameras(cameras: Iterable[Camera]) -> str:
    """Rounded, because the last digits differ between machines."""
    return digest((camera.name, (camera_numbers(camera).round(6) + 0.0).tolist()) for camera in cameras)
