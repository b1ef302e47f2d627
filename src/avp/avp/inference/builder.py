"""Writes ONNX nodes as if they were function calls."""

from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

CHANNELS_FIRST = [0, 3, 1, 2]


class Builder:
    """Appends to a graph. `prefix` keeps the new names apart from those that it has."""

    def __init__(self, graph: onnx.GraphProto, prefix: str = "") -> None:
        self.graph, self._prefix = graph, prefix

    def node(self, kind: str, *inputs: str | np.ndarray | np.generic, **attributes: Any) -> str:
        """Add a node, whose inputs are names or constants, and name its output."""
        output, names = f"{self._prefix}{kind}_{len(self.graph.node)}", []
        for index, value in enumerate(inputs):
            if isinstance(value, str):
                names.append(value)
            else:
                names.append(f"{output}_input_{index}")
                self.graph.initializer.append(numpy_helper.from_array(np.asarray(value), names[-1]))
        self.graph.node.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def planes(self, batch: int | None, height: int, width: int) -> str:
        """Add the input `images`, and name it as float32 (batch, 3, height, width).

        Bytes are a quarter of the upload. TensorRT takes them only if the first thing done is a cast.
        """
        shape = [batch or "batch", height, width, 3]
        self.graph.input.append(helper.make_tensor_value_info("images", TensorProto.UINT8, shape))
        return self.node("Transpose", self.node("Cast", "images", to=TensorProto.FLOAT), perm=CHANNELS_FIRST)

    def set_outputs(self, names: list[str]) -> None:
        """Make these tensors the outputs, as float32."""
        del self.graph.output[:]
        for name in names:
            output = self.node("Cast", name, to=TensorProto.FLOAT)
            self.graph.output.append(helper.make_tensor_value_info(output, TensorProto.FLOAT, None))
