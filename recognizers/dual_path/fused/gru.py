"""The recurrence of a GRU layer, with all its steps in one compiled loop."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from recognizers.arithmetic import Array, multiply
from recognizers.dual_path.fused.arithmetic import arrays, sigmoid, tanh
from recognizers.dual_path.products import weight_gradient
from recognizers.jit import kernel
from recognizers.lanes import LANES, load, store


@kernel()
def _run(
    new: Array,
    weight: Array,
    bias: Array,
    state: Array,
    old: Array,
    states: Array,
    before: Array,
    gates: Array,
) -> None:
    """`new` is the inputs' part of the gates, and `old` is room for the state's part."""
    batch, steps, width = states.shape
    for t in range(steps):
        multiply(state, weight, old, None, None)
        for b in range(batch):
            for j in range(0, width, LANES):
                k, m = width + j, 2 * width + j
                r = sigmoid(load(new, (b, t, j)) + load(old, (b, j)) + load(bias, (j,)))
                z = sigmoid(load(new, (b, t, k)) + load(old, (b, k)) + load(bias, (k,)))
                recalled = load(old, (b, m)) + load(bias, (m,))
                n = tanh(load(new, (b, t, m)) + r * recalled)
                h = load(state, (b, j))
                store(before, (b, t, j), h)
                h = n + z * (h - n)
                store(state, (b, j), h)
                store(states, (b, t, j), h)
                store(gates, (t, b, 0, j), r)
                store(gates, (t, b, 1, j), z)
                store(gates, (t, b, 2, j), n)
                store(gates, (t, b, 3, j), recalled)


@kernel()
def _run_back(
    d_states: Array,
    weight: Array,
    before: Array,
    gates: Array,
    carried: Array,
    d_step: Array,
    d_new: Array,
    d_old: Array,
    d_bias: Array,
) -> None:
    """`carried` holds the state's gradient in two parts: past the gates, and through them."""
    batch, steps, width = d_states.shape
    for t in range(steps - 1, -1, -1):
        for b in range(batch):
            for j in range(0, width, LANES):
                r, z = load(gates, (t, b, 0, j)), load(gates, (t, b, 1, j))
                n, recalled = load(gates, (t, b, 2, j)), load(gates, (t, b, 3, j))
                d_h = load(d_states, (b, t, j)) + load(carried, (0, b, j))
                d_h += load(carried, (1, b, j))
                store(carried, (0, b, j), d_h * z)
                d_n = d_h * (1 - z) * (1 - n * n)
                d_z = d_h * (load(before, (b, t, j)) - n) * z * (1 - z)
                d_r = d_n * recalled * r * (1 - r)
                news, olds = (d_r, d_z, d_n), (d_r, d_z, d_n * r)
                for gate in range(3):
                    k = gate * width + j
                    store(d_new, (b, t, k), news[gate])
                    store(d_old, (b, t, k), olds[gate])
                    store(d_step, (b, k), olds[gate])
                    store(d_bias, (k,), load(d_bias, (k,)) + olds[gate])
        multiply(d_step, weight, carried[1], None, None)


class Recurrence(torch.autograd.Function):
    """Maps the projected inputs, (batch, steps, 3·width), to the states, in float32."""

    @staticmethod
    def forward(ctx: Any, new: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        (batch, steps, _), width = new.shape, weight.shape[1]
        states, before = bias.new_empty(batch, steps, width), new.new_empty(batch, steps, width)
        gates = new.new_empty(steps, batch, 4, width)
        room = bias.new_zeros(batch, width), bias.new_empty(batch, 3 * width)
        _run(*arrays(new, weight.T, bias, *room, states, before, gates))
        ctx.save_for_backward(weight, before, gates)
        return states

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_states: Tensor) -> tuple[Tensor, ...]:
        weight, before, gates = ctx.saved_tensors
        batch, steps, width = before.shape
        d_new, d_old = (before.new_empty(batch, steps, 3 * width) for _ in range(2))
        room = weight.new_zeros(2, batch, width), weight.new_empty(batch, 3 * width)
        d_bias = weight.new_zeros(3 * width)
        _run_back(*arrays(d_states, weight, before, gates, *room, d_new, d_old, d_bias))
        return d_new, weight_gradient(d_old, before, 1).squeeze(1), d_bias
