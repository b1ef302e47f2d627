"""Scout's network for flight, and what it is trained to minimise."""

import torch
from torch import nn

from avp.training.flight.branches import ERROR_UNIT, Experience
from avp.training.layers import Layers
from avp.viewpoint.flight_scout_features import FEATURES

_HIDDEN = 48
_SHOWN = 0.3  # the share of two plans' estimated difference that shows within a branch; the rest comes later
_LARGE_MISS = 1.5  # units of error, beyond which a miss counts by its size and not by its square


class FlightNetwork(nn.Module):
    """Corrects the hand-made prior, for one plan and one person at a time. Untrained, it adds nothing."""

    def __init__(self) -> None:
        super().__init__()
        self.hidden, self.last = nn.Linear(FEATURES, _HIDDEN), nn.Linear(_HIDDEN, 1)
        nn.init.zeros_(self.last.weight)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        """(plans, people, FEATURES) to (plans, people) metres."""
        return features[..., 0] + ERROR_UNIT * self.last(self.hidden(features).relu())[..., 0]

    def layers(self) -> Layers:
        return [(each.weight.numpy(force=True), each.bias.numpy(force=True)) for each in self.children()]


def flight_loss(network: FlightNetwork, batch: Experience, device: torch.device) -> torch.Tensor:
    """Only differences among one person's branches count: what they share is unknown, and no plan's doing."""
    features, errors, shares = (
        torch.from_numpy(array).to(device) for array in (batch.features, batch.errors, batch.shares)
    )
    misses = (network(features) - errors / _SHOWN) / ERROR_UNIT
    level = misses.mean(dim=1, keepdim=True).expand_as(misses)
    losses = nn.functional.huber_loss(misses, level, reduction="none", delta=_LARGE_MISS)
    return shares @ losses.mean(dim=1) / shares.sum()
