"""The cameras of an offline flight: when their images arrive, and who is found in them."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from heapq import merge
from itertools import count
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from avp.fusion.feedback import predicted_keypoints
from avp.fusion.observation import Observation
from avp.geometry.camera import Camera
from avp.geometry.skeleton import Skeletons
from avp.sim import aideck
from avp.sim.flight.drones import Drone
from avp.sim.flight.setup import Setup
from avp.sim.flight_summary import Shot
from avp.sim.modelled_detector import ModelledDetector
from avp.sim.motion import Motion

_BLUR_STEP = 0.03  # s over which the speeds that blur an image are measured


class Exposure(NamedTuple):
    source: Drone | Camera
    exposed: float  # s, in truth
    stamp: float  # s, as the host has it
    arrived: float  # s
    on_deck: aideck.Shot | None = None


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
        sources: list[Drone | Camera] = [*drones, *setup.fixed]
        # Cameras are not synchronised: they take turns.
        streams = [
            _from_aideck(source, start)
            if setup.aideck and isinstance(source, Drone)
            else _regular(source, start, number / len(sources), setup)
            for number, source in enumerate(sources)
        ]
        self._exposures = merge(*streams, key=attrgetter("arrived"))
        self._next = next(self._exposures)
        self._detector = None if setup.errors is None else ModelledDetector(seed, setup.errors)
        if setup.errors is None:
            from avp.perception.estimator import PoseEstimator
            from avp.sim.renderer import Renderer

            self._renderer = opened.enter_context(Renderer(seed, setup.image_noise))
            self._estimator = PoseEstimator()

    def arrivals(self, now: float, posed_until: float) -> Iterator[Exposure]:
        """Those that have come since the last call. One waits until the drone has reported its pose."""
        while (exposure := self._next).arrived <= now and max(
            exposure.exposed, exposure.stamp
        ) <= posed_until:
            self._next = next(self._exposures)
            yield exposure

    def perceive(self, exposure: Exposure, known: Skeletons) -> tuple[Shot, np.ndarray | None] | None:
        """What was found, and the image if one was rendered. None if the host drops the frame."""
        source, exposed, stamp, _, on_deck = exposure
        camera = source.camera(stamp) if isinstance(source, Drone) else source
        if camera is None:
            return None
        true_camera, people = self._scene(source, exposed)
        if self._detector is not None:
            if on_deck and on_deck.tear:
                return None
            found = self._detector.detect(true_camera, people)
            return Shot(Observation(stamp, camera, found), true_camera, people), None

        from avp.perception.estimator import Frame

        if on_deck is None:
            image = self._renderer.render(true_camera, people)
        else:
            before = self._scene(source, exposed - _BLUR_STEP)
            whole = aideck.received(aideck.photograph(on_deck, self._renderer, (true_camera, people), before))
            if whole is None:
                return None
            image = whole
        moving = camera if isinstance(source, Drone) else None
        frame = Frame(camera.name, stamp, image, predicted_keypoints(known, camera, stamp), moving)
        found = self._estimator.estimate([frame])[0]
        return Shot(Observation(stamp, camera, found), true_camera, people), image

    def _scene(self, source: Drone | Camera, time: float) -> tuple[Camera, Skeletons]:
        return source.true_camera(time) if isinstance(source, Drone) else source, self._motion.at(time)


def _regular(source: Drone | Camera, start: float, phase: float, setup: Setup) -> Iterator[Exposure]:
    for number in count(int(np.ceil(start * setup.frame_rate))):
        time = (number + phase) / setup.frame_rate
        yield Exposure(source, time, time, time + setup.delay)


def _from_aideck(drone: Drone, start: float) -> Iterator[Exposure]:
    for shot in aideck.shots(drone.seed, start):
        if shot.stamp is not None:
            yield Exposure(drone, shot.exposed, shot.stamp, shot.arrived, shot)
