"""One method with one number of views, measured on every scene with every seed, on all cores."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import as_completed
from dataclasses import dataclass

import numpy as np

from avp.fusion.papers.methods import fusion_by_name
from avp.geometry.skeleton import Skeletons, pelvis
from avp.pipeline.measures import paired
from avp.pipeline.papers_error import papers_error
from avp.processes import core_count, process_pool
from avp.recordings.prepared.piece import PreparedFrame
from avp.recordings.prepared.scene import Scene
from avp.training.evaluation.episodes import run_episode
from avp.training.evaluation.oracle import Error, Oracle
from avp.training.evaluation.scoring import about_target, measures_of
from avp.viewpoint.chooser import Views
from avp.viewpoint.papers.triangulated import UntilTriangulated
from avp.viewpoint.policies import rig_policy
from avp.viewpoint.policy_file import PolicyFile
from avp.viewpoint.rig import RigPolicy

ORACLE = "oracle"
#: What each fusion's table shows, and so what its oracle lowers.
OWN_MEASURE = {"pairwise": "total_mm", "monocular": "hip_aligned_mm", "filter": "error_mm"}

#: By name, each measure's values: (seeds,) on one scene, (scenes, seeds) on all.
Measures = dict[str, np.ndarray]
#: By name, what `rig_policy` takes.
Policies = Mapping[str, str | PolicyFile]


@dataclass(frozen=True)
class Method:
    name: str
    policy: str
    fusion: str
    temporal: bool = True
    one_target: bool = False


Trial = tuple[Method, Views]


def run_trials(
    trials: Sequence[Trial],
    scenes: Sequence[Scene],
    policies: Policies,
    seeds: int,
    advance: Callable[..., None],
) -> dict[Trial, Measures]:
    """`advance` counts up to the number of trials times that of scenes."""
    fusions = dict.fromkeys(method.fusion for method, _ in trials)
    batches = [[trial for trial in trials if trial[0].fusion == fusion] for fusion in fusions]
    found: dict[tuple[Trial, int], Measures] = {}
    with process_pool(min(core_count(), len(batches) * len(scenes))) as pool:
        tasks = {
            pool.submit(_run_batch, batch, scene, number, policies, seeds): (batch, number)
            for batch in batches
            for number, scene in enumerate(scenes)
        }
        for task in as_completed(tasks):
            batch, number = tasks[task]
            found |= {(trial, number): each for trial, each in zip(batch, task.result(), strict=True)}
            advance(len(batch))
    return {trial: _stacked([found[trial, number] for number in range(len(scenes))]) for trial in trials}


def _run_batch(
    trials: Sequence[Trial], scene: Scene, number: int, policies: Policies, seeds: int
) -> list[Measures]:
    frames, results = scene.frames(), []
    for method, views in trials:
        # The oracle fuses thirty views for each that it takes, so it gets one seed, as in the papers.
        # With one target it needs all: each seed has another.
        count = 1 if method.policy == ORACLE and not method.one_target else seeds
        runs = [run_trial((method, views), frames, number, policies, seed) for seed in range(count)]
        results.append(_stacked(runs))
    return results


def run_trial(
    trial: Trial, frames: Sequence[PreparedFrame], number: int, policies: Policies, seed: int
) -> dict[str, float]:
    """The scene's `number` and the seed settle the first camera and the target, for all methods alike."""
    method, views = trial
    first_camera, policy_seed = np.random.default_rng([seed, number]).integers(2**31, size=2).tolist()
    truths = [frame.labels for frame in frames if frame.labels is not None]
    cast = next(truth for truth in truths if len(truth))
    row = (number + seed) % len(cast)
    target = int(cast.ids[row]) if method.one_target else None

    fusion = fusion_by_name(method.fusion, temporal=method.temporal)
    policy: RigPolicy
    if method.policy == ORACLE:
        policy = UntilTriangulated(Oracle(frames, fusion, _error(OWN_MEASURE[method.fusion], target)))
    else:
        policy = rig_policy(policies[method.policy], policy_seed)
    if method.one_target and hasattr(policy, "follow"):
        policy.follow(pelvis(cast.joints[row]))  # the papers are given their target too
    episode = run_episode(frames, policy, fusion, views, first_camera)
    return measures_of(episode.estimates, truths, target) | {
        "views": episode.mean_views,
        "frames": len(frames),
    }


def _error(measure: str, target: int | None) -> Error:
    def error(estimate: Skeletons, truth: Skeletons) -> float:
        if target is not None:
            estimate, truth = about_target(estimate, truth, target)
        if measure == "error_mm":
            return paired(estimate, truth)[1]
        return getattr(papers_error([estimate], [truth]), measure)

    return error


def _stacked(each: Sequence[Mapping[str, float] | Measures]) -> Measures:
    return {name: np.array([one[name] for one in each], float) for name in each[0]}
