"""Fixed dilated kernels, the proportion of positive values, and ridge regression.

After Dempster, Schmidt and Webb, "MiniRocket: A Very Fast (Almost) Deterministic Transform for
Time Series Classification", KDD 2021.
"""

import math
from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor, nn

from recognizers.classical.ridge import Ridge
from recognizers.classical.samples import Labelled, Solved
from recognizers.model import Shapes
from recognizers.options import check_count

KERNELS = math.comb(9, 3)
_MOST_FEATURES = 10_080
_MOST_DILATIONS = 32
_MOST_MIXED_CHANNELS = 9
_GOLDEN_RATIO = (1 + math.sqrt(5)) / 2


class Transform(nn.Module):
    """From flattened inputs to `per_kernel` features of each of the 84 kernels.

    Dilations grow exponentially, until a kernel spans the input. With several channels, each
    pairing of a dilation and a kernel sums its outputs over a random few: `mixes`.
    """

    mixes: Tensor
    biases: Tensor

    def __init__(self, channels: int, length: int, per_kernel: int) -> None:
        super().__init__()
        self.channels, self.length = channels, length
        steps = min(per_kernel, _MOST_DILATIONS)
        ladder = np.geomspace(1, max((length - 1) // 8, 1), steps)
        # The nudge keeps a whole power from rounding down on one machine and not on another.
        of_slots = (ladder + 1e-9).astype(np.int64)[np.arange(per_kernel) * steps // per_kernel]
        self.dilations, starts = np.unique(of_slots, return_index=True)
        self.edges = np.append(starts, per_kernel)
        pairings = (len(self.dilations), KERNELS)
        sizes = (min(channels, _MOST_MIXED_CHANNELS) + 1) ** torch.rand(*pairings, 1)
        self.register_buffer("mixes", torch.rand(*pairings, channels).argsort() < sizes.long())
        self.register_buffer("biases", torch.zeros(KERNELS, per_kernel))

    def fit(self, x: Tensor, generator: torch.Generator) -> None:
        """Take each pairing's biases from the quantiles of its output on one random sample."""
        from recognizers.classical.convolving import outputs

        levels = np.arange(1, self.biases.numel() + 1).reshape(KERNELS, -1) * _GOLDEN_RATIO % 1
        for step, dilation in enumerate(self.dilations):
            drawn = x[torch.randint(len(x), (KERNELS,), generator=generator)]
            slots = slice(*self.edges[step : step + 2])
            found = outputs(self._profiles(drawn), dilation, self.mixes[step].numpy())
            biases = [np.quantile(*pair) for pair in zip(found, levels[:, slots], strict=True)]
            self.biases[:, slots] = torch.from_numpy(np.stack(biases))

    def forward(self, x: Tensor) -> Tensor:
        from recognizers.classical.convolving import proportions

        mixes, biases = self.mixes.cpu().numpy(), self.biases.cpu().numpy()
        shares = proportions(self._profiles(x), self.dilations, self.edges, mixes, biases)
        return torch.from_numpy(shares).flatten(1).to(x.device)

    def flops(self) -> int:
        """For one sample: the shared sums, each kernel's own, and the comparisons."""
        shared = 9 * self.channels * len(self.dilations)
        return self.length * (shared + 5 * int(self.mixes.sum()) + 2 * self.biases.numel())

    def _profiles(self, x: Tensor) -> np.ndarray:
        profiles = x.detach().reshape(len(x), self.channels, self.length)
        return profiles.float().cpu().contiguous().numpy()


class Rocket(Solved):
    """`features` is rounded down to a multiple of 84."""

    def __init__(
        self, shapes: Shapes, classes: int, *, features: int = 5040, samples: int = 100_000
    ) -> None:
        super().__init__(shapes, classes, samples)
        per_kernel = check_count("features", features, KERNELS, _MOST_FEATURES) // KERNELS
        self.transform = Transform(self.channels, self.length, per_kernel)
        self.head = Ridge(KERNELS * per_kernel, classes)

    def fit(
        self, training: Labelled, validation: Labelled | None, generator: torch.Generator
    ) -> None:
        self.transform.fit(training.x, generator)
        self.head.fit(self.transform, training, validation)

    def forward(self, inputs: Mapping[str, Tensor]) -> Tensor:
        return self.head(self.head.standardize(self.transform(inputs[self.reads])))

    def flops(self) -> int:
        """For one sample."""
        return self.transform.flops() + 2 * (self.head.weight.numel() + self.head.mean.numel())
