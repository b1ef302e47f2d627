"""ONNX's operators in PyTorch: those of BlazePose, the SSD, RTMPose and YOLOX, from opset 11 on.

Each takes the node's inputs by position and its attributes by name. Where a later opset turned an attribute
into an input, one parameter serves both. An attribute that is not known here is an error, never ignored.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from onnx import TensorProto
from torch import Tensor
from torch.nn import functional

Ints = Sequence[int]

_DTYPES = {
    TensorProto.FLOAT: torch.float32,
    TensorProto.FLOAT16: torch.float16,
    TensorProto.DOUBLE: torch.float64,
    TensorProto.INT32: torch.int32,
    TensorProto.INT64: torch.int64,
    TensorProto.BOOL: torch.bool,
}


def _require(condition: object, what: str) -> None:
    if not condition:
        raise NotImplementedError(f"it uses {what}, which needs another device")


def _pad(x: Tensor, pads: Ints, value: float | None = None, mode: bytes = b"constant") -> Tensor:
    """`pads` holds the starts of the last axes, then their ends."""
    _require(mode == b"constant", "padding that is not constant")
    axes = len(pads) // 2
    widths = [pads[axis + end] for axis in reversed(range(axes)) for end in (0, axes)]
    return functional.pad(x, widths, value=value)


def _window_padding(x: Tensor, pads: Ints, auto_pad: bytes, value: float) -> tuple[Tensor, Ints]:
    """PyTorch's windows pad both ends alike. Anything else takes a copy."""
    _require(auto_pad == b"NOTSET", "auto_pad")
    return (x, pads[:2]) if pads[:2] == pads[2:] else (_pad(x, pads, value), (0, 0))


def _conv(
    x: Tensor,
    weights: Tensor,
    bias: Tensor | None = None,
    *,
    strides: Ints = (1, 1),
    pads: Ints = (0, 0, 0, 0),
    dilations: Ints = (1, 1),
    group: int = 1,
    auto_pad: bytes = b"NOTSET",
    kernel_shape: Ints = (),
) -> Tensor:
    x, padding = _window_padding(x, pads, auto_pad, 0)
    if {*weights.shape[2:], *strides, group} == {1} and not any(padding):
        # As a matrix product the bias is added in the same kernel. After cuDNN it takes a pass of its own.
        return functional.linear(x.permute(0, 2, 3, 1), weights.flatten(1), bias).permute(0, 3, 1, 2)
    return functional.conv2d(x, weights, bias, tuple(strides), tuple(padding), tuple(dilations), group)


def _max_pool(
    x: Tensor,
    *,
    kernel_shape: Ints,
    strides: Ints = (1, 1),
    pads: Ints = (0, 0, 0, 0),
    dilations: Ints = (1, 1),
    ceil_mode: int = 0,
    auto_pad: bytes = b"NOTSET",
    storage_order: int = 0,
) -> Tensor:
    x, padding = _window_padding(x, pads, auto_pad, -torch.inf)
    return functional.max_pool2d(x, kernel_shape, strides, padding, dilations, bool(ceil_mode))


def _resize(
    x: Tensor,
    roi: Sequence[float] | None = None,
    scales: Sequence[float] | None = None,
    sizes: Ints | None = None,
    *,
    mode: bytes = b"nearest",
    coordinate_transformation_mode: bytes = b"half_pixel",
    nearest_mode: bytes = b"round_prefer_floor",
    cubic_coeff_a: float = 0,
) -> Tensor:
    size = (sizes or [int(side * scale) for side, scale in zip(x.shape, scales or (), strict=True)])[2:]
    grid = coordinate_transformation_mode.decode()
    if mode == b"nearest" and grid == "asymmetric" and nearest_mode == b"floor":
        return functional.interpolate(x, size, mode="nearest")
    _require(mode == b"linear" and grid != "asymmetric", f"resizing that is {mode.decode()} and {grid}")
    return functional.interpolate(x, size, mode="bilinear", align_corners=grid == "align_corners")


def _slice(
    x: Tensor, starts: Ints, ends: Ints, axes: Ints | None = None, steps: Ints | None = None
) -> Tensor:
    index = [slice(None)] * x.ndim
    for place, axis in enumerate(axes or range(len(starts))):
        index[axis] = slice(starts[place], ends[place], steps[place] if steps else 1)
    return x[tuple(index)]


