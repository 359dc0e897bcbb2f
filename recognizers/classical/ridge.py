"""Ridge regression on standardized features that are made a block at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import linear, mse_loss, one_hot

from recognizers.classical.samples import Labelled

PENALTIES = (10.0, 1.0, 0.3, 0.1, 0.03, 0.01, 1e-3, 1e-5)
"""Multiples of the number of features, which is a standardized sample's mean squared length."""

_BLOCK = 1024
_SHARPNESS = 5.0
"""Brings the scores near calibration. It changes no prediction."""

Doubles = NDArray[np.float64]
Transform = Callable[[Tensor], Tensor]


@dataclass(frozen=True)
class _System:
    """The weights are the solution of (gram + penalty) w = right, times `basis` if there is one.

    Only the lower triangle of `gram` counts.
    """

    mean: Doubles
    deviation: Doubles
    gram: Doubles
    right: Doubles
    basis: Doubles | None


def _blocks(transform: Transform, x: Tensor) -> Iterator[Doubles]:
    return (transform(block).double().numpy() for block in x.split(_BLOCK))


def _deviation(variance: Doubles) -> Doubles:
    return np.sqrt(np.where(variance > 1e-12, variance, 1))


def _over_samples(transform: Transform, x: Tensor, targets: Doubles) -> _System:
    """The dual form, for fewer samples than features."""
    features = transform(x).double().numpy()
    mean, deviation = features.mean(axis=0), _deviation(features.var(axis=0))
    features -= mean
    features /= deviation
    return _System(mean, deviation, (features @ features.T).T, targets, features.T)


def _over_features(transform: Transform, x: Tensor, targets: Doubles, width: int) -> _System:
    """The normal equations, whose size does not depend on the number of samples."""
    from scipy.linalg.blas import dsyr, dsyrk

    gram = np.zeros((width, width), order="F")
    total, right = np.zeros(width), np.zeros((width, targets.shape[1]))
    for number, block in enumerate(_blocks(transform, x)):
        gram = dsyrk(1.0, block.T, beta=1.0, c=gram, lower=True, overwrite_c=True)
        total += block.sum(axis=0)
        right += block.T @ targets[number * _BLOCK :][:_BLOCK]
    mean = total / len(x)
    gram = dsyr(-len(x), mean, a=gram, lower=True, overwrite_a=True)
    deviation = _deviation(gram.diagonal() / len(x))
    gram /= deviation
    gram /= deviation[:, None]
    return _System(mean, deviation, gram, right / deviation[:, None], None)


def _solve(system: _System, penalty: float) -> tuple[Doubles, Doubles]:
    """The system's solution, and its Cholesky factor."""
    from scipy.linalg import cho_solve, cholesky

    matrix = system.gram.copy(order="F")
    matrix[np.diag_indices_from(matrix)] += penalty
    factor = cholesky(matrix, lower=True, overwrite_a=True, check_finite=False)
    return cho_solve((factor, True), system.right, check_finite=False), factor


def _cross_validated(
    system: _System, targets: Doubles, penalty: float, solution: Doubles, factor: Doubles
) -> float:
    """The generalized cross-validation error (Golub, Heath and Wahba, 1979). Spends `factor`."""
    from scipy.linalg.lapack import dtrtri

    inverse, _ = dtrtri(factor, lower=True, overwrite_c=True)
    # The intercept takes one more degree of freedom.
    freedom = len(factor) - penalty * np.linalg.norm(inverse) ** 2 + 1
    if system.basis is None:
        explained = np.vdot(solution, system.right + penalty * solution)
        residual = np.vdot(targets, targets) - explained
    else:
        residual = penalty**2 * np.vdot(solution, solution)
    return float(residual / max(len(targets) - freedom, 1e-9) ** 2)


class Ridge(nn.Module):
    """One regression for each class, to +1 for its samples and −1 for the others.

    `standardize` gives what `forward` takes. `strength` holds the penalty that was chosen.
    """

    mean: Tensor
    deviation: Tensor
    weight: Tensor
    bias: Tensor
    strength: Tensor

    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("deviation", torch.ones(width))
        self.register_buffer("weight", torch.zeros(classes, width))
        self.register_buffer("bias", torch.zeros(classes))
        self.register_buffer("strength", torch.ones(()))

    def fit(self, transform: Transform, training: Labelled, validation: Labelled | None) -> None:
        """Keep the penalty of the best validation accuracy, with ties to the lower error."""
        classes, width = self.weight.shape
        signs = 2.0 * one_hot(training.y, classes).double() - 1
        targets = (signs - signs.mean(dim=0)).numpy()
        if len(training) <= width:
            system = _over_samples(transform, training.x, targets)
        else:
            system = _over_features(transform, training.x, targets, width)
        self.mean[:] = torch.from_numpy(system.mean)
        self.deviation[:] = torch.from_numpy(system.deviation)
        self.bias[:] = signs.mean(dim=0)
        if validation is not None:
            held = Labelled(self.standardize(transform(validation.x)), validation.y)

        def trial(penalty: float) -> tuple[tuple[float, ...], float, Tensor]:
            solution, factor = _solve(system, penalty)
            weight = solution if system.basis is None else system.basis @ solution
            found = torch.from_numpy(weight.T).float()
            if validation is None:
                error = _cross_validated(system, targets, penalty, solution, factor)
                return (error,), penalty, found
            scores = linear(held.x, found, self.bias)
            error = float(mse_loss(scores, 2.0 * one_hot(held.y, classes) - 1))
            return (int((scores.argmax(dim=1) != held.y).sum()), error), penalty, found

        _, self.strength[()], self.weight[:] = min(trial(p * width) for p in PENALTIES)

    def standardize(self, features: Tensor) -> Tensor:
        """With the training samples' statistics."""
        return (features - self.mean) / self.deviation

    def forward(self, standardized: Tensor) -> Tensor:
        return _SHARPNESS * linear(standardized, self.weight, self.bias)
