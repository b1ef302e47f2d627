"""What a prepared scene says of itself, in `scene.json`."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field, ValidationError

from avp.errors import InputError
from avp.files import atomic_path
from avp.recordings.recording import Split

FORMAT_VERSION = 1
MOST_FRAMES = 1_000_000  # of a scene: nearly six days at 2 a second
INPUT_FILES = "the input's files"  # in `origin`
_LARGEST_FILE = 100_000  # bytes


class Description(BaseModel, frozen=True):
    format_version: Literal[1] = 1
    name: str = Field(min_length=1, max_length=255)
    model: str | None  # the keypoint network; None where the keypoints came from elsewhere
    fps: float = Field(gt=0, allow_inf_nan=False)
    frames: int = Field(ge=0, le=MOST_FRAMES)
    simulated: bool = False
    split: Split | None = None
    pieces: int | None = Field(default=None, ge=0, le=MOST_FRAMES)  # None: one for each ten frames
    #: What it was made from, as settings and digests: by these a later run knows its own work.
    origin: dict[str, str] = {}

    @classmethod
    def read(cls, path: Path) -> Description:
        try:
            if path.stat().st_size > _LARGEST_FILE:
                raise ValueError(f"it is larger than {_LARGEST_FILE // 1000} kB")
            fields = json.loads(path.read_bytes())
            version = fields.get("format_version") if isinstance(fields, dict) else None
            if version != FORMAT_VERSION:
                newer = isinstance(version, int) and version > FORMAT_VERSION
                advice = ": update avp" if newer else ""
                raise ValueError(
                    f"its format version is {version}, and this avp reads {FORMAT_VERSION}{advice}"
                )
            return cls.model_validate(fields)
        except ValidationError as error:
            first = error.errors()[0]
            raise InputError(f"Cannot read {path}: {first['loc'][0]}: {first['msg']}.") from error
        except (OSError, ValueError, RecursionError) as error:
            raise InputError(f"Cannot read {path}: {error}.") from error

    def write(self, path: Path) -> None:
        with atomic_path(path) as partial:
            partial.write_text(self.model_dump_json(indent=2), encoding="utf-8")
