"""`avp calibrate` against known errors: a rendered board, Shelf's rig, and a simulated drone's mount."""

import argparse
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from time import perf_counter

import numpy as np
import shelf_data

from avp.fusion.tracker import Tracker
from avp.geometry.camera import Camera
from avp.geometry.skeleton import Skeletons
from avp.geometry.transforms import apply, rigid
from avp.pipeline.calibrate.board import Board
from avp.pipeline.calibrate.flight import carried_cameras, fit_stream
from avp.pipeline.calibrate.lens import fit_lens
from avp.pipeline.calibrate.rig import refine_recording
from avp.pipeline.measures import paired, score
from avp.recordings.bag import open_bag
from avp.recordings.recording import Instant, Recording
from avp.sim.board_images import FISHEYE, PINHOLE, board_images
from avp.sim.flight.setup import usual_setup
from avp.sim.miscalibration import degrees_between, knocked, rigid_alignment, some_turn
from avp.sim.motion import flight_motion

BOARD_IMAGES = 60
FLIGHT = 180.0  # s
HIDDEN_TURN, HIDDEN_DELAY = 3.0, 0.15  # degrees, s


def header(*names: str) -> None:
    print(f"\n| {' | '.join(names)} |\n|{' --- |' * len(names)}")


def row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def lenses(seeds: range) -> None:
    header("lens", "focal length, px", "principal point, px", "a pixel's ray, px", "reported error, px", "s")
    for name, lens in {"pinhole": PINHOLE, "fisheye": FISHEYE}.items():
        pixels = np.indices((lens.width, lens.height), float).T[::8, ::8]
        rays = np.insert(lens.normalize(pixels), 2, 1, axis=-1)
        results = []
        for seed in seeds:
            images, start = list(board_images(Board().picture(), lens, BOARD_IMAGES, seed)), perf_counter()
            fit = fit_lens(images, Board(), lens.fisheye)
            seconds, off = perf_counter() - start, np.abs(fit.intrinsics.K - lens.K)
            misses = np.linalg.norm(fit.intrinsics.project(rays) - pixels, axis=-1)
            results.append([off.diagonal().max(), np.hypot(*off[:2, 2]), misses.mean(), fit.error, seconds])
        row(name, *(f"{worst:.2f}" for worst in np.max(results, axis=0)))


def rig(seeds: range) -> None:
    frames, truths = shelf_data.observations(), shelf_data.truths()

    def recording(cameras: list[Camera]) -> Recording:
        readers = [
            {view.camera.name: lambda view=view: view.detections for view in views} for views in frames
        ]
        instants = [
            Instant(views[0].stamp, cameras, each) for views, each in zip(frames, readers, strict=True)
        ]
        return Recording(cameras, len(frames), shelf_data.FPS, False, lambda: iter(instants))

    def tracked(cameras: list[Camera]) -> list[Skeletons]:
        """By the tracker alone: `reconstruct` would leave out the cameras that it suspects."""
        tracker, people = Tracker(), []
        for views in frames:
            tracker.update(
                [replace(view, camera=camera) for view, camera in zip(views, cameras, strict=True)]
            )
            people.append(tracker.skeletons())
        return people

    header("Shelf's cameras", "given, mm", "refined, mm", "refined, not aligned, mm", "scale", "s")
    true = shelf_data.cameras()
    for seed in (None, *seeds):
        rng = np.random.default_rng(seed or 0)
        given, start = true if seed is None else [knocked(camera, rng) for camera in true], perf_counter()
        refined = refine_recording(recording(given))[0].cameras
        seconds, people = perf_counter() - start, tracked(refined)
        errors = [
            score(each, truths).error_mm
            for each in (aligned(tracked(given), truths), aligned(people, truths), people)
        ]
        sizes = [
            np.linalg.norm(np.std([camera.position for camera in each], axis=0)) for each in (refined, true)
        ]
        name = "as published" if seed is None else f"all off, seed {seed}"
        row(name, *(f"{error:.1f}" for error in errors), f"{sizes[0] / sizes[1] - 1:+.1%}", f"{seconds:.1f}")


def aligned(estimates: Sequence[Skeletons], truths: Sequence[Skeletons]) -> list[Skeletons]:
    """By one rotation and shift for the whole recording, and no scale."""
    joints = np.concatenate(
        [
            np.hstack([estimate.joints[ours], truth.joints[true]])
            for estimate, truth in zip(estimates, truths, strict=True)
            for true, ours in paired(estimate, truth)[0]
        ]
    )
    joints = joints[np.linalg.norm(joints[:, :3] - joints[:, 3:], axis=1) < 0.5]
    transform = rigid_alignment(joints[:, :3], joints[:, 3:])
    return [replace(each, joints=apply(transform, each.joints)) for each in estimates]


def mount(seeds: range) -> None:
    from avp.ros.simulated_bag import record_flight

    header("flight", "mount's error, degrees", "its sigma", "delay's error, ms", "its sigma", "s")
    for seed in seeds:
        turn = rigid(some_turn(np.random.default_rng(seed), HIDDEN_TURN), np.zeros(3))
        setup = replace(
            usual_setup(1, aideck=False, modelled=False), hidden_turn=turn, hidden_delay=HIDDEN_DELAY
        )
        with tempfile.TemporaryDirectory() as folder:
            bag = Path(folder) / "flight"
            record_flight(bag, flight_motion([], 2, FLIGHT, seed), "scout", FLIGHT, setup, seed, images=False)
            start = perf_counter()
            (carried,) = carried_cameras(open_bag(bag, None, 1, keypoints_first=True)).items()
            fit = fit_stream(*carried)
        row(
            f"seed {seed}, {fit.seconds:.0f} s",
            f"{degrees_between(fit.T_body_camera, setup.mount @ turn):.2f}",
            f"{np.degrees(np.linalg.norm(fit.sigmas[:3])):.2f}",
            f"{1000 * (fit.changes[3] - HIDDEN_DELAY):+.1f}",
            f"{1000 * fit.sigmas[3]:.1f}",
            f"{perf_counter() - start:.1f}",
        )


def main() -> None:
    jobs = {"lens": (lenses, 5), "rig": (rig, 10), "mount": (mount, 3)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=jobs, help="each flight takes over a minute to render")
    options = parser.parse_args()
    for name, (job, seeds) in jobs.items():
        if options.only in (None, name):
            job(range(seeds))


if __name__ == "__main__":
    main()
