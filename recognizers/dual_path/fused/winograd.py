"""Convolutions by Winograd's minimal filtering (Lavin and Gray, 2016), in float32.

A tile of four outputs is Aᵀ[(G·w) ⊙ (Bᵀ·x)]. That takes 6 products of channels in place of 12
for three taps, and 8 in place of 20 for five.
"""

from functools import cache, cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from recognizers.arithmetic import Array, multiply
from recognizers.dual_path.fused.arithmetic import adjoint, arrays
from recognizers.jit import kernel
from recognizers.lanes import LANES, load, spread, store

_TILE = 4
_TILES = 64  # at a time, so that their transforms stay in the cache
_POINTS = {3: (0, 1, -1, 2, -0.5), 5: (0, 1, -1, 2, -2, 0.5, -0.5)}


@cache
def _matrices(taps: int) -> tuple[Array, ...]:
    """A, G and Bᵀ, from the powers of the points and of one at infinity."""

    def powers(count: int) -> Array:
        return np.vstack([np.vander(_POINTS[taps], count, increasing=True), np.eye(count)[-1]])

    found = powers(_TILE), powers(taps), np.linalg.inv(powers(_TILE + taps - 1)).T
    return tuple(np.ascontiguousarray(matrix, np.float32) for matrix in found)


@kernel()
def _transform(x: Array, matrix: Array, first: int, j: int, out: Array) -> None:
    """`matrix` times each tile from `first` on, for channels from `j`: (points, tiles, channels).

    Tiles are numbered through the batch. Zeros lie beyond a sample's ends.
    """
    batch, length, _ = x.shape
    across, reach = -(-length // _TILE), matrix.shape[1]
    for tile in range(min(_TILES, batch * across - first)):
        b, start = divmod(first + tile, across)
        start = start * _TILE - (reach - _TILE) // 2
        for c in range(0, out.shape[2], LANES):
            for p in range(0, len(matrix), 2):
                even = odd = spread(0)
                for k in range(max(0, -start), min(reach, length - start)):
                    values = load(x, (b, start + k, j + c))
                    even += matrix[p, k] * values
                    odd += matrix[p + 1, k] * values
                store(out, (p, tile, c), even)
                store(out, (p + 1, tile, c), odd)


@kernel()
def _convolve(
    x: Array, filters: Array, a: Array, b: Array, tiles: Array, mixed: Array, out: Array
) -> None:
    batch, length, _ = x.shape
    across = -(-length // _TILE)
    for first in range(0, batch * across, _TILES):
        count = min(_TILES, batch * across - first)
        _transform(x, b, first, 0, tiles)
        for block in range(len(filters)):
            for p in range(len(a)):
                multiply(tiles[p, :count], filters[block, p], mixed[p], None, None)
            for tile in range(count):
                sample, start = divmod(first + tile, across)
                for k in range(min(_TILE, length - start * _TILE)):
                    total = spread(0)
                    for p in range(len(a)):
                        total += a[p, k] * load(mixed, (p, tile, 0))
                    store(out, (sample, start * _TILE + k, block * LANES), total)


@kernel()
def _gather(
    x: Array, d_filters: Array, a: Array, b: Array, tiles: Array, mixed: Array, change: Array
) -> None:
    batch, length, _ = x.shape
    across = -(-length // _TILE)
    for first in range(0, batch * across, _TILES):
        count = min(_TILES, batch * across - first)
        _transform(x, b, first, 0, tiles)
        for block in range(len(d_filters)):
            _transform(change, a, first, block * LANES, mixed)
            for p in range(len(a)):
                so_far = d_filters[block, p]
                multiply(tiles[p].T, mixed[p, :count], so_far, so_far, None)


class Winograd:
    """A `products.Filter` of three or five taps."""

    def __init__(self, weight: Tensor) -> None:
        self.outputs, taps, inputs = weight.shape
        self.a, g, self.b = _matrices(taps)
        self.g = torch.from_numpy(g)
        self.weight = weight.detach()
        self.shape = self.outputs // LANES, len(g), inputs, LANES
        self.room = torch.empty(len(g), _TILES, inputs), torch.empty(len(g), _TILES, LANES)

    @cached_property
    def _filters(self) -> Tensor:
        blocks = self.weight.unflatten(0, (-1, LANES)).permute(0, 2, 3, 1)
        return torch.bmm(self.g.expand(len(blocks), -1, -1), blocks.flatten(2)).view(self.shape)

    @cached_property
    def _d_filters(self) -> Tensor:
        return torch.zeros(self.shape)

    def __call__(self, x: Tensor) -> Tensor:
        out = x.new_empty(*x.shape[:2], self.outputs)
        _convolve(*arrays(x, self._filters), self.a, self.b, *arrays(*self.room, out))
        return out

    def gather(self, change: Tensor, x: Tensor) -> None:
        """Add to the weights' gradient, from that of the output for `x`."""
        _gather(*arrays(x, self._d_filters), self.a, self.b, *arrays(*self.room, change))

    def gradient(self) -> Tensor:
        """All that was gathered."""
        blocks = torch.bmm(self.g.T.expand(self.shape[0], -1, -1), self._d_filters.flatten(2))
        return blocks.unflatten(2, (-1, LANES)).permute(0, 3, 1, 2).flatten(0, 1)


class Convolution(torch.autograd.Function):
    """As `products.convolve`, without a bias."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor) -> Tensor:
        ctx.save_for_backward(x, weight)
        return Winograd(weight)(x)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, change: Tensor) -> tuple[Tensor, Tensor]:
        x, weight = ctx.saved_tensors
        learner = Winograd(weight)
        learner.gather(change, x)
        return Winograd(adjoint(weight))(change), learner.gradient()
