"""Which file belongs to which camera."""

import logging
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from avp.errors import InputError, unknown_name
from avp.geometry.camera import Camera

_log = logging.getLogger(__name__)

#: What tools add to a camera's name: Pose2Sim's `int_cam01_img` and `cam01_json` are both `cam01`.
_DECORATIONS = {"int", "ext", "img", "json"}
_LISTED = 8  # names in a message

Words = tuple[str | int, ...]


def natural_key(name: str) -> list[str | int]:
    """Sorts `cam2` before `cam10`."""
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", name.casefold())]


def listed(names: Iterable[str]) -> str:
    names = list(names)
    rest = f" and {len(names) - _LISTED} more" if len(names) > _LISTED else ""
    return ", ".join(names[:_LISTED]) + rest


def pair(
    sources: Sequence[Path], rig: Sequence[Camera], chosen: Sequence[str] | None, fixed_names: bool = False
) -> dict[Path, Camera]:
    """Give each video or folder its camera: by name, or in order if no name matches at all.

    `chosen` keeps only some of them, called by either name. With `fixed_names`, as Panoptic has, a file
    without a camera is not misnamed but uncalibrated.
    """
    pairs = _by_name(sources, rig) or _in_order(sources, rig)
    if chosen is not None:
        sources = _select(sources, pairs, chosen)
    strays = [source.name for source in sources if source not in pairs]
    unused = [camera.name for camera in rig if camera not in pairs.values()]
    if strays and ((unused and not fixed_names) or chosen is not None):
        raise InputError(
            f"The calibration has no camera for {listed(strays)}. Its cameras without a file: "
            f"{listed(unused) or 'none'}. Rename the files, or leave them out with --cameras."
        )
    if strays:
        _log.warning("Ignoring %s: the calibration has no such camera.", listed(strays))
    pairs = {source: pairs[source] for source in sources if source in pairs}
    for camera in pairs.values():
        rivals = [source.name for source in pairs if pairs[source] is camera]
        if len(rivals) > 1:
            raise InputError(f"Camera {camera.name} matches {listed(rivals)}. Keep one take in a folder.")
    return pairs


def _label(source: Path) -> str:
    return source.name if source.is_dir() else source.stem


def _words(name: str) -> Words:
    """Case, separators and leading zeros do not tell cameras apart."""
    parts = re.findall(r"\d+|[^\W\d_]+", name.casefold())
    return tuple(int(part) if part.isdecimal() else part for part in parts if part not in _DECORATIONS)


def _same(first: str, second: str) -> bool:
    return _words(first) == _words(second)


def _nested(first: str, second: str) -> bool:
    """Whether one name is a run of whole words of the other, as `00_03` is of `hd_00_03`."""
    short, long = sorted((_words(first), _words(second)), key=len)
    return bool(short) and any(long[start : start + len(short)] == short for start in range(len(long)))


def _by_name(sources: Sequence[Path], rig: Sequence[Camera]) -> dict[Path, Camera]:
    """The strictest rule goes first, and a camera that it pairs is closed to the looser ones."""
    rules: tuple[Callable[[str, str], bool], ...] = (str.__eq__, _same, _nested)
    pairs: dict[Path, Camera] = {}
    for rule in rules:
        free = [camera for camera in rig if camera not in pairs.values()]
        for source in [source for source in sources if source not in pairs]:
            label = _label(source)
            matches = [camera for camera in free if rule(label, camera.name)]
            if len(matches) > 1:
                names = listed(camera.name for camera in matches)
                raise InputError(f"{source} could be any of the cameras {names}. Name it after its camera.")
            if matches:
                pairs[source] = matches[0]
    return pairs


def _in_order(sources: Sequence[Path], rig: Sequence[Camera]) -> dict[Path, Camera]:
    if len(sources) != len(rig):
        raise InputError(
            f"No camera of the calibration ({listed(camera.name for camera in rig)}) is named like a file "
            f"({listed(source.name for source in sources)}), and {len(rig)} cameras cannot pair in order "
            f"with {len(sources)} files. Name the files after their cameras."
        )
    pairs = dict(zip(sorted(sources, key=lambda source: natural_key(_label(source))), rig, strict=True))
    _log.warning(
        "No file is named after a camera of the calibration, so they pair in order: %s.",
        ", ".join(f"{source.name} = {camera.name}" for source, camera in pairs.items()),
    )
    return pairs


def _select(sources: Sequence[Path], pairs: dict[Path, Camera], chosen: Sequence[str]) -> list[Path]:
    if not chosen:
        raise InputError("--cameras names no camera.")
    names = {source: pairs[source].name if source in pairs else _label(source) for source in sources}
    selected: set[Path] = set()
    for name in chosen:
        matches = [source for source in sources if name == names[source]] or [
            source for source in sources if _same(name, names[source]) or _same(name, _label(source))
        ]
        if not matches:
            raise unknown_name("camera", name, names.values())
        selected.update(matches)
    return [source for source in sources if source in selected]
