"""A trained policy: one ONNX file, which names its method and settings in its metadata."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, ValidationError

from avp.errors import InputError
from avp.inference.ort_runners import PROVIDERS, open_session

FORMAT_VERSION = 1
INFO_KEY = "avp.policy"
LARGEST_FILE = 10_000_000  # bytes
SHIPPED = Path(__file__).parents[1] / "data" / "policies"
_TYPES = {"tensor(float)": np.float32, "tensor(int64)": np.int64, "tensor(bool)": np.bool_}


class _Versioned(BaseModel, frozen=True):
    format_version: int = FORMAT_VERSION


class PolicyInfo(_Versioned, frozen=True):
    method: str
    model: str | None = None  # the keypoint network whose features it reads; None if it reads none
    settings: dict[str, Any] = {}  # the method's own
    learned_from: str = ""  # in words


def shipped_policies() -> list[str]:
    return sorted(path.stem for path in SHIPPED.glob("[a-z]*.onnx"))


class PolicyFile:
    """Runs on one CPU thread. The constructor trusts its bytes: a user's file comes through `open`."""

    def __init__(self, contents: bytes, name: str) -> None:
        self.contents, self.name = contents, name
        try:
            self._session = open_session(contents, [(PROVIDERS["cpu"], {})])
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise InputError(f"ONNX Runtime cannot load {name}: {str(error).rstrip('. ')}.") from error
        self.info = _read_info(name, self._session.get_modelmeta().custom_metadata_map.get(INFO_KEY))
        self.method = self.info.method
        self._types = {each.name: _TYPES.get(each.type) for each in self._session.get_inputs()}
        self._outputs = [each.name for each in self._session.get_outputs()]

    @classmethod
    def open(cls, name_or_path: str | Path) -> PolicyFile:
        """A shipped policy's name, an .onnx file, or the folder that `avp train` wrote."""
        if name_or_path in shipped_policies():
            return cls((SHIPPED / f"{name_or_path}.onnx").read_bytes(), str(name_or_path))
        path = Path(name_or_path).expanduser()
        if path.is_dir():
            path /= "policy.onnx"
        return cls(_self_contained(path), str(path))

    def __reduce__(self) -> tuple:
        """Lets a worker process have a copy."""
        return PolicyFile, (self.contents, self.name)

    def require(self, inputs: Mapping[str, Sequence[int | None]], outputs: Iterable[str]) -> None:
        """Refuse a network with another signature. None stands for an axis of any length."""
        wanted = {name: tuple(shape) for name, shape in inputs.items()}
        found = {
            each.name: tuple(axis if isinstance(axis, int) else None for axis in each.shape)
            for each in self._session.get_inputs()
        }
        outputs = list(outputs)
        if found != wanted or not set(outputs) <= set(self._outputs):
            raise InputError(
                f"{self.name} does not fit this avp's {self.method}, which takes {wanted} and gives "
                f"{outputs}. The file takes {found} and gives {self._outputs}. Train it again."
            )

    def run(self, **arrays: np.ndarray) -> dict[str, np.ndarray]:
        """The outputs by name, all finite. Inputs are cast to the network's types."""
        try:
            inputs = {name: np.asarray(array, self._types[name]) for name, array in arrays.items()}
            outputs = self._session.run(None, inputs)
            finite = all(np.isfinite(output).all() for output in outputs)
        except Exception as error:  # as above
            raise InputError(f"The policy {self.name} failed: {str(error).rstrip('. ')}.") from error
        if not finite:
            raise InputError(f"The policy {self.name} gave numbers that are not finite.")
        return dict(zip(self._outputs, outputs, strict=True))


def _read_info(name: str, text: str | None) -> PolicyInfo:
    if text is None:
        raise InputError(f"{name} is a network, but not a policy that `avp train` wrote.")
    try:
        if (version := _Versioned.model_validate_json(text).format_version) != FORMAT_VERSION:
            raise InputError(
                f"{name} has version {version} of the policy format, and this avp reads {FORMAT_VERSION}."
            )
        return PolicyInfo.model_validate_json(text)
    except ValidationError as error:
        raise InputError(f"The description in {name} is damaged: {error.errors()[0]['msg']}.") from error


def _self_contained(path: Path) -> bytes:
    """The file's bytes, if running them reads no other file and comes to an end."""
    import onnx  # slow to import, and the shipped policies do without
    from google.protobuf.message import DecodeError

    if not path.is_file():
        raise InputError(f"There is no policy file {path}.")
    if (size := path.stat().st_size) > LARGEST_FILE:
        raise InputError(f"{path} has {size / 1e6:.1f} MB, and a policy at most {LARGEST_FILE / 1e6:.0f} MB.")
    contents = path.read_bytes()
    try:
        model = onnx.load_from_string(contents)
    except DecodeError:
        model = onnx.ModelProto()
    graph = model.graph
    if not graph.node:
        raise InputError(f"{path} is not an ONNX file, or is cut short.")
    attributes = [attribute for node in graph.node for attribute in node.attribute]
    nested = any(each.HasField("g") or each.graphs or each.HasField("sparse_tensor") for each in attributes)
    if nested or model.functions or graph.sparse_initializer or any(node.domain for node in graph.node):
        raise InputError(f"{path} has loops, branches, sparse weights or custom operators, unlike a policy.")
    tensors = [*graph.initializer, *(each.t for each in attributes)]
    if any(map(onnx.external_data_helper.uses_external_data, tensors)):
        raise InputError(f"{path} keeps its weights in other files. A policy is one file.")
    return contents
