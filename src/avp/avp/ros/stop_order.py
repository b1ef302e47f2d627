"""Keeps a graph's nodes running until its robot has landed.

Ctrl-C reaches all nodes of a `ros2 launch` at once, yet a landing needs the tracker, the simulator and the
recorder. So the robot's process holds a file lock, and the others stop once it is free. The kernel frees it
however that process ends, whereas DDS takes many seconds to notice a crash.
"""

import fcntl
import os
from pathlib import Path

#: Environment variables that hold the lock's path: for the robot, and for every other node.
HOLD = "AVP_STOP_FIRST"
AWAIT = "AVP_STOP_AFTER"

#: s from the signal until a launcher kills what is left. A descent from 3 m takes under half of it.
STOP_TIMEOUT = 25.0


def hold() -> None:
    """If this is the robot's process, take the lock for as long as it lives."""
    if HOLD in os.environ:
        fcntl.flock(os.open(os.environ[HOLD], os.O_CREAT | os.O_RDONLY, 0o600), fcntl.LOCK_SH)


def may_stop() -> bool:
    if AWAIT not in os.environ:
        return True
    lock = Path(os.environ[AWAIT])
    try:
        with lock.open() as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            lock.unlink(missing_ok=True)
    except BlockingIOError:
        return False
    except FileNotFoundError:
        pass
    return True
