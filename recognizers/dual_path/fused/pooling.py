"""Batch normalization, ReLU and max-pooling by two, of (batch, positions, channels)."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from recognizers.arithmetic import Array
from recognizers.dual_path.fused.arithmetic import arrays
from recognizers.jit import kernel
from recognizers.lanes import LANES, if_below, load, spread, store


@kernel()
def _moments(x: Array, sums: Array) -> None:
    """Each sample's sums and squares, about its middle value so that they do not cancel."""
    batch, length, width = x.shape
    for b in range(batch):
        for j in range(0, width, LANES):
            store(sums, (0, b, j), load(x, (b, length // 2, j)))
        for p in range(length):
            for j in range(0, width, LANES):
                d = load(x, (b, p, j)) - load(sums, (0, b, j))
                store(sums, (1, b, j), load(sums, (1, b, j)) + d)
                store(sums, (2, b, j), load(sums, (2, b, j)) + d * d)


def moments(x: Tensor) -> tuple[Tensor, Tensor]:
    """Each channel's mean and population variance."""
    sums = torch.zeros(3, len(x), x.shape[2])
    _moments(*arrays(x, sums))
    origin, first, second = sums[0].double(), *(sums[1:].double() / x.shape[1])
    between, mean = torch.var_mean(origin + first, 0, correction=0)
    return mean.float(), (between + (second - first**2).mean(0)).float()


@kernel()
def _pool(x: Array, terms: Array, out: Array) -> None:
    """`terms` holds each channel's mean, scale and offset."""
    for b in range(len(out)):
        for p in range(out.shape[1]):
            for j in range(0, out.shape[2], LANES):
                mean, scale = load(terms, (0, j)), load(terms, (1, j))
                first = (load(x, (b, 2 * p, j)) - mean) * scale
                second = (load(x, (b, 2 * p + 1, j)) - mean) * scale
                best = if_below(first, second, second, first) + load(terms, (2, j))
                store(out, (b, p, j), if_below(best, 0, 0, best))


@kernel()
def _totals(x: Array, terms: Array, d_out: Array, sums: Array) -> None:
    """Each sample's sums of the gradient that passes the ReLU, and of that times x − mean."""
    for b in range(len(d_out)):
        for p in range(d_out.shape[1]):
            for j in range(0, d_out.shape[2], LANES):
                mean, scale = load(terms, (0, j)), load(terms, (1, j))
                first, second = load(x, (b, 2 * p, j)) - mean, load(x, (b, 2 * p + 1, j)) - mean
                best = if_below(first * scale, second * scale, second, first)
                d = if_below(0, best * scale + load(terms, (2, j)), load(d_out, (b, p, j)), 0)
                store(sums, (0, b, j), load(sums, (0, b, j)) + d)
                store(sums, (1, b, j), load(sums, (1, b, j)) + d * best)


@kernel()
def _pool_back(x: Array, terms: Array, d_out: Array, drift: Array, d_x: Array) -> None:
    """The batch's statistics take drift[0] + drift[1]·(x − mean) from each value's gradient."""
    batch, length, width = x.shape
    for b in range(batch):
        for p in range(0, length, 2):
            for j in range(0, width, LANES):
                mean, scale = load(terms, (0, j)), load(terms, (1, j))
                level, slope = load(drift, (0, j)), load(drift, (1, j))
                first, d_first = load(x, (b, p, j)) - mean, spread(0)
                if p + 1 < length:
                    second = load(x, (b, p + 1, j)) - mean
                    best = if_below(first * scale, second * scale, second, first)
                    d = scale * load(d_out, (b, p // 2, j))
                    d = if_below(0, best * scale + load(terms, (2, j)), d, 0)
                    d_first = if_below(first * scale, second * scale, 0, d)
                    store(d_x, (b, p + 1, j), d - d_first - level - slope * second)
                store(d_x, (b, p, j), d_first - level - slope * first)


class NormalizedPool(torch.autograd.Function):
    """`mean` and `precision`, the inverse deviation, are the batch's own if `own` is true."""

    @staticmethod
    def forward(
        ctx: Any, x: Tensor, gain: Tensor, bias: Tensor, mean: Tensor, precision: Tensor, own: bool
    ) -> Tensor:
        terms = torch.stack([mean, gain * precision, bias])
        out = x.new_empty(len(x), x.shape[1] // 2, x.shape[2])
        _pool(*arrays(x, terms, out))
        ctx.save_for_backward(x, terms, precision)
        ctx.own = own
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor | None, ...]:
        x, terms, precision = ctx.saved_tensors
        batch, length, width = x.shape
        shared, sums = arrays(x, terms, d_out), terms.new_zeros(2, batch, width)
        _totals(*shared, *arrays(sums))
        d_bias, d_gain = sums[0].sum(0), sums[1].sum(0) * precision
        drift = torch.stack([d_bias, d_gain * precision]) * terms[1] * (ctx.own / (batch * length))
        d_x = x.new_empty(x.shape)
        _pool_back(*shared, *arrays(drift, d_x))
        return d_x, d_gain, d_bias, None, None, None
