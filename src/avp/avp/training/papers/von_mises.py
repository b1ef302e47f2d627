"""The distribution of a turn (equations 4.1 and 5.4). Elevations beyond kappa are rejected."""

import numpy as np
import torch
from torch import Tensor

from avp.viewpoint.papers.sphere import KAPPA

_NODES = 24  # of the midpoint rule over the elevations; three to a standard deviation at the last precision


def sample(means: np.ndarray, precisions: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """(B, 2) turns, for (B, 2) means and the precisions (m_a, m_e)."""
    turns = random.vonmises(means, precisions)
    while (rejected := np.abs(turns[:, 1]) > KAPPA).any():
        turns[rejected, 1] = random.vonmises(means[rejected, 1], precisions[1])
    return turns


def log_density(turns: Tensor, means: Tensor, precisions: np.ndarray) -> Tensor:
    """(B,), less the terms that the means do not change, such as the Bessel function's."""
    nodes = KAPPA * ((2 * torch.arange(_NODES, device=means.device) + 1) / _NODES - 1)
    accepted = torch.logsumexp(float(precisions[1]) * torch.cos(nodes - means[:, 1:]), dim=1)
    return torch.cos(turns - means) @ means.new_tensor(precisions) - accepted
