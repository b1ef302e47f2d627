"""Cuts the listed models' outputs down to what is read of them, inside the graph.

BlazePose's heatmaps are 640 kB a crop: at a GPU's pace, more than its bus should carry back. 6 kB are read.
"""

from collections.abc import Callable, Iterator

import numpy as np
import onnx
from onnx import TensorProto, numpy_helper

from avp.inference.builder import Builder
from avp.inference.catalog import COCO_LANDMARKS, FEATURE_COUNT, HEATMAP_SIDE, HEATMAP_WINDOW

SSD_CLASSES = 24
PERSON_CLASS = 4
LANDMARK_VALUES = 5  # x, y, z, visibility and presence
CELL_SIDE = 4  # px of the crop


def trim_detector(model: onnx.ModelProto) -> None:
    """Leaves box offsets (batch, 1917, 4) and the logits of "person" (batch, 1917)."""
    offsets, logits = (output.name for output in model.graph.output)
    for node in _head(model.graph, logits):
        if node.op_type == "Conv":  # whose channels are each anchor's classes in turn
            _edit_constants(model.graph, node, lambda array: array[PERSON_CLASS::SSD_CLASSES])
        elif node.op_type == "Reshape":
            _edit_constants(model.graph, node, lambda shape: np.append(shape[:-1], 1))
    build = Builder(model.graph)
    build.set_outputs([offsets, build.node("Reshape", logits, np.array([0, -1]))])


def trim_keypoints(model: onnx.ModelProto) -> None:
    """Leaves landmarks, the flag, heatmap windows, their centres, metric landmarks and features.

    The windows are (batch, 17, 9, 9) logits around each COCO joint's landmark, repeating the heatmap's edge.
    Their centres are (batch, 17, 2) cells, x before y.
    """
    landmarks, flag, heatmaps, metric = (output.name for output in model.graph.output)
    build = Builder(model.graph)
    joints, window = np.array(COCO_LANDMARKS), np.array(HEATMAP_WINDOW, np.float32)
    (convolution,) = (node for node in _head(model.graph, heatmaps) if node.op_type == "Conv")
    _edit_constants(model.graph, convolution, lambda array: array[joints])
    points = build.node("Gather", landmarks, LANDMARK_VALUES * joints[:, None] + [0, 1], axis=1)
    centres = build.node("Round", build.node("Mul", points, np.float32(1 / CELL_SIDE)))

    def cells(axis: int, offsets: np.ndarray) -> str:
        centre = build.node("Gather", centres, np.array([[axis]]), axis=2)
        inside = build.node(
            "Clip", build.node("Add", centre, offsets), np.float32(0), np.float32(HEATMAP_SIDE - 1)
        )
        return build.node("Cast", inside, to=TensorProto.INT64)  # TensorRT may hold floats in 16 bits

    rows = build.node("Mul", cells(1, window[:, None]), np.int64(HEATMAP_SIDE))
    places = build.node("Add", rows, cells(0, window))
    places = build.node("Add", places, np.arange(len(joints))[:, None, None] * HEATMAP_SIDE**2)
    flat = (build.node("Reshape", tensor, np.array([0, -1])) for tensor in (heatmaps, places))
    logits = build.node("GatherElements", *flat, axis=1)
    windows = build.node("Reshape", logits, np.array([0, len(joints), len(window), len(window)]))
    build.set_outputs([landmarks, flag, windows, centres, metric, _features(build, metric)])


def _features(build: Builder, metric: str) -> str:
    """(batch, FEATURE_COUNT): a fixed random projection of the map that 3d landmarks are read from."""
    (convolution,) = (node for node in _head(build.graph, metric) if node.op_type == "Conv")
    (weights,) = (tensor for tensor in build.graph.initializer if tensor.name == convolution.input[1])
    size = int(np.prod(weights.dims[1:]))  # its kernel covers the whole map
    # NumPy never changes this generator's stream, so every machine gets the same features.
    projection = np.random.RandomState(0).normal(0, size**-0.5, (size, FEATURE_COUNT)).astype(np.float32)
    return build.node("MatMul", build.node("Reshape", convolution.input[0], np.array([0, -1])), projection)


def _head(graph: onnx.GraphProto, output: str) -> Iterator[onnx.NodeProto]:
    """The nodes that lead to `output`, back to the last convolution on each path."""
    wanted = {output}
    for node in reversed(graph.node):
        if node.output[0] in wanted:
            yield node
            if node.op_type != "Conv":
                wanted.update(node.input)


def _edit_constants(
    graph: onnx.GraphProto, node: onnx.NodeProto, edit: Callable[[np.ndarray], np.ndarray]
) -> None:
    for tensor in graph.initializer:
        if tensor.name in node.input:
            tensor.CopyFrom(numpy_helper.from_array(edit(numpy_helper.to_array(tensor)), tensor.name))
