"""The real driver flying the simulated firmware, with no socket, thread or wall clock."""

from collections.abc import Callable
from functools import partial

import numpy as np
from cflib.crtp.crtpstack import CRTPPacket, CRTPPort

from avp.robots.crazyflie import CrazyflieRobot
from avp.robots.crazyflie_monitor import HEALTH_PERIOD_MS, POSE_PERIOD_MS, Monitor
from avp.robots.robot import Telemetry
from avp.sim.crazyflie.firmware import STEP_MS, TRAJECTORY_MEMORY, Firmware
from avp.sim.crazyflie.radio import DelayLine
from avp.sim.crazyflie.vehicle import Vehicle
from avp.sim.room import TAKEOFF_SPOT


class OfflineCrazyflie:
    """Hand `robot` to a pilot, and call `advance` between its ticks. It is that robot's `Link`."""

    trajectory_memory = TRAJECTORY_MEMORY

    def __init__(
        self,
        seed: int = 0,
        start: tuple[float, float] = TAKEOFF_SPOT,
        position_noise: float = 0.02,
        angle_noise: float = np.radians(1.0),
        yaw: float = 0.0,
        delay: float = 0.03,
    ) -> None:
        self.firmware = Firmware(Vehicle(seed, start, position_noise, angle_noise, yaw))
        self.monitor = Monitor()
        self._uplink: DelayLine[bytes] = DelayLine(delay)
        self._downlink: DelayLine[Callable[[], None]] = DelayLine(delay)
        self._reports: list[tuple[Telemetry, np.ndarray]] = []
        self.robot = CrazyflieRobot(self)

    @property
    def pose(self) -> np.ndarray:
        """The true `T_world_body`."""
        return self.firmware.vehicle.pose

    def advance(self, time: float) -> list[tuple[Telemetry, np.ndarray]]:
        """Run to `time` seconds. Returns the telemetry that came, each with the true pose at its stamp."""
        firmware, monitor, faults = self.firmware, self.monitor, self.firmware.faults
        self._reports = []
        for _ in range(round((1000 * time - firmware.clock_ms) / STEP_MS)):
            for packet in self._uplink.arrived(firmware.clock_ms):
                answer = None if faults.deaf else firmware.receive(packet)
                if answer is not None and answer[0] >> 4 == CRTPPort.MEM:
                    self._report(monitor.write_answered, answer[1:])
            firmware.step()
            if firmware.clock_ms % POSE_PERIOD_MS == 0:
                self._report(self._pose_logged, self.now(), firmware.pose_values(), self.pose)
            if firmware.clock_ms % HEALTH_PERIOD_MS == 0:
                self._report(monitor.health_logged, self.now(), firmware.health_values())
            for deliver in self._downlink.arrived(firmware.clock_ms):
                deliver()
        return self._reports

    def now(self) -> float:
        return self.firmware.clock_ms / 1000

    def wait(self, seconds: float) -> None:
        self.advance(self.now() + seconds)

    def send_packet(self, packet: CRTPPacket) -> None:
        self._uplink.send(self.firmware.clock_ms, bytes([packet.header]) + packet.data)

    def close(self) -> None:
        self.firmware.faults.lose_radio()

    def _pose_logged(self, stamp: float, values: dict[str, float], true_pose: np.ndarray) -> None:
        self.monitor.pose_logged(stamp, values)
        if (telemetry := self.monitor.telemetry) is not None and telemetry.stamp == stamp:
            self._reports.append((telemetry, true_pose))

    def _report(self, receiver: Callable[..., None], *news: object) -> None:
        if not self.firmware.faults.mute:
            self._downlink.send(self.firmware.clock_ms, partial(receiver, *news))
