"""Where a target stands in its range window: finding it, and moving it."""

import numpy as np
from numpy.typing import NDArray

from emdata.jit import kernel

ALIGNMENTS = ("peak", "centroid")
EXTENT_DB = 30.0


def aligned(profiles: NDArray[np.float32], by: str) -> NDArray[np.float32]:
    """Each profile turned round its window, so that its peak or centroid is in the middle cell.

    The centroid is that of power on a circle, which an even clutter floor does not pull.
    """
    cells = profiles.shape[-1]
    if by == "peak":
        places = profiles.argmax(axis=-1)
    else:
        turns = np.exp(2j * np.pi * np.arange(cells) / cells)
        moment = (np.square(profiles, dtype=np.float64) * turns).sum(axis=-1)
        places = np.rint(np.nan_to_num(np.angle(moment)) / (2 * np.pi) * cells)
    return rolled(profiles, cells // 2 - places)


def rolled(profiles: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """Each profile moved out by its own whole number of `cells`, wrapping round."""
    rows = np.ascontiguousarray(profiles).reshape(-1, profiles.shape[-1])
    steps = np.broadcast_to(cells, profiles.shape[:-1]).astype(np.int64).ravel() % rows.shape[1]
    return _rolled(rows, steps).reshape(profiles.shape)


def extent(profiles: NDArray[np.float32]) -> NDArray[np.int64]:
    """Cells in the shortest stretch, round the window, that has all within 30 dB of the peak."""
    rows = np.ascontiguousarray(profiles).reshape(-1, profiles.shape[-1])
    return _extent(rows, 10 ** (-EXTENT_DB / 20)).reshape(profiles.shape[:-1])


@kernel()
def _rolled(rows: np.ndarray, steps: np.ndarray) -> np.ndarray:
    out, n = np.empty_like(rows), rows.shape[1]
    for row in range(len(rows)):
        for i in range(n):
            place = i + steps[row]
            out[row, place - n if place >= n else place] = rows[row, i]
    return out


@kernel()
def _extent(rows: np.ndarray, share: float) -> np.ndarray:
    lengths, n = np.empty(len(rows), np.int64), rows.shape[1]
    for row in range(len(rows)):
        threshold, first, last, widest_gap = share * rows[row].max(), -1, -1, 0
        for i in range(n):
            if rows[row, i] >= threshold:
                if first < 0:
                    first = i
                else:
                    widest_gap = max(widest_gap, i - last - 1)
                last = i
        lengths[row] = n if first < 0 else n - max(widest_gap, first + n - last - 1)
    return lengths
