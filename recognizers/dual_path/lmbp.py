"""Small back-propagation classifiers of the RCS sweep, trained by Levenberg-Marquardt and fused."""

from collections.abc import Mapping
from itertools import islice

import torch
from torch import Tensor
from torch.nn import functional

from recognizers.classical.samples import Labelled, Stream
from recognizers.dual_path.base import Derived, Network
from recognizers.dual_path.marquardt import Layers, descend, hidden_units, outputs
from recognizers.model import Shapes
from recognizers.options import check_count, check_number

MOST_WEIGHTS = 3000
"""In one classifier. A step solves a system of this size."""

_VIEWS, _BINS = 3, 64
_PATIENCE = 6
_SHARPNESS = 8.0
"""Brings the scores near calibration. It changes no prediction."""


def views(inputs: Mapping[str, Tensor]) -> Tensor:
    """The sweep, its sorted values and its ripple's log spectrum: (batch, 3, channels × bins)."""
    sweep = inputs["rcs"]
    ripple = sweep - sweep.mean(-1, keepdim=True)
    spectrum = torch.fft.rfft(ripple, norm="ortho").abs()
    full = sweep, sweep.sort().values, spectrum
    sweep, levels, spectrum = (functional.adaptive_avg_pool1d(x, _BINS).flatten(1) for x in full)
    return torch.stack([sweep, levels, (spectrum + 1e-3).log()], 1)


class _Committee(Derived):
    """For each view, principal components and a classifier. Gives the mean of their outputs."""

    mean: Tensor
    axes: Tensor
    first: Tensor
    second: Tensor

    def __init__(
        self, sizes: tuple[int, int, int, int], samples: int, iterations: int, decay: float
    ) -> None:
        values, components, units, classes = sizes
        super().__init__(_VIEWS * values, classes, samples)
        self.iterations, self.decay = iterations, decay
        self.register_buffer("mean", torch.zeros(_VIEWS, values))
        self.register_buffer("axes", torch.zeros(_VIEWS, values, components))
        self.register_buffer("first", torch.zeros(_VIEWS, units, components + 1))
        self.register_buffer("second", torch.zeros(_VIEWS, classes, units + 1))

    def fit(
        self, training: Labelled, validation: Labelled | None, generator: torch.Generator
    ) -> None:
        for view, x in enumerate(training.x.unflatten(1, (_VIEWS, -1)).double().unbind(1)):
            self.mean[view] = x.mean(0)
            variances, axes = torch.linalg.eigh(x.T.cov(correction=0))
            kept = slice(-self.axes.shape[2], None)
            # Whitened, but for components so weak that they are rounding or noise.
            floor = 1e-4 * variances[-1] + 1e-12
            self.axes[view] = axes[:, kept] * (variances[kept] + floor).rsqrt()
            start = self.first[view].double(), self.second[view].double()
            for layer in start:
                layer.normal_(0, 0.5 * layer.shape[1] ** -0.5, generator=generator)
            self.first[view], self.second[view] = self._train(view, start, training, validation)

    def _train(
        self, view: int, start: Layers, training: Labelled, validation: Labelled | None
    ) -> Layers:
        """The layers of the lowest error in validation or, without one, the last."""

        def problem(samples: Labelled) -> tuple[Tensor, Tensor]:
            targets = functional.one_hot(samples.y, self.classes)
            return self._components(samples.x, view).double(), targets.double()

        x, targets = problem(validation or training)
        best = float("inf"), 0, start
        steps = descend(start, *problem(training), self.decay)
        for number, layers in enumerate(islice(steps, self.iterations)):
            error = float(functional.mse_loss(outputs(layers, x), targets))
            if validation is None or error < best[0]:
                best = error, number, layers
            elif number - best[1] >= _PATIENCE:
                break
        return best[2]

    def _components(self, x: Tensor, view: int) -> Tensor:
        return (x.view(len(x), _VIEWS, -1)[:, view] - self.mean[view]) @ self.axes[view]

    def units(self, x: Tensor) -> Tensor:
        """All the classifiers' hidden units, side by side."""
        each = (hidden_units(self.first[view], self._components(x, view)) for view in range(_VIEWS))
        return torch.cat(list(each), 1)

    def forward(self, units: Tensor) -> Tensor:
        weight, bias = self.second[..., :-1].transpose(0, 1).flatten(1), self.second[..., -1].sum(0)
        return _SHARPNESS / _VIEWS * functional.linear(units, weight, bias)


class Lmbp(Network):
    """One classifier for each of the `views`.

    Parameters
    ----------
    components, units
        The principal components that a classifier reads, and its tanh units.
    iterations, decay
        The most steps for a classifier, and the penalty on its squared weights.
    samples
        The most training samples that are used.
    """

    def __init__(
        self,
        shapes: Shapes,
        classes: int,
        *,
        components: int = 20,
        units: int = 20,
        iterations: int = 50,
        decay: float = 0.1,
        samples: int = 10_000,
    ) -> None:
        super().__init__(shapes)
        check_count("components", components, 1, _BINS)
        check_count("units", units, 1, 1000)
        check_count("iterations", iterations, 1, 1000)
        check_number("decay", decay)
        if (weights := units * (components + 1) + classes * (units + 1)) > MOST_WEIGHTS:
            raise ValueError(
                f"{classes} classes with these options give a classifier {weights:,} weights, and "
                f"the limit is {MOST_WEIGHTS:,}: lower units or components"
            )
        sizes = shapes["rcs"][0] * _BINS, components, units, classes
        self.head = _Committee(sizes, samples, iterations, decay)

    def forward(self, inputs: Mapping[str, Tensor]) -> Tensor:
        return self.head(self.head.units(views(inputs)))

    def solve(self, training: Stream, validation: Stream | None) -> None:
        """Train each classifier. The validation samples choose when it stops."""
        self.head.solve_on(views, training, validation)
