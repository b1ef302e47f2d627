"""Runs a network on ONNX Runtime: on the CPU, on CUDA or on TensorRT."""

import hashlib
import sys
from contextlib import redirect_stdout, suppress
from threading import Lock

import numpy as np
import onnxruntime

from avp.inference.catalog import model_folder
from avp.inference.network import Network

PROVIDERS = {  # fastest first
    "tensorrt": "TensorrtExecutionProvider",
    "cuda": "CUDAExecutionProvider",
    "cpu": "CPUExecutionProvider",
}
LARGEST_BATCH = 32  # images; TensorRT sets memory aside for the largest, and a Jetson has little
USUAL_BATCH = 8  # images; TensorRT picks its kernels for this many
#: Timing every kernel would take a minute at each start. TensorFloat-32 is too coarse for the heads.
CUDA_OPTIONS = {"cudnn_conv_algo_search": "HEURISTIC", "use_tf32": 0}


def open_session(contents: bytes, providers: list[tuple[str, dict]]) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # leaves ONNX Runtime no threads to spin while others need the core
    options.log_severity_level = 4  # its errors are raised too, and need not also be printed
    session = onnxruntime.InferenceSession(contents, options, providers, enable_fallback=False)
    # With a library missing, ONNX Runtime drops the provider and raises nothing.
    if session.get_providers()[0] != providers[0][0]:
        raise RuntimeError("its libraries are missing, or do not match this ONNX Runtime")
    return session


class CpuRunner:
    """A CPU gains nothing from batches, and more from an image a thread than from sharing out one image."""

    def __init__(self, network: Network) -> None:
        self.batch_sizes = network.batch_sizes(largest=1)
        self._session = open_session(network.contents, [(PROVIDERS["cpu"], {})])

    def run(self, images: np.ndarray, batch_size: int) -> list[np.ndarray]:
        return self._session.run(None, {"images": _padded(images, batch_size)})


class BoundRunner:
    """Keeps an input of each batch size in the device's memory, and binds it to the session."""

    def __init__(self, network: Network, session: onnxruntime.InferenceSession, memory: str = "cuda") -> None:
        self.batch_sizes = network.batch_sizes(LARGEST_BATCH)
        self._session, self._memory, self._lock = session, memory, Lock()
        self._outputs = [output.name for output in session.get_outputs()]
        self._inputs = {}
        for size in self.batch_sizes:
            blank = network.blank_images(size)
            self._inputs[size] = onnxruntime.OrtValue.ortvalue_from_numpy(blank, memory)
            self.run(blank, size)  # cuDNN picks its kernels now, not in flight, and fails no sooner than this

    def run(self, images: np.ndarray, batch_size: int) -> list[np.ndarray]:
        images = np.ascontiguousarray(_padded(images, batch_size))
        # A binding that was kept would hold on to its outputs, whose number of boxes changes with the image,
        # and to a stale copy of the input if the first layer ran on another device.
        binding = self._session.io_binding()
        for name in self._outputs:
            binding.bind_output(name, self._memory)
        with self._lock:
            self._inputs[batch_size].update_inplace(images)
            binding.bind_ortvalue_input("images", self._inputs[batch_size])
            binding.synchronize_inputs()  # the upload is not on the session's stream
            self._session.run_with_iobinding(binding)
            return binding.copy_outputs_to_cpu()


def open_gpu_runner(network: Network, device: str) -> BoundRunner:
    _load_nvidia_wheels(device)
    providers: list[tuple[str, dict]] = [(PROVIDERS["cuda"], CUDA_OPTIONS)]
    if device == "tensorrt":  # which chooses each layer's precision itself, and leaves to CUDA what it lacks
        contents, providers = network.contents, [(PROVIDERS[device], _tensorrt_options(network)), *providers]
    else:
        from avp.inference.half import with_half_trunk  # onnx is slow to import

        contents = with_half_trunk(network.contents).SerializeToString()
    return BoundRunner(network, open_session(contents, providers))


def _padded(images: np.ndarray, count: int) -> np.ndarray:
    return images if len(images) == count else np.pad(images, [(0, count - len(images)), *[(0, 0)] * 3])


def _load_nvidia_wheels(device: str) -> None:
    """Libraries that came from pip are on no search path. A Jetson has them in the system instead."""
    if hasattr(onnxruntime, "preload_dlls"):  # since 1.21
        with redirect_stdout(sys.stderr):  # it prints what it cannot load
            onnxruntime.preload_dlls()
    if device == "tensorrt":
        with suppress(ImportError):
            import tensorrt_libs  # noqa: F401


def _tensorrt_options(network: Network) -> dict:
    """Without a shape profile and a cache, TensorRT spends a minute on each new batch size, at each start."""
    # ONNX Runtime names an engine after the graph's tensors, not its weights: two trainings would share one.
    digest = hashlib.sha256(network.contents).hexdigest()[:12]
    cache = model_folder() / "tensorrt" / f"{digest}-{onnxruntime.__version__}"
    cache.mkdir(parents=True, exist_ok=True)
    options = {"trt_fp16_enable": True, "trt_engine_cache_enable": True, "trt_engine_cache_path": str(cache)}
    if not network.batch:
        largest = network.batch_sizes(LARGEST_BATCH)[-1]
        for name, size in {"min": 1, "opt": min(USUAL_BATCH, largest), "max": largest}.items():
            options[f"trt_profile_{name}_shapes"] = f"images:{size}x{network.height}x{network.width}x3"
    return options
