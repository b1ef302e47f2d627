"""What the two trained agents do alike when they run."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Generic, TypeVar

import numpy as np
from pydantic import ValidationError

from avp.errors import InputError
from avp.fusion.observation import Observation
from avp.geometry.camera import Camera
from avp.perception.detections import Detections
from avp.viewpoint.papers.glimpse import glimpse, traits
from avp.viewpoint.papers.settings import AgentSettings
from avp.viewpoint.papers.sphere import angles_of, move
from avp.viewpoint.papers.state import Knowledge, shapes, state
from avp.viewpoint.policy_file import PolicyFile
from avp.viewpoint.rig import Situation

Settings = TypeVar("Settings", bound=AgentSettings)


class Agent(ABC, Generic[Settings]):
    """A `RigPolicy`. It turns by the means of its distributions, where training samples from them."""

    def __init__(self, file: PolicyFile, seed: int, kind: type[Settings], outputs: Sequence[str]) -> None:
        try:
            self.settings = kind.model_validate(file.info.settings)
        except ValidationError as error:
            problem = error.errors()[0]
            raise InputError(
                f"The setting {problem['loc'][0]!r} in {file.name} cannot be used: {problem['msg']}."
            ) from error
        file.require({name: (None, *shape) for name, shape in shapes(self.settings).items()}, outputs)
        self._file = file
        self._random = np.random.default_rng(seed)
        self._last: str | None = None
        self._cameras: Sequence[Camera] = ()
        self._angles = np.zeros((1, 0, 2))

    def choose(self, situation: Situation) -> int | None:
        if not situation.taken:
            return self._first_camera(situation)
        known = self._knowledge(situation)
        turns = self._decide(situation, known)
        choice = None if turns is None else int(move(known.angles, known.taken, known.here, turns)[0][0])
        self._last = situation.cameras[situation.taken[-1] if choice is None else choice].name
        return choice

    @abstractmethod
    def _decide(self, situation: Situation, known: Knowledge) -> np.ndarray | None:
        """(1, 2) rad of azimuth and elevation to turn by, or None for "enough"."""

    def _run(self, known: Knowledge) -> dict[str, np.ndarray]:
        outputs = self._file.run(**state(known, self.settings))
        if outputs["turns"].shape != (1, 2):
            raise InputError(f"The policy {self._file.name} did not give two angles. Train it again.")
        return {name: output.astype(float) for name, output in outputs.items()}

    def _first_camera(self, situation: Situation) -> int:
        """Where the last instant ended. With one view an instant that would never change, so it is drawn."""
        names, last, self._last = [camera.name for camera in situation.cameras], self._last, None
        return names.index(last) if last in names else int(self._random.random(len(names)).argmin())

    def _knowledge(self, situation: Situation) -> Knowledge:
        if situation.cameras != self._cameras:
            self._cameras, self._angles = list(situation.cameras), angles_of(situation.cameras)[None]
        taken = np.zeros((1, len(self._cameras)), bool)
        taken[0, situation.taken] = True
        view = current_view(situation)
        _, places, clarity, *_ = glimpse(view)
        rows, here = np.array([[0, len(places)]]), np.array(situation.taken[-1:])
        return Knowledge(places, clarity, traits(view), rows, self._angles, taken, here)


def current_view(situation: Situation) -> Observation:
    """An image that could not be read shows nobody."""
    camera = situation.cameras[situation.taken[-1]]
    if situation.seen and situation.seen[-1].camera.name == camera.name:
        return situation.seen[-1]
    return Observation(situation.people.stamp, camera, Detections.nobody())
