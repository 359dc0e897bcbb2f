"""Whether further evidence is worth adding to a network's scores."""

from collections.abc import Sequence

import torch
from torch import Tensor


def best_weight(
    own: Tensor, further: Tensor, labels: Tensor, weights: Sequence[float], deviations: float
) -> float:
    """The least weight of `further` with the most right answers, or 0 if chance explains them.

    The samples that it mends must outnumber those that it spoils by so many standard deviations.
    """
    weights = 0.0, *weights
    right = torch.stack([(own + w * further).argmax(dim=1) == labels for w in weights])
    best = int(right.sum(dim=1).argmax())
    mended, spoiled = int((right[best] & ~right[0]).sum()), int((right[0] & ~right[best]).sum())
    return weights[best] if mended - spoiled > deviations * (mended + spoiled) ** 0.5 else 0.0
