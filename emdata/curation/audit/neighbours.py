"""Finding close pairs among many vectors in n log n time.

Close vectors share most of their components' signs. Sorted by those signs they end up side by
side, unless a sign that differs comes early; so they are sorted again in several orders.
"""

import numpy as np
from numpy.typing import NDArray

from emdata.jit import kernel

_ORDERS = 6
_REACH = 4  # references compared on each side of a query, in each order


def nearest(
    vectors: NDArray[np.int16], queries: NDArray[np.intp], references: NDArray[np.intp]
) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """For each query row, the closest other reference row that was met, and their distance.

    A reference much closer than the rest is all but sure to be met. With none, it is −1 and ∞.
    """
    found, squared = np.full(queries.size, -1), np.full(queries.size, np.inf)
    if not (queries.size and references.size):
        return found, squared
    size = vectors.shape[1]
    middle = np.median(vectors[references[:: references.size // 2000 + 1]], axis=0)
    signs = _signs(vectors, middle)
    for start in range(0, size, size // _ORDERS):
        codes = (signs << start | signs >> (size - start)) & (1 << size) - 1
        ranked, asking = references[codes[references].argsort()], codes[queries].argsort()
        places = np.searchsorted(codes[ranked], codes[queries[asking]])
        _compare(vectors, queries, asking, ranked, places, found, squared)
    return found, np.sqrt(squared)


@kernel()
def _signs(vectors: np.ndarray, middle: np.ndarray) -> NDArray[np.uint64]:
    signs = np.zeros(len(vectors), np.uint64)
    for row in range(len(vectors)):
        for i in range(middle.size):
            signs[row] |= np.uint64(vectors[row, i] > middle[i]) << np.uint64(i)
    return signs


@kernel(fastmath={"reassoc", "contract"})
def _compare(
    vectors: np.ndarray,
    queries: np.ndarray,
    asking: np.ndarray,
    ranked: np.ndarray,
    places: np.ndarray,
    found: np.ndarray,
    squared: np.ndarray,
) -> None:
    for turn, query in enumerate(asking):
        x = vectors[queries[query]]
        for other in ranked[max(places[turn] - _REACH, 0) : places[turn] + _REACH + 1]:
            y, total = vectors[other], np.float32(0)
            for i in range(x.size):
                total += (np.float32(x[i]) - np.float32(y[i])) ** 2
            if total < squared[query] and other != queries[query]:
                found[query], squared[query] = other, total
