"""How far to believe each class's name, judged by the support chips."""

import torch
from torch import Tensor

# What text scores are worth where a name means what it says, in units of a ridge head's scores.
_WORTH = (0.6, 0.9, 1.2, 1.5)
# Shares of the names that mean something, with their prior odds: none, some, nearly all. The
# odds are sceptical, since a wrong name costs more than a right one gains.
_SHARES, _ODDS = (1e-6, 0.5, 0.97), (0.85, 0.03, 0.12)


def name_weights(text: Tensor, targets: Tensor, chips: int) -> Tensor:
    """The posterior mean of each name's worth: near 0 for a code, or another class's name.

    Args:
        text, targets: (tasks, rows, classes) the support chips' text scores and labels, both
            through `Ridge.surprise`.
        chips: how many different chips the rows come from.

    Returns:
        (tasks, 1, classes).
    """
    classes = targets.shape[-1]
    # Scores and targets are centred over both chips and classes.
    freedom = (chips - 1) * (classes - 1)
    variance = targets.square().sum((1, 2)) / freedom
    worth, share = torch.tensor(_WORTH)[:, None, None], torch.tensor(_SHARES)[:, None, None, None]
    explained = worth * (text * targets).sum(1) - worth**2 / 2 * text.square().sum(1)
    meaningful = share.log() + explained / variance[:, None]
    either = torch.logaddexp(meaningful, (1 - share).log())  # (shares, worths, tasks, classes)
    evidence = either.sum(-1) + torch.tensor(_ODDS).log()[:, None, None]
    posterior = evidence.flatten(0, 1).softmax(0).view_as(evidence)[..., None]
    return (posterior * (meaningful - either).exp() * worth).sum((0, 1))[:, None]
