"""Fourier transforms along the rows of single-precision arrays.

Sweeps often have a prime number of points, such as 401 or 601, for which SciPy is slow. Rader's
algorithm turns a transform of prime length p into a cyclic convolution of length p − 1, which
SciPy does quickly where p − 1 has only small factors.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import scipy.fft
from numpy.typing import NDArray

from emdata.jit import kernel

_TILE_CELLS = 1 << 16


def tiles(rows: int, cells: int) -> Iterator[slice]:
    """Runs of rows whose intermediate arrays stay in the processor's cache."""
    size = max(1, _TILE_CELLS // cells // 8 * 8)
    return (slice(start, start + size) for start in range(0, rows, size))


def dft(rows: NDArray[np.complex64]) -> NDArray[np.complex64]:
    """Σₙ x[n]·exp(−j2πkn/N) of each row. Overwrites `rows`."""
    plan = _rader_plan(rows.shape[1])
    if plan is None:
        return scipy.fft.fft(rows, overwrite_x=True)
    spectrum = scipy.fft.fft(_gather(rows, plan.inputs), overwrite_x=True)
    totals = _filter(spectrum, plan.fourier, rows[:, 0].copy())
    _scatter(scipy.fft.ifft(spectrum, norm="forward", overwrite_x=True), plan.outputs, rows)
    rows[:, 0] = totals
    return rows


def real_dft_magnitude(rows: NDArray[np.float32]) -> NDArray[np.float32]:
    """|rfft| of each row. The values must be small enough to square."""
    plan = _rader_plan(rows.shape[1])
    if plan is None:
        return np.abs(scipy.fft.rfft(rows))
    # The Hartley transform is real, so its convolution costs half.
    spectrum = scipy.fft.rfft(_gather(rows, plan.inputs))
    totals = _filter(spectrum, plan.hartley, rows[:, 0].astype(np.complex64))
    hartley = scipy.fft.irfft(spectrum, norm="forward", overwrite_x=True)
    magnitude = _hartley_magnitude(hartley, plan.outputs)
    magnitude[:, 0] = np.abs(totals.real)
    return magnitude


@dataclass(frozen=True)
class _RaderPlan:
    """For a primitive root g: X[g⁻ᵠ] = x[0] + Σᵣ x[gʳ]·exp(−j2π·gʳ⁻ᵠ/p)."""

    inputs: NDArray[np.uint32]  # gʳ mod p
    outputs: NDArray[np.uint32]  # g⁻ᵠ mod p
    fourier: NDArray[np.complex64]  # the spectrum of the kernel, over p − 1
    hartley: NDArray[np.complex64]  # the same for the kernel cos + sin


@lru_cache(maxsize=16)
def _rader_plan(p: int) -> _RaderPlan | None:
    prime = p > 30 and all(p % divisor for divisor in range(2, math.isqrt(p) + 1))
    if not prime or scipy.fft.next_fast_len(p - 1) != p - 1:
        return None
    factors = [factor for factor in (2, 3, 5, 7, 11) if (p - 1) % factor == 0]
    root = next(g for g in range(2, p) if all(pow(g, (p - 1) // f, p) != 1 for f in factors))
    inputs = np.array([pow(root, r, p) for r in range(p - 1)], np.uint32)
    outputs = np.roll(inputs[::-1], 1)
    turns = np.exp(-2j * np.pi * outputs / p)
    fourier = scipy.fft.fft(turns, norm="forward")
    hartley = scipy.fft.rfft(turns.real - turns.imag, norm="forward")
    return _RaderPlan(inputs, outputs, fourier.astype(np.complex64), hartley.astype(np.complex64))


@kernel()
def _gather(rows: np.ndarray, order: NDArray[np.uint32]) -> np.ndarray:
    gathered = np.empty((len(rows), order.size), rows.dtype)
    for row in range(len(rows)):
        for i in range(order.size):
            gathered[row, i] = rows[row, order[i]]
    return gathered


@kernel()
def _scatter(rows: np.ndarray, order: NDArray[np.uint32], out: np.ndarray) -> None:
    for row in range(len(rows)):
        for i in range(order.size):
            out[row, order[i]] = rows[row, i]


@kernel()
def _filter(spectrum: np.ndarray, response: np.ndarray, firsts: np.ndarray) -> np.ndarray:
    """Convolve, and add x[0] to every output by way of the mean. Returns X[0] of each row."""
    totals = firsts + spectrum[:, 0]
    for row in range(len(spectrum)):
        values = spectrum[row]
        for i in range(response.size):
            values[i] *= response[i]
        values[0] += firsts[row]
    return totals


@kernel()
def _hartley_magnitude(hartley: np.ndarray, order: NDArray[np.uint32]) -> NDArray[np.float32]:
    """|X[k]|² = (H[k]² + H[−k]²)/2, and H[−k] stands half a period after H[k]."""
    half = order.size // 2
    bins = np.minimum(order[:half], order[half:])
    magnitude = np.empty((len(hartley), half + 1), np.float32)
    values = np.empty(half, np.float32)
    for row in range(len(hartley)):
        front, back = hartley[row, :half], hartley[row, half:]
        for i in range(half):
            values[i] = math.sqrt(np.float32(0.5) * (front[i] * front[i] + back[i] * back[i]))
        for i in range(half):
            magnitude[row, bins[i]] = values[i]
    return magnitude
