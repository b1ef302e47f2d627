"""Accuracy and speed on Shelf's real OpenPose detections, beside the papers' fusion and two peers."""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from time import perf_counter

import numpy as np
import shelf_data
from peers.shelf_peers import aniposelib, pose2sim

from avp.fusion.observation import Observation
from avp.fusion.tracker import Tracker
from avp.geometry.skeleton import MIRROR, Skeletons
from avp.pipeline.measures import score
from avp.pipeline.papers_error import papers_error
from avp.pipeline.reconstruct import ReconstructSettings, reconstruct
from avp.recordings.recording import Instant, Recording

Frames = Sequence[Sequence[Observation]]
People = Sequence[Skeletons]
SEEDS = range(5)
SLOW = 12  # every 12th frame: about 2 a second
FEW_VIEWS = {1: "1 view", 2: "2 views", 3: "3 views"}


def run(frames: Frames, causal: bool = True, **settings: object) -> Sequence[Skeletons]:
    """As `avp reconstruct` does, less the reading of files."""
    instants = [
        Instant(
            views[0].stamp,
            [view.camera for view in views],
            {view.camera.name: lambda view=view: view.detections for view in views},
        )
        for views in frames
    ]
    recording = Recording(shelf_data.cameras(), len(frames), shelf_data.FPS, False, lambda: iter(instants))
    return reconstruct(recording, ReconstructSettings(causal=causal, **settings)).frames


def with_faults(frames: Frames, seed: int) -> Frames:
    """20% of views dropped, though never a frame's last, and 10% of poses flipped left to right."""
    random = np.random.default_rng(seed)

    def flipped(view: Observation) -> Observation:
        found = view.detections
        order = np.where(random.random((len(found), 1)) < 0.1, MIRROR, np.arange(len(MIRROR)))
        people = np.arange(len(found))[:, None]
        found = replace(found, keypoints=found.keypoints[people, order], sigma=found.sigma[people, order])
        return replace(view, detections=found)

    kept = [[view for view in views if random.random() >= 0.2] or views[-1:] for views in frames]
    return [[flipped(view) for view in views] for views in kept]


def ms_a_frame(frames: Frames, passes: int = 5) -> float:
    """Matching, fusion and the skeletons of every frame. As for aniposelib, the fastest pass counts."""
    seconds = []
    for _ in range(passes):
        tracker, start = Tracker(), perf_counter()
        for views in frames:
            tracker.update(views)
            tracker.skeletons()
        seconds.append(perf_counter() - start)
    return 1000 * min(seconds) / len(frames)


def row(case: str, method: str, runs: Sequence[tuple[People, People]], ms: str = "") -> None:
    """The mean over runs, each of estimates and truths."""
    scores = [score(*each) for each in runs]
    error, pcp, recall, switches = np.mean(
        [(each.error_mm, each.limb_pcp, each.recall, each.identity_switches) for each in scores], axis=0
    )
    by_papers = np.mean([papers_error(*each).total_mm for each in runs])
    print(
        f"| {case} | {method} | {error:.1f} | {100 * pcp:.1f} | {recall:.1%} | {switches:.2g} "
        f"| {by_papers:.0f} | {ms} |",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--no-peers", action="store_true", help="skip those that need an environment of their own"
    )
    options = parser.parse_args()
    frames, truths = shelf_data.observations(), shelf_data.truths()
    print(
        "| case | method | error, mm | limb PCP | recall | identity switches | papers' measure | ms a frame |"
    )
    print("| --- | --- | --- | --- | --- | --- | --- | --- |")

    row("5 views", "avp", [(run(frames), truths)], f"{ms_a_frame(frames):.3f}")
    row("", "avp, smoothed", [(run(frames, causal=False), truths)])
    row("", "`pairwise`", [(run(frames, fusion="pairwise"), truths)])
    if not options.no_peers:
        cameras, people = shelf_data.cameras(), shelf_data.openpose_people()
        peer = aniposelib(cameras, people, truths)
        times = f"{peer.ms_per_frame:.3f} ({peer.batch_ms_per_frame:.2f} in one batch)"
        row("", "aniposelib, identities given", [(peer.frames, truths)], times)
        peer = pose2sim(cameras, people, shelf_data.FPS)
        row("", "Pose2Sim", [(peer.frames, truths)], f"{peer.ms_per_frame:.0f}")

    methods = {
        "avp, `scout`": [{"policy": "scout"}],
        "avp, `greedy`": [{"policy": "greedy"}],
        "avp, `random`": [{"policy": "random", "seed": seed} for seed in SEEDS],
        "`pairwise`, `greedy`": [{"policy": "greedy", "fusion": "pairwise"}],
    }
    for views, case in FEW_VIEWS.items():
        for index, (method, runs) in enumerate(methods.items()):
            results = [(run(frames, views=views, **settings)[5:], truths[5:]) for settings in runs]
            row("" if index else f"{case} a frame", method, results)
    for views, case in FEW_VIEWS.items():
        for index, (method, runs) in enumerate(methods.items()):
            results = [
                (run(frames[offset::SLOW], views=views, **settings), truths[offset::SLOW])
                for settings in runs
                for offset in range(SLOW)
            ]
            row("" if index else f"{case}, every 12th frame", method, results)
    faulty = [with_faults(frames, seed) for seed in SEEDS]
    row("5 views, with faults", "avp", [(run(each), truths) for each in faulty])
    row("", "`pairwise`", [(run(each, fusion="pairwise"), truths) for each in faulty])


if __name__ == "__main__":
    main()
