"""Fourier transforms along the rows of single-precision arrays."""

import math
from collections.abc import Iterator

import numpy as np
import scipy.fft
from numpy.typing import NDArray

from emdata.jit import kernel
from emdata.signal import rader

_TILE_CELLS = 1 << 17


def tiles(rows: int, cells: int) -> Iterator[slice]:
    """Runs of rows whose intermediate arrays stay in the processor's cache."""
    size = max(1, _TILE_CELLS // cells // 8 * 8)
    return (slice(start, start + size) for start in range(0, rows, size))


def dft(rows: NDArray[np.complex64]) -> NDArray[np.complex64]:
    """Σₙ x[n]·exp(−j2πkn/N) of each row. May overwrite `rows`."""
    plan = rader.plan(rows.shape[1])
    if plan is None:
        return scipy.fft.fft(rows, overwrite_x=True)
    rows = np.ascontiguousarray(rows)
    rader.transform(rows, plan)
    return rows


def real_dft_magnitude(rows: NDArray[np.float32]) -> NDArray[np.float32]:
    """|rfft| of each row. The values must be small enough to square."""
    if rader.plan(rows.shape[1]) is None:
        return np.abs(scipy.fft.rfft(rows))
    return _front_magnitudes(dft(rows.astype(np.complex64)))


@kernel()
def _front_magnitudes(spectra: np.ndarray) -> NDArray[np.float32]:
    out = np.empty((len(spectra), spectra.shape[1] // 2 + 1), np.float32)
    for row in range(len(out)):
        for i in range(out.shape[1]):
            out[row, i] = math.sqrt(spectra[row, i].real ** 2 + spectra[row, i].imag ** 2)
    return out
