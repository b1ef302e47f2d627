"""A simulated AI-deck on a loopback TCP port, in real time. Like the real one it serves one client."""

from __future__ import annotations

import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING

from avp.errors import InputError
from avp.geometry.camera import Camera
from avp.geometry.skeleton import Skeletons
from avp.recordings import aideck_stream as wire
from avp.sim.aideck import HEIGHT, SHUTTER, WIDTH, Shot, photograph, shots

if TYPE_CHECKING:
    from avp.sim.renderer import Renderer

_POLL = 0.1  # s between looks at whether to stop
_SEND_TIMEOUT = 2.0  # s for which a client may leave its buffers full, before it is dropped
_OVERDUE = 0.1  # s after its exposure at which a frame is no longer rendered, on a busy machine


def packets(data: bytes, width: int, height: int, encoding: int = wire.RAW) -> list[bytes]:
    """A frame as the streamer sends it: a header, then full packets, then one that is not full."""
    step = wire.LONGEST_PAYLOAD
    payloads = [wire.HEADER.pack(wire.MAGIC, width, height, 1, encoding, len(data))]
    payloads += [data[start : start + step] for start in range(0, len(data) + 1, step)]
    route = wire.GAP8_TO_HOST | wire.LAST_PACKET
    return [wire.PACKET.pack(len(part) + wire.ROUTING_BYTES, route, wire.APP) + part for part in payloads]


class SimulatedAiDeck:
    """Port 0 takes a free one. Close it, or use it in a `with` block."""

    def __init__(self, port: int = 0, seed: int = 0) -> None:
        try:
            self._listener = socket.create_server(("127.0.0.1", port), backlog=1)
        except OSError as error:
            raise InputError(
                f"The simulated AI-deck cannot listen on port {port}: {error.strerror}."
            ) from None
        self._listener.settimeout(_POLL)
        self.url = f"aideck://127.0.0.1:{self._listener.getsockname()[1]}"
        self._shots = shots(seed, time.time())
        self._due = next(self._shots)
        self._outbox: SimpleQueue[tuple[float, bytes]] = SimpleQueue()  # when to send what
        self._connected = False
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._serve, name="simulated AI-deck", daemon=True)
        self._thread.start()

    def __enter__(self) -> SimulatedAiDeck:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._closed.set()
        self._thread.join()
        self._listener.close()

    def expose(self, renderer: Renderer, scene: Callable[[float], tuple[Camera, Skeletons]]) -> float | None:
        """Call this 50 times a second or more. If a frame is due, it takes it and returns its true stamp.

        `scene` gives the true camera and people at a moment just past, on the system's clock.
        """
        now = time.time()
        while self._due.exposed < now - _OVERDUE:
            self._due = next(self._shots)
        if self._due.exposed > now or not self._connected:
            return None
        shot, self._due = self._due, next(self._shots)
        grey = photograph(shot, renderer, scene(shot.exposed), scene(shot.exposed - SHUTTER))
        self._post(shot, packets(grey.tobytes(), WIDTH, HEIGHT))
        return shot.exposed

    def _post(self, shot: Shot, parts: list[bytes]) -> None:
        if shot.short:
            del parts[1 + shot.seed % (len(parts) - 1)]
        self._outbox.put((shot.began, b"".join(parts[: len(parts) // 2])))
        self._outbox.put((shot.arrived, b"".join(parts[len(parts) // 2 :])))

    def _serve(self) -> None:
        while not self._closed.is_set():
            with suppress(OSError), self._listener.accept()[0] as client:  # nobody came, or they have gone
                client.settimeout(_SEND_TIMEOUT)
                client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self._outbox, self._connected = SimpleQueue(), True
                self._send_to(client)
            self._connected = False

    def _send_to(self, client: socket.socket) -> None:
        while not self._closed.is_set():
            with suppress(Empty):
                when, data = self._outbox.get(timeout=_POLL)
                if not self._closed.wait(when - time.time()):
                    client.sendall(data)
