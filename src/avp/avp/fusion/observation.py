"""The input of fusion."""

from dataclasses import dataclass

from avp.geometry.camera import Camera
from avp.perception.detections import Detections


@dataclass(frozen=True, eq=False)
class Observation:
    """The people that one camera saw at one instant. An empty one counts: it says where nobody is."""

    stamp: float  # s, of the exposure
    camera: Camera
    detections: Detections
