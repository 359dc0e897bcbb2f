"""Fourier transforms of prime length, eight rows at a time.

Sweeps often have a prime number of points, such as 401 or 601, for which SciPy is slow. Rader's
algorithm turns such a transform into a cyclic convolution of length p − 1: for a primitive
root g, X[g⁻ᵠ] = x[0] + Σᵣ x[gʳ]·exp(−j2π·gʳ⁻ᵠ/p). Stockham's FFT does the convolution.
"""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from emdata.jit import kernel
from emdata.lanes import LANES, load_row, store_row, times_j, transpose

_COS_72, _SIN_72 = math.cos(0.4 * math.pi), math.sin(0.4 * math.pi)
_COS_144, _SIN_144 = math.cos(0.8 * math.pi), math.sin(0.8 * math.pi)
_SIN_120 = math.sqrt(0.75)

# Counting references to the arrays would cost more than a butterfly does.
_inner = kernel(_nrt=False, no_cpython_wrapper=True)


class Plan(NamedTuple):
    """What the transforms of one length p share."""

    radices: NDArray[np.int64]  # the factors of p − 1
    twiddles: NDArray[np.complex64]  # exp(−j2πk/(p − 1))
    places: NDArray[np.intp]  # where cells 1 to p − 1 go in a buffer: gʳ mod p to its row r
    row_starts: NDArray[np.intp]  # of eight rows of p cells
    response: NDArray[np.complex64]  # the spectrum of the convolution's kernel, over p − 1


@lru_cache(maxsize=16)
def plan(p: int) -> Plan | None:
    """None unless p is a prime over 30, and p − 1 has no prime factor over 5."""
    if p <= 30 or not all(p % divisor for divisor in range(2, math.isqrt(p) + 1)):
        return None
    radices, rest = [], p - 1
    for radix in (5, 4, 3, 2):
        while rest % radix == 0:
            radices.append(radix)
            rest //= radix
    if rest > 1:
        return None
    halves = [(p - 1) // factor for factor in (2, 3, 5) if (p - 1) % factor == 0]
    root = next(g for g in range(2, p) if all(pow(g, power, p) != 1 for power in halves))
    order = np.array([pow(root, r, p) for r in range(p - 1)])
    response = np.fft.fft(np.exp(-2j * np.pi * np.roll(order[::-1], 1) / p), norm="forward")
    twiddles = np.exp(-2j * np.pi * np.arange(p - 1) / (p - 1))
    places, row_starts = LANES * np.argsort(order), p * np.arange(LANES)
    return Plan(np.array(radices), twiddles.astype("c8"), places, row_starts, response.astype("c8"))


@kernel()
def transform(rows: NDArray[np.complex64], plan: Plan) -> None:
    """Replace each row of a contiguous array by its transform."""
    size = 2 * plan.places.size * LANES
    room = np.empty(size + LANES, np.complex64)
    skip = -np.int64(room.ctypes.data // 8) % LANES  # so that no lanes straddle two cache lines
    buffers = room[skip : skip + size].reshape(2, -1, LANES)
    whole = len(rows) // LANES * LANES
    for first in range(0, whole, LANES):
        _transform_eight(rows[first : first + LANES], buffers[0], buffers[1], plan)
    if whole < len(rows):
        padded = np.zeros((LANES, rows.shape[1]), np.complex64)
        last, rest = padded.reshape(-1), rows[whole:].reshape(-1)
        for i in range(rest.size):
            last[i] = rest[i]
        _transform_eight(padded, buffers[0], buffers[1], plan)
        for i in range(rest.size):
            rest[i] = last[i]


@_inner
def _transform_eight(rows: np.ndarray, x: np.ndarray, y: np.ndarray, plan: Plan) -> None:
    last = len(x) - LANES  # the last square may overlap the one before
    for square in range(0, len(x), LANES):
        first = min(square, last)
        transpose(rows[0, first + 1 :], plan.row_starts, x, plan.places[first:])
    x, y = _fft(x, y, plan)
    for i in range(1, len(x)):
        _put(x, i, load_row(x, i), plan.response[i])
    for lane in range(LANES):  # x[0] reaches every output by way of the mean
        total = x[0, lane]
        x[0, lane] = total * plan.response[0] + rows[lane, 0]
        rows[lane, 0] += total
    # A second forward transform is the inverse one backwards, which turns g⁻ᵠ into gᵠ.
    x, y = _fft(x, y, plan)
    for square in range(0, len(x), LANES):
        first = min(square, last)
        transpose(x, plan.places[first:], rows[0, first + 1 :], plan.row_starts)


@_inner
def _fft(x: np.ndarray, y: np.ndarray, plan: Plan) -> tuple[np.ndarray, np.ndarray]:
    """The transform of each column of `x`, and the buffer that is free. Both are overwritten."""
    stride = 1
    for radix in plan.radices:
        _pass(x, y, radix, stride, plan.twiddles)
        x, y, stride = y, x, stride * radix
    return x, y


@_inner
def _pass(x: np.ndarray, y: np.ndarray, radix: int, s: int, w: np.ndarray) -> None:
    """Butterflies from inputs `m` apart to outputs `s` apart."""
    m = len(x) // radix
    for k in range(0, m, s):
        for i in range(k, k + s):
            o = i + (radix - 1) * k
            a, b = load_row(x, i), load_row(x, i + m)
            if radix == 2:
                store_row(y, o, a + b)
                _put(y, o + s, a - b, w[k])
            elif radix == 3:
                c = load_row(x, i + 2 * m)
                even, odd = a - (b + c) * 0.5, times_j(b - c) * _SIN_120
                store_row(y, o, a + (b + c))
                _put(y, o + s, even - odd, w[k])
                _put(y, o + 2 * s, even + odd, w[2 * k])
            elif radix == 4:
                c, d = load_row(x, i + 2 * m), load_row(x, i + 3 * m)
                store_row(y, o, (a + c) + (b + d))
                _put(y, o + s, (a - c) - times_j(b - d), w[k])
                _put(y, o + 2 * s, (a + c) - (b + d), w[2 * k])
                _put(y, o + 3 * s, (a - c) + times_j(b - d), w[3 * k])
            else:
                c, d, e = load_row(x, i + 2 * m), load_row(x, i + 3 * m), load_row(x, i + 4 * m)
                store_row(y, o, a + (b + e) + (c + d))
                even = a + (b + e) * _COS_72 + (c + d) * _COS_144
                odd = times_j((b - e) * _SIN_72 + (c - d) * _SIN_144)
                _put(y, o + s, even - odd, w[k])
                _put(y, o + 4 * s, even + odd, w[4 * k])
                even = a + (b + e) * _COS_144 + (c + d) * _COS_72
                odd = times_j((b - e) * _SIN_144 - (c - d) * _SIN_72)
                _put(y, o + 2 * s, even - odd, w[2 * k])
                _put(y, o + 3 * s, even + odd, w[3 * k])


@_inner
def _put(array: np.ndarray, row: int, values: Any, factor: np.complex64) -> None:
    store_row(array, row, values * factor.real + times_j(values) * factor.imag)
