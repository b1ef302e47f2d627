"""The folder of one training run, and its checkpoint: plain arrays and a JSON header, in safetensors."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load_file, save

from avp.errors import InputError
from avp.files import atomic_path

Groups = Mapping[str, Mapping[str, np.ndarray]]

FORMAT_VERSION = 1
_HEADER, _VERSION = "avp.training", "avp.format_version"


class Standing(BaseModel):
    """How far a run has come."""

    identity: dict[str, Any]  # all that its result depends on
    step: int = 0
    best_step: int = 0
    best_score: float | None = None
    seconds: float = 0.0


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.policy, self.card = path / "policy.onnx", path / "card.md"
        self.curves, self.prepared = path / "curves", path / "prepared"
        self._checkpoint = path / "checkpoint.safetensors"

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Keep other runs out. A folder that holds anything but a run is refused."""
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path} is a file. Training writes a folder.")
        if not self._checkpoint.exists() and set(self.path.glob("[!.]*")) - {self.prepared}:
            raise InputError(f"{self.path} holds other files, and no checkpoint. Train into a new folder.")
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.path / ".lock").acquire(timeout=0)
        except Timeout:
            raise InputError(f"Another run is training into {self.path}.") from None
        with lock:
            for leftover in self.path.glob(".checkpoint.*.partial.safetensors"):  # of a run that was killed
                leftover.unlink()
            yield

    def standing(self, identity: Mapping[str, Any]) -> Standing | None:
        """That of the run which is here, if there is one. It must agree with all of `identity`."""
        if not self._checkpoint.exists():
            return None
        try:
            with safe_open(self._checkpoint, "numpy") as file:
                header = file.metadata() or {}
            if (version := header[_VERSION]) != str(FORMAT_VERSION):
                raise InputError(
                    f"{self._checkpoint} has version {version} of the checkpoint format, "
                    f"and this avp reads {FORMAT_VERSION}."
                )
            standing = Standing.model_validate_json(header[_HEADER])
        except (SafetensorError, KeyError, ValidationError) as error:
            raise InputError(f"{self._checkpoint} is damaged. Train into a new folder.") from error
        for key, wanted in identity.items():
            if (found := standing.identity.get(key)) != wanted:
                raise InputError(
                    f"{self.path} holds a run whose {key} is {found}, not {wanted}. "
                    "Repeat that run's command to go on with it, or train into a new folder."
                )
        return standing

    def save(self, standing: Standing, groups: Groups) -> None:
        arrays = {
            f"{group}/{name}": np.asarray(array, order="C")
            for group, members in groups.items()
            for name, array in members.items()
        }
        header = {_VERSION: str(FORMAT_VERSION), _HEADER: standing.model_dump_json()}
        with atomic_path(self._checkpoint) as partial:
            partial.write_bytes(save(arrays, header))  # `save_file` makes files that only their owner reads

    def load(self) -> Groups:
        groups: dict[str, dict[str, np.ndarray]] = {}
        for key, array in load_file(self._checkpoint).items():
            group, name = key.split("/", 1)
            groups.setdefault(group, {})[name] = array
        return groups
