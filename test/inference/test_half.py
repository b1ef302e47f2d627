import onnx
import pytest

from avp.inference.catalog import MODELS
from avp.inference.download import fetch
from avp.inference.half import with_half_trunk


@pytest.mark.parametrize(("name", "heads"), [("full", 4), ("ssd", 12)])
def test_only_the_heads_stay_in_float32(name, heads):
    graph = onnx.shape_inference.infer_shapes(
        with_half_trunk(fetch(MODELS[name]).read_bytes()), check_type=True
    ).graph
    types = {each.name: each.type.tensor_type.elem_type for each in graph.value_info}
    convolutions = [types[node.output[0]] for node in graph.node if node.op_type == "Conv"]
    assert convolutions.count(onnx.TensorProto.FLOAT) == heads
    assert convolutions.count(onnx.TensorProto.FLOAT16) == len(convolutions) - heads
