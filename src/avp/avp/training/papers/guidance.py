"""A gradient that the papers do not have. A turn tells of one camera; the tables know what all would show."""

import torch
from torch import Tensor
from torch.nn.functional import softplus

#: In standard deviations of a gain. They keep second-best actions in play, so that their worth is learned.
_TURN_ENTROPY, _STOP_ENTROPY = 0.2, 0.1


def guidance(
    log_weights: Tensor, chances: Tensor, free: Tensor, gains: Tensor, stop: Tensor, tau: float
) -> Tensor:
    """(B,): each decision's expected gain in one step, in standard deviations of the (B, C) `gains`.

    `chances` are as a Mixture gives them. Going on costs `tau`, and `stop` has the logits of not doing so.
    """
    usual = (free * gains).sum(dim=1) / free.sum(dim=1)
    excess = gains - usual[:, None]
    spread = excess[free > 0].square().mean().sqrt() + 1e-3
    weights, by_sector = log_weights.exp(), (chances @ excess[..., None])[..., 0]
    objective = (weights * (by_sector / spread - _TURN_ENTROPY * log_weights)).sum(dim=1)
    worth = usual + (weights * by_sector).sum(dim=1).detach() - tau
    entropy = softplus(stop) - stop * torch.sigmoid(stop)
    return objective + (torch.sigmoid(-stop) * worth[:, None] / spread + _STOP_ENTROPY * entropy).sum(dim=1)
