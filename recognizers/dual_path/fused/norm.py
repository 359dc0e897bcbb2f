"""LayerNorm over the channels."""

import math
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from recognizers.arithmetic import Array
from recognizers.dual_path.fused.arithmetic import arrays
from recognizers.jit import kernel
from recognizers.lanes import LANES, load, spread, store, total


@kernel()
def _norm(x: Array, gain: Array, bias: Array, epsilon: float, moments: Array, out: Array) -> None:
    """`moments` keeps each token's mean and inverse deviation."""
    tokens, width = x.shape
    for t in range(tokens):
        sums = squares = spread(0)
        for j in range(0, width, LANES):
            sums += load(x, (t, j))
        mean = total(sums) / width
        for j in range(0, width, LANES):
            centred = load(x, (t, j)) - mean
            squares += centred * centred
        moments[t, 0], moments[t, 1] = mean, 1 / math.sqrt(total(squares) / width + epsilon)
    for t in range(tokens):
        for j in range(0, width, LANES):
            unit = (load(x, (t, j)) - moments[t, 0]) * moments[t, 1]
            store(out, (t, j), unit * load(gain, (j,)) + load(bias, (j,)))


@kernel()
def _norm_back(
    d_out: Array, x: Array, gain: Array, moments: Array, d_x: Array, d_gain: Array, d_bias: Array
) -> None:
    tokens, width = x.shape
    for t in range(tokens):
        mean, precision = moments[t, 0], moments[t, 1]
        sums = products = spread(0)
        for j in range(0, width, LANES):
            d, unit = load(d_out, (t, j)), (load(x, (t, j)) - mean) * precision
            store(d_gain, (j,), load(d_gain, (j,)) + d * unit)
            store(d_bias, (j,), load(d_bias, (j,)) + d)
            sums += d * load(gain, (j,))
            products += d * load(gain, (j,)) * unit
        level, slope = total(sums) / width, total(products) / width * precision
        for j in range(0, width, LANES):
            d = load(d_out, (t, j)) * load(gain, (j,)) - level - slope * (load(x, (t, j)) - mean)
            store(d_x, (t, j), d * precision)


class LayerNorm(torch.autograd.Function):
    """Of (tokens, channels). PyTorch's own sums the weights' gradients in the input's type."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, gain: Tensor, bias: Tensor, epsilon: float) -> Tensor:
        moments, out = gain.new_empty(len(x), 2), x.new_empty(x.shape)
        _norm(*arrays(x, gain, bias), epsilon, *arrays(moments, out))
        ctx.save_for_backward(x, gain, moments)
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor | None, ...]:
        x, gain, moments = ctx.saved_tensors
        gradients = x.new_empty(x.shape), torch.zeros_like(gain), torch.zeros_like(gain)
        _norm_back(*arrays(d_out, x, gain, moments, *gradients))
        return *gradients, None
