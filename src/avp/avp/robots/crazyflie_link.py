"""A cflib connection that cannot hang its user, and the telemetry that comes over it."""

import logging
import struct
import threading
import time
from collections.abc import Callable

import cflib.crtp
import numpy as np
from cflib.crazyflie import Crazyflie, link_statistics, supervisor
from cflib.crazyflie.log import LogConfig
from cflib.crtp.crtpstack import CRTPPacket, CRTPPort
from cflib.crtp.radiodriver import RadioDriver
from cflib.crtp.udpdriver import UdpDriver
from scipy.spatial.transform import Rotation

from avp.geometry.transforms import rigid
from avp.robots.log_clock import LogClock
from avp.robots.robot import Health, Telemetry

POSE_PERIOD_MS = 30
HEALTH_PERIOD_MS = 100
POSE_VARIABLES = [f"stateEstimate.{name}" for name in ("x", "y", "z", "roll", "pitch", "yaw")]
VARIANCES = ["kalman.varX", "kalman.varY", "kalman.varZ"]
HEALTH_VARIABLES = ["pm.vbat", "pm.state", "supervisor.info", *VARIANCES]

OLDEST_PROTOCOL = 12  # older firmware lacks the supervisor's port
LOW_POWER = 3  # of `pm.state`
LARGEST_VARIANCE = 0.2**2  # m^2; it reads 0 when the Kalman filter is not running at all

PING_PERIOD = 0.2  # s
RETRY_PAUSE = 0.3  # s
ANSWER_TIMEOUT = 2.0  # s of silence that end one attempt to connect
CLOSE_TIMEOUT = 1.5  # s; cflib's UDP reader looks up once a second

# cflib logs a traceback for each failed attempt. `CrazyflieLink.error` carries the cause instead.
logging.getLogger("cflib").addHandler(logging.NullHandler())


class CrazyflieLink:
    """Connects in the background, trying for `timeout` seconds. A link that is lost stays lost."""

    def __init__(self, uri: str, on_telemetry: Callable[[Telemetry], None], timeout: float) -> None:
        self.uri = uri
        self.telemetry: Telemetry | None = None
        self.health: Health | None = None
        self.error = ""  # why it gave up connecting, or lost the link
        self.clock = LogClock()
        self.cf = Crazyflie()
        self._on_telemetry = on_telemetry
        self._last_heard = 0.0
        self._echoed = False
        self._closing = threading.Event()
        cflib.crtp.CLASSES[:] = [UdpDriver, RadioDriver]  # each touches only a uri of its own scheme
        self._thread = threading.Thread(target=self._run, args=(timeout,), name="crazyflie", daemon=True)
        self._thread.start()

    def close(self) -> None:
        """Disconnect. cflib sends zero thrust as it does so."""
        self._closing.set()
        self._thread.join(CLOSE_TIMEOUT)

    def _run(self, timeout: float) -> None:
        deadline = time.monotonic() + timeout
        while cause := self._connect(deadline):
            self.cf.close_link()
            # A simulator may still be starting. A missing radio, or a drone that is off, is news at once.
            if time.monotonic() > deadline or not self.uri.startswith("udp://"):
                self.error = f"Cannot connect to a Crazyflie at {self.uri}: {cause}"
                return
            if self._closing.wait(RETRY_PAUSE):
                return
            self.cf = Crazyflie()
        self.error = self._start_logs()
        while not self._closing.is_set():
            self.cf.link_statistics.latency.ping()
            self._closing.wait(PING_PERIOD)
        self.cf.close_link()

    def _connect(self, deadline: float) -> str:
        """One attempt. Returns why it failed, or nothing."""
        cf = self.cf
        connected = threading.Event()
        causes: list[str] = []
        # A send error joins cflib's ping thread while holding the lock that the thread waits for.
        # So that thread never starts, and `_run` sends the pings.
        cf.link_statistics.latency.start = lambda: None
        cf.fully_connected.add_callback(lambda uri: connected.set())
        cf.connection_failed.add_callback(lambda uri, message: causes.append(message))
        cf.packet_received.add_callback(self._heard)
        self._last_heard = time.monotonic()
        cf.open_link(self.uri)
        while not connected.wait(0.05):
            if causes:
                return _without_traceback(causes[0])
            if time.monotonic() > min(self._last_heard + ANSWER_TIMEOUT, deadline) or self._closing.is_set():
                return "it does not answer."
        return ""

    def _start_logs(self) -> str:
        """Returns why this drone cannot be used, or nothing."""
        cf = self.cf
        version = cf.platform.get_protocol_version()
        if version < OLDEST_PROTOCOL:
            return f"Update the firmware at {self.uri}: its protocol is {version}, not {OLDEST_PROTOCOL}."
        cf.connection_lost.add_callback(self._lost)
        cf.add_header_callback(self._echo, CRTPPort.LINKCTRL, link_statistics.ECHO_CHANNEL)
        for variables, period, callback in (
            (POSE_VARIABLES, POSE_PERIOD_MS, self._pose_logged),
            (HEALTH_VARIABLES, HEALTH_PERIOD_MS, self._health_logged),
        ):
            block = LogConfig(callback.__name__, period)
            for name in variables:
                if cf.log.toc.get_element_by_complete_name(name) is None:
                    return f"The firmware at {self.uri} does not log {name}."
                block.add_variable(name)
            block.data_received_cb.add_callback(callback)
            cf.log.add_config(block)
            block.start()
        return ""

    def _heard(self, packet: CRTPPacket) -> None:
        self._last_heard = time.monotonic()

    def _lost(self, uri: str, message: str) -> None:
        self.error = f"Lost the link to {uri}: {_without_traceback(message)}"

    def _echo(self, packet: CRTPPacket) -> None:
        _, sent = struct.unpack("<Bd", packet.data)
        self.clock.add_round_trip(time.time() - sent)
        self._echoed = True

    def _pose_logged(self, stamp_ms: int, values: dict[str, float], block: LogConfig) -> None:
        stamp = self.clock.host_time(stamp_ms, time.time())
        x, y, z, roll, pitch, yaw = numbers = [values[name] for name in POSE_VARIABLES]
        if not self._echoed or not np.isfinite(numbers).all():
            return
        rotation = Rotation.from_euler("ZYX", [yaw, -pitch, roll], degrees=True)  # pitch is logged inverted
        self.telemetry = Telemetry(stamp, rigid(rotation.as_matrix(), np.array([x, y, z])))
        self._on_telemetry(self.telemetry)

    def _health_logged(self, stamp_ms: int, values: dict[str, float], block: LogConfig) -> None:
        def is_set(bit: int) -> bool:
            return bool(int(values["supervisor.info"]) >> bit & 1)

        halted = is_set(supervisor.BIT_IS_LOCKED) or is_set(supervisor.BIT_IS_CRASHED)
        problem = ""
        if halted:
            problem = "The firmware has locked the motors; restart the drone."
        elif is_set(supervisor.BIT_IS_TUMBLED):
            problem = "The drone is not upright."
        elif values["pm.state"] >= LOW_POWER:
            problem = f"The battery is low, at {values['pm.vbat']:.2f} V."
        elif not all(0 < values[name] < LARGEST_VARIANCE for name in VARIANCES):
            problem = "The drone does not know its position; check its positioning system."
        self.health = Health(values["pm.vbat"], is_set(supervisor.BIT_CAN_FLY), problem, halted)


def _without_traceback(message: str) -> str:
    return " ".join(message.split("Traceback")[0].split())
