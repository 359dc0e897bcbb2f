"""The compiled loops of `rocket`. They are apart so that only their use imports Numba.

A kernel has nine taps: three of weight 2 and six of weight −1. Its output is therefore three
times the sum of three shifted copies of the input, less the sum of all nine, which the kernels
share.
"""

from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from recognizers import jit

Floats = NDArray[np.float32]

_TAPS = np.array(list(combinations(range(9), 3)))


@jit.kernel()
def _shift(x: Floats, dilation: int, copies: Floats) -> None:
    """Fill (channels, 10, length) with the nine zero-padded shifts of `x`, and their sum."""
    channels, length = x.shape
    copies[:] = 0
    for channel in range(channels):
        total = copies[channel, 9]
        for tap in range(9):
            offset = (tap - 4) * dilation
            start = min(max(0, -offset), length)
            source, copy = x[channel, max(0, offset) :], copies[channel, tap, start:]
            for cell in range(length - abs(offset)):
                copy[cell] = source[cell]
            copy = copies[channel, tap]
            for cell in range(length):
                total[cell] += copy[cell]


@jit.kernel()
def _convolve(copies: Floats, kernel: int, mixed: NDArray[np.bool_], out: Floats) -> None:
    """One kernel's output, summed over the channels that it mixes."""
    a, b, c = _TAPS[kernel]
    out[:] = 0
    for channel in range(len(copies)):
        if mixed[channel]:
            own = copies[channel]
            for cell in range(len(out)):
                chosen = own[a, cell] + own[b, cell] + own[c, cell]
                out[cell] += np.float32(3) * chosen - own[9, cell]


@jit.kernel()
def outputs(x: Floats, dilation: int, mixes: NDArray[np.bool_]) -> Floats:
    """Each kernel's padded output on its own sample of `x`: (kernels, length)."""
    kernels, channels, length = x.shape
    copies = np.empty((channels, 10, length), np.float32)
    out = np.empty((kernels, length), np.float32)
    for kernel in range(kernels):
        _shift(x[kernel], dilation, copies)
        _convolve(copies, kernel, mixes[kernel], out[kernel])
    return out


@jit.kernel()
def proportions(
    x: Floats,
    dilations: NDArray[np.int64],
    edges: NDArray[np.int64],
    mixes: NDArray[np.bool_],
    biases: Floats,
) -> Floats:
    """The share of each output that exceeds each bias: (samples, kernels, biases).

    Dilation i has the biases from `edges[i]` to `edges[i + 1]`. Every second pairing of a
    dilation and a kernel leaves out the cells that the padding reaches, if any others remain.
    """
    samples, channels, length = x.shape
    copies = np.empty((channels, 10, length), np.float32)
    out = np.empty(length, np.float32)
    shares = np.empty((samples, *biases.shape), np.float32)
    for sample in range(samples):
        for step, dilation in enumerate(dilations):
            _shift(x[sample], dilation, copies)
            for kernel in range(len(biases)):
                _convolve(copies, kernel, mixes[step, kernel], out)
                trim = 4 * dilation if (step + kernel) % 2 and 8 * dilation < length else 0
                kept = out[trim : length - trim]
                for slot in range(edges[step], edges[step + 1]):
                    bias, count = biases[kernel, slot], np.int32(0)
                    for cell in range(len(kept)):
                        count = np.int32(count + np.int32(kept[cell] > bias))
                    shares[sample, kernel, slot] = count / len(kept)
    return shares
