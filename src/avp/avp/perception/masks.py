"""Crops that show one person alone. In a crowd, a keypoint network takes whoever is clearest in its crop."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from avp.geometry.skeleton import BONES, FACE, neck, pelvis
from avp.perception.crops import Box, Crop
from avp.perception.keypoints import Pose

WINDOW_MARGIN = 0.04  # around a box, against its longer side
# Widths of a silhouette's strokes, against the side of the person's crop, which spans about 2.5 m.
HEAD_WIDTH = 0.1
TRUNK_WIDTH = 0.09
LIMB_WIDTH = 0.04


def isolate(crop: Crop, box: Box, neighbours: Sequence[Pose]) -> Crop:
    """The crop with all outside `box` blacked out, and the neighbours painted over."""
    strokes = [stroke for pose in neighbours for stroke in _silhouette(pose)]
    return replace(crop, window=box.grown(WINDOW_MARGIN), strokes=tuple(strokes))


def _silhouette(pose: Pose) -> list[tuple[np.ndarray, float]]:
    points, side = pose.keypoints, pose.crop.side
    head = points[FACE].mean(axis=0)
    return [
        (np.stack([head, head]), HEAD_WIDTH * side),
        (np.stack([neck(points), pelvis(points)]), TRUNK_WIDTH * side),
        *((points[list(bone)], LIMB_WIDTH * side) for bone in BONES),
    ]
