"""One graph to a ROS domain. `ros2 launch` imports this in its own Python: standard library only.

All graphs use the same names, so a second one would send a real drone its goals and its people. A launcher
therefore claims the domain by binding an abstract Unix socket, which its nodes inherit. Like loopback, that
name is common to all users of a network namespace. It is no file, and the kernel frees it with the last
process that holds it, so a drone that lands after its launcher was killed still has the domain to itself.

Training shares no name with those graphs, and may run beside one. It has a claim of its own, because two
training nodes would both take each goal.
"""

import errno
import os
import re
import socket
from collections.abc import Iterable
from dataclasses import dataclass

from avp.errors import InputError

DOMAIN = "ROS_DOMAIN_ID"
#: Set for a node that has inherited its launcher's claim.
INHERITED = "AVP_DOMAIN_CLAIMED"

#: What a claim is for: a graph that perceives or flies, or training.
GRAPH, TRAINING = "domain", "training"

_HIGHEST = 232  # the last whose ports fit in 16 bits
#: Their ports lie above Linux's ephemeral ones, and people seldom pick them.
SPARE_DOMAINS = range(215, _HIGHEST + 1)


@dataclass(frozen=True)
class Claim:
    domain: int
    holder: socket.socket

    @property
    def environment(self) -> dict[str, str]:
        """For a node that inherits `holder`."""
        return {DOMAIN: str(self.domain), INHERITED: "1"}


def users_domain() -> int:
    text = os.environ.get(DOMAIN) or "0"
    # ROS reads 010 as 8, and a claim on 10 would protect nobody.
    if not re.fullmatch(r"0|[1-9][0-9]{0,2}", text) or int(text) > _HIGHEST:
        raise InputError(
            f"{DOMAIN} must be a number from 0 to {_HIGHEST} with no leading zero, not {text!r}."
        )
    return int(text)


def claim_for_launch(graph: str) -> Claim:
    return claim_users_domain(TRAINING if graph == "train" else GRAPH)


def claim_users_domain(purpose: str = GRAPH) -> Claim:
    domain = users_domain()
    if claim := claim_first_free([domain], purpose):
        return claim
    if purpose == TRAINING:
        raise InputError(
            f"Another training node is running in ROS domain {domain}, and both would take each goal. Send "
            f"it your goal, or set {DOMAIN} to another number for this one."
        )
    raise InputError(
        f"Another avp graph or robot is running in ROS domain {domain}. The two would share topics, and one "
        f"could steer the other's drone. Stop it and let it land, or set {DOMAIN} to another number for this "
        f"one. `ss -xap | grep -w {_name(domain, purpose)}` lists its processes."
    )


def claim_first_free(domains: Iterable[int], purpose: str = GRAPH) -> Claim | None:
    for domain in domains:
        holder = socket.socket(socket.AF_UNIX)  # it never listens
        try:
            holder.bind(f"\0{_name(domain, purpose)}")
            return Claim(domain, holder)
        except OSError as error:
            holder.close()
            if error.errno != errno.EADDRINUSE:
                raise
    return None


def _name(domain: int, purpose: str) -> str:
    return f"avp-ros-{purpose}-{domain}"
