"""The Shelf recording: five cameras, OpenPose's detections and 3d labels (Belagiannis et al., CVPR 2014)."""

import os
from pathlib import Path

import numpy as np

from avp.fusion.observation import Observation
from avp.geometry.camera import Camera, Intrinsics
from avp.geometry.skeleton import JOINT_COUNT, Skeletons
from avp.geometry.transforms import invert, rigid
from avp.recordings.openpose import BODY_25, to_detections

DATA = Path(os.environ.get("AVP_DATA", Path(__file__).resolve().parents[2] / "shared" / "data"))
FPS = 25
#: COCO's index of each of the labels' 12 limb joints.
LABELLED_JOINTS = [16, 14, 12, 11, 13, 15, 10, 8, 6, 5, 7, 9]
_SCORED_ACTORS = 3


def cameras() -> list[Camera]:
    shelf = np.load(DATA / "shelf" / "shelf.npz")
    width, height = shelf["image_size"].tolist()
    return [
        Camera(str(index), Intrinsics(K, width, height), invert(rigid(R, t)))
        for index, (K, R, t) in enumerate(zip(shelf["K"], shelf["R"], shelf["t"], strict=True))
    ]


def truths() -> list[Skeletons]:
    frames = []
    for frame, actors in enumerate(np.load(DATA / "shelf" / "shelf.npz")["gt"][:, :_SCORED_ACTORS, :12]):
        joints = np.full((_SCORED_ACTORS, JOINT_COUNT, 3), np.nan)
        joints[:, LABELLED_JOINTS] = actors
        frames.append(Skeletons.exact(frame / FPS, joints).select(np.isfinite(actors).all(axis=(1, 2))))
    return frames


def openpose_people(file: str = "openpose_people.npz") -> list[list[np.ndarray]]:
    """By frame and camera, (people, 25, 3) BODY_25 keypoints and scores, zero where missing."""
    run = np.load(DATA / "shelf" / file)
    return [
        [people[:count].astype(float) for people, count in zip(views, counts, strict=True)]
        for views, counts in zip(run["detections"], run["n_detections"], strict=True)
    ]


def observations(file: str = "openpose_people.npz") -> list[list[Observation]]:
    """By frame and camera, as `avp reconstruct` reads the same from OpenPose's files."""
    rig = cameras()
    return [
        [
            Observation(frame / FPS, camera, to_detections(people[:, BODY_25]))
            for camera, people in zip(rig, views, strict=True)
        ]
        for frame, views in enumerate(openpose_people(file))
    ]
