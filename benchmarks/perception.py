"""Perception alone, with no tracker: accuracy on renders and on COCO, and how soon far people are found."""

import argparse
import json
from collections.abc import Iterator
from itertools import combinations

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment
from shelf_data import DATA

from avp.geometry.camera import Camera, Intrinsics
from avp.geometry.skeleton import LIMB_JOINTS, MIRROR, Skeletons, pelvis
from avp.geometry.transforms import look_at
from avp.perception.crops import Box
from avp.perception.detections import Detections
from avp.perception.estimator import Frame, PoseEstimator
from avp.sim.motion import open_motion
from avp.sim.renderer import Renderer

SEEDS = range(200, 204)  # nothing was fitted on these
CLIPS, FRAMES_A_CLIP, CLIP_FPS = 14, 4, 8
LENS = Intrinsics.from_field_of_view(640, 480, 1.4)
SAME_PERSON = 0.15  # the median distance of a pose's joints from a person's, against that person's size
CIRCLE_95 = 2.45  # sigmas
FEWEST_LABELS, SHORTEST_LABELLED = 7, 100  # joints and px, for a COCO person to count
FAR_HEIGHTS = (80, 110, 160)  # px, of someone 1.75 m tall
FAR_DISTANCE = 10.0  # m
FAR_TRIALS, FAR_FPS = 3, 30
PATIENCE = 4.0  # s


class Tally:
    """Poses against true keypoints, after undoing whole left/right swaps."""

    def __init__(self) -> None:
        self.errors: list[float] = []
        self.covered: list[bool] = []
        self.found: list[bool] = []
        self.swapped: list[bool] = []

    def add(self, found: Detections, truths: np.ndarray, counted: np.ndarray) -> dict[int, tuple[int, bool]]:
        """For each true person who was found: their pose's index, and whether it was swapped."""
        offsets = np.stack([truths, truths[:, MIRROR]])[:, :, None] - found.keypoints
        errors = np.ma.masked_invalid(np.linalg.norm(offsets, axis=-1))  # (swapped, truth, pose, joint)
        sizes = np.ma.ptp(np.ma.masked_invalid(truths), axis=1).max(axis=-1)
        costs = (np.ma.median(errors, axis=-1).min(axis=0) / sizes[:, None]).filled(1) if errors.size else []
        costs = np.reshape(costs, (len(truths), len(found)))
        matches = {}
        for person, pose in zip(*linear_sum_assignment(np.minimum(costs, SAME_PERSON)), strict=True):
            if costs[person, pose] < SAME_PERSON:
                swapped = errors[:, person, pose].mean(axis=-1).argmin()
                matches[person] = pose, bool(swapped)
                self.errors += errors[swapped, person, pose].compressed().tolist()
                self.covered += (
                    (errors[swapped, person, pose] < CIRCLE_95 * found.sigma[pose]).compressed().tolist()
                )
                self.swapped.append(swapped)
        self.found += [person in matches for person in np.flatnonzero(counted)]
        return matches

    def __str__(self) -> str:
        return (
            f"{np.mean(self.found):.0%} of {len(self.found)} | {np.median(self.errors):.1f} px "
            f"| {np.mean(self.covered):.0%} | {np.mean(self.swapped):.1%}"
        )


def clips(seed: int) -> Iterator[tuple[Camera, Skeletons]]:
    """Short clips of two or three people, each from a place where a drone might be."""
    random, motion = np.random.default_rng(seed), open_motion("builtin", 2 + seed % 2, seed)
    for clip in range(CLIPS):
        start = random.uniform(0, 40)
        hips = pelvis(motion.at(start).joints)
        places = random.uniform((-3.6, -3.6, 1.2), (3.6, 3.6, 2.3), (100, 3))
        distances = np.linalg.norm(places[:, None, :2] - hips[:, :2], axis=-1)
        place = places[np.argmax((distances.min(axis=1) > 1.5) & (distances[:, clip % 2] < 5))]
        camera = Camera(str(clip), LENS, look_at(place, hips[clip % 2] + random.normal(0, 0.2, 3)))
        for frame in range(FRAMES_A_CLIP):
            yield camera, motion.at(start + frame / CLIP_FPS)


def monocular_error(camera: Camera, joints: np.ndarray, monocular: np.ndarray) -> float:
    sight = (pelvis(joints) - camera.position) @ camera.rotation
    right = np.cross((0, 1, 0), sight)
    axes = np.column_stack([right, np.cross(sight, right), sight])
    truth = (joints - pelvis(joints)) @ camera.rotation @ (axes / np.linalg.norm(axes, axis=0))
    return float(np.linalg.norm(monocular - truth, axis=-1)[LIMB_JOINTS].mean())


