"""Folders with a numbered file for each frame, and the images in them."""

import re
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from avp.errors import InputError
from avp.geometry.camera import Camera
from avp.recordings.calibration.lens import fit_to_image
from avp.recordings.layout import files_in
from avp.recordings.recording import Content, Excerpt, Index, LazyFrame, Stream

_MAX_FRAME_NUMBER = 10**9  # a year at 30 frames a second; larger numbers are dates or clock readings


class _Files(Mapping[int, Path]):
    """Keeps names alone: an hour has 100,000 files a camera, and a `Path` is several times as large."""

    def __init__(self, folder: Path, names: dict[int, str]) -> None:
        self._folder, self._names = folder, names

    def __getitem__(self, number: int) -> Path:
        return self._folder / self._names[number]

    def __iter__(self) -> Iterator[int]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


def numbered_files(folder: Path, suffixes: tuple[str, ...]) -> Mapping[int, Path]:
    """A folder's files by frame number, rising. That is the last number in a file's name."""
    names: dict[int, str] = {}
    for path in files_in(folder, suffixes):
        numbers = re.findall(r"\d+", path.stem)
        if not numbers or int(numbers[-1]) >= _MAX_FRAME_NUMBER:
            raise InputError(f"{path}: the last number in a file's name must be its frame number.")
        other = names.setdefault(int(numbers[-1]), path.name)
        if other != path.name:
            raise InputError(
                f"{folder}: {other} and {path.name} are both frame {int(numbers[-1])}. "
                "The last number in a file's name must be its frame number."
            )
    return _Files(folder, dict(sorted(names.items())))


def check_overlap(folders: Mapping[Path, Mapping[int, Path]]) -> None:
    """Refuse a camera that shares no frame number with any other: it counts from another start."""
    for folder, files in folders.items():
        others = [other for other in folders.values() if other is not files]
        if others and all(files.keys().isdisjoint(other) for other in others):
            raise InputError(
                f"{folder} has frames {min(files)} to {max(files)}, and no other camera has any of them. "
                "Files of the same instant need the same frame number."
            )


def numbered_stream(
    camera: Camera, files: Mapping[int, Path], fps: float, read: Callable[[Path], Content]
) -> Stream:
    def frames() -> Generator[LazyFrame, None, None]:
        for number, path in files.items():
            yield number / fps, partial(read, path)

    def index() -> Index:
        numbers = np.array(list(files))

        def excerpt(rows: Sequence[int]) -> Excerpt:
            return partial(_read_each, read, [files[numbers[row]].absolute() for row in rows])

        return Index(numbers / fps, excerpt, list(files.values()))

    read(files[max(files)])  # an interrupted copy cuts the last file: say so before the long work
    step = int(np.diff(list(files)).min()) if len(files) > 1 else 1
    return Stream(camera, len(files), fps, frames, step, index=index)


def _read_each(read: Callable[[Path], Content], paths: Sequence[Path]) -> Iterator[Content | None]:
    for path in paths:
        try:
            yield read(path)
        except InputError:
            yield None


def image_stream(camera: Camera, files: Mapping[int, Path], fps: float) -> Stream:
    first = next(iter(files.values()))
    height, width, _ = shape = read_image(first).shape
    camera = replace(camera, intrinsics=fit_to_image(camera.intrinsics, width, height, str(first.parent)))
    return numbered_stream(camera, files, fps, partial(read_like, first, shape))


def read_like(first: Path, shape: tuple[int, ...], path: Path) -> np.ndarray:
    image = read_image(path)
    if image.shape != shape:
        raise InputError(
            f"{path} is {image.shape[1]}x{image.shape[0]}, and {first.name} is {shape[1]}x{shape[0]}."
        )
    return image


def read_image(path: Path) -> np.ndarray:
    data = np.fromfile(path, np.uint8)
    image = cv2.imdecode(data, cv2.IMREAD_COLOR) if data.size else None
    if image is None:
        raise InputError(f"Cannot read the image {path}: it is empty, truncated or not an image.")
    return cv2.cvtColor(image, cv2.COLOR_BGR2RGB, dst=image)
