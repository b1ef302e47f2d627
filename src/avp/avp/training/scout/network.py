"""Scout's network, and what it is trained to minimise."""

import numpy as np
import torch
from torch import nn

from avp.training.scout.episodes import GAIN_UNIT, Experience, Layers
from avp.viewpoint.scout_features import PAIR_FEATURES
from avp.viewpoint.scout_state import CAMERA_FEATURES

_LEVEL_WEIGHT = 0.2  # of a decision's mean gain, which only the stop reads, against the cameras' differences
_SMALL_STAKE = 0.15  # units of gain; errors count against this plus what the decision is expected to gain


class ScoutNetwork(nn.Module):
    """A view's gain is a sum over the believed people, plus a term for those not yet found."""

    def __init__(self) -> None:
        super().__init__()
        self.known = _perceptron(PAIR_FEATURES + CAMERA_FEATURES, 64, 32)
        self.newcomers = _perceptron(CAMERA_FEATURES, 32, 16)

    def forward(self, pairs: torch.Tensor, cameras: torch.Tensor) -> torch.Tensor:
        """(cameras, people, PAIR_FEATURES) and (cameras, CAMERA_FEATURES) to (cameras,) metres."""
        context = cameras[:, None].expand(-1, pairs.shape[1], -1)
        known = self.known(torch.cat([pairs, context], dim=-1)).sum(dim=1)
        return GAIN_UNIT * (known + self.newcomers(cameras))[:, 0]

    def layers(self) -> dict[str, Layers]:
        return {
            name: [(each.weight.numpy(force=True), each.bias.numpy(force=True)) for each in part[::2]]
            for name, part in self.named_children()
        }


def regression_loss(network: ScoutNetwork, batch: Experience, device: torch.device) -> torch.Tensor:
    """Squared error, whose minimum is the expected gain: rare disasters count in full."""
    decision = np.repeat(np.arange(len(batch)), batch.camera_counts)  # of each camera's row
    people = batch.people_counts[decision]
    camera = np.repeat(np.arange(len(decision)), people)  # of each pair's row
    first_person = np.cumsum(batch.people_counts) - batch.people_counts
    person = np.repeat(first_person[decision] - (np.cumsum(people) - people), people) + np.arange(len(camera))

    def tensor(array: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(array).to(device)

    cameras = tensor(batch.cameras).float()
    known = network.known(torch.cat([tensor(batch.pairs).float(), cameras[tensor(camera)]], dim=1))
    loss = _grouped_error(known[:, 0], tensor(batch.pair_gains), tensor(person))
    loss += _grouped_error(network.newcomers(cameras)[:, 0], tensor(batch.newcomer_gains), tensor(decision))
    return loss / len(batch)


def _grouped_error(predicted: torch.Tensor, gains: torch.Tensor, group: torch.Tensor) -> torch.Tensor:
    """A group is one person's rows in one decision. Its rows share that person's present, unknown error."""
    sizes = torch.bincount(group)[group]

    def mean(values: torch.Tensor) -> torch.Tensor:
        return torch.zeros_like(values).index_add(0, group, values / sizes)[group]

    errors = predicted - gains / GAIN_UNIT
    level, stake = mean(errors), _SMALL_STAKE + mean(predicted.detach()).abs()
    return (((errors - level) ** 2 + _LEVEL_WEIGHT * level**2) / (stake * sizes)).sum()


def _perceptron(inputs: int, first: int, second: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(inputs, first), nn.ReLU(), nn.Linear(first, second), nn.ReLU(), nn.Linear(second, 1)
    )
