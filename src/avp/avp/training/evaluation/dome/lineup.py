"""Which methods are compared, and with how many views."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass

from avp.errors import InputError
from avp.recordings.prepared.scene import Scene
from avp.training.evaluation.dome.results import Results
from avp.training.evaluation.dome.trials import ORACLE, Method, Policies, Trial, run_trial
from avp.viewpoint.chooser import Views
from avp.viewpoint.policies import RIG_POLICIES, rig_policy
from avp.viewpoint.policy_file import PolicyFile

_log = logging.getLogger(__name__)

#: Each table is named after its fusion. These are its fixed numbers of views.
TABLES = {"pairwise": tuple(range(2, 11)), "monocular": (1, 2, 4, 6, 8), "filter": tuple(range(1, 7))}
_BASELINES = ("random", "max_azim", ORACLE)
_USUAL_VIEWS = 4  # table 5.1's in the paper, for where no agent can run

ACTOR = Method("actor", "actor", "pairwise")
POSE_DRL = Method("pose_drl", "pose_drl", "monocular")
POSE_DRL_SINGLE = Method("pose_drl_single", "pose_drl_single", "monocular", one_target=True)
SCOUT = Method("scout", "scout", "filter")
GREEDY = Method("greedy", "greedy", "filter")
#: Those that table 5.1 shows at its fixed number of views alone.
_FIXED_ONLY = (
    Method("pose_drl_single_ob", "pose_drl_single_ob", "monocular", one_target=True),
    Method("pose_drl_single_reset", "pose_drl_single", "monocular", temporal=False, one_target=True),
    Method(ORACLE, ORACLE, "monocular", one_target=True),
)
_METHODS = (
    ACTOR,
    Method("actor_ob", "actor_ob", "pairwise"),
    Method("actor_ntf", "actor", "pairwise", temporal=False),
    *(Method(name, name, "pairwise") for name in _BASELINES),
    POSE_DRL_SINGLE,
    *_FIXED_ONLY[:2],
    *(Method(name, name, "monocular", one_target=True) for name in _BASELINES),
    POSE_DRL,
    *(Method(name, name, "monocular") for name in _BASELINES),
    SCOUT,
    GREEDY,
    *(Method(name, name, "filter") for name in ("actor", *_BASELINES)),
)


@dataclass(frozen=True)
class Lineup:
    methods: Sequence[Method]
    policies: Policies
    added: Sequence[Method]  # the user's

    def of(self, fusion: str, one_target: bool = False) -> list[Method]:
        return [each for each in self.methods if (each.fusion, each.one_target) == (fusion, one_target)]

    def agents(self, fusion: str) -> list[Method]:
        """The learned policies with that fusion, but for ablations: ours, then the user's."""
        known = (ACTOR, POSE_DRL_SINGLE, POSE_DRL, SCOUT, *self.added)
        return [each for each in known if each.fusion == fusion and each in self.methods]

    def fixed_views(self, results: Results, one_target: bool, people: str) -> int:
        """Of table 5.1: the next whole number above what its agent took."""
        agents = [each for each in self.agents("monocular") if each.one_target == one_target]
        return results.next_whole(agents[0], people) if agents else _USUAL_VIEWS

    def first_trials(self) -> list[Trial]:
        trials: list[Trial] = []
        for method in self.methods:
            # In paper 4 only the agent stops by itself.
            stops = method.fusion != "monocular" or method.policy not in _BASELINES
            counts: list[Views] = ["auto", *TABLES[method.fusion]] if stops else [*TABLES[method.fusion]]
            trials += [] if method in _FIXED_ONLY else [(method, views) for views in counts]
        return trials

    def later_trials(self, results: Results) -> list[Trial]:
        """Those whose number of views follows from where a policy stopped."""
        trials: list[Trial] = []
        for people in results.groups:
            for one_target in (True, False):
                views = self.fixed_views(results, one_target, people)
                trials += [(method, views) for method in self.of("monocular", one_target)]
            trials += [
                (max_azim_beside(each), results.next_whole(each, people)) for each in self.agents("monocular")
            ]
        for agent in self.agents("filter"):
            mean = results.auto_views(agent, "all")
            trials += [(each, side(mean)) for each in (agent, GREEDY) for side in (math.floor, math.ceil)]
        return [trial for trial in dict.fromkeys(trials) if trial not in results.trials]


def max_azim_beside(method: Method) -> Method:
    return Method("max_azim", "max_azim", method.fusion, one_target=method.one_target)


def open_added(paths: Sequence[str]) -> dict[str, PolicyFile]:
    """The user's policies, by the name that they get in the tables."""
    taken = {method.name for method in _METHODS}
    files = {path: PolicyFile.open(path) for path in paths if path not in taken}
    if known := taken.intersection(paths):
        raise InputError(f"{min(known)} is compared anyway. For a folder of that name, write ./{min(known)}.")
    for file in files.values():
        rig_policy(file)
    return files


def line_up(tables: Sequence[str], added: dict[str, PolicyFile], scenes: Sequence[Scene]) -> Lineup:
    """Our methods that the scenes cannot serve are left out, with a warning. The user's are an error."""
    policies: dict[str, str | PolicyFile] = {name: name for name in RIG_POLICIES} | added
    theirs = [
        each for name, file in added.items() for each in _methods_for(name, file) if each.fusion in tables
    ]
    if unused := added.keys() - {method.policy for method in theirs}:
        raise InputError(
            f"The policy {min(unused)} belongs in none of the chosen tables: add filter to --tables."
        )
    for method in theirs:
        _try_out(method, policies, scenes)
    ours, reasons = [], {}
    for method in (each for each in _METHODS if each.fusion in tables):
        try:
            if method.policy not in (*policies, ORACLE):
                policies[method.policy] = PolicyFile.open(method.policy)
            _try_out(method, policies, scenes)
            ours.append(method)
        except InputError as error:
            reasons[method] = str(error)
    for reason in dict.fromkeys(reasons.values()):
        names = dict.fromkeys(f"{each.name} ({each.fusion})" for each in reasons if reasons[each] == reason)
        _log.warning("Leaving out %s. %s", ", ".join(names), reason)
    if not theirs and not ours:
        raise InputError("These scenes serve no method of the chosen tables.")
    return Lineup([*theirs, *ours], policies, theirs)


def _methods_for(name: str, file: PolicyFile) -> list[Method]:
    """With our filter, and with its own paper's fusion."""
    one_target = file.info.settings.get("target") == "one"
    own = {"actor": ["pairwise"], "pose_drl": ["monocular"]}.get(file.method, [])
    return [
        Method(name, name, fusion, one_target=one_target and fusion in own) for fusion in (*own, "filter")
    ]


def _try_out(method: Method, policies: Policies, scenes: Sequence[Scene]) -> None:
    """On a scene of each keypoint network. This also compiles what the workers will then only load."""
    for model, scene in {scene.description.model: scene for scene in scenes}.items():
        if method.policy != ORACLE:
            rig_policy(policies[method.policy], model=model)
        run_trial((method, 2), scene.frames(), 0, policies, 0)
