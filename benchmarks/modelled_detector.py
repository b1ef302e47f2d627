"""The modelled detector against the network that it was fitted to, in labelled scenes that it never saw.

python benchmarks/modelled_detector.py PREPARED...
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from avp.fusion.tracker import Tracker
from avp.geometry.skeleton import LIMB_JOINTS
from avp.pipeline.measures import score
from avp.recordings.prepared.scene import Scene, read_scenes
from avp.sim.measured_errors import BLAZEPOSE
from avp.sim.modelled_detector import KeypointErrors, ModelledDetector
from avp.sim.pairing import Pairs
from avp.viewpoint.chooser import Chooser
from avp.viewpoint.policies import rig_policy

SEEDS = 5
RUNS = (("random", 2), ("greedy", 2), ("random", 4), ("greedy", 4), ("random", 1000))


def modelled(scene: Scene, errors: KeypointErrors, seed: int) -> Scene:
    detector = ModelledDetector(seed, errors)
    frames = [replace(frame, views=detector.observe(frame.cameras, frame.labels)) for frame in scene.frames()]
    return Scene.of(scene.description, frames)


def detections(scenes: list[Scene]) -> dict[str, float]:
    everyone = Pairs.of(scenes)
    pairs, plain = everyone.select(everyone.found), everyone.seen[:, LIMB_JOINTS].all(axis=1)
    count = sum(len(view.detections) for scene in scenes for frame in scene.frames() for view in frame.views)
    errors = 1000 * np.linalg.norm(pairs.error[:, LIMB_JOINTS], axis=-1)
    seen, sigma = pairs.seen[:, LIMB_JOINTS], 1000 * pairs.sigma[:, LIMB_JOINTS]
    return {
        "found, in plain sight (%)": 100 * everyone.found[plain].mean(),
        "found, partly hidden (%)": 100 * everyone.found[~plain].mean(),
        "other detections (%)": 100 * (1 - len(pairs.found) / count),
        "swapped (%)": 100 * pairs.swapped.mean(),
        "visible joint, median error (mm)": np.nanmedian(errors[seen]),
        "visible joint, 95th percentile (mm)": np.nanpercentile(errors[seen], 95),
        "visible joint, median sigma (mm)": np.median(sigma[seen]),
        "hidden joint, median error (mm)": np.nanmedian(errors[~seen]),
        "hidden joint, median sigma (mm)": np.median(sigma[~seen]),
        "monocular, mean error (mm)": 1000 * np.linalg.norm(pairs.monocular - pairs.pose, axis=-1).mean(),
    }


def tracked(scenes: list[Scene], policy: str, views: int, seed: int) -> float:
    estimates, truths = [], []
    for number, scene in enumerate(scenes):
        tracker, chooser = Tracker(), Chooser(rig_policy(policy, seed * len(scenes) + number), views)
        for frame in scene.frames():
            if chooser.takes_all(frame.cameras):
                tracker.update(frame.views)
            else:
                chooser.look(tracker, frame.views)
            estimates.append(tracker.skeletons(frame.stamp))
            truths.append(frame.labels)
    return score(estimates, truths).error_mm


def main() -> None:
    real = read_scenes([Path(path) for path in sys.argv[1:]])
    fitted = [
        [modelled(scene, BLAZEPOSE, seed * len(real) + number) for number, scene in enumerate(real)]
        for seed in range(SEEDS)
    ]
    print(f"{len(real)} scenes\n\n| | network | modelled |\n| --- | --- | --- |")
    ours = detections(fitted[0])
    for name, value in detections(real).items():
        print(f"| {name} | {value:.1f} | {ours[name]:.1f} |")
    for policy, views in RUNS:
        cells = []
        for sets in ([real] * SEEDS, fitted):
            errors = [tracked(scenes, policy, views, seed) for seed, scenes in enumerate(sets)]
            cells.append(f"{np.mean(errors):.0f} ± {np.std(errors, ddof=1) / np.sqrt(SEEDS):.0f}")
        name = "all views" if (policy, views) == RUNS[-1] else f"`{policy}`, {views} views"
        print(f"| tracker's error, {name} (mm) | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
