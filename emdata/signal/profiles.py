"""Range profiles and RCS from frequency sweeps."""

import math

import numpy as np
from numpy.typing import NDArray

from emdata.jit import kernel
from emdata.signal.fourier import dft, tiles
from emdata.units import RCS_FLOOR_DBSM, SPEED_OF_LIGHT


def range_axis(cells: int, step_hz: float) -> NDArray[np.float64]:
    """Each cell's distance beyond the phase origin, in metres."""
    return np.fft.fftshift(np.fft.fftfreq(cells, 2 * step_hz / SPEED_OF_LIGHT))


def range_profiles(
    sweeps: NDArray[np.complex64], weights: NDArray[np.float32], cells: int
) -> NDArray[np.float32]:
    """cells·|fftshift(ifft(w·s, cells))| along the last axis, for weights that sum to one.

    A point scatterer on a cell's centre peaks at √σ. A sweep with a NaN gives a profile of NaN.
    """
    rows = np.ascontiguousarray(sweeps, np.complex64).reshape(-1, sweeps.shape[-1])
    profiles = np.empty((len(rows), cells), np.float32)
    for tile in tiles(len(rows), cells):
        _centred_magnitude(dft(_windowed_conjugate(rows[tile], weights, cells)), profiles[tile])
    return profiles.reshape(*sweeps.shape[:-1], cells)


def rcs_dbsm(sweeps: NDArray[np.inexact]) -> NDArray[np.float32]:
    """10·log₁₀|s|², no lower than the floor of −200 dBsm."""
    floor = np.float32(10 ** (RCS_FLOOR_DBSM / 20 - 1))
    return np.maximum(20 * np.log10(np.maximum(np.abs(sweeps), floor)), np.float32(RCS_FLOOR_DBSM))


@kernel()
def _windowed_conjugate(sweeps: np.ndarray, weights: np.ndarray, cells: int) -> np.ndarray:
    """The forward transform of a conjugate has the magnitude of the inverse transform."""
    padded = np.empty((len(sweeps), cells), np.complex64)
    for row in range(len(sweeps)):
        source, target = sweeps[row].view(np.float32), padded[row].view(np.float32)
        for i in range(weights.size):
            target[2 * i] = weights[i] * source[2 * i]
            target[2 * i + 1] = -weights[i] * source[2 * i + 1]
        target[2 * weights.size :] = 0
    return padded


@kernel()
def _centred_magnitude(cells: np.ndarray, out: np.ndarray) -> None:
    half = cells.shape[1] // 2
    rest = cells.shape[1] - half
    for row in range(len(cells)):
        magnitude(cells[row, :rest], out[row, half:])
        magnitude(cells[row, rest:], out[row, :half])


@kernel(inline="always")
def magnitude(values: np.ndarray, out: np.ndarray) -> None:
    """|values| along one axis, several times faster than NumPy's."""
    # Squares of single-precision amplitudes would underflow below 10⁻¹⁹.
    for i in range(values.size):
        real, imag = np.float64(values[i].real), np.float64(values[i].imag)
        out[i] = math.sqrt(real * real + imag * imag)
