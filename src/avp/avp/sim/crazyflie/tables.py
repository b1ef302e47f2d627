"""The firmware's log and parameter tables, as cflib reads them."""

import errno
import struct
import zlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from cflib.crazyflie import log, param, toc

from avp.robots.crazyflie_monitor import KALMAN_ESTIMATOR, PID_CONTROLLER

LOG_VARIABLES = {
    **{f"stateEstimate.{name}": "float" for name in ("x", "y", "z", "roll", "pitch", "yaw")},
    **{f"kalman.var{axis}": "float" for axis in "XYZ"},
    "stabilizer.thrust": "float",
    "acc.z": "float",
    "pm.vbatMV": "uint16_t",
    "pm.state": "int8_t",
    "supervisor.info": "uint16_t",
}
_LOG_TYPES = {name: log.LogTocElement.get_id_from_cstring(kind) for name, kind in LOG_VARIABLES.items()}
_UINT8 = 0x08  # a parameter's type


def _contents_reply(types: Mapping[str, int], request: bytes) -> bytes:
    if request[0] == toc.CMD_TOC_INFO_V2:
        return struct.pack("<BHI", request[0], len(types), zlib.crc32(repr(types).encode()))
    name = list(types)[struct.unpack("<H", request[1:3])[0]]
    return request[:3] + bytes([types[name]]) + name.replace(".", "\0").encode() + b"\0"


class Parameters:
    """Those that the driver reads or sets, as on a drone with a positioning deck."""

    def __init__(self) -> None:
        self.values = {"stabilizer.controller": PID_CONTROLLER, "stabilizer.estimator": KALMAN_ESTIMATOR}

    @property
    def kalman_runs(self) -> bool:
        return self.values["stabilizer.estimator"] == KALMAN_ESTIMATOR

    def reply(self, channel: int, request: bytes) -> bytes | None:
        if channel == param.TOC_CHANNEL:
            return _contents_reply(dict.fromkeys(self.values, _UINT8), request)
        name = list(self.values)[struct.unpack_from("<H", request)[0]]
        if channel == param.WRITE_CHANNEL:
            self.values[name] = request[2]
            return request
        return request[:2] + bytes([0, self.values[name]]) if channel == param.READ_CHANNEL else None


@dataclass
class _Block:
    names: list[str]
    layout: struct.Struct
    period_ms: int = 0  # 0 while stopped


class LogBlocks:
    """The groups of variables that the client asked to be sent at a fixed period."""

    def __init__(self) -> None:
        self._blocks: dict[int, _Block] = {}

    def reply(self, channel: int, request: bytes) -> bytes:
        if channel == log.CHAN_TOC:
            return _contents_reply(_LOG_TYPES, request)
        if request[0] == log.CMD_RESET_LOGGING:
            self._blocks.clear()
            return bytes([request[0], 0, 0])
        return request[:2] + bytes([self._configure(request[0], request[1], request[2:])])

    def due(self, clock_ms: int, read: Callable[[], Mapping[str, float]]) -> Iterator[bytes]:
        """The packets to send at this tick. Their stamp is the clock's low 24 bits."""
        for block_id, block in self._blocks.items():
            if block.period_ms and clock_ms % block.period_ms == 0:
                values = read()
                head = bytes([block_id]) + (clock_ms % 2**24).to_bytes(3, "little")
                yield head + block.layout.pack(*(values[name] for name in block.names))

    def _configure(self, command: int, block_id: int, arguments: bytes) -> int:
        """Returns the firmware's error number."""
        if command == log.CMD_CREATE_BLOCK_V2:
            variables = list(struct.iter_unpack("<BH", arguments))
            names = [list(_LOG_TYPES)[index] for _, index in variables]
            codes = (log.LogTocElement.get_unpack_string_from_id(kind & 0xF)[1] for kind, _ in variables)
            self._blocks[block_id] = _Block(names, struct.Struct("<" + "".join(codes)))
        elif command != log.CMD_START_LOGGING:
            return errno.ENOEXEC
        elif block_id not in self._blocks:
            return errno.ENOENT
        else:
            self._blocks[block_id].period_ms = 10 * arguments[0]
        return 0
