"""The people found so far in one image, beside those in its camera's last."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np
from scipy.optimize import linear_sum_assignment

from avp.geometry.camera import Camera
from avp.perception.appearance import describe
from avp.perception.crops import Crop
from avp.perception.detections import Detections
from avp.perception.duplicates import distinct, doubt_borrowed_joints
from avp.perception.keypoints import Pose
from avp.perception.search import SearchPlan

LOWEST_SCORE = 0.5  # of a pose that is reported
LOWEST_MASKED_SCORE = 0.85  # the best of several tries on a masked crop often flatters a lone arm or leg
CONVINCING_SCORE = 0.98  # below this a pose may be a blend of two people, and other crops are still tried
LONGEST_GAP = 0.5  # s; after this a camera's last poses no longer say where people are
SAME_PLACE = 0.2  # the misfit up to which two crops may be of one person


@dataclass(eq=False)
class View:
    image: np.ndarray
    stamp: float
    plan: SearchPlan  # shared by all of the camera's views
    previous: list[Pose] | None = None  # in the camera's last image; None if that is no guide
    poses: list[Pose] = field(default_factory=list)
    expected: list[Crop] = field(default_factory=list)  # where people were looked for before any search
    moving: Camera | None = None  # where the camera stood, unless it is fixed

    def followed_by(self, image: np.ndarray, stamp: float, moving: Camera | None) -> View:
        """The same camera's next view."""
        continues = image.shape == self.image.shape and abs(stamp - self.stamp) <= LONGEST_GAP
        return View(image, stamp, self.plan, self.poses_from(moving) if continues else None, moving=moving)

    def poses_from(self, moved: Camera | None) -> list[Pose]:
        """The poses, where they would be in the image of the camera once it has moved."""
        if not (self.moving and moved):
            return self.poses
        return [turned for pose in self.poses if (turned := _turned(pose, self.moving, moved))]

    @property
    def convincing(self) -> list[Pose]:
        return [pose for pose in self.poses if pose.score >= CONVINCING_SCORE]

    def add(self, poses: list[Pose], lowest_score: float) -> None:
        if good := [pose for pose in poses if pose.score >= lowest_score]:
            self.poses = distinct(self.poses + good)

    def previous_without(self, crops: list[Crop]) -> list[Pose]:
        """The previous poses that are left over when each crop stands for at most one of them."""
        if not self.previous:
            return []
        misfits = np.array([[pose.crop.misfit(crop) for crop in crops] for pose in self.previous])
        rows, columns = linear_sum_assignment(np.minimum(misfits, SAME_PLACE))
        paired = rows[misfits[rows, columns] < SAME_PLACE]
        return [pose for index, pose in enumerate(self.previous) if index not in paired]

    def needs_search(self) -> bool:
        at_a_loss = not self.poses if self.previous is None else len(self.poses) < len(self.previous)
        return at_a_loss or self.plan.is_due(self.stamp, alone=self.moving is not None)

    def shows_a_newcomer(self) -> bool:
        """Whether someone is in none of the `expected` crops."""
        return any(all(pose.crop.misfit(crop) > SAME_PLACE for crop in self.expected) for pose in self.poses)

    def detections(self) -> Detections:
        if not self.poses:
            return Detections.nobody()
        monocular = [pose.monocular for pose in self.poses if pose.monocular is not None]
        features = [pose.features for pose in self.poses if pose.features is not None]
        return Detections(
            keypoints=np.array([pose.keypoints for pose in self.poses]),
            sigma=np.array([pose.sigma for pose in doubt_borrowed_joints(self.poses)]),
            scores=np.array([pose.score for pose in self.poses]),
            monocular=np.array(monocular) if monocular else None,
            appearance=np.array([describe(self.image, pose.keypoints, pose.evidence) for pose in self.poses]),
            features=np.array(features) if features else None,
        )


def _turned(pose: Pose, before: Camera, after: Camera) -> Pose | None:
    """Where the camera's turn puts a pose; None if out of the image. At 5 Hz that may be a body's length."""
    centre = after.project(after.position + before.rays(pose.crop.centre))
    keypoints = pose.keypoints + centre - pose.crop.centre
    if not after.intrinsics.contains(keypoints).any():
        return None
    return replace(pose, keypoints=keypoints, crop=replace(pose.crop, centre=centre))
