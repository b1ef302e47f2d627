"""What matching and fusion cost for each view and person, from Shelf to a crowded dome."""

import numpy as np
import shelf_data
from shelf import Frames, ms_a_frame

from avp.fusion.tracker import Tracker
from avp.geometry.skeleton import Skeletons
from avp.pipeline.measures import score
from avp.sim.modelled_detector import ModelledDetector
from avp.sim.motion import open_motion
from avp.sim.ring import ring

SECONDS, FPS, SEED = 12, 25, 0


def row(name: str, frames: Frames, truths: list[Skeletons]) -> None:
    tracker, estimates = Tracker(), []
    for views in frames:
        tracker.update(views)
        estimates.append(tracker.skeletons())
    result, ms = score(estimates, truths), ms_a_frame(frames)
    detections = np.mean([sum(len(view.detections) for view in views) for views in frames])
    print(
        f"| {name} | {detections:.0f} | {ms:.2f} | {1000 * ms / detections:.1f} | {result.error_mm:.0f} "
        f"| {result.identity_switches} |",
        flush=True,
    )


def main() -> None:
    print(
        "| scene | detections a frame | ms a frame | µs a view and person | error, mm | identity switches |"
    )
    print("| --- | --- | --- | --- | --- | --- |")
    row("Shelf: 5 cameras, up to 4 people (real)", shelf_data.observations(), shelf_data.truths())
    for cameras, people in [(2, 1), (31, 1), (5, 10), (31, 10)]:
        motion, rig, detector = (
            open_motion("builtin", people, SEED),
            ring(cameras, SEED),
            ModelledDetector(SEED),
        )
        truths = [motion.at(frame / FPS) for frame in range(SECONDS * FPS)]
        name = f"{cameras} cameras, {people} {'people' if people > 1 else 'person'} (simulated)"
        row(name, [detector.observe(rig, truth) for truth in truths], truths)


if __name__ == "__main__":
    main()
