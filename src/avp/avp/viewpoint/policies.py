"""Policies by name."""

from collections.abc import Callable

from avp.errors import unknown_name
from avp.viewpoint.flight import FlightLimits, FlightPolicy
from avp.viewpoint.flight_baselines import Hover, MaxAzimStations, Orbit, RandomStations
from avp.viewpoint.flight_greedy import GreedyFlight
from avp.viewpoint.rig import GreedyCamera, MaxAzimCamera, RandomCamera, RigPolicy

FLIGHT_POLICIES: dict[str, Callable[[FlightLimits, int], FlightPolicy]] = {
    "greedy": GreedyFlight,
    "orbit": Orbit,
    "hover": Hover,
    "random": RandomStations,
    "max_azim": MaxAzimStations,
}
RIG_POLICIES: dict[str, Callable[[int], RigPolicy]] = {
    "greedy": lambda seed: GreedyCamera(),
    "random": RandomCamera,
    "max_azim": MaxAzimCamera,
}


def flight_policy(name: str, limits: FlightLimits, seed: int = 0) -> FlightPolicy:
    if name not in FLIGHT_POLICIES:
        raise unknown_name("policy", name, FLIGHT_POLICIES)
    return FLIGHT_POLICIES[name](limits, seed)


def rig_policy(name: str, seed: int = 0) -> RigPolicy:
    if name not in RIG_POLICIES:
        raise unknown_name("policy", name, RIG_POLICIES)
    return RIG_POLICIES[name](seed)
