"""An ONNX graph as a list of PyTorch calls, for one input shape.

A CUDA graph can hold no copy from the host, nor any decision that depends on a tensor's values. So all that
follows from the weights and the shapes is worked out once, on the host, and what the calls need of it is
uploaded beforehand or becomes a plain Python argument.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import onnx
import torch
from onnx import helper, numpy_helper

from avp.inference.torch_operators import OPERATORS, SETTINGS


@dataclass(frozen=True)
class _Step:
    function: Callable[..., Any]
    arguments: list[Any]  # a string names a tensor that an earlier step made
    outputs: list[str]

    def run(self, values: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
        results = self.function(*(values[each] if isinstance(each, str) else each for each in self.arguments))
        return dict(zip(self.outputs, results if isinstance(results, tuple) else [results], strict=True))


class Program:
    """Takes images of the shape, and on the device, of those that it was made with."""

    def __init__(self, model: onnx.ModelProto, images: torch.Tensor) -> None:
        graph = model.graph
        if lacking := sorted({node.op_type for node in graph.node} - OPERATORS.keys()):
            raise NotImplementedError(
                f"it uses {', '.join(lacking)}, which avp cannot put in a CUDA graph. Use the device 'cuda'"
            )
        self._outputs = [output.name for output in graph.output]
        self._steps: list[_Step] = []
        known = {tensor.name: _tensor(tensor) for tensor in graph.initializer}
        # Tensors on the "meta" device have shapes and no contents, which makes this pass free.
        traced = {"images": images.to("meta")}
        for node in graph.node:
            settings = SETTINGS.get(node.op_type, ())
            if any(name in traced for index, name in enumerate(node.input) if index in settings):
                raise NotImplementedError(f"the shape of its tensor {node.output[0]!r} depends on the image")
            if node.op_type == "Shape" or traced.keys().isdisjoint(node.input):
                known |= _step(node, known, "cpu").run(traced)
            else:
                traced |= _step(node, known, "meta").run(traced)
                self._steps.append(_step(node, known, images.device))
        self._spent = self._last_uses()

    def __call__(self, images: torch.Tensor) -> list[torch.Tensor]:
        values = {"images": images}
        for step, spent in zip(self._steps, self._spent, strict=True):
            values |= step.run(values)
            for name in spent:
                del values[name]
        return [values[name].contiguous() for name in self._outputs]

    def _last_uses(self) -> list[set[str]]:
        """For each step, the tensors that no later one needs, and whose memory can be used again."""
        needed, spent = set(self._outputs), []
        for step in reversed(self._steps):
            spent.append({name for name in step.arguments if isinstance(name, str)} - needed)
            needed |= spent[-1]
        return spent[::-1]


def _step(node: onnx.NodeProto, known: dict[str, torch.Tensor], device: str | torch.device) -> _Step:
    arguments: list[Any] = []
    for index, name in enumerate(node.input):
        if name not in known:
            arguments.append(name or None)
        elif index in SETTINGS.get(node.op_type, ()):
            arguments.append(known[name].tolist())
        elif node.op_type == "Conv" and known[name].ndim == 4:
            # Images arrive with their channels last, which is also what tensor cores want.
            arguments.append(known[name].to(device, memory_format=torch.channels_last))
        else:
            arguments.append(known[name].to(device))
    attributes = {each.name: helper.get_attribute_value(each) for each in node.attribute}
    if "value" in attributes and isinstance(attributes["value"], onnx.TensorProto):
        attributes["value"] = _tensor(attributes["value"])
    if node.op_type == "Split":
        attributes["num_outputs"] = len(node.output)
    return _Step(partial(OPERATORS[node.op_type], **attributes), arguments, list(node.output))


def _tensor(stored: onnx.TensorProto) -> torch.Tensor:
    return torch.tensor(numpy_helper.to_array(stored))
