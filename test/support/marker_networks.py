"""Small networks with the inputs and outputs of RTMPose, RTMO and YOLOX, which find coloured markers.

Each joint is a disc of its own colour. A network knows those colours only as its real namesake would be fed
them, so it finds nobody if the channel order, the mean, the scale or the padding is wrong.
"""

from itertools import product

import cv2
import numpy as np
import onnx
from onnx import TensorProto, helper

from avp.inference.builder import Builder

MARKERS = np.array([colour for colour in product((15, 135, 240), repeat=3) if len(set(colour)) > 1][:17])
BACKGROUND = (60, 70, 85)
PADDING = (114, 114, 114)
TOLERANCE = 8  # grey levels
BOX_MARGIN = 0.06  # of a box's height, around the markers
f32 = np.float32


def draw(keypoints, width, height, radius=7):
    """Joints that are NaN are left out."""
    image = np.full((height, width, 3), BACKGROUND, np.uint8)
    for point, colour in zip(keypoints, MARKERS.tolist(), strict=True):
        if np.isfinite(point).all():
            cv2.circle(image, np.rint(16 * point).astype(int).tolist(), 16 * radius, colour, -1, shift=4)
    return image


class _Graph(Builder):
    def __init__(self, name, batch, height, width):
        super().__init__(onnx.GraphProto(name="markers"))
        self.input, self.height, self.width = name, height, width
        self.graph.input.append(
            helper.make_tensor_value_info(name, TensorProto.FLOAT, [batch, 3, height, width])
        )

    def matches(self, colours, mean=0.0, deviation=1.0):
        """(batch, colours, height, width): 1 at that colour, and 0 from TOLERANCE away."""
        colours = (np.array(colours) - mean) / deviation
        weight = np.broadcast_to((deviation / np.float64(TOLERANCE)) ** 2, colours.shape)
        kernel = f32(np.hstack([2 * colours * weight, -weight]))[..., None, None]
        powers = self.node("Concat", self.input, self.node("Mul", self.input, self.input), axis=1)
        return self.node(
            "Relu", self.node("Conv", powers, kernel, f32(1 - (weight * colours**2).sum(axis=1)))
        )

    def reduce(self, kind, x, *axes):
        return self.node(f"Reduce{kind}", x, axes=axes, keepdims=0)

    def join(self, *columns):
        return self.node("Concat", *(self.node("Unsqueeze", each, axes=[-1]) for each in columns), axis=-1)

    def person(self, markers):
        """(batch, 2) low and high corners, and a (batch,) score that is 0 unless the letterbox is right."""
        mask = self.node("Sign", self.reduce("Max", markers, 1))
        lows, highs = [], []
        for axis, size in ((1, self.width), (2, self.height)):
            used, steps = self.reduce("Max", mask, axis), np.arange(1, size + 1, dtype=f32)
            highs.append(self.reduce("Max", self.node("Mul", used, steps), 1))
            lows.append(
                self.node("Sub", f32(size), self.reduce("Max", self.node("Mul", used, steps[::-1]), 1))
            )
        margin = self.node("Mul", self.node("Sub", highs[1], lows[1]), f32(BOX_MARGIN))
        margin = self.join(margin, margin)

        def corner(colours, index):
            row = self.node("Gather", self.matches(np.array(colours)[:, ::-1]), np.int64(index), axis=2)
            return self.reduce("Max", self.node("Gather", row, np.int64(index), axis=2), 1)

        score = self.node("Mul", corner([BACKGROUND], 0), corner([BACKGROUND, PADDING], -1))
        score = self.node("Mul", score, self.node("Mul", self.reduce("Max", mask, 1, 2), f32(0.9)))
        return self.node("Sub", self.join(*lows), margin), self.node("Add", self.join(*highs), margin), score

    def suppressed(self, markers):
        """For one image: (1, N, 5) boxes, and which of the person (0) and a fixed object (1) they are."""
        low, high, score = self.person(markers)
        rows = self.node("Concat", low, high, self.join(score), axis=1)
        rows = self.node(
            "Concat", self.node("Unsqueeze", rows, axes=[0]), f32([[[1, 1, 60, 90, 0.35]]]), axis=1
        )
        corners = self.node("Gather", rows, np.arange(4), axis=2)
        scores = self.node("Unsqueeze", self.node("Gather", rows, np.int64(4), axis=2), axes=[0])
        kept = self.node("NonMaxSuppression", corners, scores, np.array([10]), f32([0.5]), f32([0.05]))
        kept = self.node("Gather", kept, np.int64(2), axis=1)
        return self.node("Gather", rows, kept, axis=1), kept

    def save(self, path, **outputs):
        for name, tensor in outputs.items():
            self.graph.node.append(helper.make_node("Identity", [tensor], [name]))
            kind = TensorProto.INT64 if name == "labels" else TensorProto.FLOAT
            self.graph.output.append(helper.make_tensor_value_info(name, kind, None))
        onnx.save(
            helper.make_model(self.graph, opset_imports=[helper.make_opsetid("", 11)], ir_version=6), path
        )
        return path


