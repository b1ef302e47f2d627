"""Scout: a learned estimate of what each view would gain, for any rig and any number of people."""

from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from avp.errors import InputError
from avp.viewpoint.patrol import Patrol
from avp.viewpoint.policy_file import PolicyFile
from avp.viewpoint.rig import Situation, fatigue
from avp.viewpoint.scout_state import CAMERA_FEATURES, PAIR_FEATURES, ScoutState

#: The network's two estimates for a view: what it gains at once, and what it still gains after another.
#: The second favours sharp, clear views over those that only give the depth which the next would give anyway.
ALONE, IN_COMPANY = 0, 1


class ScoutSettings(BaseModel, frozen=True, extra="forbid"):
    #: mm by which a further view must lower the people's errors, summed, to be taken with `--views auto`.
    price_mm: float = Field(12.0, ge=0, le=500)


class Scout:
    def __init__(self, file: PolicyFile, seed: int = 0) -> None:
        file.require({"pairs": (None, None, PAIR_FEATURES), "cameras": (None, CAMERA_FEATURES)}, ["gains"])
        try:
            self._price = ScoutSettings.model_validate(file.info.settings).price_mm / 1000
        except ValidationError as error:
            raise InputError(
                f"The settings in {file.name} are damaged: {error.errors()[0]['msg']}."
            ) from error
        self._file = file
        self._state = ScoutState()
        self._patrol = Patrol()

    def choose(self, situation: Situation) -> int | None:
        pairs, cameras = self._state.features(situation)
        if (overdue := self._patrol.overdue(situation)) is not None:
            return overdue
        gains = self._file.run(pairs=pairs, cameras=cameras)["gains"]
        if gains.shape != (len(cameras), 2):
            raise InputError(f"The policy {self._file.name} does not give two gains for each camera.")
        price = self._price if situation.may_stop else -np.inf
        # Not learned, because simulated cameras are exactly calibrated, and nothing stands before them.
        tired = fatigue(self._state.rested)
        return best_view(gains, situation.taken, situation.last, price, tired)


def best_view(
    gains: np.ndarray, taken: Sequence[int], last: bool, price: float, tired: np.ndarray | float = 0.0
) -> int | None:
    """The free camera that is worth most, unless none would gain its price at once."""
    free = gains.astype(float)
    free[list(taken)] = -np.inf
    if free[:, ALONE].max() < price:
        return None
    worth = free[:, ALONE] if last else free.sum(axis=1)
    return int((worth * (1 - np.sign(worth) * tired)).argmax())
