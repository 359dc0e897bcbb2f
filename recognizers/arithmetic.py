"""The exponential and the matrix product that the networks' compiled loops share."""

from typing import Any

from numpy.typing import NDArray

from recognizers.jit import kernel
from recognizers.lanes import LANES, as_exponent, if_below, load, spread, store

Array = NDArray[Any]

_ROUNDER = 1.5 * 2**23 + 127
"""Adding this leaves a number's nearest integer, plus the exponent's bias, in the lowest bits."""


@kernel(forceinline=True)
def exp(x: Any) -> Any:
    """eˣ = 2ⁿ·eʳ, with a series for the small r. It levels off at |x| = 40, clear of subnormals."""
    x = if_below(40, x, 40, if_below(x, -40, -40, x))
    rounded = x * 1.4426950408889634 + _ROUNDER
    n = rounded - _ROUNDER
    r = (x - n * 0.693359375) + n * 2.1219444005469057e-4  # ln 2, in two parts
    tail = 1 / 24 + r * (1 / 120 + r * (1 / 720 + r * (1 / 5040)))
    return (1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r * tail)))) * as_exponent(rounded)


@kernel(forceinline=True)
def _first(start: Array | None, bias: Array | None, i: int, j: int) -> Any:
    value = spread(0) if start is None else load(start, (i, j))
    return value if bias is None else value + bias[i]


@kernel()
def multiply(a: Array, b: Array, out: Array, start: Array | None, bias: Array | None) -> None:
    """out = start + bias + a·b, for matrices that fit in the cache. `start` may be `out`.

    Eight rows go at a time. The rows of all but `a` are contiguous, and a multiple of `LANES` long.
    """
    last = len(a) - 1
    for j in range(0, min(b.shape[1], out.shape[1]), LANES):
        for i in range(0, len(a), 8):
            # Rows past the end repeat the last one.
            i1, i2, i3, i4 = min(i + 1, last), min(i + 2, last), min(i + 3, last), min(i + 4, last)
            i5, i6, i7 = min(i + 5, last), min(i + 6, last), min(i + 7, last)
            s0, s1 = _first(start, bias, i, j), _first(start, bias, i1, j)
            s2, s3 = _first(start, bias, i2, j), _first(start, bias, i3, j)
            s4, s5 = _first(start, bias, i4, j), _first(start, bias, i5, j)
            s6, s7 = _first(start, bias, i6, j), _first(start, bias, i7, j)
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
