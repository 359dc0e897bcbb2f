"""A ConvLSTM layer and its max-pooling.

A step is one convolution of the frame joined to the state, and one loop for all the rest.
"""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from recognizers.arithmetic import Array
from recognizers.dual_path.fused.arithmetic import adjoint, arrays, sigmoid, tanh
from recognizers.dual_path.fused.winograd import Winograd
from recognizers.dual_path.products import Filter, suits_winograd
from recognizers.jit import kernel
from recognizers.lanes import LANES, if_below, load, spread, store


@kernel()
def _step(
    t: int,
    gates: Array,
    bias: Array,
    peepholes: Array,
    memory: Array,
    joined: Array,
    pooled: Array,
    winners: Array,
) -> None:
    """Activates `gates` in place. The states go to t + 1 of `memory` and `joined`."""
    batch, cells, width = memory.shape[1:]
    pool, inputs = cells // pooled.shape[2], joined.shape[3] - width
    for b in range(batch):
        for group in range(pooled.shape[2]):
            for j in range(0, width, LANES):
                best, winner = spread(-2), spread(0)
                for place in range(pool):
                    cell = group * pool + place
                    c = load(memory, (t, b, cell, j))
                    i = load(gates, (b, cell, j)) + load(bias, (0, j))
                    f = load(gates, (b, cell, width + j)) + load(bias, (1, j))
                    g = load(gates, (b, cell, 2 * width + j)) + load(bias, (2, j))
                    o = load(gates, (b, cell, 3 * width + j)) + load(bias, (3, j))
                    i = sigmoid(i + load(peepholes, (0, j)) * c)
                    f = sigmoid(f + load(peepholes, (1, j)) * c)
                    g = tanh(g)
                    c = f * c + i * g
                    o = sigmoid(o + load(peepholes, (2, j)) * c)
                    h = o * tanh(c)
                    store(gates, (b, cell, j), i)
                    store(gates, (b, cell, width + j), f)
                    store(gates, (b, cell, 2 * width + j), g)
                    store(gates, (b, cell, 3 * width + j), o)
                    store(memory, (t + 1, b, cell, j), c)
                    store(joined, (t + 1, b, cell, inputs + j), h)
                    winner = if_below(best, h, place, winner)
                    best = if_below(h, best, best, h)
                store(pooled, (t, b, group, j), best)
                store(winners, (t, b, group, j), winner)


@kernel()
def _step_back(
    t: int,
    gates: Array,
    d_joined: Array,
    d_gates: Array,
    peepholes: Array,
    memory: Array,
    winners: Array,
    d_pooled: Array,
    d_memory: Array,
    totals: Array,
) -> None:
    """`d_joined` is the next step's. `totals` gathers the four biases' and three peepholes'."""
    batch, cells, width = d_memory.shape
    pool, inputs = cells // winners.shape[2], d_joined.shape[2] - width
    for b in range(batch):
        for j in range(0, width, LANES):
            sum_i = sum_f = sum_g = sum_o = peep_i = peep_f = peep_o = spread(0)
            for cell in range(cells):
                group, place = divmod(cell, pool)
                i, f = load(gates, (b, cell, j)), load(gates, (b, cell, width + j))
                g, o = load(gates, (b, cell, 2 * width + j)), load(gates, (b, cell, 3 * width + j))
                before, c = load(memory, (t, b, cell, j)), load(memory, (t + 1, b, cell, j))
                miss = load(winners, (t, b, group, j)) - place
                d_h = if_below(0, miss * miss, 0, load(d_pooled, (t, b, group, j)))
                d_h += load(d_joined, (b, cell, inputs + j))
                squashed = tanh(c)
                d_o = d_h * squashed * o * (1 - o)
                d_c = load(d_memory, (b, cell, j)) + d_h * o * (1 - squashed * squashed)
                d_c += d_o * load(peepholes, (2, j))
                d_i, d_f = d_c * g * i * (1 - i), d_c * before * f * (1 - f)
                d_g = d_c * i * (1 - g * g)
                d_c = d_c * f + d_i * load(peepholes, (0, j)) + d_f * load(peepholes, (1, j))
                store(d_memory, (b, cell, j), d_c)
                store(d_gates, (b, cell, j), d_i)
                store(d_gates, (b, cell, width + j), d_f)
                store(d_gates, (b, cell, 2 * width + j), d_g)
                store(d_gates, (b, cell, 3 * width + j), d_o)
                sum_i, sum_f, sum_g, sum_o = sum_i + d_i, sum_f + d_f, sum_g + d_g, sum_o + d_o
                peep_i += d_i * before
                peep_f += d_f * before
                peep_o += d_o * c
            sums = sum_i, sum_f, sum_g, sum_o, peep_i, peep_f, peep_o
            for row in range(7):
                store(totals, (row, j), load(totals, (row, j)) + sums[row])


def _filter(x: Tensor, weight: Tensor) -> Filter | Winograd:
    return Winograd(weight) if suits_winograd(x, weight) else Filter(weight)


class PooledConvLstm(torch.autograd.Function):
    """Maps (frames, batch, cells, inputs) to (frames, batch, cells / pool, width).

    `x` and `weight`, which is (4·width, taps, inputs + width), have the working type. `keep` says
    whether a gradient may be asked for.
    """

    @staticmethod
    def forward(
        ctx: Any, x: Tensor, weight: Tensor, bias: Tensor, peepholes: Tensor, pool: int, keep: bool
    ) -> Tensor:
        (frames, batch, cells, inputs), width = x.shape, len(weight) // 4
        joined = x.new_empty(frames + 1, batch, cells, inputs + width)
        memory = bias.new_empty(frames + 1, batch, cells, width)
        joined[0], memory[0] = 0, 0
        joined[:-1, ..., :inputs] = x
        pooled = x.new_empty(frames, batch, cells // pool, width)
        winners = torch.empty_like(pooled, dtype=torch.bfloat16)
        shared = arrays(bias.view(4, -1), peepholes, memory, joined, pooled, winners)
        convolve, kept = _filter(x, weight), []
        for t in range(frames):
            gates = convolve(joined[t])
            _step(t, *arrays(gates), *shared)
            if keep:
                kept.append(gates)
        ctx.save_for_backward(weight, peepholes, memory, winners, joined, *kept)
        return pooled

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_pooled: Tensor) -> tuple[Tensor | None, ...]:
        weight, peepholes, memory, winners, joined, *gates = ctx.saved_tensors
        width = memory.shape[-1]
        inputs = joined.shape[-1] - width
        d_x = torch.empty_like(joined[:-1, ..., :inputs]) if ctx.needs_input_grad[0] else None
        forth = _filter(joined, weight)
        back = _filter(joined, adjoint(weight[..., inputs:] if d_x is None else weight))
        totals = memory.new_zeros(7, width)
        d_joined, d_gates = torch.zeros_like(joined[0]), torch.empty_like(gates[0])
        d_memory = torch.zeros_like(memory[0])
        shared = arrays(d_gates, peepholes, memory, winners, d_pooled, d_memory, totals)
        for t in reversed(range(len(gates))):
            _step_back(t, *arrays(gates[t], d_joined), *shared)
            forth.gather(d_gates, joined[t])
            d_joined = back(d_gates)
            if d_x is not None:
                d_x[t] = d_joined[..., :inputs]
        return d_x, forth.gradient(), totals[:4].flatten(), totals[4:], None, None
