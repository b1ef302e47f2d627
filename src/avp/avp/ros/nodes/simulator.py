"""The simulated world: Crazyflies to connect to, what the cameras see, and the truth to score against."""

import warnings
from contextlib import ExitStack
from functools import partial
from typing import Annotated

from pydantic import Field

from avp.errors import InputError
from avp.geometry.camera import Camera
from avp.geometry.skeleton import Skeletons
from avp.ros import names
from avp.ros.diagnostics import Diagnostics, Meter, Status
from avp.ros.parameters import declare
from avp.ros.run import AvpNode, run
from avp.ros.simulated_scene import SceneSettings, SimulatedScene
from avp.sim import aideck
from avp.sim.aideck_server import SimulatedAiDeck
from avp.sim.mount import MOST_FIXED_CAMERAS, camera_mount, corner_cameras
from avp.sim.room import TAKEOFF_SPOTS

_DECK_PERIOD = 0.02  # s between looks at whether an AI-deck's frame is due

Port = Annotated[int, Field(ge=0, le=65535)]


class Settings(SceneSettings):
    ports: list[Port] = Field(default=[0], min_length=1, max_length=len(TAKEOFF_SPOTS))
    """One for each drone: its Crazyflie's UDP port on 127.0.0.1. 0 takes a free one."""
    aideck_ports: list[Port] = Field(default=[])
    """One for each drone, or none: the TCP port of an AI-deck that replaces its ideal camera."""
    fixed_cameras: int = Field(default=0, ge=0, le=MOST_FIXED_CAMERAS)
    """How many, in the room's corners. The first publishes under /fixed1/camera."""

    def check(self) -> None:
        super().check()
        if len(self.aideck_ports) not in (0, len(self.ports)):
            raise InputError(f"aideck_ports needs a port for each of the {len(self.ports)} drones, or none.")


class Simulator(AvpNode):
    publishes_images = True

    def __init__(self) -> None:
        with warnings.catch_warnings():  # importing cflib turns on every library's DeprecationWarning
            import cflib  # noqa: F401
        from avp.sim.crazyflie.server import SimulatedCrazyflie  # slow, and checking Settings needs none

        super().__init__("simulator")
        settings = declare(self, Settings)
        self._mount = camera_mount(settings.camera_pitch)
        self._drones: dict[str, SimulatedCrazyflie] = {}
        self._decks: dict[str, SimulatedAiDeck] = {}
        with ExitStack() as opened:
            self._scene = scene = SimulatedScene(self, settings)
            opened.callback(scene.close)
            for index, name in enumerate(names.drones(len(settings.ports))):
                (x, y, yaw), seed = TAKEOFF_SPOTS[index], settings.seed + index
                drone = SimulatedCrazyflie(settings.ports[index], seed, (x, y), yaw=yaw)
                self._drones[name] = opened.enter_context(drone)
                self.get_logger().info(f"The simulated Crazyflie of {name} is at {drone.uri}.")
                scene.add_robot(name)
                if settings.aideck_ports:  # the drone's own camera node publishes its images and its mount
                    self._decks[name] = opened.enter_context(
                        SimulatedAiDeck(settings.aideck_ports[index], seed)
                    )
                else:
                    scene.add_camera(name, names.body_frame(name), self._mount)
            self._opened = opened.pop_all()
        self._fixed = corner_cameras(settings.fixed_cameras)
        for name, T_world_camera in self._fixed.items():
            scene.add_camera(name, names.WORLD, T_world_camera)

        self._meter = Meter()
        Diagnostics(self, lambda: Status("Rendering", self._meter.read()))
        self.create_timer(1 / settings.frame_rate, self._expose)
        if self._decks:
            self.create_timer(_DECK_PERIOD, self._expose_decks)

    def close(self) -> None:
        self._opened.close()

    def _expose(self) -> None:
        stamp = self.now()
        bodies = {name: drone.true_pose(stamp) for name, drone in self._drones.items()}
        people = self._scene.people(stamp)
        self._scene.publish_truth(people, bodies)
        carried = {name: pose @ self._mount for name, pose in bodies.items() if name not in self._decks}
        for name, T_world_camera in (carried | self._fixed).items():
            self._scene.film(name, T_world_camera, people)
        self._meter.count(self.now() - stamp)

    def _expose_decks(self) -> None:
        for name, deck in self._decks.items():
            deck.expose(self._scene.renderer, partial(self._before_deck, name))

    def _before_deck(self, name: str, stamp: float) -> tuple[Camera, Skeletons]:
        T_world_camera = self._drones[name].true_pose(stamp) @ self._mount
        return Camera(name, aideck.LENS, T_world_camera), self._scene.people(stamp)


def main() -> None:
    run(Simulator)