def on_renders(model: str) -> str:
    tally, monocular, poses, looks = Tally(), [], 0, {True: [], False: []}
    for seed in SEEDS:
        estimator, seen = PoseEstimator(model), []
        with Renderer(seed) as renderer:
            for camera, people in clips(seed):
                (found,) = estimator.estimate(
                    [Frame(camera.name, people.stamp, renderer.render(camera, people))]
                )
                poses += len(found)
                whole = camera.sees(people.joints).all(axis=-1)
                for person, (pose, swapped) in tally.add(found, camera.project(people.joints), whole).items():
                    seen.append((camera.name, person, found.appearance[pose]))
                    if not swapped:
                        monocular.append(
                            monocular_error(camera, people.joints[person], found.monocular[pose])
                        )
        for (view, person, look), (other_view, other, other_look) in combinations(seen, 2):
            if view != other_view:
                looks[person == other].append(np.linalg.norm(look - other_look))
    return (
        f"{tally} | {poses - len(tally.swapped)} of {poses} | {1000 * np.mean(monocular):.0f} mm "
        f"| {np.median(looks[True]):.2f} / {np.median(looks[False]):.2f}"
    )


def on_coco(model: str) -> str:
    folder = DATA / "coco_small"
    labels = json.loads((folder / "annotations" / "person_keypoints_val2017.json").read_text())
    tally, estimator, poses, false = Tally(), PoseEstimator(model), 0, 0
    for entry in labels["images"]:
        image = cv2.imread(str(folder / "val2017" / entry["file_name"]))[..., ::-1]
        (found,) = estimator.estimate([Frame(entry["file_name"], 0.0, image)])
        people = [each for each in labels["annotations"] if each["image_id"] == entry["id"]]
        boxes = [
            Box(corner, corner + size)
            for corner, size in np.reshape([each["bbox"] for each in people], (-1, 2, 2))
        ]
        poses += len(found)
        false += sum(
            not any(box.contains(np.median(pose[:7], axis=0)) for box in boxes) for pose in found.keypoints
        )
        people = [each for each in people if each["num_keypoints"] >= FEWEST_LABELS]
        if people:
            points = np.reshape([each["keypoints"] for each in people], (len(people), -1, 3))
            tall = np.array([each["bbox"][3] > SHORTEST_LABELLED for each in people])
            tally.add(found, np.where(points[..., 2:] > 0, points[..., :2], np.nan), tall)
    return f"{tally} | {false} of {poses} | |"


def far_delays(model: str, height: int) -> Iterator[float]:
    """Seconds until one 1080p camera finds someone who appears anywhere in its image and stands still."""
    lens = Intrinsics.from_field_of_view(1920, 1080, 2 * np.arctan(960 * 1.75 / (height * FAR_DISTANCE)))
    for seed in SEEDS:
        random = np.random.default_rng([seed, height])
        with Renderer(seed, room_scale=3.0) as renderer:
            for _ in range(FAR_TRIALS):
                people = open_motion("builtin", 1, seed).at(random.uniform(0, 40))
                hips, angle = pelvis(people.joints[0]), random.uniform(0, 2 * np.pi)
                place = hips + np.array([FAR_DISTANCE * np.cos(angle), FAR_DISTANCE * np.sin(angle), 1.5])
                # The image is shifted, as a turn of so wide a lens would stretch the person.
                matrix = lens.K.copy()
                matrix[:2, 2] = random.uniform((height, height), (1920 - height, 1080 - height))
                camera = Camera("far", Intrinsics(matrix, 1920, 1080), look_at(place, hips))
                empty, image = (renderer.render(camera, each) for each in (Skeletons.nobody(0.0), people))
                yield delay(
                    PoseEstimator(model), empty, image, camera.project(people.joints), random.uniform(0.1, 2)
                )


def delay(
    estimator: PoseEstimator, empty: np.ndarray, image: np.ndarray, truth: np.ndarray, arrival: float
) -> float:
    for stamp in np.arange(0, arrival + PATIENCE, 1 / FAR_FPS):
        (found,) = estimator.estimate([Frame("far", stamp, empty if stamp < arrival else image)])
        if stamp >= arrival and Tally().add(found, truth, np.ones(1)):
            return stamp - arrival
    return np.inf


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="full", choices=["lite", "full", "heavy"])
    model = parser.parse_args().model

    print(
        "| data | people found | median error | inside sigma's 95% circle | left and right swapped "
        "| false poses | monocular 3d error | appearance distance, same / other person |"
    )
    print("| --- " * 8 + "|")
    print(f"| Simulated, 640x480 | {on_renders(model)} |", flush=True)
    print(f"| Real, COCO val2017 | {on_coco(model)} |", flush=True)
    print(f"\n| simulated newcomer in 1080p | found within {PATIENCE:g} s | median delay | longest |")
    print("| --- " * 4 + "|")
    for height in FAR_HEIGHTS:
        delays = np.array(list(far_delays(model, height)))
        found = delays[np.isfinite(delays)]
        print(
            f"| {height} px tall | {len(found)} of {len(delays)} | {np.median(delays):.1f} s "
            f"| {found.max(initial=0):.1f} s |",
            flush=True,
        )


if __name__ == "__main__":
    main()
