"""The options on input that `reconstruct`, `check` and `calibrate` share."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from avp.errors import InputError

Source = Annotated[
    Path,
    Argument(
        metavar="INPUT",
        help="A Panoptic sequence, a bag, or a folder of each camera's video, images or OpenPose files.",
    ),
]
Calibration = Annotated[
    Path | None, Option(metavar="FILE", help="The cameras' calibration, where INPUT holds none.")
]
Cameras = Annotated[str | None, Option(metavar="A,B", help="Use only these cameras.")]
Every = Annotated[int, Option(metavar="N", help="Use every Nth frame.")]
Fps = Annotated[float | None, Option(metavar="F", help="Frames a second, where INPUT has no stamps.")]
Units = Annotated[
    str | None,
    Option(metavar="m|cm|mm", help="The calibration's unit, or the metres in it. By default, inferred."),
]
Up = Annotated[
    str | None,
    Option(metavar="AXIS", help="The calibration's up, such as +z, -y or 0,-0.9,-0.4. By default, inferred."),
]
PoseTopic = Annotated[
    str | None,
    Option(metavar="TOPIC", help="In a bag: the pose of the camera or its robot, where tf has none."),
]
Model = Annotated[
    str,
    Option(
        metavar="NAME|FILE", help="Keypoint network: a name from `avp models`, or an RTMPose or RTMO file."
    ),
]
Detector = Annotated[
    Path | None, Option(metavar="FILE", help="A YOLOX file, in place of the built-in person detector.")
]
Device = Annotated[str, Option(metavar="NAME", help="auto, tensorrt, cuda, torch or cpu.")]


def camera_names(cameras: str | None) -> list[str] | None:
    return None if cameras is None else [name.strip() for name in cameras.split(",") if name.strip()]


def check_calibration_given(calibration: object, units: str | None, up: str | None) -> None:
    """For commands that simulate a rig of their own unless they are given one."""
    if calibration is None and (units or up):
        raise InputError("--units and --up describe a calibration file, and none is given.")


@contextmanager
def importing() -> Iterator[None]:
    """Imports make many objects and no garbage: looking for some costs a tenth of a second of start-up."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
