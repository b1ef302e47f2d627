"""Whether `avp check` names a spoiled camera of Shelf, and what `avp reconstruct` then makes of it."""

import argparse
import json
import logging
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from time import process_time

import numpy as np
import shelf_data
from scipy.spatial.transform import Rotation

from avp.geometry.transforms import rigid
from avp.pipeline.check.recording import check_recording
from avp.pipeline.measures import score
from avp.pipeline.reconstruct import ReconstructSettings, reconstruct
from avp.recordings.calibration.write import write_rig
from avp.recordings.open import open_recording
from avp.recordings.recording import Recording

SHIFT, TURN, DELAY = 0.15, np.radians(2), 3  # m, rad, frames
RUNS = {
    "smoothed": ReconstructSettings(),
    "`--causal`": ReconstructSettings(causal=True),
    "`--views 2`": ReconstructSettings(views=2),
}
#: A recording, and the names of its spoiled cameras.
Case = tuple[Recording, list[str]]


class Shelf:
    """As Pose2Sim lays it out: a folder of OpenPose files for each camera, and a TOML."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._rig = [replace(camera, name=f"cam{camera.name}") for camera in shelf_data.cameras()]
        self.indices = range(len(self._rig))
        frames = shelf_data.openpose_people()
        for index, camera in enumerate(self._rig):
            for lag in (0, DELAY, -DELAY):
                files = folder / f"lag{lag}" / camera.name
                files.mkdir(parents=True)
                for number in range(max(lag, 0), len(frames) + min(lag, 0)):
                    people = [
                        {"pose_keypoints_2d": each.ravel().tolist()} for each in frames[number - lag][index]
                    ]
                    (files / f"{number:06d}.json").write_text(json.dumps({"people": people}))

    def opened(self, changes: dict | None = None, lags: dict | None = None) -> Case:
        changes, lags = changes or {}, lags or {}
        session = Path(tempfile.mkdtemp(dir=self._folder))
        (session / "pose").mkdir()
        (session / "calibration").mkdir()
        for index, camera in enumerate(self._rig):
            files = self._folder / f"lag{lags.get(index, 0)}" / camera.name
            (session / "pose" / f"{camera.name}_json").symlink_to(files)
        rig = [replace(camera, **changes.get(index, {})) for index, camera in enumerate(self._rig)]
        write_rig(session / "calibration" / "Calib.toml", rig)
        return open_recording(session, fps=shelf_data.FPS), [
            self._rig[i].name for i in sorted(changes | lags)
        ]

    def moved(self, index: int, shift: np.ndarray, turn: np.ndarray) -> Case:
        """In the camera's own axes."""
        pose = self._rig[index].T_world_camera @ rigid(Rotation.from_rotvec(turn).as_matrix(), shift)
        return self.opened({index: {"T_world_camera": pose}})

    def zoomed(self, index: int, scale: float) -> Case:
        lens = self._rig[index].intrinsics
        return self.opened({index: {"intrinsics": replace(lens, K=lens.K @ np.diag([scale, scale, 1]))}})

    def swapped(self, index: int) -> Case:
        other = (index + 1) % len(self._rig)
        return self.opened({index: {"name": self._rig[other].name}, other: {"name": self._rig[index].name}})


def cases(shelf: Shelf, count: int) -> dict[str, Iterator[Case]]:
    random, none, axis = np.random.default_rng(0), np.zeros(3), np.array([0.0, 0.0, 1.0])
    seeded = [
        (i, Rotation.random(random_state=random).apply(axis)) for i in shelf.indices for _ in range(count)
    ]
    signed = [(i, sign) for i in shelf.indices for sign in (1, -1)]
    return {
        "clean": iter([shelf.opened()]),
        "moved 15 cm": (shelf.moved(i, SHIFT * way, none) for i, way in seeded),
        "moved 15 cm along its axis": (shelf.moved(i, sign * SHIFT * axis, none) for i, sign in signed),
        "turned 2 degrees": (shelf.moved(i, none, TURN * way) for i, way in seeded),
        "rolled 2 degrees": (shelf.moved(i, none, sign * TURN * axis) for i, sign in signed),
        "3 frames late or early": (shelf.opened(lags={i: sign * DELAY}) for i, sign in signed),
        "focal length 10% long": (shelf.zoomed(i, 1.1) for i in shelf.indices),
        "upside down": (shelf.moved(i, none, np.pi * axis) for i in shelf.indices),
        "two swapped": (shelf.swapped(i) for i in shelf.indices),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--directions", type=int, default=4, help="seeded ones for each camera")
    parser.add_argument("--check-only", action="store_true", help="do not reconstruct")
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    truths, runs = shelf_data.truths(), {} if options.check_only else RUNS
    heads = [
        "fault",
        "named alone",
        "called",
        "size found",
        "check, CPU s",
        *(f"worst mm, {run}" for run in runs),
    ]
    print(f"| {' | '.join(heads)} |\n|{' --- |' * len(heads)}")
    with tempfile.TemporaryDirectory() as folder:
        for label, group in cases(Shelf(Path(folder)), options.directions).items():
            right, faults, seconds, errors = [], [], [], []
            for recording, spoiled in group:
                start = process_time()
                found = check_recording(recording)[1].faults
                seconds.append(process_time() - start)
                right.append(sorted(found) == spoiled)
                faults += found.values()
                errors.append(
                    [score(reconstruct(recording, run).frames, truths).error_mm for run in runs.values()]
                )
            kinds = [fault.kind for fault in faults]
            called = ", ".join(f"{kinds.count(kind)} `{kind}`" for kind in sorted(set(kinds)))
            sizes = {
                "cm": [100 * fault.shift for fault in faults],
                "degrees": [np.degrees(fault.turn) for fault in faults],
                "%": [100 * abs(fault.scale - 1) for fault in faults],
                "ms": [1000 * abs(fault.delay) for fault in faults],
            }
            sizes = {unit: [size for size in each if size > 0.01] for unit, each in sizes.items()}
            spans = ", ".join(
                f"{min(each):.3g} to {max(each):.3g} {unit}" for unit, each in sizes.items() if each
            )
            worst = (f"{error:.1f}" for error in np.max(errors, axis=0))
            cells = [label, f"{sum(right)} of {len(right)}", called, spans, f"{np.mean(seconds):.2f}", *worst]
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
