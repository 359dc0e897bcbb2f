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


def sketches(shapes: NDArray[float32]) -> NDArray[np.int16]:
    """Short vectors as far apart as the rows are, to about a tenth (Johnson and Lindenstrauss).

    The rows are of unit length, which a sketch scales to `SKETCH_UNIT`.
    """
    return _project(shapes, _directions(shapes.shape[1]))


@lru_cache(maxsize=4)
def _directions(cells: int) -> NDArray[float32]:
    bits = mix(np.arange(SKETCH_SIZE)[:, None], np.arange(cells)) >> uint64(63)
    return ((2.0 * bits - 1) * SKETCH_UNIT / math.sqrt(SKETCH_SIZE)).astype(float32)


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
def _project(rows: np.ndarray, directions: np.ndarray) -> NDArray[np.int16]:
    # Four directions at once keep the row in registers. BLAS would start threads of its own.
    out = np.empty((len(rows), len(directions)), np.int16)
    for k in range(0, len(directions), 4):
        p, q, r, s = directions[k], directions[k + 1], directions[k + 2], directions[k + 3]
        for row in range(len(rows)):
            x, a, b, c, d = rows[row], float32(0), float32(0), float32(0), float32(0)
            for i in range(x.size):
                a, b, c, d = a + x[i] * p[i], b + x[i] * q[i], c + x[i] * r[i], d + x[i] * s[i]
            out[row, k], out[row, k + 1], out[row, k + 2], out[row, k + 3] = a, b, c, d
    return out


@kernel(fastmath=_SUMS)
def energies(rows: np.ndarray) -> NDArray[float64]:
    """The sum of squares of each real row."""
    sums = np.empty(len(rows))
    for row in range(len(rows)):
        sums[row] = _energy(rows[row])
    return sums


@kernel(fastmath=_SUMS, inline="always")
def _energy(x: np.ndarray) -> float:
    total = 0.0
    for i in range(x.size):
        total += float64(x[i]) * float64(x[i])
    return total


@kernel(fastmath=_SUMS)
def unit_shapes(
    rows: np.ndarray, peaks: np.ndarray, lobe: int
) -> tuple[NDArray[float32], NDArray[float64]]:
    """Each row less its mean, at unit length, and its *detail*. A flat or broken row is zero.

    The detail is the length of the row's ripple more than `lobe` cells from its peak. One
    specular flash looks much like another, so likeness counts only when it extends to that.
    """
    shapes, details = np.zeros_like(rows), np.zeros(len(rows))
    cells = rows.shape[1]
    for row in range(len(rows)):
        x, shape, total = rows[row], shapes[row], 0.0
        for i in range(cells):
            total += x[i]
        energy = _energy(x)
        ripple = energy - total * total / cells
        if not 1e-8 * energy < ripple < np.inf:
            continue
        mean, scale = total / cells, 1 / math.sqrt(ripple)
        for i in range(cells):
            shape[i] = (x[i] - mean) * scale
        main = x[max(peaks[row] - lobe, 0) : peaks[row] + lobe + 1]
        rest = total - main.astype(float64).sum()
        beyond = energy - _energy(main) - rest * rest / max(cells - main.size, 1)
        details[row] = math.sqrt(max(beyond, 0.0)) * scale
    return shapes, details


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
