"""Converts the listed TensorFlow Lite models to ONNX, with a free batch axis.

It knows the ten operators that they use. Tensors with four axes become channels-first, outputs included.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
import tflite
from onnx import helper
from tflite.utils import BUILTIN_OPCODE2NAME

from avp.inference.builder import CHANNELS_FIRST, Builder

_OPSET = 13
_IR_VERSION = 7  # the oldest for that opset, so that a Jetson's older ONNX Runtime reads the file
_CHANNELS_LAST = [0, 2, 3, 1]
_DTYPES = {tflite.TensorType.FLOAT32: "<f4", tflite.TensorType.FLOAT16: "<f2", tflite.TensorType.INT32: "<i4"}


def convert(flatbuffer: bytes, input_range: Sequence[float], outputs: Sequence[str]) -> onnx.ModelProto:
    """A model that takes `images`, (batch, height, width, 3) uint8, and scales them to `input_range`."""
    return _Converter(flatbuffer).convert(input_range, outputs)


def _options(operator: tflite.Operator, kind: type) -> Any:
    table, options = operator.BuiltinOptions(), kind()
    options.Init(table.Bytes, table.Pos)
    return options


class _Converter:
    """Builds the graph backward from its outputs, which leaves out the layers that they do not need."""

    def __init__(self, flatbuffer: bytes) -> None:
        self._model = tflite.Model.GetRootAs(flatbuffer)
        self._graph = self._model.Subgraphs(0)
        operators = [self._graph.Operators(index) for index in range(self._graph.OperatorsLength())]
        self._producers = {operator.Outputs(0): operator for operator in operators}
        self._values: dict[int, str] = {}  # the ONNX name of each tensor converted so far
        self._owed_padding: dict[int, np.ndarray] = {}  # what a tensor's readers must add to their own
        self._build = Builder(onnx.GraphProto(name="avp"))
        self._node = self._build.node

    def convert(self, input_range: Sequence[float], outputs: Sequence[str]) -> onnx.ModelProto:
        black, white = input_range
        source = self._graph.Inputs(0)
        pixels = self._build.planes(None, *self._shape(source)[1:3])
        pixels = self._node("Mul", pixels, np.float32((white - black) / 255))
        self._values[source] = self._node("Add", pixels, np.float32(black)) if black else pixels

        by_name = {
            self._graph.Tensors(index).Name().decode(): index for index in self._graph.OutputsAsNumpy()
        }
        for tensor in self._needed([by_name[name] for name in outputs]):
            self._values[tensor] = self._layer(self._producers[tensor])
        self._build.set_outputs([self._values[by_name[name]] for name in outputs])
        return helper.make_model(
            self._build.graph, opset_imports=[helper.make_opsetid("", _OPSET)], ir_version=_IR_VERSION
        )

    def _needed(self, outputs: list[int]) -> list[int]:
        """The computed tensors that `outputs` depend on, in the order of execution."""
        needed = set(outputs)
        for tensor, operator in reversed(self._producers.items()):
            if tensor in needed:
                needed.update(operator.InputsAsNumpy())
        return [
            tensor
            for tensor, operator in self._producers.items()
            if tensor in needed and self._kind(operator) != "DEQUANTIZE"
        ]

    def _layer(self, operator: tflite.Operator) -> str:
        inputs, output = operator.InputsAsNumpy(), operator.Outputs(0)
        x = self._values[inputs[0]]
        match kind := self._kind(operator):
            case "CONV_2D":
                options = _options(operator, tflite.Conv2DOptions)
                return self._convolution(inputs, options, CHANNELS_FIRST, groups=1)
            case "DEPTHWISE_CONV_2D":
                options = _options(operator, tflite.DepthwiseConv2DOptions)
                return self._convolution(inputs, options, [3, 0, 1, 2], groups=self._shape(inputs[0])[3])
            case "MAX_POOL_2D":
                options = _options(operator, tflite.Pool2DOptions)
                window = self._window(inputs[0], [options.FilterHeight(), options.FilterWidth()], options)
                return self._activation(self._node("MaxPool", x, **window), options)
            case "ADD":
                options = _options(operator, tflite.AddOptions)
                return self._activation(self._node("Add", x, self._values[inputs[1]]), options)
            case "PAD":
                return self._pad(x, output, self._array(inputs[1])[CHANNELS_FIRST].T.astype(np.int64))
            case "RESIZE_BILINEAR":
                return self._resize(inputs[0], output, _options(operator, tflite.ResizeBilinearOptions))
            case "LOGISTIC":
                return self._node("Sigmoid", x)
            case "RESHAPE":
                return self._reshape(inputs[0], output)
            case "CONCATENATION":
                options, rank = _options(operator, tflite.ConcatenationOptions), len(self._shape(output))
                axis = _CHANNELS_LAST[options.Axis()] if rank == 4 else options.Axis()
                joined = self._node("Concat", *(self._values[tensor] for tensor in inputs), axis=axis)
                return self._activation(joined, options)
        raise NotImplementedError(f"The TensorFlow Lite operator {kind}")

    def _pad(self, x: str, output: int, widths: np.ndarray) -> str:
        """`widths` is (before or after, axis). Convolutions can pad as they read, which saves a copy."""
        readers = {self._kind(each) for each in self._producers.values() if output in each.InputsAsNumpy()}
        if widths[:, :2].any() or not readers <= {"CONV_2D", "DEPTHWISE_CONV_2D"}:
            return self._node("Pad", x, widths.ravel())
        self._owed_padding[output] = widths[:, 2:].ravel()
        return x

    def _convolution(self, inputs: np.ndarray, options: Any, weight_axes: list[int], groups: int) -> str:
        if (options.DilationHFactor(), options.DilationWFactor()) != (1, 1):
            raise NotImplementedError("A dilated convolution")
        source, weights, bias = inputs
        kernel = self._array(weights).transpose(weight_axes)
        window = self._window(source, kernel.shape[2:], options)
        result = self._node("Conv", self._values[source], kernel, self._array(bias), group=groups, **window)
        return self._activation(result, options)

    def _window(self, source: int, kernel: Sequence[int], options: Any) -> dict[str, list[int]]:
        """A sliding window's attributes. TensorFlow's SAME puts an odd pixel of padding at the end."""
        size, strides = np.array(self._shape(source)[1:3]), np.array([options.StrideH(), options.StrideW()])
        padding = np.maximum(np.array(kernel) - 1 - (size - 1) % strides, 0)
        padding *= options.Padding() == tflite.Padding.SAME
        pads = np.concatenate([padding // 2, padding - padding // 2]) + self._owed_padding.get(source, 0)
        return {"kernel_shape": list(kernel), "strides": strides.tolist(), "pads": pads.tolist()}

    def _activation(self, x: str, options: Any) -> str:
        match activation := options.FusedActivationFunction():
            case tflite.ActivationFunctionType.NONE:
                return x
            case tflite.ActivationFunctionType.RELU:
                return self._node("Relu", x)
            case tflite.ActivationFunctionType.RELU6:
                return self._node("Clip", x, np.float32(0), np.float32(6))
        raise NotImplementedError(f"The fused activation {activation}")

    def _resize(self, source: int, output: int, options: Any) -> str:
        scales = np.divide(self._onnx_shape(output), self._onnx_shape(source)).astype(np.float32)
        grid = "half_pixel" if options.HalfPixelCenters() else "asymmetric"
        grid = "align_corners" if options.AlignCorners() else grid
        x = self._values[source]
        return self._node("Resize", x, "", scales, mode="linear", coordinate_transformation_mode=grid)

    def _reshape(self, source: int, output: int) -> str:
        x, shape = self._values[source], self._shape(output)
        if len(self._shape(source)) == 4:
            x = self._node("Transpose", x, perm=_CHANNELS_LAST)
        x = self._node("Reshape", x, np.array([0, *shape[1:]], np.int64))  # 0 keeps the batch axis
        return self._node("Transpose", x, perm=CHANNELS_FIRST) if len(shape) == 4 else x

    def _array(self, index: int) -> np.ndarray:
        """A constant. Weights are stored as float16, behind a DEQUANTIZE."""
        if index in self._producers:
            return self._array(self._producers[index].Inputs(0)).astype(np.float32)
        tensor = self._graph.Tensors(index)
        stored = self._model.Buffers(tensor.Buffer()).DataAsNumpy()
        return stored.view(_DTYPES[tensor.Type()]).reshape(self._shape(index))

    def _kind(self, operator: tflite.Operator) -> str:
        return BUILTIN_OPCODE2NAME[self._model.OperatorCodes(operator.OpcodeIndex()).BuiltinCode()]

    def _shape(self, index: int) -> list[int]:
        return self._graph.Tensors(index).ShapeAsNumpy().tolist()

    def _onnx_shape(self, index: int) -> list[int]:
        shape = self._shape(index)
        return [shape[axis] for axis in CHANNELS_FIRST] if len(shape) == 4 else shape
