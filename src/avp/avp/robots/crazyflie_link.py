"""A cflib connection that cannot hang its user, and the telemetry that comes over it."""

import logging
import struct
import threading
import time

import cflib.crtp
from cflib.crazyflie import Crazyflie, link_statistics, mem
from cflib.crazyflie.log import LogConfig
from cflib.crtp.crtpstack import CRTPPacket, CRTPPort
from cflib.crtp.radiodriver import RadioDriver
from cflib.crtp.udpdriver import UdpDriver

from avp.robots.crazyflie_commands import PROTOCOL
from avp.robots.crazyflie_monitor import (
    HEALTH_PERIOD_MS,
    HEALTH_VARIABLES,
    KALMAN_ESTIMATOR,
    LOAD,
    PID_CONTROLLER,
    POSE_PERIOD_MS,
    POSE_VARIABLES,
    Monitor,
)
from avp.robots.log_clock import LogClock

PING_PERIOD = 0.2  # s
RETRY_PAUSE = 0.3  # s
ANSWER_TIMEOUT = 2.0  # s of silence that end one attempt to connect
CLOSE_TIMEOUT = 1.5  # s; cflib's UDP reader looks up once a second

# cflib logs a traceback for each failed attempt. `CrazyflieLink.error` carries the cause instead.
logging.getLogger("cflib").addHandler(logging.NullHandler())


class CrazyflieLink:
    """A `Link`. It connects in the background, trying for `timeout` seconds. A link that is lost stays lost.

    Only its own thread calls cflib, whose radio driver blocks for up to 2 s on each packet.
    """

    def __init__(self, uri: str, monitor: Monitor, timeout: float = 60.0) -> None:
        self.uri = uri
        self.monitor = monitor
        self.trajectory_memory = 0
        self.error = ""  # why it gave up connecting, or lost the link
        self.clock = LogClock()
        self.cf = Crazyflie()
        self._last_heard = 0.0
        self._echoed = self._usable = False
        self._outbox: dict[tuple[int, int], CRTPPacket] = {}
        self._posted = threading.Condition()
        self._closing = threading.Event()
        cflib.crtp.CLASSES[:] = [UdpDriver, RadioDriver]  # each touches only a uri of its own scheme
        self._thread = threading.Thread(target=self._run, args=(timeout,), name="crazyflie", daemon=True)
        self._thread.start()

    now = staticmethod(time.time)
    wait = staticmethod(time.sleep)

    def send_packet(self, packet: CRTPPacket) -> None:
        """It replaces any unsent packet of its kind, so a slow radio builds no backlog of old commands."""
        kind = packet.header, packet.data[0]
        with self._posted:
            if self._usable:
                self._outbox.pop(kind, None)
                self._outbox[kind] = packet
                self._posted.notify()

    def close(self) -> None:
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
        if cause := self._prepare():
            self.error = cause
        else:
            self._usable = True
            self._send_until_closed()
        self.cf.close_link()

    def _send_until_closed(self) -> None:
        next_ping = 0.0
        while not self._closing.is_set():
            if time.monotonic() >= next_ping:
                self.cf.link_statistics.latency.ping()
                next_ping = time.monotonic() + PING_PERIOD
            with self._posted:
                self._posted.wait_for(lambda: self._outbox, next_ping - time.monotonic())
                packets, self._outbox = self._outbox, {}
            for packet in packets.values():
                self.cf.send_packet(packet)

    def _connect(self, deadline: float) -> str:
        """One attempt. Returns why it failed, or nothing."""
        cf = self.cf
        connected = threading.Event()
        causes: list[str] = []
        # A send error joins cflib's ping thread while holding the lock that the thread waits for.
        # So that thread never starts, and this one sends the pings.
        cf.link_statistics.latency.start = lambda: None
        # `close_link` sends zero thrust, which would drop a drone that is landing by itself.
        cf.commander.send_setpoint = lambda *setpoint: None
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

    def _prepare(self) -> str:
        """Returns why this drone cannot be used, or nothing."""
        cf = self.cf
        version = cf.platform.get_protocol_version()
        if version < PROTOCOL:
            return f"Update the firmware at {self.uri}: its protocol is {version}, not {PROTOCOL}."
        memories = cf.mem.get_mems(mem.MemoryElement.TYPE_TRAJ)
        if not memories:
            return f"The firmware at {self.uri} has no memory for trajectories."
        self.trajectory_memory = memories[0].id
        if (controller := int(cf.param.get_value("stabilizer.controller"))) != PID_CONTROLLER:
            return f"The firmware at {self.uri} has stabilizer.controller {controller}; avp needs 1, PID."
        # With no positioning deck the firmware starts an estimator that ignores external poses.
        estimator = int(cf.param.get_value("stabilizer.estimator"))
        if self.monitor.external is not None and estimator != KALMAN_ESTIMATOR:
            cf.param.set_value("stabilizer.estimator", KALMAN_ESTIMATOR)

        cf.add_header_callback(self._write_answered, CRTPPort.MEM, mem.CHAN_WRITE)
        cf.connection_lost.add_callback(self._lost)
        cf.add_header_callback(self._echo, CRTPPort.LINKCTRL, link_statistics.ECHO_CHANNEL)
        for variables, period, callback in (
            ([*POSE_VARIABLES, LOAD], POSE_PERIOD_MS, self._pose_logged),
            (HEALTH_VARIABLES, HEALTH_PERIOD_MS, self._health_logged),
        ):
            block = LogConfig(callback.__name__, period)
            for name in variables:
                if cf.log.toc.get_element_by_complete_name(name) is None:
                    return f"The firmware at {self.uri} does not log {name}."
                block.add_variable(name, "FP16" if name == LOAD else None)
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

    def _write_answered(self, packet: CRTPPacket) -> None:
        self.monitor.write_answered(packet.data)

    def _pose_logged(self, stamp_ms: int, values: dict[str, float], block: LogConfig) -> None:
        stamp = self.clock.host_time(stamp_ms, time.time())
        if self._echoed:
            self.monitor.pose_logged(stamp, values)

    def _health_logged(self, stamp_ms: int, values: dict[str, float], block: LogConfig) -> None:
        self.monitor.health_logged(self.clock.host_time(stamp_ms, time.time()), values)


def _without_traceback(message: str) -> str:
    return " ".join(message.split("Traceback")[0].split())
