"""The distribution of a turn: equations 4.1 and 5.4 in each sector. Elevations beyond kappa are rejected."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from avp.viewpoint.papers.sphere import KAPPA

_NODES = 16  # of the midpoint rule over the elevations; two to a standard deviation at the last precision


class Mixture(NamedTuple):
    """Of B decisions. `precisions` are (m_a, m_e)."""

    log_weights: Tensor  # (B, sectors)
    means: Tensor  # (B, sectors, 2) rad

    def sample(self, precisions: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """(B, 2) turns."""
        log_weights, means = (part.detach().cpu().numpy() for part in self)
        sectors = (log_weights + random.gumbel(size=log_weights.shape)).argmax(axis=1)
        means = means[np.arange(len(means)), sectors]
        turns = random.vonmises(means, precisions)
        while (rejected := np.abs(turns[:, 1]) > KAPPA).any():
            turns[rejected, 1] = random.vonmises(means[rejected, 1], precisions[1])
        return turns

    def log_density(self, turns: Tensor, precisions: np.ndarray) -> Tensor:
        """(B,), less the terms that the network does not change, such as the Bessel function's."""
        nodes = KAPPA * ((2 * torch.arange(_NODES, device=turns.device) + 1) / _NODES - 1)
        accepted = torch.logsumexp(float(precisions[1]) * torch.cos(nodes - self.means[..., 1:]), dim=2)
        return torch.logsumexp(
            self.log_weights + self._exponents(turns[:, None], precisions)[..., 0] - accepted, 1
        )

    def chances(self, turns: Tensor, free: Tensor, precisions: np.ndarray) -> Tensor:
        """(B, sectors, C): about how often a sector leads to each free camera, given the turns to them."""
        return (self._exponents(turns, precisions) + free.log()[:, None]).softmax(dim=2)

    def _exponents(self, turns: Tensor, precisions: np.ndarray) -> Tensor:
        """m cos(turn - mean), summed over both angles, for every sector and turn."""
        ours, theirs = (torch.cat([angles.cos(), angles.sin()], dim=2) for angles in (self.means, turns))
        return (ours * turns.new_tensor(np.tile(precisions, 2))) @ theirs.mT
