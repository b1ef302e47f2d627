"""The cameras of an offline flight: who is found in each image that arrives."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from typing import NamedTuple

import numpy as np

from avp.fusion.feedback import predicted_keypoints
from avp.fusion.observation import Observation
from avp.geometry.camera import Camera
from avp.geometry.skeleton import Skeletons
from avp.sim import aideck
from avp.sim.flight.drones import Drone
from avp.sim.flight.schedule import Exposure, Schedule
from avp.sim.flight.setup import Setup
from avp.sim.flight.steadying import Steadying
from avp.sim.flight_summary import Shot
from avp.sim.modelled_detector import ModelledDetector
from avp.sim.motion import Motion

_BLUR_STEP = 0.03  # s over which the speeds that blur an image are measured


class Perceived(NamedTuple):
    robot: str | None  # None for a fixed camera
    shot: Shot
    fused: Observation  # the shot's view, as the tracker is to take it
    image: np.ndarray | None  # where one was rendered


class Filming:
    def __init__(
        self,
        motion: Motion,
        drones: Sequence[Drone],
        setup: Setup,
        seed: int,
        start: float,
        opened: ExitStack,
    ) -> None:
        """The first exposures are at `start` or later. `opened` gets what must be closed."""
        self._motion = motion
        self._sources: list[Drone | Camera] = [*drones, *setup.fixed]
        self._schedule, self._taken = Schedule(setup, [drone.seed for drone in drones], start), 0
        self._steadying = [Steadying(setup, drone.seed) for drone in drones]
        self._detector = None if setup.errors is None else ModelledDetector(seed, setup.errors)
        if setup.errors is None:
            from avp.perception.estimator import PoseEstimator
            from avp.sim.renderer import Renderer

            self._renderer = opened.enter_context(Renderer(seed, setup.image_noise))
            self._estimator = PoseEstimator(threads=1)  # flights run side by side

    def arrivals(self, now: float, posed_until: float) -> Iterator[Exposure]:
        """Those that have come since the last call. One waits until the drone has reported its pose."""
        while True:
            exposure = self._schedule[self._taken]
            if exposure.arrived > now or max(exposure.exposed, exposure.stamp) > posed_until:
                return
            self._taken += 1
            yield exposure

    def perceive(self, exposure: Exposure, known: Skeletons) -> Perceived | None:
        """None if the host drops the frame."""
        source, stamp = self._sources[exposure.source], exposure.stamp
        robot, camera = (source.name, source.camera(stamp)) if isinstance(source, Drone) else (None, source)
        if camera is None:
            return None
        true_camera, people = self._scene(source, exposure.exposed)
        if self._detector is not None:
            if exposure.on_deck and exposure.on_deck.tear:
                return None
            fused = view = Observation(stamp, camera, self._detector.detect(true_camera, people))
            if robot:
                steadied = self._steadying[exposure.source].camera(true_camera, stamp)
                fused = Observation(stamp, steadied, view.detections)
            return Perceived(robot, Shot(view, true_camera, people), fused, None)

        from avp.perception.estimator import Frame

        if (image := self._image(exposure, true_camera, people)) is None:
            return None
        predicted = predicted_keypoints(known, camera, stamp)
        frame = Frame(camera.name, stamp, image, predicted, moving=camera if robot else None)
        view = Observation(stamp, camera, self._estimator.estimate([frame])[0])
        return Perceived(robot, Shot(view, true_camera, people), view, image)

    def _image(self, exposure: Exposure, camera: Camera, people: Skeletons) -> np.ndarray | None:
        if exposure.on_deck is None:
            return self._renderer.render(camera, people)
        before = self._scene(self._sources[exposure.source], exposure.exposed - _BLUR_STEP)
        return aideck.received(aideck.photograph(exposure.on_deck, self._renderer, (camera, people), before))

    def _scene(self, source: Drone | Camera, time: float) -> tuple[Camera, Skeletons]:
        return source.true_camera(time) if isinstance(source, Drone) else source, self._motion.at(time)
