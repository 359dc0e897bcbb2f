"""Support vector machines with a Gaussian kernel: one for each pair of classes, and a vote."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from itertools import combinations, product

import torch
from torch import Tensor, nn

from recognizers.classical.samples import Labelled, Solved, evenly, ranks, squared_distances
from recognizers.model import Shapes
from recognizers.options import check_count

# Ties go to the first of each, the customary value.
COSTS = (10.0, 1.0, 100.0, 0.1)
GAMMAS = (1.0, 2.0, 4.0, 0.25, 8.0, 16.0, 64.0)
"""Multiples of one over the training samples' total variance."""

COMPONENTS = (256, 128, 64, 32, 16, 8, 4, 2)

MOST_PER_CLASS = 5000
"""The kernel matrix of two such classes takes 0.8 GB."""

_TUNING_SAMPLES = 3000
_FOLDS = 3
_MARGINS_AT_ONCE = 2**24
_SHARPNESS = 3.0
"""Brings the scores near calibration. It changes no prediction."""


def _kernel(a: Tensor, b: Tensor, gamma: float | Tensor) -> Tensor:
    return squared_distances(a, b).mul_(-gamma).exp_()


def _duels(training: Labelled, classes: int, gamma: float, cost: float) -> tuple[Tensor, Tensor]:
    """Each sample's weight against each class, and each class's offset against each other.

    One pair of classes at a time bounds the size of the kernel matrix.
    """
    from sklearn import config_context
    from sklearn.svm import SVC

    labels = training.y
    present = torch.bincount(labels, minlength=classes).clamp(max=1).double()
    weights = torch.zeros(len(labels), classes, dtype=torch.float64)
    # A class without samples loses every duel.
    offsets = 10 * (present[:, None] - present)
    with config_context(assume_finite=True, skip_parameter_validation=True):
        for first, second in combinations(labels.unique().tolist(), 2):
            rows = ((labels == first) | (labels == second)).nonzero()[:, 0]
            x = training.x[rows].double()
            duel = SVC(C=cost, kernel="precomputed", random_state=0)
            duel.fit(_kernel(x, x, gamma).numpy(), (labels[rows] == second).numpy())
            support = rows[torch.from_numpy(duel.support_)]
            rivals = first + second - labels[support]
            weights[support, rivals] = torch.tensor(duel.dual_coef_[0]).abs()
            offsets[second, first] = float(duel.intercept_[0])
            offsets[first, second] = -offsets[second, first]
    return weights, offsets


def _scores(kernel: Tensor, labels: Tensor, weights: Tensor, offsets: Tensor) -> Tensor:
    """Each class's worst margin, from the kernel's values at samples that are sorted by class."""
    counts = torch.bincount(labels, minlength=len(offsets)).tolist()
    parts = zip(kernel.split(counts, dim=1), weights.split(counts), strict=True)
    pulls = torch.stack([values @ own for values, own in parts], dim=1)
    margins = pulls - pulls.mT + offsets
    winner = (margins > 0).sum(dim=2).argmax(dim=1, keepdim=True)
    margins.diagonal(dim1=1, dim2=2).fill_(10)
    worst = margins.amin(dim=2)
    # Where no class wins all of its duels, the one with the most votes still has to lead.
    return worst.scatter(1, winner, worst.amax(dim=1, keepdim=True) + 1e-3)


def _hits(
    training: Labelled, held: Labelled, gammas: Sequence[float], costs: Sequence[float]
) -> Tensor:
    """How many held samples come out right, for each gamma and cost."""
    from sklearn.svm import SVC

    hits = torch.zeros(len(gammas), len(costs))
    if not len(held) or len(training.y.unique()) < 2:
        return hits
    x = training.x.double()
    among, across = squared_distances(x, x), squared_distances(held.x.double(), x)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The number of unique classes")
        for row, gamma in enumerate(gammas):
            inner, outer = (-gamma * among).exp_().numpy(), (-gamma * across).exp_().numpy()
            for column, cost in enumerate(costs):
                machine = SVC(C=cost, kernel="precomputed", random_state=0)
                predicted = machine.fit(inner, training.y.numpy()).predict(outer)
                hits[row, column] = int((predicted == held.y.numpy()).sum())
    return hits


def _tune(
    training: Labelled, validation: Labelled | None, costs: Sequence[float] = COSTS
) -> tuple[float, float, int]:
    """The best gamma and cost and their hits, in the validation samples or else in folds."""
    variance = float(training.x.var(dim=0, correction=0).sum()) or 1.0
    gammas = [gamma / variance for gamma in GAMMAS]
    training = training[evenly(training.y, _TUNING_SAMPLES)]
    if validation is None:
        fold = ranks(training.y) % _FOLDS
        trials = [(training[fold != number], training[fold == number]) for number in range(_FOLDS)]
    else:
        trials = [(training, validation)]
    hits = torch.stack([_hits(*trial, gammas, costs) for trial in trials]).sum(dim=0)
    return *list(product(gammas, costs))[int(hits.argmax())], int(hits.max())


