"""What a check concludes."""

import math
from dataclasses import dataclass
from typing import Any, Literal

Kind = Literal[
    "displaced",
    "turned",
    "displaced_and_turned",
    "focal_length",
    "resolution",
    "upside_down",
    "swapped",
    "out_of_step",
    "disagrees",
]


@dataclass(frozen=True)
class Fault:
    kind: Kind
    text: str  # completes a sentence that begins with the camera's name
    shift: float = 0.0  # m from its calibrated place
    turn: float = 0.0  # rad from its calibrated direction
    scale: float = 1.0  # of its images, over the calibration's
    delay: float = 0.0  # s by which its frames are stamped too late
    other: str | None = None  # the camera whose calibration fits it


HALF_A_TURN = Fault(
    "upside_down", "is upside down: its images are half a turn from its calibration", turn=math.pi
)


@dataclass(frozen=True)
class CameraQuality:
    name: str
    error_px: float = math.nan  # median, from its keypoints to where the other cameras put those joints
    matched: float = math.nan  # share of the people who should be in its view that it shows in their places
    fault: Fault | None = None
    judged: bool = False  # whether there was enough to go by

    @property
    def verdict(self) -> Literal["good", "suspect", "unknown"]:
        return "suspect" if self.fault else "good" if self.judged else "unknown"

    def as_json(self) -> dict[str, Any]:
        fault = self.fault and {
            "kind": self.fault.kind,
            "text": self.fault.text,
            "shift_m": self.fault.shift,
            "turn_deg": math.degrees(self.fault.turn),
            "scale": self.fault.scale,
            "delay_s": self.fault.delay,
            "other": self.fault.other,
        }
        measures = {"error_px": self.error_px, "matched": self.matched}
        return {"name": self.name, "verdict": self.verdict, **measures, "fault": fault}


@dataclass(frozen=True)
class Findings:
    cameras: list[CameraQuality]
    untold: list[str]  # a sentence for each thing that the recording cannot show
    #: Whether the other cameras agree and outweigh the suspects, so that the blame is sure.
    singled_out: bool = True

    @property
    def faults(self) -> dict[str, Fault]:
        return {camera.name: camera.fault for camera in self.cameras if camera.fault}

    @property
    def verdict(self) -> Literal["clean", "suspect", "inconclusive"]:
        return "suspect" if self.faults else "inconclusive" if self.untold else "clean"

    def as_json(self) -> dict[str, Any]:
        cameras = [camera.as_json() for camera in self.cameras]
        return {
            "verdict": self.verdict,
            "suspects": list(self.faults),
            "untold": self.untold,
            "cameras": cameras,
        }
