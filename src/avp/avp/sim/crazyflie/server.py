"""The simulated Crazyflie in real time, on a loopback UDP port."""

import socket
import threading
import time
from collections import deque
from contextlib import suppress

import numpy as np

from avp.errors import InputError
from avp.geometry.pose_history import PoseHistory
from avp.sim.crazyflie.firmware import STEP_MS, Firmware
from avp.sim.crazyflie.vehicle import STEP, Vehicle
from avp.sim.room import TAKEOFF_SPOT

LANDING_WAIT = 8.0  # s that `close` gives the client to land
CLIENT_SILENCE = 2.0  # s after which another client may take over
#: Steps made up for at once. If the host stalls for longer, the flight pauses instead: the client has
#: probably stalled too, and the setpoint watchdog would crash the vehicle.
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
    ) -> None:
        self.firmware = Firmware(Vehicle(seed, start, position_noise, angle_noise))
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        try:
            self._socket.bind(("127.0.0.1", port))
        except (OSError, OverflowError) as error:
            self._socket.close()
            raise InputError(f"The simulated Crazyflie cannot use UDP port {port}: {error}") from error
        self._socket.setblocking(False)
        self.port: int = self._socket.getsockname()[1]
        self.uri = f"udp://127.0.0.1:{self.port}"

        self._delay_ms = round(1000 * delay)
        self._uplink: deque[tuple[int, bytes]] = deque()  # with the firmware's time of delivery
        self._downlink: deque[tuple[int, bytes]] = deque()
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
        return self.firmware.commander.motors_on or not self.firmware.vehicle.on_floor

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
        self._listen(delivery_ms=wall_ms + self._delay_ms - STEP_MS // 2)  # at the nearest step
        for _ in range(min(steps, LONGEST_CATCH_UP)):
            outgoing = firmware.step()
            self._history.add(self._boot + firmware.clock_ms / 1000, firmware.vehicle.pose)
            answers = (firmware.receive(packet) for packet in _arrived(self._uplink, firmware.clock_ms))
            outgoing += [answer for answer in answers if answer is not None]
            self._downlink.extend((firmware.clock_ms + self._delay_ms, packet) for packet in outgoing)
        for packet in _arrived(self._downlink, wall_ms):
            with suppress(BlockingIOError):  # a full buffer loses the packet, as a radio might
                self._socket.sendto(packet, self._client)  # type: ignore[arg-type]

    def _listen(self, delivery_ms: int) -> None:
        with suppress(BlockingIOError):
            while True:
                packet, sender = self._socket.recvfrom(LARGEST_PACKET)
                now = time.monotonic()
                if sender == self._client or now - self._last_heard > CLIENT_SILENCE:
                    self._client, self._last_heard = sender, now
                    self._uplink.append((delivery_ms, packet))


def _arrived(link: deque[tuple[int, bytes]], clock_ms: int) -> list[bytes]:
    packets = []
    while link and link[0][0] <= clock_ms:
        packets.append(link.popleft()[1])
    return packets
