"""The cameras of an offline flight: when their images arrive, and who is found in them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack

import numpy as np

from avp.fusion.feedback import predicted_keypoints
from avp.fusion.observation import Observation
from avp.geometry.camera import Camera
from avp.geometry.skeleton import Skeletons
from avp.sim.flight.drones import Drone
from avp.sim.flight.setup import Setup
from avp.sim.flight_summary import Shot
from avp.sim.modelled_detector import ModelledDetector
from avp.sim.motion import Motion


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
        self._motion, self._setup = motion, setup
        self._sources: list[Drone | Camera] = [*drones, *setup.fixed]
        self._count = int(np.ceil(start * setup.frame_rate)) * len(self._sources)
        if setup.errors is not None:
            self._detector = ModelledDetector(seed, setup.errors)
        else:
            from avp.perception.estimator import PoseEstimator
            from avp.sim.renderer import Renderer

            self._renderer = opened.enter_context(Renderer(seed, setup.image_noise))
            self._estimator = PoseEstimator(threads=1)

    def arrivals(
        self, now: float, posed_until: float, known: Callable[[], Skeletons]
    ) -> Iterator[tuple[Drone | None, Shot]]:
        setup, sources = self._setup, self._sources
        while (stamp := self._count / len(sources) / setup.frame_rate) <= min(now - setup.delay, posed_until):
            source = sources[self._count % len(sources)]
            self._count += 1
            drone = source if isinstance(source, Drone) else None
            true, camera = (drone.true_camera(stamp), drone.camera(stamp)) if drone else (source, source)
            truth = self._motion.at(stamp)
            if setup.errors is not None:
                found = self._detector.detect(true, truth)
            else:
                from avp.perception.estimator import Frame

                image = self._renderer.render(true, truth)
                frame = Frame(camera.name, stamp, image, predicted_keypoints(known(), camera, stamp))
                found = self._estimator.estimate([frame])[0]
            yield drone, Shot(Observation(stamp, camera, found), true, truth)
