"""Levenberg-Marquardt training of a network with one tanh layer and linear outputs.

A layer is a matrix of (outputs, inputs + 1), with the bias last.
"""

import math
from collections.abc import Iterator

import torch
from torch import Tensor
from torch.nn import functional

Layers = tuple[Tensor, Tensor]

_BLOCK = 2048
_FIRST_DAMPING, _MOST_DAMPING = 1.0, 1e10


def _with_ones(x: Tensor) -> Tensor:
    return functional.pad(x, (0, 1), value=1)


def hidden_units(first: Tensor, x: Tensor) -> Tensor:
    """The tanh layer's outputs."""
    return (_with_ones(x) @ first.T).tanh()


def outputs(layers: Layers, x: Tensor) -> Tensor:
    """(samples, classes)."""
    return _with_ones(hidden_units(layers[0], x)) @ layers[1].T


def normal_equations(layers: Layers, x: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    """JᵀJ and Jᵀ(targets − outputs), where J is the outputs' Jacobian by both flattened layers.

    J is never formed. Its rows for one sample differ only by the second layer's weights, so the
    sums over samples are taken once, not once for each class.
    """
    first, second = layers
    split, (classes, width) = first.numel(), second.shape
    sums, right = x.new_zeros(split + width, split + width), x.new_zeros(split + width, classes)
    for block, wanted in zip(x.split(_BLOCK), targets.split(_BLOCK), strict=True):
        units = hidden_units(first, block)
        slopes = (1 - units**2)[:, :, None] * _with_ones(block)[:, None]
        rows = torch.cat([slopes.flatten(1), _with_ones(units)], 1)
        sums.addmm_(rows.T, rows)
        right.addmm_(rows.T, wanted - outputs(layers, block))
    reach = second[:, :-1].T.repeat_interleave(first.shape[1], 0)  # of each first weight, by class
    inner = sums[:split, :split] * (reach @ reach.T)
    across = (reach[:, :, None] * sums[:split, None, split:]).flatten(1)
    outer = torch.block_diag(*[sums[split:, split:]] * classes)
    curvature = torch.cat([torch.cat([inner, across], 1), torch.cat([across.T, outer], 1)])
    return curvature, torch.cat([(right[:split] * reach).sum(1), right[split:].T.flatten()])


def descend(layers: Layers, x: Tensor, targets: Tensor, decay: float) -> Iterator[Layers]:
    """Ever better layers, until no step lowers Σ error² + decay·Σ weight²."""

    def unflatten(weights: Tensor) -> Layers:
        first, second = weights.split([layer.numel() for layer in layers])
        return first.view_as(layers[0]), second.view_as(layers[1])

    def cost(weights: Tensor) -> float:
        errors = outputs(unflatten(weights), x) - targets
        return float(errors.square().sum() + decay * weights.square().sum())

    weights = torch.cat([layer.flatten() for layer in layers])
    lowest, damping = cost(weights), _FIRST_DAMPING
    while True:
        curvature, pull = normal_equations(unflatten(weights), x, targets)
        pull, found = (pull - decay * weights)[:, None], math.inf
        while not found < lowest:
            if damping > _MOST_DAMPING:
                return
            damped = curvature.diagonal_scatter(curvature.diagonal() + decay + damping)
            trial = weights + torch.cholesky_solve(pull, torch.linalg.cholesky_ex(damped).L)[:, 0]
            found = cost(trial)
            damping *= 0.3 if found < lowest else 10
        weights, lowest = trial, found
        yield unflatten(weights)
