"""Philox4x32-10, the counter-based generator of Salmon, Moraes, Dror and Shaw (2011)."""

import numpy as np
from numpy import uint32, uint64
from numpy.typing import NDArray

from emdata.jit import kernel


@kernel(inline="always")
def philox(
    c0: uint32, c1: uint32, c2: uint32, c3: uint32, k0: uint32, k1: uint32
) -> tuple[uint32, uint32, uint32, uint32]:
    """Four random words from the counter `c` and the key `k`."""
    for _ in range(10):
        p0, p1 = uint64(c0) * uint64(0xD2511F53), uint64(c2) * uint64(0xCD9E8D57)
        c0, c1 = uint32(uint32(p1 >> uint64(32)) ^ c1 ^ k0), uint32(p1)
        c2, c3 = uint32(uint32(p0 >> uint64(32)) ^ c3 ^ k1), uint32(p0)
        k0, k1 = uint32(k0 + uint32(0x9E3779B9)), uint32(k1 + uint32(0xBB67AE85))
    return c0, c1, c2, c3


@kernel()
def fill_words(key: uint64, look_id: uint64, words: NDArray[uint32]) -> None:
    """Fill `words`, of shape (4, cells). The counter is the cell's number and the look's id."""
    k0, k1 = uint32(key), uint32(key >> uint64(32))
    low, high = uint32(look_id), uint32(look_id >> uint64(32))
    w0, w1, w2, w3 = words[0], words[1], words[2], words[3]
    for cell in range(words.shape[1]):
        w0[cell], w1[cell], w2[cell], w3[cell] = philox(uint32(cell), uint32(0), low, high, k0, k1)


@kernel()
def look_uniforms(key: uint64, look_ids: NDArray[uint64]) -> NDArray[np.float64]:
    """(2, look) values in (−1, 1). The counter's second word keeps them apart from the cells'."""
    k0, k1 = uint32(key), uint32(key >> uint64(32))
    values = np.empty((2, look_ids.size))
    for i in range(look_ids.size):
        low, high = uint32(look_ids[i]), uint32(look_ids[i] >> uint64(32))
        words = philox(uint32(0), uint32(1), low, high, k0, k1)
        values[0, i], values[1, i] = (words[0] + 0.5) / 2**31 - 1, (words[1] + 0.5) / 2**31 - 1
    return values
