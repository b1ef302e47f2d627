"""Prepared scenes made in milliseconds, with no rendering and no network."""

from dataclasses import replace

import numpy as np

from avp.geometry.skeleton import pelvis
from avp.recordings.prepared.piece import PreparedFrame
from avp.recordings.prepared.scene import Description, Scene
from avp.sim.modelled_detector import ModelledDetector
from avp.sim.motion import open_motion
from avp.sim.ring import ring

FPS = 2.0
_START = 8.0  # s into the motion, by when people are under way


def modelled_scene(people=2, cameras=6, frames=10, seed=0, labels=True):
    """`cameras` is a list of them, or how many stand in a ring."""
    rig = ring(cameras, seed) if isinstance(cameras, int) else cameras
    motion, detector = open_motion("builtin", people, seed), ModelledDetector(seed)
    random, prepared = np.random.default_rng(seed), []
    looks = random.random((people, 150)) ** 4
    for frame in range(frames):
        truth = replace(motion.at(_START + frame / FPS), stamp=frame / FPS)
        views = [_described(view, truth, looks, random) for view in detector.observe(rig, truth)]
        prepared.append(PreparedFrame(truth.stamp, views, truth if labels else None))
    name = f"modelled-{people}-{len(rig)}-{seed}"
    return Scene.of(Description(name=name, model="full", fps=FPS, frames=frames, simulated=True), prepared)


def _described(view, truth, looks, random):
    """With monocular 3d, appearance, and features that tell how well a person shows and where they face."""
    camera, found = view.camera, view.detections
    if not len(found):
        return view
    misses = np.linalg.norm(found.keypoints[:, None] - camera.project(truth.joints), axis=-1)
    whose = np.nanmean(
        np.where(np.isfinite(found.sigma)[:, None], np.nan_to_num(misses, nan=1e4), np.nan), -1
    )
    whose = whose.argmin(axis=1)
    joints = truth.joints[whose]
    sight = _unit(pelvis(joints) - camera.position)
    right = _unit(np.cross(camera.rotation[:, 1], sight))
    pose = (joints - pelvis(joints)[:, None]) @ np.stack([right, np.cross(sight, right), sight], axis=-1)
    monocular = pose + random.normal(0, [0.02, 0.02, 0.06], pose.shape)
    appearance = _unit(_unit(looks[whose]) + random.uniform(0, 0.04, (len(found), 150)))
    features = np.hstack([np.isfinite(found.sigma), monocular[:, 2:, 2]])
    monocular -= pelvis(monocular)[:, None]
    found = replace(found, monocular=monocular, appearance=appearance, features=features)
    return replace(view, detections=found)


def _unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
