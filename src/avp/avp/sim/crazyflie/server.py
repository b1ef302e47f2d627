"""The simulated Crazyflie in real time, on a loopback UDP port."""

import socket
import threading
import time
from contextlib import suppress

import numpy as np

from avp.errors import InputError
from avp.geometry.pose_history import PoseHistory
from avp.sim.crazyflie.dynamics import STEP
from avp.sim.crazyflie.firmware import STEP_MS, Firmware
from avp.sim.crazyflie.radio import DelayLine
from avp.sim.crazyflie.vehicle import Vehicle, warm_up
from avp.sim.room import TAKEOFF_SPOT

LANDING_WAIT = 12.0  # s that `close` gives the drone to land; by itself, from 2.5 m, it takes 10
CLIENT_SILENCE = 2.0  # s after which another client may take over
#: Steps made up for at once. If the host stalls for longer, the flight pauses instead: the client has
#: probably stalled too, and the drone would take it for gone.
LONGEST_CATCH_UP = 25
LARGEST_PACKET = 32  # bytes


class SimulatedCrazyflie:
    """Serves one cflib client at a time at `uri`. Packets take `delay` seconds in each direction."""

    def __init__(
        self,
        port: int = 0,
        seed: int = 0,
        start: tuple[float, float] = TAKEOFF_SPOT,
        position_noise: float = 0.02,
        angle_noise: float = np.radians(1.0),
        delay: float = 0.03,
        yaw: float = 0.0,
    ) -> None:
        warm_up()
        self.firmware = Firmware(Vehicle(seed, start, position_noise, angle_noise, yaw))
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        try:
            self._socket.bind(("127.0.0.1", port))
        except (OSError, OverflowError) as error:
            self._socket.close()
            raise InputError(f"The simulated Crazyflie cannot use UDP port {port}: {error}") from error
        self._socket.setblocking(False)
        self.port: int = self._socket.getsockname()[1]
        self.uri = f"udp://127.0.0.1:{self.port}"

        self._uplink: DelayLine[bytes] = DelayLine(delay)
        self._downlink: DelayLine[bytes] = DelayLine(delay)
        self._client: tuple[str, int] | None = None
        self._last_heard = -np.inf
        self._boot = time.time()
        self._history = PoseHistory(longest_gap=np.inf)
        self._history.add(self._boot, self.firmware.vehicle.pose)
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._run, name="simulated-crazyflie", daemon=True)
        self._thread.start()

    def __enter__(self) -> "SimulatedCrazyflie":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def flying(self) -> bool:
        return self.firmware.motors_on or not self.firmware.vehicle.on_floor

    def true_pose(self, stamp: float) -> np.ndarray:
        """`T_world_body` at a `time.time()` of the last 5 s; the newest pose for any other."""
        with self._lock:
            self._advance()
            pose = self._history.at(stamp)
            return self.firmware.vehicle.pose if pose is None else pose

    def close(self) -> None:
        """Wait for the vehicle to come down, then stop."""
        deadline = time.monotonic() + LANDING_WAIT
        while self.flying and self._thread.is_alive() and time.monotonic() < deadline:
            time.sleep(5 * STEP)
        self._closed.set()
        self._thread.join()
        self._socket.close()

    def _run(self) -> None:
        while not self._closed.wait(STEP - (time.time() - self._boot) % STEP):
            with self._lock:
                self._advance()

    def _advance(self) -> None:
        """Bring the firmware just past the wall clock, so that the pose of this very instant is known."""
        if self._closed.is_set():
            return
        firmware = self.firmware
        wall_ms = int(1000 * (time.time() - self._boot))
        steps = (wall_ms - firmware.clock_ms) // STEP_MS + 1
        firmware.clock_ms += STEP_MS * max(0, steps - LONGEST_CATCH_UP)
        self._listen(wall_ms - STEP_MS // 2)  # so that a packet is delivered at the nearest step
        for _ in range(min(steps, LONGEST_CATCH_UP)):
            firmware.step()
            self._history.add(self._boot + firmware.clock_ms / 1000, firmware.vehicle.pose)
            answers = [firmware.receive(packet) for packet in self._uplink.arrived(firmware.clock_ms)]
            for packet in firmware.log_packets() + answers:
                if packet is not None and not firmware.faults.mute:
                    self._downlink.send(firmware.clock_ms, packet)
        for packet in self._downlink.arrived(wall_ms):
            with suppress(BlockingIOError):  # a full buffer loses the packet, as a radio might
                self._socket.sendto(packet, self._client)  # type: ignore[arg-type]

    def _listen(self, clock_ms: int) -> None:
        with suppress(BlockingIOError):
            while True:
                packet, sender = self._socket.recvfrom(LARGEST_PACKET)
                now = time.monotonic()
                if sender == self._client or now - self._last_heard > CLIENT_SILENCE:
                    self._client, self._last_heard = sender, now
                    if not self.firmware.faults.deaf:
                        self._uplink.send(clock_ms, packet)
