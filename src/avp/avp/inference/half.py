"""Moves a network's convolutional trunk to float16, and leaves its heads in float32.

Float16 counts in steps of an eighth of a pixel across a crop, and overflows in RTMPose's attention. Nearly
all of the time goes to the trunk's large maps, over which rounding errors average out.
"""

import onnx
from onnx import TensorProto, helper

#: Cells. Smaller maps cost next to nothing, and gave nine tenths of BlazePose's error in float16.
SMALLEST_HALF_MAP = 64

#: The operators that a trunk is made of, and which of their inputs share the result's type.
_DATA_INPUTS = {
    **dict.fromkeys(("Conv", "Add", "Mul", "Clip", "Concat"), slice(None)),
    **dict.fromkeys(("Relu", "Sigmoid", "HardSigmoid", "MaxPool", "GlobalAveragePool"), slice(1)),
    **dict.fromkeys(("Resize", "Slice", "Split"), slice(1)),
    "Pad": slice(0, 3, 2),
}


def with_half_trunk(contents: bytes) -> onnx.ModelProto:
    """Inputs and outputs keep their types. Weights get a cast, which each back end folds as it loads."""
    model = onnx.load_from_string(contents)
    feeds_convolution, small = _feeds_convolution(model.graph), _small_maps(model)
    nodes = []
    halves: dict[str, str] = {}  # the float16 twin of each tensor that has one
    in_trunk: set[str] = set()
    cast_back: set[str] = set()

    def half(name: str) -> str:
        if name and name not in halves:
            halves[name] = f"{name}/half"
            nodes.append(helper.make_node("Cast", [name], [halves[name]], to=TensorProto.FLOAT16))
        return name and halves[name]

    def restore(names: list[str]) -> None:
        for name in sorted(in_trunk.intersection(names) - cast_back):
            cast_back.add(name)
            nodes.append(helper.make_node("Cast", [halves[name]], [name], to=TensorProto.FLOAT))

    for node in model.graph.node:
        inputs, data = list(node.input), _DATA_INPUTS.get(node.op_type, slice(0))
        follows_trunk = node.op_type == "Conv" or in_trunk.intersection(inputs[data])
        if follows_trunk and feeds_convolution.intersection(node.output) and inputs[0] not in small:
            inputs[data] = map(half, inputs[data])
            in_trunk.update(node.output)
            halves.update({name: f"{name}/half" for name in node.output})
            node.input[:], node.output[:] = inputs, [halves[name] for name in node.output]
        restore(inputs)
        nodes.append(node)
    restore([output.name for output in model.graph.output])

    graph = model.graph
    graph.CopyFrom(helper.make_graph(nodes, graph.name, graph.input, graph.output, graph.initializer))
    return model


def _feeds_convolution(graph: onnx.GraphProto) -> set[str]:
    """The tensors that some convolution depends on. A head's last one feeds none."""
    names: set[str] = set()
    for node in reversed(graph.node):
        if node.op_type == "Conv" or names.intersection(node.output):
            names.update(node.input)
    return names


def _small_maps(model: onnx.ModelProto) -> set[str]:
    shapes = {
        each.name: [axis.dim_value for axis in each.type.tensor_type.shape.dim]  # 0 where it is not known
        for each in onnx.shape_inference.infer_shapes(model).graph.value_info
    }
    return {
        name
        for name, shape in shapes.items()
        if len(shape) == 4 and 0 < shape[2] * shape[3] < SMALLEST_HALF_MAP
    }
