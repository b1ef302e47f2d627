"""What `avp train --set` may change. A policy file keeps it."""

from typing import Literal

from pydantic import BaseModel, Field


class AgentSettings(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    #: "features" leaves only the feature map in the state: the papers' ablation, in section 5.2 of each.
    state: Literal["full", "features"] = "full"
    learning_rate: float = Field(2e-3, gt=0, le=1)
    #: The turn is a mixture with a component in each of so many sectors of azimuth. The papers' has 1, whose
    #: mean cannot pass from a good camera on the left to a good one on the right.
    sectors: int = Field(12, ge=1, le=36)
    #: Epsilon in equations 4.4 and 5.7, for pointing at a camera that was taken already. The papers' is 2.5.
    #: Here such a turn leads to the nearest free camera, so there is nothing to deter.
    revisit_penalty: float = Field(0.0, ge=0)
    #: The weight, beside REINFORCE's, of what each camera would have gained. The papers' is 0.
    guidance: float = Field(20.0, ge=0)

    @property
    def budget(self) -> int:
        """The most views of one instant, the first included."""
        return 10


class ActorSettings(AgentSettings, frozen=True):
    pass


class PoseDrlSettings(AgentSettings, frozen=True):
    target: Literal["all", "one"] = "all"
    #: The first case of equation 5.8. Without it, as in the authors' own settings, a view just costs tau.
    look_ahead: bool = False
    #: The share of the error that a further view must remove. None is the usual one for this `target`.
    tau: float | None = Field(None, ge=0)

    @property
    def budget(self) -> int:
        return 8 if self.target == "one" else 10
