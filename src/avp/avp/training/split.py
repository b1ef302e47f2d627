"""Which data trains, which picks the best checkpoint, and which is reported on."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field

from avp.errors import InputError
from avp.recordings.prepared.scene import Scene

LEAST_FRAMES = 2  # of any part: a policy learns from the instant before
_HELD_SCENES = 0.15  # the share of scenes for validation, and again for the report
_HELD_FRAMES = 0.2  # the same for frames, where a recording has to be cut
_GAP = 2  # frames left out at a cut, where there are enough: neighbouring frames are alike
_ENOUGH_TO_HALVE = 10  # held-out frames; fewer serve for both validation and the report


@dataclass
class Split:
    train: list[Scene] = field(default_factory=list)
    validation: list[Scene] = field(default_factory=list)
    report: list[Scene] = field(default_factory=list)
    cut: bool = False  # held-out frames are the end of a recording whose start trains

    @property
    def shares_held_out(self) -> bool:
        """Whether data that picks the checkpoint is also reported on, which flatters the result."""
        return any(scene in self.validation for scene in self.report)


def split(scenes: Sequence[Scene]) -> Split:
    """By the scenes' own split, else by whole scenes, else by time. Neither order nor seed matters."""
    ordered = sorted(scenes, key=lambda scene: hashlib.sha256(scene.description.name.encode()).digest())
    train, validation, test, loose = (
        [scene for scene in ordered if scene.description.split == name]
        for name in ("train", "val", "test", None)
    )
    if not train and not loose:
        loose, validation = validation, []
    elif not validation and not loose:
        loose, train = train, []
    if not train and not loose:
        raise InputError(
            f"All of the data, such as {test[0].description.name}, is of the test split, which never trains."
        )

    parts = Split(train, validation, test)
    if loose:
        # Scenes of no split are the user's own, so the report covers them even beside a test split.
        reported = not test or loose[0].description.split is None
        _share_out(loose, parts, reported)
    elif not test:
        parts.validation, parts.report = _halves(validation)
    return parts


def _share_out(scenes: list[Scene], parts: Split, reported: bool) -> None:
    longest = max(scenes, key=len)  # which always trains
    others = [scene for scene in scenes if scene is not longest]
    count, wanted = max(1, round(_HELD_SCENES * len(scenes))), 1 + reported
    held, others = others[: wanted * count], others[wanted * count :]
    parts.train += others
    if len(held) == wanted * count:
        parts.train.append(longest)
        parts.validation += held[:count]
        parts.report += held[count:]
    elif len(longest) < 2 * LEAST_FRAMES:
        raise InputError(
            f"{longest.description.name} has {len(longest)} frames: too few to train on some and hold others "
            f"out. It takes {2 * LEAST_FRAMES}, and a useful policy takes hundreds."
        )
    else:
        start, end = _cut(longest, _HELD_FRAMES * (wanted - len(held)))
        validation, report = _halves([end]) if reported and not held else ([end], held)
        parts.train.append(start)
        parts.validation += validation
        parts.report += report
        parts.cut = True


def _halves(scenes: list[Scene]) -> tuple[list[Scene], list[Scene]]:
    if len(scenes) > 1:
        return scenes[::2], scenes[1::2]
    if len(scenes[0]) < _ENOUGH_TO_HALVE:
        return scenes, scenes
    first, second = _cut(scenes[0], 0.5)
    return [first], [second]


def _cut(scene: Scene, share: float) -> tuple[Scene, Scene]:
    """Its start, and the last `share` of it."""
    cut = len(scene) - max(LEAST_FRAMES, round(share * len(scene)))
    gap = _GAP if cut >= _ENOUGH_TO_HALVE else 0
    return scene.part(0, cut - gap), scene.part(cut, len(scene))
