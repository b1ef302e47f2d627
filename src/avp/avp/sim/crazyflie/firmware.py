"""CRTP packets in, CRTP packets out: as much of the firmware as avp's driver uses."""

import errno
import math
import struct

import numpy as np
from cflib.crazyflie import commander as low_level
from cflib.crazyflie import link_statistics, log, mem, platformservice, supervisor
from cflib.crazyflie.high_level_commander import HighLevelCommander
from cflib.crazyflie.localization import Localization
from cflib.crtp.crtpstack import CRTPPort

from avp.sim.crazyflie.battery import Battery
from avp.sim.crazyflie.commander import Commander
from avp.sim.crazyflie.dynamics import STEP
from avp.sim.crazyflie.faults import Faults
from avp.sim.crazyflie.planner import MEMORY_SIZE, Landing, Trajectory
from avp.sim.crazyflie.positioning import Positioning
from avp.sim.crazyflie.supervisor import Supervisor
from avp.sim.crazyflie.tables import LogBlocks, Parameters
from avp.sim.crazyflie.vehicle import Target, Tilt, Vehicle

PROTOCOL_VERSION = 12  # the first with the supervisor's port
STEP_MS = round(1000 * STEP)
TRAJECTORY_MEMORY = 0  # its id; there is no other
FULL_SCALE = 65535  # of a thrust


