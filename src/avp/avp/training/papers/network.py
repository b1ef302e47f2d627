"""The policy networks (figures 4.7 and 5.8)."""

from math import prod

import numpy as np
import torch
from torch import Tensor, nn

from avp.training.papers.von_mises import Mixture
from avp.viewpoint.papers.glimpse import FEATURES, TRAITS
from avp.viewpoint.papers.settings import AgentSettings
from avp.viewpoint.papers.sphere import KAPPA
from avp.viewpoint.papers.state import CHANNELS, COVER, GRID_HEIGHT, GRID_WIDTH, shapes

_TURN_WIDTH, _STOP_WIDTH = 128, 64
_FIRST_STOP_LOGIT = -1.5  # an untrained agent should see a few views, or it never learns what they are worth
_FEATURE_SCALE = 0.15  # at full scale they drown where people stand, and the network learns scenes by heart
_LEAST_SPREAD = 0.01  # of a trait; a feature that never varied in training must not be magnified later


class PolicyNetwork(nn.Module):
    def __init__(self, settings: AgentSettings, stops: bool, traits: np.ndarray) -> None:
        """`traits` are those of the training data, by which the feature map is standardised."""
        super().__init__()
        spread = traits.std(axis=0).clip(_LEAST_SPREAD)
        standardise = np.eye(CHANNELS, dtype=np.float32)
        standardise[:TRAITS, :TRAITS] /= spread
        standardise[:TRAITS, COVER] = -traits.mean(axis=0) / spread
        standardise[:FEATURES] *= _FEATURE_SCALE
        self.register_buffer("standardise", torch.from_numpy(standardise))
        reach = np.pi / settings.sectors
        middles = [[reach * (2 * sector + 1) - np.pi, 0] for sector in range(settings.sectors)]
        self.register_buffer("middles", torch.tensor(middles, dtype=torch.float32))
        self.register_buffer("reaches", torch.tensor([reach, KAPPA], dtype=torch.float32))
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
        self.turn = _branch(inputs, _TURN_WIDTH, [0.0, 0.0, 0.0] * settings.sectors)
        self.stop = _branch(inputs, _STOP_WIDTH, [_FIRST_STOP_LOGIT]) if stops else None

    def forward(
        self,
        features: Tensor,
        rig: Tensor | None = None,
        auxiliary: Tensor | None = None,
        poses: Tensor | None = None,
    ) -> tuple[Tensor, ...]:
        """For a running agent: the mean of the likeliest sector and, if it stops, the logit of that."""
        mixture, stop = self.distributions(features, rig, auxiliary, poses)
        likeliest = mixture.log_weights.argmax(dim=1)[:, None, None].expand(-1, 1, 2)
        turns = mixture.means.gather(1, likeliest)[:, 0]
        return (turns,) if self.stop is None else (turns, stop[:, 0])

    def distributions(self, features: Tensor, *others: Tensor | None) -> tuple[Mixture, Tensor]:
        """Of the turn, and (B, 1) logits of stopping, or (B, 0) for an agent with no such action."""
        squeezed = features @ (self.squeeze.weight @ self.standardise).T
        parts = (self.convolutions(squeezed.permute(0, 3, 1, 2)), *others)
        joined = torch.cat([part.flatten(1) for part in parts if part is not None], dim=1)
        sectors = self.turn(joined).unflatten(1, (-1, 3))
        # With one sector, these are equations 4.2 and 4.3, and 5.5 and 5.6.
        means = self.middles + self.reaches * torch.tanh(sectors[..., :2])
        stop = joined[:, :0] if self.stop is None else self.stop(joined)
        return Mixture(sectors[..., 2].log_softmax(dim=1), means), stop


def _branch(inputs: int, width: int, first_outputs: list[float]) -> nn.Module:
    last = nn.Linear(width, len(first_outputs))
    with torch.no_grad():
        last.bias.copy_(torch.tensor(first_outputs))
    return nn.Sequential(nn.Linear(inputs, width), nn.Tanh(), nn.Linear(width, width), nn.Tanh(), last)
