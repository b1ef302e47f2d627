"""CRTP packets in, CRTP packets out: as much of the firmware as avp's driver uses."""

import struct

import numpy as np
from cflib.crazyflie import commander as low_level
from cflib.crazyflie import link_statistics, log, mem, platformservice, supervisor
from cflib.crazyflie.high_level_commander import HighLevelCommander
from cflib.crtp.crtpstack import CRTPPort
from scipy.spatial.transform import Rotation

from avp.sim.crazyflie.commander import Commander
from avp.sim.crazyflie.tables import LogBlocks, parameter_reply
from avp.sim.crazyflie.vehicle import STEP, Target, Vehicle

PROTOCOL_VERSION = 12  # the first with the supervisor's port
STEP_MS = round(1000 * STEP)


def _packet(port: int, channel: int, data: bytes) -> bytes:
    return bytes([port << 4 | channel]) + data


class Firmware:
    """A vehicle, its commander and its log, on their own clock."""

    def __init__(self, vehicle: Vehicle) -> None:
        self.vehicle = vehicle
        self.commander = Commander()
        self.clock_ms = 0
        #: Logged as they stand. Change them to see how a client copes.
        self.health = {"pm.vbat": 4.0, "pm.state": 0, **{f"kalman.var{axis}": 4e-4 for axis in "XYZ"}}
        self._log = LogBlocks()

    def receive(self, packet: bytes) -> bytes | None:
        """Act on a packet, and return the answer if it has one. Unknown and malformed ones are dropped."""
        try:
            port, channel = packet[0] >> 4, packet[0] & 3
            answer = self._dispatch(port, channel, packet[1:])
        except (struct.error, IndexError):
            return None
        return None if answer is None else _packet(port, channel, answer)

    def step(self) -> list[bytes]:
        """Advance by `STEP`, and return the log packets that fall due."""
        self.clock_ms += STEP_MS
        self.vehicle.step(self.commander.step())
        due = self._log.due(self.clock_ms, self._log_values)
        return [_packet(CRTPPort.LOGGING, log.CHAN_LOGDATA, data) for data in due]

    def _dispatch(self, port: int, channel: int, data: bytes) -> bytes | None:
        match port, channel, data[0]:
            case CRTPPort.LINKCTRL, link_statistics.ECHO_CHANNEL, _:
                return data
            case CRTPPort.LINKCTRL, platformservice.LINKSERVICE_SOURCE, _:
                return b"Bitcraze Crazyflie"
            case CRTPPort.PLATFORM, platformservice.VERSION_COMMAND, platformservice.VERSION_GET_PROTOCOL:
                return bytes([data[0], PROTOCOL_VERSION])
            case CRTPPort.MEM, mem.CHAN_INFO, mem.CMD_INFO_NBR:
                return bytes([data[0], 0])
            case CRTPPort.PARAM, _, _:
                return parameter_reply(channel, data)
            case CRTPPort.LOGGING, _, _:
                return self._log.reply(channel, data)
            case CRTPPort.SUPERVISOR, supervisor.SUPERVISOR_CH_COMMAND, supervisor.CMD_ARM_SYSTEM:
                self.commander.armed = bool(data[1])
            case CRTPPort.SUPERVISOR, supervisor.SUPERVISOR_CH_COMMAND, supervisor.CMD_EMERGENCY_STOP:
                self.commander.locked = True
            case CRTPPort.COMMANDER, _, _ if struct.unpack("<fffH", data)[3] == 0:  # as `close_link` sends
                self.commander.stream(None)
            case CRTPPort.COMMANDER_GENERIC, low_level.SET_SETPOINT_CHANNEL, low_level.TYPE_POSITION:
                *position, yaw = struct.unpack("<ffff", data[1:])
                if np.isfinite([*position, yaw]).all():
                    self.commander.stream(Target(np.array(position), np.radians(yaw)))
            case CRTPPort.COMMANDER_GENERIC, low_level.META_COMMAND_CHANNEL, _:
                self.commander.end_stream()
            case CRTPPort.SETPOINT_HL, _, HighLevelCommander.COMMAND_LAND_2:
                height, yaw, keep_yaw, duration = struct.unpack("<ff?f", data[2:])
                pose = self.vehicle.estimate()
                heading = np.arctan2(pose[1, 0], pose[0, 0]) if keep_yaw else yaw
                self.commander.land(Target(pose[:3, 3], heading), height, duration)
        return None

    def _log_values(self) -> dict[str, float]:
        pose = self.vehicle.estimate()
        yaw, pitch, roll = Rotation.from_matrix(pose[:3, :3]).as_euler("ZYX", degrees=True)
        estimate = dict(zip("xyz", pose[:3, 3], strict=True), roll=roll, pitch=-pitch, yaw=yaw)
        return {
            **{f"stateEstimate.{name}": value for name, value in estimate.items()},
            **self.health,
            "supervisor.info": self.commander.supervisor_info,
        }
