"""A network in the one form that every back end takes."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

#: A GPU tunes its kernels, or captures a graph, for each batch size. So batches are padded to one of a few.
GPU_BATCHES = (1, 8, 32, 128)
BATCH_PIXELS = 128 * 256 * 256  # at most, which bounds the memory that a network with a large input takes


@dataclass(frozen=True)
class Network:
    """An ONNX model whose one input is `images`, (batch, height, width, 3) uint8 RGB."""

    path: Path  # where it came from, for messages
    contents: bytes = field(repr=False)
    height: int  # px
    width: int  # px
    batch: int | None = None  # the only batch size that it takes, if that axis is fixed

    @classmethod
    def from_file(cls, path: Path, side: int) -> Network:
        return cls(path, path.read_bytes(), side, side)

    def batch_sizes(self, largest: int = GPU_BATCHES[-1]) -> tuple[int, ...]:
        """The sizes to prepare for, smallest first."""
        if self.batch:
            return (self.batch,)
        largest = min(largest, max(BATCH_PIXELS // (self.height * self.width), 1))
        return tuple(size for size in GPU_BATCHES if size <= largest)

    def blank_images(self, count: int) -> np.ndarray:
        return np.zeros((count, self.height, self.width, 3), np.uint8)
