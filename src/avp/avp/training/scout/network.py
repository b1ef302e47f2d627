"""Scout's network, and what it is trained to minimise."""

import numpy as np
import torch
from torch import nn

from avp.training.layers import Layers
from avp.training.scout.episodes import GAIN_UNIT, Experience
from avp.viewpoint.scout_state import CAMERA_FEATURES, PAIR_FEATURES

_LEVEL_WEIGHT = 0.2  # of a decision's mean gain, which only the stop reads, against the cameras' differences
_SMALL_STAKE = 0.15  # units of gain; errors count against this plus what the decision is expected to gain
_CHOICE_WEIGHT = 0.5
_SHARPNESS = 2.0  # log odds of a choice for each standard deviation among the cameras' estimates
_LEAST_SPREAD = 0.02  # units of gain, added to that deviation


class ScoutNetwork(nn.Module):
    """A view's gain is a sum over the believed people, plus a term for those not yet found."""

    def __init__(self) -> None:
        super().__init__()
        self.known = _perceptron(PAIR_FEATURES + CAMERA_FEATURES, 64, 32)
        self.newcomers = _perceptron(CAMERA_FEATURES, 32, 16)

    def forward(self, pairs: torch.Tensor, cameras: torch.Tensor) -> torch.Tensor:
        """(cameras, people, PAIR_FEATURES) and (cameras, CAMERA_FEATURES) to (cameras, 2) metres."""
        context = cameras[:, None].expand(-1, pairs.shape[1], -1)
        known = self.known(torch.cat([pairs, context], dim=-1)).sum(dim=1)
        return GAIN_UNIT * (known + self.newcomers(cameras))

    def layers(self) -> dict[str, Layers]:
        return {
            name: [(each.weight.numpy(force=True), each.bias.numpy(force=True)) for each in part[::2]]
            for name, part in self.named_children()
        }


def scout_loss(network: ScoutNetwork, batch: Experience, device: torch.device) -> torch.Tensor:
    """How far the estimates are from the gains, less what choosing by them would have gained."""
    decision = np.repeat(np.arange(len(batch)), batch.camera_counts)  # of each camera's row
    people = batch.people_counts[decision]
    camera = np.repeat(np.arange(len(decision)), people)  # of each pair's row
    first_person = np.cumsum(batch.people_counts) - batch.people_counts
    person = np.repeat(first_person[decision] - (np.cumsum(people) - people), people) + np.arange(len(camera))
    decisions, owners, persons, cameras, pairs, pair_gains, newcomer_gains = (
        torch.from_numpy(array).to(device)
        for array in (
            decision,
            camera,
            person,
            batch.cameras,
            batch.pairs,
            batch.pair_gains,
            batch.newcomer_gains,
        )
    )
    cameras, pair_gains, newcomer_gains = cameras.float(), pair_gains / GAIN_UNIT, newcomer_gains / GAIN_UNIT

    known = network.known(torch.cat([pairs.float(), cameras[owners]], dim=1))
    newcomers = network.newcomers(cameras)
    error = _squared_error(known, pair_gains, persons) + _squared_error(newcomers, newcomer_gains, decisions)
    estimates, gains = newcomers.index_add(0, owners, known), newcomer_gains.index_add(0, owners, pair_gains)
    return (error - _CHOICE_WEIGHT * _advantage(estimates, gains, decisions)) / len(batch)


def _squared_error(estimates: torch.Tensor, gains: torch.Tensor, groups: torch.Tensor) -> torch.Tensor:
    """Its minimum is the expected gain, in which rare disasters count in full.

    A group is one person's rows in one decision. They share that person's present error, which is unknown.
    """
    errors = estimates - gains
    level, stake = _means(errors, groups), _SMALL_STAKE + _means(estimates.detach(), groups).abs()
    shares = 1 / torch.bincount(groups)[groups, None]
    return (shares * ((errors - level) ** 2 + _LEVEL_WEIGHT * level**2) / stake).sum()


def _advantage(estimates: torch.Tensor, gains: torch.Tensor, decisions: torch.Tensor) -> torch.Tensor:
    """What a soft choice of the best estimate gains over a random one: the top views matter most."""
    centred = estimates - _means(estimates, decisions)
    spread = _means(centred.detach() ** 2, decisions).sqrt() + _LEAST_SPREAD
    odds = torch.exp(_SHARPNESS * centred / spread)
    chances = odds / _means(odds, decisions) / torch.bincount(decisions)[decisions, None]
    return (chances * (gains - _means(gains, decisions))).sum()


def _means(values: torch.Tensor, groups: torch.Tensor) -> torch.Tensor:
    """Each row's group's mean."""
    return (
        torch.zeros_like(values).index_add(0, groups, values)[groups] / torch.bincount(groups)[groups, None]
    )


def _perceptron(inputs: int, first: int, second: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(inputs, first), nn.ReLU(), nn.Linear(first, second), nn.ReLU(), nn.Linear(second, 2)
    )
