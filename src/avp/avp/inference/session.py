"""A network, loaded on the back end that was asked for or on none."""

import logging
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from typing import Protocol, TypeVar

import numpy as np
import onnxruntime

from avp.errors import InputError, unknown_name
from avp.inference.network import Network
from avp.inference.ort_runners import PROVIDERS, CpuRunner, open_gpu_runner

DEVICES = ("auto", "tensorrt", "cuda", "torch", "cpu")

Item = TypeVar("Item")
Result = TypeVar("Result")
_log = logging.getLogger(__name__)


class Runner(Protocol):
    """A back end. Any number of threads may call it."""

    batch_sizes: tuple[int, ...]  # those that it is ready for, smallest first

    def run(self, images: np.ndarray, batch_size: int) -> list[np.ndarray]:
        """The outputs for a batch that starts with `images`. Rows beyond them mean nothing."""


def available_devices() -> list[str]:
    """The back ends that this build of ONNX Runtime offers, fastest first. Their libraries may be missing."""
    offered = onnxruntime.get_available_providers()
    return [device for device, provider in PROVIDERS.items() if provider in offered]


def candidate_devices(device: str) -> list[str]:
    """The back ends to try for `device`, in order. It fails early, so call it before a download."""
    if device not in DEVICES:
        raise unknown_name("device", device, DEVICES)
    available = available_devices()
    if device == "auto":  # never torch, which takes seconds to import
        return available
    if device == "torch":
        _require_torch()
    elif device not in available:
        raise InputError(
            f"The device {device!r} is not in this ONNX Runtime, which offers {', '.join(available)}. "
            "Install onnxruntime-gpu in place of onnxruntime."
        )
    return [device]


class Session:
    def __init__(self, network: Network, device: str = "auto", threads: int | None = None) -> None:
        if threads is not None and threads < 1:
            raise InputError(f"The number of threads must be at least 1, not {threads}.")
        *preferred, last = candidate_devices(device)
        for self.device in preferred:
            try:
                self._runner = _load(network, self.device)
                break
            except InputError as error:
                _log.warning("%s Trying the next device.", error)
        else:
            self.device, self._runner = last, _load(network, last)
        self.largest_batch = self._runner.batch_sizes[-1]
        helpers = (threads or len(os.sched_getaffinity(0))) - 1  # whoever calls `map` works too
        self._pool = ThreadPoolExecutor(helpers, "avp-inference") if helpers else None

    def run(self, images: np.ndarray) -> list[np.ndarray]:
        """The outputs for (batch, height, width, 3) uint8 RGB images, each with a row for each image."""
        count = len(images)
        if count > self.largest_batch:
            parts = map(self.run, np.split(images, range(self.largest_batch, count, self.largest_batch)))
            return [np.concatenate(rows) for rows in zip(*parts, strict=True)]
        batch_size = next(size for size in self._runner.batch_sizes if size >= count)
        return [output[:count] for output in self._runner.run(images, batch_size)]

    def map(self, work: Callable[[Sequence[Item]], list[Result]], items: Sequence[Item]) -> list[Result]:
        """Apply `work`, which calls `run`, to batches of the size that suits the back end. Order is kept."""
        size = self.largest_batch
        batches = [items[start : start + size] for start in range(0, len(items), size)]
        if self._pool is None or len(batches) < 2:
            return [result for batch in batches for result in work(batch)]
        # The helpers start at the front and this thread at the back, so it never waits in line behind another
        # caller's batches.
        offered = [self._pool.submit(work, batch) for batch in batches[:-1]]
        own = [work(batches[-1])]
        while offered and offered[-1].cancel():
            offered.pop()
            own.append(work(batches[len(offered)]))
        parts = [*(future.result() for future in offered), *reversed(own)]
        return [result for part in parts for result in part]


def _load(network: Network, device: str) -> Runner:
    try:
        if device == "torch":
            from avp.inference.torch_runner import TorchRunner

            return TorchRunner(network)
        return CpuRunner(network) if device == "cpu" else open_gpu_runner(network, device)
    except Exception as error:  # the back ends' errors share no narrower base
        raise InputError(
            f"Cannot load {network.path} on the device {device!r}: {str(error).rstrip('. ')}."
        ) from error


def _require_torch() -> None:
    if not find_spec("torch"):
        raise InputError("The device 'torch' needs avp's `torch` extra: pip install '.[torch]'.")
    from avp.inference.torch_runner import require_cuda

    require_cuda()
