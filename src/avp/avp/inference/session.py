"""ONNX Runtime sessions, on the back end that was asked for or on none."""

import logging
import os
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stdout, suppress
from pathlib import Path
from typing import TypeVar

import numpy as np
import onnxruntime

from avp.errors import InputError, unknown_name

_PROVIDERS = {  # fastest first
    "tensorrt": "TensorrtExecutionProvider",
    "cuda": "CUDAExecutionProvider",
    "cpu": "CPUExecutionProvider",
}
DEVICES = ("auto", *_PROVIDERS)
LARGEST_BATCH = 32  # images; TensorRT builds one engine for all batches up to this

Item = TypeVar("Item")
Result = TypeVar("Result")
_log = logging.getLogger(__name__)


def available_devices() -> list[str]:
    """The back ends that this build of ONNX Runtime offers, fastest first. Their libraries may be missing."""
    offered = onnxruntime.get_available_providers()
    return [device for device, provider in _PROVIDERS.items() if provider in offered]


def candidate_devices(device: str) -> list[str]:
    """The back ends to try for `device`, in order. It fails early, so call it before a download."""
    if device not in DEVICES:
        raise unknown_name("device", device, DEVICES)
    available = available_devices()
    if device == "auto":
        return available
    if device not in available:
        raise InputError(
            f"The device {device!r} is not in this ONNX Runtime, which offers {', '.join(available)}. "
            "Install onnxruntime-gpu in place of onnxruntime."
        )
    return [device]


class Session:
    """A network whose one input is `images`, (batch, side, side, 3) uint8 RGB."""

    def __init__(self, path: Path, side: int, device: str = "auto", threads: int | None = None) -> None:
        if threads is not None and threads < 1:
            raise InputError(f"The number of threads must be at least 1, not {threads}.")
        *preferred, last = candidate_devices(device)
        for self.device in preferred:
            try:
                self._session = _load(path, side, self.device)
                break
            except InputError as error:
                _log.warning("%s Trying the next device.", error)
        else:
            self.device, self._session = last, _load(path, side, last)
        self._pool = ThreadPoolExecutor(threads or len(os.sched_getaffinity(0)), "avp-inference")

    def run(self, images: np.ndarray) -> list[np.ndarray]:
        return self._session.run(None, {"images": images})

    def map(self, work: Callable[[Sequence[Item]], list[Result]], items: Sequence[Item]) -> list[Result]:
        """Apply `work`, which calls `run`, to batches of the size that suits the back end. Order is kept.

        A CPU gains nothing from batches, and more from an image a thread than from sharing out one image.
        """
        size = 1 if self.device == "cpu" else LARGEST_BATCH
        batches = [items[start : start + size] for start in range(0, len(items), size)]
        return [result for results in self._pool.map(work, batches) for result in results]


def _load(path: Path, side: int, device: str) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # leaves ONNX Runtime no threads to spin while others need the core
    options.log_severity_level = 3  # errors
    providers: list[tuple[str, dict]] = [(_PROVIDERS[device], {})]
    if device == "tensorrt":
        providers = [(_PROVIDERS[device], _tensorrt_options(path, side)), (_PROVIDERS["cuda"], {})]
    if device != "cpu":
        _load_nvidia_wheels(device)
    try:
        session = onnxruntime.InferenceSession(str(path), options, providers, enable_fallback=False)
        # With a library missing, ONNX Runtime drops the provider and raises nothing.
        if session.get_providers()[0] != _PROVIDERS[device]:
            raise RuntimeError("its libraries are missing, or do not match this ONNX Runtime")
        session.run(
            None, {"images": np.zeros((1, side, side, 3), np.uint8)}
        )  # cuDNN fails no sooner than this
    except Exception as error:  # ONNX Runtime's errors share no narrower base
        raise InputError(
            f"Cannot load {path} on the device {device!r}: {str(error).rstrip('. ')}."
        ) from error
    return session


def _load_nvidia_wheels(device: str) -> None:
    """Libraries that came from pip are on no search path. A Jetson has them in the system instead."""
    if hasattr(onnxruntime, "preload_dlls"):  # since 1.21
        with redirect_stdout(sys.stderr):  # it prints what it cannot load
            onnxruntime.preload_dlls()
    if device == "tensorrt":
        with suppress(ImportError):
            import tensorrt_libs  # noqa: F401


def _tensorrt_options(path: Path, side: int) -> dict:
    """Without a shape profile and a cache, TensorRT spends a minute on each new batch size, at each start."""
    return {
        "trt_fp16_enable": True,
        "trt_engine_cache_enable": True,
        "trt_engine_cache_path": str(path.with_suffix(".tensorrt")),
        "trt_profile_min_shapes": f"images:1x{side}x{side}x3",
        "trt_profile_opt_shapes": f"images:{LARGEST_BATCH // 4}x{side}x{side}x3",
        "trt_profile_max_shapes": f"images:{LARGEST_BATCH}x{side}x{side}x3",
    }
