"""RTMO: everyone's box and joints, from one pass over the whole image."""

from collections.abc import Sequence

import numpy as np

from avp.geometry.skeleton import JOINT_COUNT
from avp.inference.network import Network
from avp.inference.session import Session
from avp.inference.user_files import Colours, UserFile
from avp.perception.confidence import JOINT_SETS, Scale, sigma
from avp.perception.crops import Box, Crop
from avp.perception.keypoints import Pose
from avp.perception.letterbox import Letterbox

SIDE_PER_BOX = 1.4  # a pose's crop, against its box's longer side: about 2.5 m, like other networks' crops
#: A joint's confidence is the chance that it is visible. A person's is their box's score.
SCALE = Scale(guessed_joint=0.1, clear_joint=0.95, doubtful_person=0.4, convincing_person=0.7)


class Rtmo:
    """A `OneStage` network."""

    def __init__(self, network: Network, device: str, threads: int | None) -> None:
        self._session = Session(network, device, threads)
        self.device = self._session.device
        self._size = network.height, network.width

    @staticmethod
    def recognise(file: UserFile) -> Network | None:
        boxes = file.outputs_like(None, 5)
        joints = [name for count in JOINT_SETS for name in file.outputs_like(None, count, 3)]
        if not len(boxes) == len(joints) == 1 or len(file.samples) != 2:
            return None
        return file.network(Colours(bgr=True), {boxes[0]: None, joints[0]: None}, one_by_one=True)

    def find_poses(self, images: Sequence[np.ndarray]) -> list[list[Pose]]:
        return self._session.map(self._find_in_batch, images)

    def _find_in_batch(self, images: Sequence[np.ndarray]) -> list[list[Pose]]:
        inputs = [Letterbox(image, Box.of_image(image), *self._size) for image in images]
        outputs = self._session.run(np.stack([each.pixels for each in inputs]))
        return [
            [
                _pose(image, letterbox, box, joints[:JOINT_COUNT])
                for box, joints in zip(its_boxes.astype(float), its_joints.astype(float), strict=True)
                if box[4] >= SCALE.doubtful_person and np.isfinite(box.sum() + joints.sum())
            ]
            for image, letterbox, its_boxes, its_joints in zip(images, inputs, *outputs, strict=True)
        ]


def _pose(image: np.ndarray, letterbox: Letterbox, box: np.ndarray, joints: np.ndarray) -> Pose:
    """`box` is two corners and a score; `joints` are (17, 3), pixels and a confidence."""
    outline = Box(*letterbox.to_image(box[:4].reshape(2, 2)))
    crop = Crop(outline.low + outline.size / 2, max(SIDE_PER_BOX * float(outline.size.max()), 1.0))
    keypoints = letterbox.to_image(joints[:, :2] + 0.5)  # it counts from the first pixel's middle
    evidence = SCALE.evidence(joints[:, 2]) * Box.of_image(image).contains(keypoints)
    return Pose(
        keypoints=keypoints,
        sigma=sigma(evidence, crop.side),
        evidence=evidence,
        score=SCALE.score(box[4]),
        monocular=None,
        crop=crop,
    )