class Machine(nn.Module):
    """From (batch, width) points to scores. `gamma` and `cost` hold what the tuning chose."""

    vectors: Tensor
    labels: Tensor
    weights: Tensor
    offsets: Tensor
    gamma: Tensor
    cost: Tensor

    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        self.register_buffer("vectors", torch.empty(0, width))
        self.register_buffer("labels", torch.empty(0, dtype=torch.long))
        self.register_buffer("weights", torch.empty(0, classes))
        self.register_buffer("offsets", torch.zeros(classes, classes))
        self.register_buffer("gamma", torch.ones(()))
        self.register_buffer("cost", torch.ones(()))

    def fit(self, training: Labelled, validation: Labelled | None) -> None:
        """Tune on a subsample, then fit to all."""
        gamma, cost, _ = _tune(training, validation)
        training = training[training.y.argsort(stable=True)]
        weights, offsets = _duels(training, len(self.offsets), gamma, cost)
        support = weights.any(dim=1)
        self.vectors, self.labels = training.x[support], training.y[support]
        self.weights, self.offsets = weights[support].float(), offsets.float()
        self.gamma, self.cost = torch.tensor(gamma), torch.tensor(cost)

    def forward(self, x: Tensor) -> Tensor:
        blocks = x.split(max(_MARGINS_AT_ONCE // self.offsets.numel(), 1))
        kernels = (_kernel(block, self.vectors, self.gamma) for block in blocks)
        scores = [_scores(kernel, self.labels, self.weights, self.offsets) for kernel in kernels]
        return _SHARPNESS * torch.cat(scores)

    def flops(self) -> int:
        """For one sample, once fitted."""
        return 2 * (self.vectors.numel() + self.weights.numel())


class Svm(Solved):
    """The machine, on the input as it is."""

    centre: Tensor
    class_limit = MOST_PER_CLASS

    def __init__(self, shapes: Shapes, classes: int, *, samples: int = 20_000) -> None:
        super().__init__(shapes, classes, samples)
        self.register_buffer("centre", torch.zeros(self.width))
        self.machine = Machine(self.width, classes)

    def fit(
        self, training: Labelled, validation: Labelled | None, generator: torch.Generator
    ) -> None:
        self.centre = training.x.mean(dim=0)
        self.machine.fit(*_mapped(lambda x: x - self.centre, training, validation))

    def forward(self, inputs: Mapping[str, Tensor]) -> Tensor:
        return self.machine(inputs[self.reads].flatten(1) - self.centre)

    def flops(self) -> int:
        """For one sample, once fitted."""
        return self.machine.flops()


class PcaSvm(Solved):
    """The machine, on the training samples' first principal `components`. 0 tunes their number."""

    centre: Tensor
    axes: Tensor
    class_limit = MOST_PER_CLASS

    def __init__(
        self, shapes: Shapes, classes: int, *, components: int = 0, samples: int = 20_000
    ) -> None:
        super().__init__(shapes, classes, samples)
        self.components = check_count("components", components, 0, self.width)
        self.register_buffer("centre", torch.zeros(self.width))
        self.register_buffer("axes", torch.empty(self.width, 0))
        self.head = Machine(0, classes)

    def fit(
        self, training: Labelled, validation: Labelled | None, generator: torch.Generator
    ) -> None:
        self.centre = training.x.mean(dim=0)
        self.axes = torch.linalg.svd(training.x - self.centre, full_matrices=False).Vh.T

        def hits(count: int) -> int:
            projected = _mapped(lambda x: self._project(x)[:, :count], training, validation)
            return _tune(*projected, COSTS[:1])[2]

        self.axes = self.axes[:, : self.components or max(COMPONENTS)].contiguous()
        if not self.components:
            counts = dict.fromkeys(min(count, self.axes.shape[1]) for count in COMPONENTS)
            self.axes = self.axes[:, : max(counts, key=hits)].contiguous()
        self.head.fit(*_mapped(self._project, training, validation))

    def forward(self, inputs: Mapping[str, Tensor]) -> Tensor:
        return self.head(self._project(inputs[self.reads].flatten(1)))

    def flops(self) -> int:
        """For one sample, once fitted."""
        return 2 * self.axes.numel() + self.head.flops()

    def _project(self, x: Tensor) -> Tensor:
        return (x - self.centre) @ self.axes


def _mapped(
    function: Callable[[Tensor], Tensor], training: Labelled, validation: Labelled | None
) -> tuple[Labelled, Labelled | None]:
    held = None if validation is None else Labelled(function(validation.x), validation.y)
    return Labelled(function(training.x), training.y), held
