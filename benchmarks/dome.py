"""Reconstruction of rendered dome scenes through the real networks: python benchmarks/dome.py [FOLDER]

With FOLDER, the recordings are kept there, and used again by later runs.
"""

import sys
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from shelf_data import DATA

from avp.geometry.skeleton import Skeletons
from avp.pipeline.measures import score
from avp.pipeline.reconstruct import ReconstructSettings, reconstruct
from avp.recordings.open import open_recording
from avp.recordings.panoptic import read_labels
from avp.sim.clips import read_clips
from avp.sim.dome import Dome, builtin_rig
from avp.sim.dome_recording import write_recording
from avp.sim.dome_scene import DomeScene

CAMERAS, SIZE, SECONDS, FPS = 5, 960, 3.0, 30.0
#: By seed: people, and CMU's subjects, or None for built-in motion. Seeds from 100, and subjects 9 and 14,
#: are for tuning.
SCENES = {1: (3, ["2", "5", "16", "17", "29"]), 2: (2, ["60"]), 3: (3, None)}
FIRST_SCORED = 5  # frame; by then, one view a frame can have seen each camera once
METHODS = {
    "filter (`--causal`)": ReconstructSettings(causal=True),
    "smoother": ReconstructSettings(),
    "filter, 1 view a frame": ReconstructSettings(causal=True, views=1),
    "smoother, 1 view a frame": ReconstructSettings(views=1),
    "`--fusion pairwise`": ReconstructSettings(fusion="pairwise"),
    "`--fusion monocular`": ReconstructSettings(fusion="monocular"),
}


def record(folder: Path, seed: int) -> Path:
    sequence = folder / f"scene{seed}"
    if not sequence.exists():
        people, subjects = SCENES[seed]
        clips = read_clips([DATA / "cmu_mocap" / "joints15.npz"], subjects) if subjects else None
        dome = Dome.around(builtin_rig()).resized(SIZE).spread(CAMERAS)
        write_recording(DomeScene.build(dome, people, SECONDS, FPS, seed, clips), sequence)
    return sequence


def main(folder: Path) -> None:
    sequences = [record(folder, seed) for seed in SCENES]
    truths: list[Skeletons] = []
    for index, sequence in enumerate(sequences):
        # Each scene has its own people, or the cut to it would count as identity switches.
        truths += [replace(t, ids=t.ids + 100 * index) for t in read_labels(sequence)][FIRST_SCORED:]
    print(f"Simulated: {len(SCENES)} scenes, {CAMERAS} cameras, {sum(map(len, truths))} poses.\n")
    print("| method | error, mm | recall | identity switches | ghost poses | in 95% ellipsoid |")
    print("| --- | --- | --- | --- | --- | --- |")
    for name, settings in METHODS.items():
        estimates: list[Skeletons] = []
        for sequence in sequences:
            estimates += reconstruct(open_recording(sequence), settings).frames[FIRST_SCORED:]
        result = score(estimates, truths)
        coverage = f"{result.coverage:.1%}" if settings.fusion == "filter" else ""  # the papers state none
        print(
            f"| {name} | {result.error_mm:.1f} | {result.recall:.1%} | {result.identity_switches} "
            f"| {result.ghosts} | {coverage} |",
            flush=True,
        )


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if len(sys.argv) > 1 else scratch))