def _gather(x: Tensor, indices: Tensor, axis: int = 0) -> Tensor:
    """By `index_select`, because indexing with a single number reads it back to the host."""
    axis %= x.ndim
    rows = x.index_select(axis, indices.flatten() % x.shape[axis])
    return rows.reshape((*x.shape[:axis], *indices.shape, *x.shape[axis + 1 :]))


def _reshape(x: Tensor, shape: Ints, allowzero: int = 0) -> Tensor:
    return x.reshape([size if size or allowzero else x.shape[axis] for axis, size in enumerate(shape)])


def _unsqueeze(x: Tensor, axes: Ints) -> Tensor:
    for axis in sorted(axis % (x.ndim + len(axes)) for axis in axes):
        x = x.unsqueeze(axis)
    return x


def _split(x: Tensor, split: Ints | None = None, *, axis: int = 0, num_outputs: int) -> tuple[Tensor, ...]:
    return x.split(list(split), axis) if split else x.chunk(num_outputs, axis)


def _reduce(
    function: Callable[..., Tensor], x: Tensor, axes: Ints | None = None, keepdims: int = 1
) -> Tensor:
    return function(x, dim=tuple(axes or range(x.ndim)), keepdim=bool(keepdims))


def _batch_norm(
    x: Tensor,
    scale: Tensor,
    bias: Tensor,
    mean: Tensor,
    variance: Tensor,
    epsilon: float = 1e-5,
    momentum: float = 0,
    training_mode: int = 0,
) -> Tensor:
    _require(not training_mode, "a layer in training mode")
    return functional.batch_norm(x, mean, variance, scale, bias, eps=epsilon)


def _divide(a: Tensor, b: Tensor) -> Tensor:
    return a.div(b, rounding_mode=None if a.is_floating_point() else "trunc")


OPERATORS: dict[str, Callable[..., Any]] = {
    "Abs": torch.abs,
    "Add": torch.add,
    "BatchNormalization": _batch_norm,
    "Cast": lambda x, to: x.to(_DTYPES[to]),
    "Clip": lambda x, low=None, high=None: x.clamp(low, high),
    "Concat": lambda *parts, axis: torch.cat(parts, axis),
    "Constant": lambda value: value,
    "Conv": _conv,
    "Div": _divide,
    "Exp": torch.exp,
    "Expand": lambda x, shape: x.expand(torch.broadcast_shapes(x.shape, shape)),
    "Flatten": lambda x, axis=1: x.reshape(x.shape[:axis].numel(), -1),
    "Gather": _gather,
    "GatherElements": lambda x, indices, axis=0: x.gather(axis, indices.long() % x.shape[axis]),
    "GlobalAveragePool": lambda x: x.mean((2, 3), keepdim=True),
    "HardSigmoid": lambda x, alpha=0.2, beta=0.5: (alpha * x + beta).clamp(0, 1),
    "Identity": lambda x: x,
    "MatMul": torch.matmul,
    "MaxPool": _max_pool,
    "Mul": torch.mul,
    "Pad": _pad,
    "Pow": torch.pow,
    "ReduceL2": partial(_reduce, torch.linalg.vector_norm),
    "ReduceMax": partial(_reduce, torch.amax),
    "ReduceMean": partial(_reduce, torch.mean),
    "ReduceSum": partial(_reduce, torch.sum),
    "Relu": torch.relu,
    "Reshape": _reshape,
    "Resize": _resize,
    "Round": torch.round,
    "Shape": lambda x, start=0, end=None: torch.tensor(x.shape[start:end]),
    "Sigmoid": torch.sigmoid,
    "Slice": _slice,
    "Split": _split,
    "Sqrt": torch.sqrt,
    "Squeeze": lambda x, axes=None: x.squeeze(tuple(axes)) if axes else x.squeeze(),
    "Sub": torch.sub,
    "Transpose": lambda x, perm: x.permute(perm),
    "Unsqueeze": _unsqueeze,
}

#: The positions of the inputs that an operator takes as Python numbers.
SETTINGS: dict[str, Ints] = {
    **dict.fromkeys(("Expand", "Reshape", "Split", "Squeeze", "Unsqueeze"), (1,)),
    **dict.fromkeys(("ReduceL2", "ReduceMax", "ReduceMean", "ReduceSum"), (1,)),
    **dict.fromkeys(("Clip", "Pad"), (1, 2)),
    "Resize": (1, 2, 3),
    "Slice": (1, 2, 3, 4),
}
