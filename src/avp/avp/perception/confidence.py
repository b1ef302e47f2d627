"""From the confidences of OpenMMLab's networks to our sigmas and scores.

Unlike BlazePose's, these curves follow from how the networks are trained, and are not fitted to errors.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from avp.perception.view import CONVINCING_SCORE

#: COCO's, Halpe's and COCO-WholeBody's, which all start with COCO's 17 in its order.
JOINT_SETS = (17, 26, 133)

# A joint's standard deviation, against the side of its person's crop. The same range as BlazePose's.
SIGMA_CLEAR = 0.007  # about 2 cm
SIGMA_GUESSED = 0.12  # about 30 cm


@dataclass(frozen=True)
class Scale:
    """What one network's confidences mean."""

    guessed_joint: float  # at or below this, the network does not see the joint
    clear_joint: float
    doubtful_person: float  # as likely nobody as somebody
    convincing_person: float

    def evidence(self, confidence: np.ndarray) -> np.ndarray:
        return np.interp(confidence, (self.guessed_joint, self.clear_joint), (0, 1))

    def score(self, confidence: float) -> float:
        certainty = (confidence - self.doubtful_person) / (self.convincing_person - self.doubtful_person)
        return float(expit(certainty * logit(CONVINCING_SCORE)))


def sigma(evidence: np.ndarray, side: float) -> np.ndarray:
    return side * SIGMA_GUESSED * (SIGMA_CLEAR / SIGMA_GUESSED) ** evidence