def write_rtmpose(path, joints=17, batch="batch", height=256, width=192, bins_per_pixel=2, y_first=False):
    graph = _Graph("input", batch, height, width)
    colours = [*MARKERS, *[BACKGROUND] * (joints - 17)]
    markers = graph.matches(colours, np.array([123.675, 116.28, 103.53]), np.array([58.395, 57.12, 57.375]))
    outputs = {}
    for name, axis, size in (("simcc_x", 2, width), ("simcc_y", 3, height)):
        distances = np.arange(size)[:, None] - np.arange(size * bins_per_pixel) / bins_per_pixel
        row = graph.node(
            "MatMul", graph.reduce("Sum", markers, axis), f32(np.exp(-0.5 * (distances / 4) ** 2))
        )
        peak = graph.node("Clip", graph.node("ReduceMax", row, axes=[2]), f32(1))
        outputs[name] = graph.node("Div", row, peak)
    return graph.save(path, **dict(sorted(outputs.items(), reverse=y_first)))


def write_rtmo(path, batch="batch", height=640, width=640):
    graph = _Graph("input", batch, height, width)
    markers = graph.matches(MARKERS[:, ::-1])
    area = graph.reduce("Sum", markers, 2, 3)
    places = [
        graph.node("MatMul", graph.reduce("Sum", markers, axis), np.arange(size, dtype=f32))
        for axis, size in ((2, width), (3, height))
    ]
    places = [graph.node("Div", each, graph.node("Clip", area, f32(1e-3))) for each in places]
    joints = graph.node("Unsqueeze", graph.join(*places, graph.node("Clip", area, f32(0), f32(1))), axes=[0])
    boxes, kept = graph.suppressed(markers)
    joints = graph.node("Concat", joints, np.full((1, 1, 17, 3), 0.99, f32), axis=1)
    return graph.save(path, dets=boxes, keypoints=graph.node("Gather", joints, kept, axis=1))


def write_openmmlab_yolox(path, batch="batch", height=416, width=416):
    graph = _Graph("input", batch, height, width)
    boxes, kept = graph.suppressed(graph.matches(MARKERS[:, ::-1]))
    return graph.save(path, dets=boxes, labels=graph.node("Unsqueeze", kept, axes=[0]))


def write_megvii_yolox(path, batch=1, height=416, width=416, decoded=False):
    """The cells near the person, on every grid, give their box. All others give one of another class."""
    graph = _Graph("images", batch, height, width)
    low, high, score = graph.person(graph.matches(MARKERS[:, ::-1]))
    grids = [np.indices((height // stride, width // stride)).reshape(2, -1)[::-1].T for stride in (8, 16, 32)]
    cells, strides = (
        f32(np.vstack(grids)),
        f32(np.repeat([8, 16, 32], [len(each) for each in grids]))[:, None],
    )
    low, high = (graph.node("Div", graph.node("Unsqueeze", each, axes=[1]), strides) for each in (low, high))
    offsets = graph.node("Sub", graph.node("Mul", graph.node("Add", low, high), f32(0.5)), cells)
    sizes = graph.node("Log", graph.node("Clip", graph.node("Sub", high, low), f32(1e-3)))
    near = graph.node("Less", graph.node("ReduceMax", graph.node("Abs", offsets), axes=[2]), f32(1.5))
    near = graph.node("Cast", near, to=TensorProto.FLOAT)
    offsets, far = graph.node("Mul", offsets, near), graph.node("Sub", f32(1), near)
    if decoded:
        offsets = graph.node("Mul", graph.node("Add", offsets, cells), strides)
    objectness = graph.node("Max", graph.node("Unsqueeze", score, axes=[1, 2]), far)
    classes = near, graph.node("Mul", far, np.ones(79, f32))
    return graph.save(path, output=graph.node("Concat", offsets, sizes, objectness, *classes, axis=2))
