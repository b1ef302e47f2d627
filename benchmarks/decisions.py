"""How long each policy takes to choose among 31 cameras: python benchmarks/decisions.py [PREPARED...]

Without folders it uses the first six scenes of `avp evaluate dome`, which hold 1 to 6 people.
"""

import sys
from pathlib import Path
from time import perf_counter

import numpy as np

from avp.cli.output import progress
from avp.fusion.tracker import Tracker
from avp.recordings.prepared.scene import Scene
from avp.training.evaluation.dome.scenes import prepared_scenes, simulated_scenes
from avp.training.evaluation.episodes import run_episode
from avp.viewpoint.policies import RIG_POLICIES, rig_policy, shipped_rig_policies
from avp.viewpoint.rig import RigPolicy, Situation

SCENES, VIEWS, PASSES = 6, 4, 5


class Timed:
    def __init__(self, policy: RigPolicy) -> None:
        self._policy = policy
        self.ms: list[float] = []

    def choose(self, situation: Situation) -> int | None:
        start = perf_counter()
        choice = self._policy.choose(situation)
        self.ms.append(1000 * (perf_counter() - start))
        return choice


def decisions(name: str, scene: Scene) -> np.ndarray:
    """Each one's ms in its fastest pass. Frames are unpacked anew, so that no pass gains from another."""
    passes = []
    for _ in range(PASSES):
        policy = Timed(rig_policy(name))
        run_episode(scene.frames(), policy, Tracker(), VIEWS)
        passes.append(policy.ms)
    # The papers' agents begin an instant where they are, with no decision.
    return np.min(passes, axis=0).reshape(-1, VIEWS)[:, 1:].ravel()


def main(folders: list[Path]) -> None:
    data = (
        prepared_scenes(folders, SCENES)
        if folders
        else simulated_scenes(SCENES, None, [], None, "auto", progress)
    )
    cameras = sorted({len(scene.frames(0, 1)[0].views) for scene in data.scenes})
    people = [len(scene.frames(0, 1)[0].labels) for scene in data.scenes]
    print(
        f"Scenes {data.source}. Cameras: {cameras}. People: {people}. {VIEWS} views a frame, avp's filter.\n"
    )
    print(f"| policy | median, ms | with {max(people)} people | 99th percentile |")
    print("| --- | --- | --- | --- |")
    for name in (*shipped_rig_policies(), *RIG_POLICIES):
        by_scene = [decisions(name, scene) for scene in data.scenes]
        ms, crowded = np.concatenate(by_scene), by_scene[np.argmax(people)]
        print(
            f"| `{name}` | {np.median(ms):.3f} | {np.median(crowded):.3f} | {np.percentile(ms, 99):.3f} |",
            flush=True,
        )


if __name__ == "__main__":
    main([Path(argument) for argument in sys.argv[1:]])
