"""The few numbers that the audit keeps of each sample. Plain arrays in and out."""

import math
from functools import lru_cache

import numpy as np
from numpy import float32, float64, uint32, uint64
from numpy.typing import NDArray

from emdata.jit import kernel
from emdata.looks import mix

SKETCH_SIZE = 48
SKETCH_UNIT = 16_000  # the length of a unit vector, in a sketch's 16-bit integers
LOWEST_DB = -1000.0

_SUMS = {"reassoc", "nsz", "contract"}
_TILE_ROWS = 8  # that stay in the processor's cache while every direction passes
_FLOOR_CELLS = 128  # at least this many cells, if there are as many, estimate the floor


def decibels(power: np.ndarray) -> np.ndarray:
    """10·log₁₀, no lower than `LOWEST_DB`."""
    return 10 * np.log10(np.maximum(power, 10 ** (LOWEST_DB / 10), dtype=float64))


def digests(rows: np.ndarray) -> NDArray[uint64]:
    """A hash of each row's bits."""
    words = rows.view(uint32)
    return _weighted_sums(words, mix(np.arange(words.shape[1])) | uint64(1))


def floors(profiles: NDArray[float32]) -> NDArray[float64]:
    """The power of each profile's lower-quartile cell, which a target seldom reaches."""
    cells = np.sort(profiles[:, :: max(1, profiles.shape[1] // _FLOOR_CELLS)])
    return cells[:, cells.shape[1] // 4].astype(float64) ** 2


def sketches(
    rows: NDArray[float32], peaks: np.ndarray, lobe: int
) -> tuple[NDArray[np.int16], NDArray[float64]]:
    """A sketch of each row's shape, and its *detail*. Both are zero for a flat or broken row.

    A shape is the row less its mean, at unit length. Sketches are random projections, which are
    as far apart as the shapes, to about a tenth (Johnson and Lindenstrauss).

    The detail is the length of the shape's ripple more than `lobe` cells from its peak. One
    specular flash looks much like another, so likeness counts only when it extends to that.
    """
    scales, details = _ripples(rows, peaks, lobe)
    return _project(rows, scales, _directions(rows.shape[1])), details


@lru_cache(maxsize=4)
def _directions(cells: int) -> NDArray[float32]:
    """Random directions with no mean, which therefore ignore a row's."""
    signs = 2.0 * (mix(np.arange(SKETCH_SIZE)[:, None], np.arange(cells)) >> uint64(63)) - 1
    return ((signs - signs.mean(axis=1, keepdims=True)) / math.sqrt(SKETCH_SIZE)).astype(float32)


@kernel()
def _weighted_sums(words: np.ndarray, weights: np.ndarray) -> NDArray[uint64]:
    sums = np.empty(len(words), uint64)
    for row in range(len(words)):
        x, total = words[row], uint64(0)
        for i in range(x.size):
            total += uint64(x[i]) * weights[i]
        sums[row] = total
    return sums


@kernel(fastmath=_SUMS)
def _project(rows: np.ndarray, scales: np.ndarray, directions: np.ndarray) -> NDArray[np.int16]:
    # A matrix product, but BLAS would start threads of its own inside Dask's.
    out = np.zeros((len(rows), len(directions)), np.int16)
    for first in range(0, len(rows), _TILE_ROWS):
        for k in range(0, len(directions), 4):
            p, q, r, s = directions[k], directions[k + 1], directions[k + 2], directions[k + 3]
            for row in range(first, min(first + _TILE_ROWS, len(rows))):
                x, a, b, c, d = rows[row], float32(0), float32(0), float32(0), float32(0)
                for i in range(x.size):
                    a, b, c, d = a + x[i] * p[i], b + x[i] * q[i], c + x[i] * r[i], d + x[i] * s[i]
                if scales[row]:
                    for j, total in enumerate((a, b, c, d)):
                        out[row, k + j] = total * scales[row] * SKETCH_UNIT
    return out


@kernel(fastmath=_SUMS)
def energies(rows: np.ndarray) -> NDArray[float64]:
    """The sum of squares of each real row."""
    return np.array([_sums(rows[row])[1] for row in range(len(rows))])


@kernel(fastmath=_SUMS)
def _sums(x: np.ndarray) -> tuple[float, float]:
    total = energy = 0.0
    for i in range(x.size):
        total, energy = total + float64(x[i]), energy + float64(x[i]) * float64(x[i])
    return total, energy


@kernel()
def _ripples(rows: np.ndarray, peaks: np.ndarray, lobe: int) -> tuple[np.ndarray, np.ndarray]:
    """One over the length of each row less its mean, and the row's detail."""
    scales, details, cells = np.zeros(len(rows)), np.zeros(len(rows)), rows.shape[1]
    for row in range(len(rows)):
        total, energy = _sums(rows[row])
        ripple = energy - total * total / cells
        if 1e-6 * energy < ripple < 1e60:
            main = rows[row, max(peaks[row] - lobe, 0) : peaks[row] + lobe + 1]
            main_total, main_energy = _sums(main)
            beyond = energy - main_energy - (total - main_total) ** 2 / max(cells - main.size, 1)
            scales[row], details[row] = 1 / math.sqrt(ripple), math.sqrt(max(beyond, 0) / ripple)
    return scales, details


def edge_powers(profiles: NDArray[float32]) -> NDArray[float64]:
    """The power with which each profile reaches the ends of its window.

    That is its strongest outermost cell or, where the middle is empty and both ends are not,
    the weaker end's: a target that straddles the seam may have no scatterer right on it.
    """
    cells = profiles.shape[1]
    rim, end, quarter = max(1, cells // 50), max(1, cells // 6), cells // 4
    outermost = np.maximum(profiles[:, :rim].max(axis=1), profiles[:, -rim:].max(axis=1))
    both_ends = np.minimum(profiles[:, :end].max(axis=1), profiles[:, -end:].max(axis=1))
    hollow = profiles[:, quarter : cells - quarter].max(axis=1) < both_ends / 5
    return np.maximum(outermost, np.where(hollow, both_ends, 0)).astype(float64) ** 2
