"""Scout: a learned estimate of what each view would gain, for any rig and any number of people."""

from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from avp.errors import InputError
from avp.viewpoint.policy_file import PolicyFile
from avp.viewpoint.rig import Situation
from avp.viewpoint.scout_features import PAIR_FEATURES
from avp.viewpoint.scout_state import CAMERA_FEATURES, ScoutState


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

    def choose(self, situation: Situation) -> int | None:
        pairs, cameras = self._state.features(situation)
        gains = self._file.run(pairs=pairs, cameras=cameras)["gains"]
        if gains.shape != (len(cameras),):
            raise InputError(f"The policy {self._file.name} does not give one gain for each camera.")
        return best_view(gains, situation.taken, self._price if situation.may_stop else -np.inf)


def best_view(gains: np.ndarray, taken: Sequence[int], price: float) -> int | None:
    """The free camera with the largest gain, unless that is below the price."""
    free = gains.astype(float)
    free[list(taken)] = -np.inf
    return int(free.argmax()) if free.max() >= price else None
