"""Sixteen statistics of a range profile.

Sums are in double precision and ratios are scale-free, so tiny and huge amplitudes are safe.
An undefined ratio is 0. A profile with a NaN has NaN for all sixteen.
"""

import math

import numpy as np
from numpy import float32, float64
from numpy.typing import NDArray

from emdata.jit import kernel
from emdata.signal.elementary import log
from emdata.signal.fourier import real_dft_magnitude, tiles

FEATURES = (
    "mean",
    "maximum",
    "minimum",
    "peak_to_peak",
    "standard_deviation",
    "variance",
    "rms",
    "skewness",
    "kurtosis",
    "energy",
    "power",
    "entropy",
    "peak_count",
    "mean_peak_height",
    "spectral_centroid",
    "spectral_bandwidth",
)

# Sums may be reordered, to vectorize. The order depends on a row's length alone.
_SUMS = {"reassoc", "nsz", "contract"}


def profile_features(profiles: NDArray[float32]) -> NDArray[float32]:
    """The `FEATURES` of each profile along the last axis."""
    rows = np.ascontiguousarray(profiles, float32).reshape(-1, profiles.shape[-1])
    features = np.empty((len(rows), len(FEATURES)), float32)
    for tile in tiles(*rows.shape):
        ripples, totals = _amplitude_features(rows[tile], features[tile])
        _spectral_features(real_dft_magnitude(ripples), totals, rows.shape[1], features[tile])
    return features.reshape(*profiles.shape[:-1], len(FEATURES))


@kernel()
def _amplitude_features(profiles: np.ndarray, out: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Fill the first 14 features. Returns each profile less its mean, and its sum, both over
    its peak: the mean would otherwise leak rounding errors into the spectrum."""
    n = profiles.shape[1]
    ripples, totals = np.empty_like(profiles), np.empty(len(profiles))
    for row in range(len(profiles)):
        x, f = profiles[row], out[row]
        total, energy = _sums(x)
        if not math.isfinite(energy):
            f[:], ripples[row], totals[row] = np.nan, 0, np.nan
            continue
        mean = total / n
        low, high = _extremes(x)
        scale = _ratio(1.0, float64(max(high, -low)))
        m2, m3, m4 = _central_moments(x, mean, scale, ripples[row])
        deviation = _ratio(math.sqrt(m2), scale)
        peaks, heights = _peaks(x, mean)
        f[0], f[1], f[2], f[3] = mean, high, low, high - low
        f[4], f[5], f[6] = deviation, deviation * deviation, math.sqrt(energy / n)
        f[7], f[8] = _ratio(m3, m2 * math.sqrt(m2)), _ratio(m4 - 3 * m2 * m2, m2 * m2)
        f[9], f[10], f[11] = energy, energy / n, _entropy(x, scale, energy * scale * scale)
        f[12], f[13] = peaks, _ratio(heights, peaks)
        totals[row] = abs(total) * scale
    return ripples, totals


@kernel(inline="always")
def _ratio(numerator: float, denominator: float) -> float:
    return numerator / denominator if denominator != 0 else 0.0


@kernel(fastmath=_SUMS)
def _sums(x: np.ndarray) -> tuple[float, float]:
    total = energy = 0.0
    for i in range(x.size):
        total += float64(x[i])
        energy += float64(x[i]) * float64(x[i])
    return total, energy


@kernel(fastmath=True)
def _extremes(x: np.ndarray) -> tuple[float32, float32]:
    low = high = x[0]
    for i in range(x.size):
        low = x[i] if x[i] < low else low
        high = x[i] if x[i] > high else high
    return low, high


@kernel(fastmath=_SUMS)
def _central_moments(
    x: np.ndarray, mean: float, scale: float, ripple: np.ndarray
) -> tuple[float, float, float]:
    """The second to fourth central moments of scale·x. Leaves the deviations in `ripple`."""
    m2 = m3 = m4 = 0.0
    for i in range(x.size):
        d = (x[i] - mean) * scale
        ripple[i] = d
        square = d * d
        m2 += square
        m3 += square * d
        m4 += square * square
    return m2 / x.size, m3 / x.size, m4 / x.size


@kernel(fastmath=_SUMS)
def _entropy(x: np.ndarray, scale: float, total: float) -> float:
    """−Σ p·log₂p for p = q/Σq, where q = (scale·x)² sums to `total`."""
    if total == 0:
        return 0.0
    weighted = float32(0)
    for i in range(x.size):
        relative = float32(x[i] * scale)
        q = relative * relative
        weighted += q * log(q + float32(1e-37))
    return (math.log(total) - float64(weighted) / total) / math.log(2)


@kernel(fastmath=_SUMS)
def _peaks(x: np.ndarray, mean: float) -> tuple[float, float]:
    """How many strict local maxima stand above the mean, and their summed height."""
    count = heights = 0.0
    before, here, after = x[:-2], x[1:-1], x[2:]
    for i in range(here.size):
        # Arithmetic in place of a branch, which the processor could not predict.
        height = float64(here[i])
        peak = float64((here[i] > before[i]) & (here[i] > after[i]) & (height > mean))
        count += peak
        heights += peak * height
    return count, heights


@kernel(fastmath=_SUMS)
def _spectral_features(
    spectra: np.ndarray, totals: np.ndarray, cells: int, out: np.ndarray
) -> None:
    """Centroid and bandwidth, in cycles per cell. `totals` are the spectra's true first bins."""
    bins = np.arange(1, spectra.shape[1]) / cells
    for row in range(len(spectra)):
        weight, first, second = totals[row], 0.0, 0.0
        amplitude = spectra[row, 1:]
        for i in range(bins.size):
            weight += amplitude[i]
            first += amplitude[i] * bins[i]
            second += amplitude[i] * bins[i] * bins[i]
        centroid = _ratio(first, weight)
        spread = _ratio(second, weight) - centroid * centroid
        out[row, 14], out[row, 15] = centroid, math.sqrt(abs(spread))
