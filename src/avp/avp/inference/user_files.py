"""Networks that users bring: an ONNX file that takes float32 planes, alone or in OpenMMLab's zip."""

import zipfile
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import numpy as np
import onnx
from google.protobuf.message import DecodeError

from avp.errors import InputError
from avp.inference.builder import Builder
from avp.inference.network import BATCH_PIXELS, Network
from avp.inference.ort_runners import PROVIDERS, open_session

ZIP_MEMBER = "end2end.onnx"
LARGEST_FILE = 2**31 - 1  # bytes; no ONNX file can be longer
FREE_SIDE = 640  # px, for an input whose size is left open: what RTMO and YOLOX are trained on


@dataclass(frozen=True)
class Colours:
    """How a network wants its pixels: (value - mean) / deviation, from values of 0 to 255."""

    bgr: bool
    mean: Sequence[float] = (0, 0, 0)
    deviation: Sequence[float] = (1, 1, 1)


class UserFile:
    """A file that has been read, and run once: exporters often leave the outputs' shapes unwritten."""

    def __init__(self, path: Path) -> None:
        self.path, contents = path, _read(path)
        self._model = _parse(path, contents)
        self._input, self._batch, self.height, self.width = _image_input(path, self._model.graph)
        try:
            session = open_session(contents, [(PROVIDERS["cpu"], {})])
            blank = np.zeros((self._batch or 1, 3, self.height, self.width), np.float32)
            #: Each output, for a batch of blank images.
            self.samples: dict[str, np.ndarray] = {
                output.name: np.asarray(sample)
                for output, sample in zip(
                    session.get_outputs(), session.run(None, {self._input: blank}), strict=True
                )
            }
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise InputError(f"ONNX Runtime cannot run {path}: {str(error).rstrip('. ')}.") from error

    def describe(self) -> str:
        outputs = ", ".join(f"{name!r} {sample.shape}" for name, sample in self.samples.items())
        return f"It takes {self.width}x{self.height} images and gives {outputs}."

    def outputs_like(self, *shape: int | None) -> list[str]:
        """The outputs with this shape after the batch axis. None stands for any length."""
        return [
            name
            for name, sample in self.samples.items()
            if sample.ndim == 1 + len(shape)
            and all(wanted in (None, length) for wanted, length in zip(shape, sample.shape[1:], strict=True))
        ]

    def network(
        self, colours: Colours, outputs: Mapping[str, tuple[int, int] | None], one_by_one: bool = False
    ) -> Network:
        """The network for uint8 RGB images, with only `outputs`, each cut to an (axis, length) if it has one.

        Ask for `one_by_one` where it suppresses boxes. TensorRT gets such a graph in parts, and refuses a
        profile of batch sizes that leaves out the tensors between them.
        """
        batch = self._batch or (1 if one_by_one else None)
        model = onnx.ModelProto()
        model.CopyFrom(self._model)
        model.ir_version = max(model.ir_version, 4)  # before which weights had to be listed as inputs
        graph, build = model.graph, Builder(model.graph, "avp/")
        del graph.node[:], graph.input[:], graph.value_info[:]

        planes = build.planes(batch, self.height, self.width)
        if colours.bgr:
            planes = build.node("Gather", planes, np.array([2, 1, 0]), axis=1)
        for kind, values, neutral in (("Sub", colours.mean, 0), ("Div", colours.deviation, 1)):
            if set(values) != {neutral}:
                planes = build.node(kind, planes, np.array(values, np.float32).reshape(3, 1, 1))
        for original in self._model.graph.node:
            graph.node.append(original)
            graph.node[-1].input[:] = [planes if name == self._input else name for name in original.input]
        build.set_outputs(
            [
                build.node("Gather", name, np.arange(cut[1]), axis=cut[0]) if cut else name
                for name, cut in outputs.items()
            ]
        )
        return Network(self.path, model.SerializeToString(), self.height, self.width, batch)


def _read(path: Path) -> bytes:
    try:
        if path.suffix.lower() != ".zip":
            _check_size(path, path.stat().st_size)
            return path.read_bytes()
        with zipfile.ZipFile(path) as archive:
            members = [each for each in archive.infolist() if PurePosixPath(each.filename).name == ZIP_MEMBER]
            if len(members) != 1:
                raise InputError(f"{path} must hold one {ZIP_MEMBER}, and holds {len(members)}.")
            _check_size(path, members[0].file_size)
            return archive.read(members[0])
    except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"Cannot read {path}: {error}.") from error


def _check_size(path: Path, size: int) -> None:
    if size > LARGEST_FILE:
        raise InputError(f"The network in {path} has {size / 1e9:.1f} GB, and an ONNX file at most 2.1 GB.")


def _parse(path: Path, contents: bytes) -> onnx.ModelProto:
    try:
        model = onnx.load_from_string(contents)
    except DecodeError:
        model = onnx.ModelProto()
    if not model.graph.node:
        raise InputError(
            f"{path} is not an ONNX file, or is cut short. A .pth must be exported to ONNX first."
        )
    if any(map(onnx.external_data_helper.uses_external_data, model.graph.initializer)):
        raise InputError(f"{path} keeps its weights in other files. Export it as one file.")
    return model


def _image_input(path: Path, graph: onnx.GraphProto) -> tuple[str, int | None, int, int]:
    """The input's name, its batch size if that is fixed, its height and its width."""
    weights = {tensor.name for tensor in graph.initializer}
    inputs = [each for each in graph.input if each.name not in weights]
    if len(inputs) == 1 and (tensor := inputs[0].type.tensor_type).elem_type == onnx.TensorProto.FLOAT:
        match [max(axis.dim_value, 0) for axis in tensor.shape.dim]:  # 0 where an axis is free
            case [batch, 3, height, width]:
                height, width = height or FREE_SIDE, width or FREE_SIDE
                if (batch or 1) * height * width > BATCH_PIXELS:
                    raise InputError(f"{path} takes more than {BATCH_PIXELS:,} pixels at once.")
                return inputs[0].name, batch or None, height, width
    found = ", ".join(map(onnx.helper.printable_value_info, inputs)) or "none"
    raise InputError(f"{path} must have one input, float32 (batch, 3, height, width). It has {found}.")
