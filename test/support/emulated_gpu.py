"""Lets the device `torch` run on the CPU: all of it but streams, pinned memory and the capture itself."""

from contextlib import contextmanager, nullcontext
from unittest.mock import Mock, patch

import torch
from torch.nn import functional

from avp.inference import torch_runner


def _replayed_eagerly(program, images, stream, pool):
    """Like a CUDA graph, it reads and writes only the tensors that it was made with."""
    outputs = []

    def replay():
        results = program(images)
        outputs[:] = outputs or [torch.empty_like(result) for result in results]
        for output, result in zip(outputs, results, strict=True):
            output.copy_(result)

    return torch_runner._Graph(program, images, outputs, replay)


# As on tensor cores, products are summed in float32. The CPU's own float16 is also ten times slower.
def _conv2d(x, weights, bias, *settings):
    """cuDNN's result is rounded before the bias is added."""
    result = torch.conv2d(x.float(), weights.float(), None, *settings).to(x.dtype)
    return result if bias is None else result + bias[:, None, None]


def _linear(x, weights, bias):
    return (x.float() @ weights.float().T + (0 if bias is None else bias)).to(x.dtype)


@contextmanager
def emulated_gpu():
    streams = {name: Mock() for name in ("Stream", "Event", "graph_pool_handle")}
    empty = torch.empty
    torch.set_num_threads(1)  # its threads spin, which is slow on a loaded machine
    with (
        patch.multiple(torch_runner, GPU="cpu", require_cuda=Mock(), _capture=_replayed_eagerly),
        patch.multiple(torch.cuda, stream=nullcontext, **streams),
        patch.multiple(functional, conv2d=_conv2d, linear=_linear),
        patch.object(torch, "empty", lambda *shape, pin_memory=False, **options: empty(*shape, **options)),
    ):
        yield
