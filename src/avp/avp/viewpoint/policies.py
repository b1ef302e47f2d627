"""Policies by name, or from a file."""

from collections.abc import Callable, Iterable
from pathlib import Path
from pkgutil import resolve_name

from avp.errors import InputError, unknown_name
from avp.viewpoint.chooser import Views
from avp.viewpoint.flight import FlightPolicy
from avp.viewpoint.flight_baselines import Hover, MaxAzimStations, Orbit, RandomStations
from avp.viewpoint.flight_dome import DomeFlight
from avp.viewpoint.flight_greedy import GreedyFlight
from avp.viewpoint.flight_scout import FLIGHT_METHOD, ScoutFlight, estimate_of
from avp.viewpoint.limits import FlightLimits
from avp.viewpoint.papers.triangulated import UntilTriangulated
from avp.viewpoint.policy_file import PolicyFile, shipped_policies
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
#: By method, the class that runs a policy file: `Class(file, seed)`. Each is imported when it is first used.
LEARNED_RIG_POLICIES = {
    "scout": "avp.viewpoint.scout:Scout",
    "actor": "avp.viewpoint.papers.actor:Actor",
    "pose_drl": "avp.viewpoint.papers.pose_drl:PoseDrl",
}
_SMALL_RIG = 8  # cameras


def default_rig_policy(camera_count: int, views: Views) -> str:
    """Scout beats greedy in domes, but not on a small real rig. Greedy has no stop of its own."""
    return "scout" if camera_count > _SMALL_RIG or views == "auto" else "greedy"


def flight_policy(
    name: str | PolicyFile, limits: FlightLimits, seed: int = 0, model: str | None = None
) -> FlightPolicy:
    """One that learned among fixed cameras is flown over a virtual dome. See also `rig_policy`."""
    if isinstance(name, str) and name in FLIGHT_POLICIES:
        return FLIGHT_POLICIES[name](limits, seed)
    if name == "scout":
        name = FLIGHT_METHOD
    file = name if isinstance(name, PolicyFile) else _open(name, FLIGHT_POLICIES)
    if file.method == FLIGHT_METHOD:
        return ScoutFlight(estimate_of(file), limits, seed)
    return DomeFlight(rig_policy(file, seed, model), limits, seed)


def rig_policy(name: str | PolicyFile, seed: int = 0, model: str | None = None) -> RigPolicy:
    """`name` is a policy's, or a path. Who builds many from one file can open it once, and pass that.

    `model` is the keypoint network that will read the images, where that is known.
    """
    if isinstance(name, str) and name in RIG_POLICIES:
        return UntilTriangulated(RIG_POLICIES[name](seed))
    file = name if isinstance(name, PolicyFile) else _open(name)
    if file.method == FLIGHT_METHOD:
        raise InputError(
            f"{file.name} steers a robot, and cannot choose among fixed cameras. "
            "Use scout, or a policy that was trained on recordings from fixed cameras."
        )
    if file.method not in LEARNED_RIG_POLICIES:
        raise InputError(
            f"{file.name} is a policy of the method {file.method!r}. "
            f"Those that choose among cameras are: {', '.join(LEARNED_RIG_POLICIES)}."
        )
    if model and file.info.model not in (None, model):
        raise InputError(
            f"{file.name} reads the features of the keypoint network {file.info.model!r}, not of {model!r}. "
            f"Use that network, or train {file.method} on data that was prepared with this one."
        )
    return resolve_name(LEARNED_RIG_POLICIES[file.method])(file, seed)


def shipped_rig_policies() -> list[str]:
    return [name for name in shipped_policies() if name != FLIGHT_METHOD]


def _open(name: str, built_in: Iterable[str] = RIG_POLICIES) -> PolicyFile:
    if name.isidentifier() and name not in shipped_policies() and not Path(name).exists():
        raise unknown_name("policy", name, [*built_in, *shipped_policies()])
    return PolicyFile.open(name)
