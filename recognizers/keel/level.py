"""What a profile's absolute level says of its class, allowing that it may be miscalibrated.

Levels are (batch, channels): the logarithm of the RMS, in deviations of the training samples'.
"""

import math
from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.distributions import Normal, kl_divergence
from torch.nn.functional import softplus

_RMS = 6
"""Its place among the 16 `features`."""
_BLUR = 0.1
_NARROWEST = 0.05
_WIDENING = 1.5
"""A level is harder to foresee at an unseen aspect than it was in training."""
_STRAY = 0.4 / 6
"""The density of wrong levels beside that of right ones: 0.4 as many, over six deviations."""


def levels_of(inputs: Mapping[str, Tensor]) -> Tensor:
    """Each channel's."""
    return inputs["features"][..., _RMS]


class Level(nn.Module):
    """Foresees, from a profile's shape, a normal distribution of its level for each class."""

    weight: Tensor

    def __init__(self, width: int, classes: int, channels: int, used: bool) -> None:
        super().__init__()
        self.shape = 2, classes, channels
        self.layers = nn.Sequential(
            nn.Linear(width, width // 2), nn.GELU(), nn.Linear(width // 2, math.prod(self.shape))
        )
        self.register_buffer("weight", torch.tensor(float(used)))

    def forward(self, embedding: Tensor, levels: Tensor) -> Tensor:
        """What to add to each class's score. A level that suits no class adds nothing."""
        mean, deviation = self._foreseen(embedding)
        density = _normal(mean, _WIDENING * deviation).log_prob(levels[:, None])
        return softplus(density - math.log(_STRAY)).mean(dim=2)

    def loss(self, embedding: Tensor, levels: Tensor, labels: Tensor) -> Tensor:
        """The divergence of blurred levels from those foreseen. The embedding gets no gradient."""
        own = torch.arange(len(labels), device=labels.device), labels
        mean, deviation = (values[own] for values in self._foreseen(embedding.detach()))
        seen, foreseen = _normal(levels, _BLUR), _normal(mean, deviation)
        return kl_divergence(seen, foreseen).mean()

    def _foreseen(self, embedding: Tensor) -> tuple[Tensor, Tensor]:
        """The mean and the deviation, each (batch, classes, channels)."""
        mean, spread = self.layers(embedding).float().unflatten(1, self.shape).unbind(1)
        return mean, softplus(spread) + _NARROWEST


def _normal(mean: Tensor, deviation: Tensor | float) -> Normal:
    return Normal(mean, deviation, validate_args=False)
