"""What the compiled loops share."""

import math
from typing import Any

import numpy as np
import torch

from recognizers.jit import kernel
from recognizers.lanes import LANES, as_exponent, if_below, load, spread, store

Array = np.ndarray

_ROUNDER = 1.5 * 2**23 + 127
"""Adding this leaves a number's nearest integer, plus the exponent's bias, in the lowest bits."""


def arrays(*tensors: torch.Tensor) -> tuple[Array, ...]:
    """The tensors' memory, or a copy where it is not contiguous. bfloat16 comes as its bits."""
    plain = (tensor.detach().contiguous() for tensor in tensors)
    return tuple((x.view(torch.uint16) if x.dtype == torch.bfloat16 else x).numpy() for x in plain)


def adjoint(weight: torch.Tensor) -> torch.Tensor:
    """The weights that take a convolution's output's gradient to the input's."""
    return weight.flip(1).transpose(0, 2).contiguous()


@kernel(forceinline=True)
def exp(x: Any) -> Any:
    """eˣ = 2ⁿ·eʳ, with a Taylor series for the small r. It levels off beyond |x| = 40."""
    x = if_below(40, x, 40, if_below(x, -40, -40, x))
    rounded = x * (1 / math.log(2)) + _ROUNDER
    r = x - (rounded - _ROUNDER) * math.log(2)
    tail = 1 / 6 + r * (1 / 24 + r * (1 / 120 + r * (1 / 720)))
    return (1 + r * (1 + r * (1 / 2 + r * tail))) * as_exponent(rounded)


@kernel(forceinline=True)
def sigmoid(x: Any) -> Any:
    return 1 / (1 + exp(0 - x))


@kernel(forceinline=True)
def tanh(x: Any) -> Any:
    return 1 - 2 / (1 + exp(x + x))


@kernel()
def multiply(a: Array, b: Array, out: Array, add: bool) -> None:
    """out = a·b, or out + a·b, for matrices that fit in the cache. Eight rows go at a time."""
    last = len(a) - 1
    for j in range(0, b.shape[1], LANES):
        for i in range(0, len(a), 8):
            # Rows past the end repeat the last one.
            i1, i2, i3, i4 = min(i + 1, last), min(i + 2, last), min(i + 3, last), min(i + 4, last)
            i5, i6, i7 = min(i + 5, last), min(i + 6, last), min(i + 7, last)
            s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = spread(0)
            if add:
                s0, s1, s2 = load(out, (i, j)), load(out, (i1, j)), load(out, (i2, j))
                s3, s4, s5 = load(out, (i3, j)), load(out, (i4, j)), load(out, (i5, j))
                s6, s7 = load(out, (i6, j)), load(out, (i7, j))
            for k in range(len(b)):
                row = load(b, (k, j))
                s0, s1, s2 = s0 + a[i, k] * row, s1 + a[i1, k] * row, s2 + a[i2, k] * row
                s3, s4, s5 = s3 + a[i3, k] * row, s4 + a[i4, k] * row, s5 + a[i5, k] * row
                s6, s7 = s6 + a[i6, k] * row, s7 + a[i7, k] * row
            store(out, (i, j), s0)
            store(out, (i1, j), s1)
            store(out, (i2, j), s2)
            store(out, (i3, j), s3)
            store(out, (i4, j), s4)
            store(out, (i5, j), s5)
            store(out, (i6, j), s6)
            store(out, (i7, j), s7)