class Firmware:
    """A vehicle, all that steers it, and its log, on their own clock."""

    def __init__(self, vehicle: Vehicle) -> None:
        self.vehicle = vehicle
        self.faults = Faults()
        self.battery = Battery()
        self.commander = Commander()
        self.supervisor = Supervisor()
        self.parameters = Parameters()
        self.clock_ms = 0
        self.motors_on = False
        self.highest_cut = 0.0  # m; the greatest height at which the motors have stopped
        self.positioning = Positioning(vehicle, self.faults)
        self._log = LogBlocks()
        self._memory = bytearray(MEMORY_SIZE)
        self._trajectories: dict[int, int] = {}  # where each starts in the memory

    def receive(self, packet: bytes) -> bytes | None:
        """Act on a packet, and return the answer if it has one. Unknown and malformed ones are dropped."""
        try:
            port, channel = packet[0] >> 4, packet[0] & 3
            answer = self._dispatch(port, channel, packet[1:])
        except (struct.error, LookupError):
            return None
        return None if answer is None else bytes([port << 4 | channel]) + answer

    def step(self) -> None:
        """Advance by `STEP`."""
        self.clock_ms += STEP_MS
        self.positioning.step()
        self.commander.step(self.supervisor.armed)
        command = self.supervisor.step(self.commander.setpoint, self.commander.age, self.faults.tumbled)
        if self.battery.charge <= 0:
            command = None
        if self.motors_on and command is None:
            self.highest_cut = max(self.highest_cut, self.vehicle.position[2])
        self.motors_on = command is not None
        self.vehicle.step(command)
        self.battery.drain(self.vehicle.thrust)

    def log_packets(self) -> list[bytes]:
        """Those that fall due at this step."""
        due = self._log.due(self.clock_ms, lambda: self.pose_values() | self.health_values())
        return [bytes([CRTPPort.LOGGING << 4 | log.CHAN_LOGDATA]) + data for data in due]

    def pose_values(self) -> dict[str, float]:
        x, y, z, roll, pitch, yaw = self.vehicle.estimate()
        return {
            "stateEstimate.x": x,
            "stateEstimate.y": y,
            "stateEstimate.z": z,
            "stateEstimate.roll": math.degrees(roll),
            "stateEstimate.pitch": -math.degrees(pitch),
            "stateEstimate.yaw": math.degrees(yaw),
            "acc.z": self.vehicle.load_factor,
        }

    def health_values(self) -> dict[str, float]:
        volts, power = self.battery.read(self.clock_ms / 1000)
        planning = (self.commander.plan is not None) << supervisor.BIT_HL_CONTROL_ACTIVE
        variance = self.positioning.variance if self.parameters.kalman_runs else 0.0
        return {
            "pm.vbatMV": round(1000 * volts),
            "pm.state": power,
            "supervisor.info": self.supervisor.info | planning,
            "stabilizer.thrust": FULL_SCALE * self.vehicle.thrust,
            **dict.fromkeys(("kalman.varX", "kalman.varY", "kalman.varZ"), variance),
        }

    def _dispatch(self, port: int, channel: int, data: bytes) -> bytes | None:
        match port, channel, data[0]:
            case CRTPPort.SETPOINT_HL, _, _:
                return data[:3] + bytes([self._plan(data)])
            case CRTPPort.MEM, _, _:
                return self._access_memory(channel, data)
            case CRTPPort.LINKCTRL, link_statistics.ECHO_CHANNEL, _:
                return data
            case CRTPPort.LINKCTRL, platformservice.LINKSERVICE_SOURCE, _:
                return b"Bitcraze Crazyflie"
            case CRTPPort.PLATFORM, platformservice.VERSION_COMMAND, platformservice.VERSION_GET_PROTOCOL:
                return bytes([data[0], PROTOCOL_VERSION])
            case CRTPPort.PARAM, _, _:
                return self.parameters.reply(channel, data)
            case CRTPPort.LOGGING, _, _:
                return self._log.reply(channel, data)
            case CRTPPort.LOCALIZATION, Localization.GENERIC_CH, Localization.EXT_POSE:
                self.positioning.measure(np.array(_finite("<7f", data[1:])[:3]))
            case CRTPPort.SUPERVISOR, supervisor.SUPERVISOR_CH_COMMAND, supervisor.CMD_ARM_SYSTEM:
                self.supervisor.request_arming(bool(data[1]) and not self.faults.refuses_arming)
            case CRTPPort.SUPERVISOR, supervisor.SUPERVISOR_CH_COMMAND, supervisor.CMD_EMERGENCY_STOP:
                self.supervisor.locked = True
            case CRTPPort.COMMANDER, _, _ if struct.unpack("<fffH", data)[3] == 0:  # as `close_link` sends
                self.commander.stream(None)
            case CRTPPort.COMMANDER_GENERIC, low_level.SET_SETPOINT_CHANNEL, _:
                self._stream(data)
            case CRTPPort.COMMANDER_GENERIC, low_level.META_COMMAND_CHANNEL, _:
                self.commander.end_stream()
        return None

    def _stream(self, data: bytes) -> None:
        match data[0]:
            case low_level.TYPE_STOP:
                self.commander.stream(None)
            case low_level.TYPE_POSITION:
                x, y, z, yaw = _finite("<4f", data[1:])
                self.commander.stream(Target((x, y, z), math.radians(yaw)))
            case low_level.TYPE_MANUAL:
                roll, pitch, _, thrust, _ = _finite("<fffHB", data[1:])
                self.commander.stream(Tilt(-math.radians(pitch), math.radians(roll), thrust / FULL_SCALE))

    def _plan(self, data: bytes) -> int:
        """A command for the high-level commander. Returns the firmware's error number."""
        match data[0]:
            case HighLevelCommander.COMMAND_DEFINE_TRAJECTORY:
                number, _, _, offset, _ = struct.unpack("<BBBIB", data[1:])
                self._trajectories[number] = offset
            case _ if not self.supervisor.armed:
                return errno.EBUSY
            case HighLevelCommander.COMMAND_START_TRAJECTORY_2 if data[5] in self._trajectories:
                self.commander.start(Trajectory(self._memory, self._trajectories[data[5]]))
            case HighLevelCommander.COMMAND_LAND_2:
                height, _, _, duration = _finite("<ff?f", data[2:])
                start = self.commander.setpoint
                if self.commander.plan is None or not isinstance(start, Target):
                    x, y, z, _, _, yaw = self.vehicle.estimate()
                    start = Target((x, y, z), yaw)
                self.commander.start(Landing(start, height, duration))
        return 0

    def _access_memory(self, channel: int, data: bytes) -> bytes | None:
        match channel, data[0]:
            case mem.CHAN_WRITE, _:
                which, address = struct.unpack_from("<BI", data)
                fits = which == TRAJECTORY_MEMORY and address + len(data) - 5 <= MEMORY_SIZE
                if fits:
                    self._memory[address : address + len(data) - 5] = data[5:]
                return data[:5] + bytes([0 if fits else errno.EIO])
            case mem.CHAN_INFO, mem.CMD_INFO_NBR:
                return bytes([data[0], 1])
            case mem.CHAN_INFO, mem.CMD_INFO_DETAILS:
                return data[:2] + struct.pack("<BI8x", mem.MemoryElement.TYPE_TRAJ, MEMORY_SIZE)
        return None


def _finite(layout: str, data: bytes) -> tuple:
    values = struct.unpack(layout, data)
    if not all(map(math.isfinite, values)):
        raise struct.error("not finite")
    return values
