"""The policy networks (figures 4.7 and 5.8)."""

from math import prod

import numpy as np
import torch
from torch import Tensor, nn

from avp.viewpoint.papers.glimpse import TRAITS
from avp.viewpoint.papers.settings import AgentSettings
from avp.viewpoint.papers.sphere import KAPPA
from avp.viewpoint.papers.state import CHANNELS, COVER, GRID_HEIGHT, GRID_WIDTH, shapes

_TURN_WIDTH, _STOP_WIDTH = 128, 64
_FIRST_STOP_LOGIT = -1.5  # an untrained agent should see a few views, or it never learns what they are worth
_LEAST_SPREAD = 0.01  # of a trait; a feature that never varied in training must not be magnified later


class PolicyNetwork(nn.Module):
    """Gives the means of the von Mises distributions and, if it `stops`, the logit of stopping."""

    def __init__(self, settings: AgentSettings, stops: bool, traits: np.ndarray) -> None:
        """`traits` are those of the training data, by which the feature map is standardised."""
        super().__init__()
        spread = traits.std(axis=0).clip(_LEAST_SPREAD)
        standardise = np.eye(CHANNELS, dtype=np.float32)
        standardise[:TRAITS, :TRAITS] /= spread
        standardise[:TRAITS, COVER] = -traits.mean(axis=0) / spread
        self.register_buffer("standardise", torch.from_numpy(standardise))
        self.register_buffer("ranges", torch.tensor([np.pi, KAPPA], dtype=torch.float32))
        self.squeeze = nn.Linear(CHANNELS, 8, bias=False)
        self.convolutions = nn.Sequential(
            nn.Conv2d(8, 8, 3, padding=1),
            nn.MaxPool2d(2),
            nn.ReLU(),
            nn.Conv2d(8, 4, 3, padding=1),
            nn.ReLU(),
        )
        others = sum(prod(shape) for name, shape in shapes(settings).items() if name != "features")
        inputs = 4 * (GRID_HEIGHT // 2) * (GRID_WIDTH // 2) + others
        self.turn = _branch(inputs, _TURN_WIDTH, [0.0, 0.0])
        self.stop = _branch(inputs, _STOP_WIDTH, [_FIRST_STOP_LOGIT]) if stops else None

    def forward(
        self,
        features: Tensor,
        rig: Tensor | None = None,
        auxiliary: Tensor | None = None,
        poses: Tensor | None = None,
    ) -> tuple[Tensor, ...]:
        squeezed = features @ (self.squeeze.weight @ self.standardise).T
        parts = (self.convolutions(squeezed.permute(0, 3, 1, 2)), rig, auxiliary, poses)
        joined = torch.cat([part.flatten(1) for part in parts if part is not None], dim=1)
        turns = self.ranges * torch.tanh(self.turn(joined))  # equations 4.2 and 4.3; 5.5 and 5.6
        return (turns,) if self.stop is None else (turns, self.stop(joined)[:, 0])


def _branch(inputs: int, width: int, first_outputs: list[float]) -> nn.Module:
    last = nn.Linear(width, len(first_outputs))
    with torch.no_grad():
        last.bias.copy_(torch.tensor(first_outputs))
    return nn.Sequential(nn.Linear(inputs, width), nn.Tanh(), nn.Linear(width, width), nn.Tanh(), last)
