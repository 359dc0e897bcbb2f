"""Multi-head attention over short sequences."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from recognizers.arithmetic import Array, exp, multiply
from recognizers.dual_path.fused.arithmetic import arrays
from recognizers.jit import kernel
from recognizers.lanes import LANES, if_below, load, spread, store


@kernel()
def _take(x: Array, b: int, head: int, rows: Array) -> None:
    """One sample's values in one head."""
    for t in range(x.shape[1]):
        for j in range(0, rows.shape[1], LANES):
            store(rows, (t, j), load(x, (b, t, head * rows.shape[1] + j)))


@kernel()
def _put(rows: Array, b: int, head: int, x: Array) -> None:
    for t in range(x.shape[1]):
        for j in range(0, rows.shape[1], LANES):
            store(x, (b, t, head * rows.shape[1] + j), load(rows, (t, j)))


@kernel()
def _turn(rows: Array, columns: Array) -> None:
    for t in range(len(rows)):
        for j in range(rows.shape[1]):
            columns[j, t] = rows[t, j]


@kernel()
def _attend(q: Array, k: Array, v: Array, weights: Array, rooms: Any, out: Array) -> None:
    """`weights` is (batch, heads, keys, queries), so that the softmax runs across vectors."""
    by_query, by_key, turned = rooms
    for b in range(len(q)):
        for head in range(weights.shape[1]):
            scores = weights[b, head]
            _take(q, b, head, by_query)
            _take(k, b, head, by_key)
            _turn(by_query, turned)
            multiply(by_key, turned, scores, None, None)
            for i in range(0, scores.shape[1], LANES):
                top, total = load(scores, (0, i)), spread(0)
                for t in range(len(scores)):
                    top = if_below(top, load(scores, (t, i)), load(scores, (t, i)), top)
                for t in range(len(scores)):
                    raised = exp((load(scores, (t, i)) - top) * (1 / np.sqrt(len(turned))))
                    store(scores, (t, i), raised)
                    total += raised
                share = 1 / total
                for t in range(len(scores)):
                    store(scores, (t, i), load(scores, (t, i)) * share)
            _take(v, b, head, by_key)
            multiply(scores.T[: len(by_query)], by_key, by_query, None, None)
            _put(by_query, b, head, out)


@kernel()
def _attend_back(
    d_out: Array, inputs: Any, weights: Array, rooms: Any, d_scores: Array, gradients: Any
) -> None:
    (q, k, v), (d_q, d_k, d_v), (by_query, by_key, turned) = inputs, gradients, rooms
    for b in range(len(q)):
        for head in range(weights.shape[1]):
            shares = weights[b, head]
            _take(d_out, b, head, by_query)
            multiply(shares, by_query, by_key, None, None)
            _put(by_key, b, head, d_v)
            _take(v, b, head, by_key)
            _turn(by_query, turned)
            multiply(by_key, turned, d_scores, None, None)
            for i in range(0, shares.shape[1], LANES):
                mean = spread(0)
                for t in range(len(shares)):
                    mean += load(shares, (t, i)) * load(d_scores, (t, i))
                for t in range(len(shares)):
                    d = load(shares, (t, i)) * (load(d_scores, (t, i)) - mean)
                    store(d_scores, (t, i), d * (1 / np.sqrt(len(turned))))
            _take(q, b, head, by_query)
            multiply(d_scores, by_query, by_key, None, None)
            _put(by_key, b, head, d_k)
            _take(k, b, head, by_key)
            multiply(d_scores.T[: len(by_query)], by_key, by_query, None, None)
            _put(by_query, b, head, d_q)


def _rooms(q: Tensor, weights: Tensor) -> tuple[Array, ...]:
    """For one head: a row for each query, a row for each key, and a column for each query."""
    _, heads, keys, padded = weights.shape
    size = q.shape[2] // heads
    return tuple(np.zeros(s, "f4") for s in ((q.shape[1], size), (keys, size), (size, padded)))


class Attention(torch.autograd.Function):
    """softmax(q·kᵀ/√d)·v in each head, of (batch, tokens, heads × d) tensors of one type."""

    @staticmethod
    def forward(ctx: Any, q: Tensor, k: Tensor, v: Tensor, heads: int) -> Tensor:
        batch, queries, _ = q.shape
        weights = torch.empty(batch, heads, k.shape[1], queries + -queries % LANES)
        out = q.new_empty(q.shape)
        _attend(*arrays(q, k, v, weights), _rooms(q, weights), *arrays(out))
        ctx.save_for_backward(q, k, v, weights)
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor | None, ...]:
        *inputs, weights = ctx.saved_tensors
        gradients = [x.new_empty(x.shape) for x in inputs]
        change, shares, d_scores = arrays(d_out, weights, torch.empty(weights.shape[2:]))
        rooms = _rooms(inputs[0], weights)
        _attend_back(change, arrays(*inputs), shares, rooms, d_scores, arrays(*gradients))
        return *gradients, None
