"""A convolutional network whose classifier is an extreme learning machine."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

from recognizers.classical.ridge import Ridge
from recognizers.classical.samples import Labelled, Stream
from recognizers.dual_path.base import Derived, Network
from recognizers.dual_path.encoders import stages, unit_power
from recognizers.model import Shapes
from recognizers.options import check_count

_FILTERS, _KERNELS = (32, 64, 128), (7, 5, 3)


class Machine(Derived):
    """Random sigmoid units and ridge regression. Until it is fitted, a linear layer stands in."""

    mean: Tensor
    weight: Tensor
    bias: Tensor
    fitted: Tensor

    def __init__(self, width: int, units: int, classes: int, samples: int) -> None:
        super().__init__(width, classes, samples)
        self.stand_in = nn.Linear(width, classes)
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("weight", torch.zeros(units, width))
        self.register_buffer("bias", torch.zeros(units))
        self.register_buffer("fitted", torch.tensor(False))
        self.ridge = Ridge(units, classes)

    def fit(
        self, training: Labelled, validation: Labelled | None, generator: torch.Generator
    ) -> None:
        self.mean[:] = training.x.mean(0)
        spread = float(training.x.var(0, correction=0).sum().sqrt()) or 1.0
        # Each unit's input then has a variance near 1, so that it is neither linear nor saturated.
        self.weight.normal_(0, 1 / spread, generator=generator)
        self.bias.uniform_(-1, 1, generator=generator)
        self.ridge.fit(self.units, training, validation)
        self.fitted.fill_(True)

    def units(self, x: Tensor) -> Tensor:
        """The hidden layer's outputs."""
        return functional.linear(x - self.mean, self.weight, self.bias).sigmoid()

    def forward(self, x: Tensor) -> Tensor:
        # Counting operations, on no data, is about the finished machine.
        if self.training or not (x.is_meta or self.fitted):
            return self.stand_in(x)
        return self.ridge(self.ridge.standardize(self.units(x)))


class CnnElm(Network):
    """Three convolution stages, trained by gradients, and then the machine on their output.

    Parameters
    ----------
    regions
        The convolutions' output is averaged over this many parts of the profile.
    units, samples
        The machine's hidden units, and the most training samples that it is fitted to.
    """

    def __init__(
        self,
        shapes: Shapes,
        classes: int,
        *,
        regions: int = 8,
        units: int = 2000,
        samples: int = 50_000,
    ) -> None:
        super().__init__(shapes)
        check_count("regions", regions, 1, 64)
        check_count("units", units, 1, 10_000)
        self.regions = regions
        self.stages = stages(shapes["hrrp"][0], _FILTERS, _KERNELS)
        self.head = Machine(regions * _FILTERS[-1], units, classes, samples)

    def forward(self, inputs: Mapping[str, Tensor]) -> Tensor:
        return self.head(self._embed(inputs))

    def prepare(self, training: Stream) -> None:
        """A machine fitted earlier would not suit the convolutions that are about to change."""
        self.head.fitted.fill_(False)

    def solve(self, training: Stream, validation: Stream | None) -> None:
        """Fit the machine. The validation samples choose its ridge penalty."""
        self.eval()
        self.head.solve_on(self._embed, training, validation)

    def activations(self, inputs: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """The last stage's output."""
        return {"convolutions": self.stages(unit_power(inputs["hrrp"]).mT).mT}

    def _embed(self, inputs: Mapping[str, Tensor]) -> Tensor:
        maps = self.activations(inputs)["convolutions"]
        return functional.adaptive_avg_pool1d(maps, self.regions).flatten(1)
