"""Runs a network on PyTorch, as CUDA graphs.

Launching its hundreds of small kernels one by one takes longer than they run. A graph launches all at once.
"""

from collections.abc import Callable
from dataclasses import dataclass
from threading import Lock

import numpy as np
import torch

from avp.errors import InputError
from avp.inference.half import with_half_trunk
from avp.inference.network import Network
from avp.inference.torch_program import Program

GPU = "cuda"
WARM_UP_RUNS = 3  # before a capture, during which cuDNN and cuBLAS may neither tune nor set themselves up


def require_cuda() -> None:
    if torch.version.cuda is None:
        raise InputError(f"The device 'torch' needs CUDA, and PyTorch {torch.__version__} was built without.")
    if not torch.cuda.is_available():
        raise InputError(
            f"The device 'torch' needs CUDA, and PyTorch {torch.__version__} finds no NVIDIA GPU "
            f"with a driver for CUDA {torch.version.cuda}. Check `nvidia-smi`, or use the device 'cpu'."
        )


@dataclass(frozen=True)
class _Graph:
    """A graph knows only addresses, so everything that it reads and writes is kept alive here."""

    program: Program
    images: torch.Tensor
    outputs: list[torch.Tensor]
    replay: Callable[[], None]


class TorchRunner:
    """One thread's upload overlaps another's computing, which takes turns on one stream."""

    def __init__(self, network: Network) -> None:
        self.batch_sizes = network.batch_sizes()
        self._uploads, self._compute, self._lock = torch.cuda.Stream(), torch.cuda.Stream(), Lock()
        model = with_half_trunk(network.contents)
        # The graphs share scratch memory, since each one's outputs are copied out before the next starts.
        # The largest comes first, so that the others fit in what it has freed.
        pool = torch.cuda.graph_pool_handle()
        self._graphs = {}
        # TensorFloat-32 is no finer than float16, and the layers left in float32 need better.
        tuning = torch.backends.cudnn.flags(enabled=True, benchmark=True, allow_tf32=False)
        with torch.cuda.stream(self._compute), tuning:
            for size in reversed(self.batch_sizes):
                images = torch.from_numpy(network.blank_images(size)).to(GPU)
                self._graphs[size] = _capture(Program(model, images), images, self._compute, pool)

    def run(self, images: np.ndarray, batch_size: int) -> list[np.ndarray]:
        graph, count = self._graphs[batch_size], len(images)
        # Only pinned memory is copied without waiting. PyTorch keeps such blocks for reuse.
        staged = torch.empty(images.shape, dtype=torch.uint8, pin_memory=True)
        np.copyto(staged.numpy(), images)
        done = torch.cuda.Event(blocking=True)  # sleeps where it would spin
        with self._lock:
            with torch.cuda.stream(self._uploads):
                uploaded = staged.to(GPU, non_blocking=True)
            self._compute.wait_stream(self._uploads)
            with torch.cuda.stream(self._compute):
                graph.images[:count].copy_(uploaded)
                graph.replay()
                outputs = [output[:count].to("cpu", non_blocking=True, copy=True) for output in graph.outputs]
                done.record(self._compute)
        done.synchronize()  # `uploaded` must live until here, or the next upload could take its memory
        return [output.numpy().copy() for output in outputs]  # which frees the pinned blocks


def _capture(
    program: Program, images: torch.Tensor, stream: torch.cuda.Stream, pool: tuple[int, int]
) -> _Graph:
    for _ in range(WARM_UP_RUNS):
        program(images)
    graph = torch.cuda.CUDAGraph()
    # By default a capture would fail if another thread, with another network, used the GPU meanwhile.
    with torch.cuda.graph(graph, pool=pool, stream=stream, capture_error_mode="thread_local"):
        outputs = program(images)
    return _Graph(program, images, outputs, graph.replay)
