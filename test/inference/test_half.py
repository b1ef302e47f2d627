import onnx
import pytest

from avp.inference.catalog import MODELS
from avp.inference.download import fetch
from avp.inference.half import with_half_trunk
from avp.inference.ort_runners import open_session


@pytest.mark.parametrize("name", ["full", "ssd"])
def test_nearly_all_the_work_is_in_float16_and_every_head_in_float32(name):
    model = with_half_trunk(fetch(MODELS[name]).read_bytes())
    graph = onnx.shape_inference.infer_shapes(model, check_type=True, strict_mode=True).graph
    open_session(model.SerializeToString(), [("CPUExecutionProvider", {})])  # as the device `cuda` gets it
    tensors = {each.name: each.type.tensor_type for each in graph.value_info}
    values = {onnx.TensorProto.FLOAT: 0, onnx.TensorProto.FLOAT16: 0}
    # The sixth output, the features, is a tap on the trunk and no head.
    to_outputs = {output.name for output in graph.output[:5]}
    for node in reversed(graph.node):
        if node.op_type == "Conv":
            result = tensors[node.output[0]]
            _, channels, height, width = (axis.dim_value for axis in result.shape.dim)
            values[result.elem_type] += channels * height * width
            assert node.output[0] not in to_outputs or result.elem_type == onnx.TensorProto.FLOAT
        elif node.output[0] in to_outputs:
            to_outputs.update(node.input)
    assert values[onnx.TensorProto.FLOAT16] > 25 * values[onnx.TensorProto.FLOAT] > 0
