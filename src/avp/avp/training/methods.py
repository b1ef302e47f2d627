"""What can be trained, and from which data."""

from collections.abc import Callable
from dataclasses import dataclass
from pkgutil import resolve_name

from avp.errors import unknown_name
from avp.training.course import Course
from avp.training.trainer import Trainer


@dataclass(frozen=True)
class Method:
    trainer_path: str  # named, not imported, because it needs torch
    reads_features: bool = False  # of the keypoint network, which ties a policy to that network
    takes_rooms: bool = False
    course_path: str = "avp.training.rig_course:rig_course"
    needs_data: bool = True

    def trainer(self) -> type[Trainer]:
        return resolve_name(self.trainer_path)

    def course(self) -> Callable[..., Course]:
        return resolve_name(self.course_path)


METHODS = {
    "scout": Method("avp.training.scout.trainer:ScoutTrainer", takes_rooms=True),
    "scout_flight": Method(
        "avp.training.flight.trainer:FlightTrainer",
        course_path="avp.training.flight.course:flight_course",
        needs_data=False,
    ),
    "actor": Method("avp.training.papers.actor:ActorTrainer", reads_features=True),
    "pose_drl": Method("avp.training.papers.pose_drl:PoseDrlTrainer", reads_features=True),
}
WHICH_DATA = (
    "Every policy trains on recordings of people from two or more calibrated cameras, labelled or not. "
    "actor and pose_drl need the images, all read by the same built-in network. "
    "scout also trains on keypoint files and on Habitat rooms and, for flight, on flight bags alone."
)


def method_by_name(name: str) -> Method:
    if name not in METHODS:
        raise unknown_name("method", name, METHODS)
    return METHODS[name]
