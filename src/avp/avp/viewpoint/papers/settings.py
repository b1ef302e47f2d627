"""What `avp train --set` may change. A policy file keeps it."""

from typing import Literal

from pydantic import BaseModel, Field


class AgentSettings(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    #: "features" leaves only the feature map in the state: the papers' ablation, in section 5.2 of each.
    state: Literal["full", "features"] = "full"
    learning_rate: float = Field(1e-3, gt=0, le=1)
    #: Epsilon in equations 4.4 and 5.7, for pointing at a camera that was taken already.
    revisit_penalty: float = Field(2.5, ge=0)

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
    #: The share of the error that a further view must remove. None is the paper's for this `target`.
    tau: float | None = Field(None, ge=0)

    @property
    def budget(self) -> int:
        return 8 if self.target == "one" else 10
