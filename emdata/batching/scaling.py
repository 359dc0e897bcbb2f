"""How inputs are scaled. Arrays here have the shape (sample, channel, length)."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from emdata.signal.features import FEATURES

Values = NDArray[np.float32]

STANDARDIZED = ("rcs", "features")

# The features that grow with the profile's amplitude, and the power with which they do.
_POWERS = {
    **dict.fromkeys(["mean", "maximum", "minimum", "peak_to_peak", "standard_deviation"], 1),
    **dict.fromkeys(["rms", "mean_peak_height"], 1),
    **dict.fromkeys(["variance", "energy", "power"], 2),
}
_FLOAT32 = np.finfo(np.float32)


def condition(name: str, values: Values) -> Values:
    """The scaling of the input `name` that needs no statistics. May overwrite `values`."""
    if name == "hrrp":
        return normalize(values)
    return log_compress(values) if name == "features" else values


def normalize(profiles: Values) -> Values:
    """Divide each profile by its L2 norm, in place. One that is all zero stays so."""
    with np.errstate(all="ignore"):
        energy = np.vecdot(profiles, profiles)
        extreme = ~((energy > 1e-25) & (energy < 1e35))
        if extreme.any():  # Their squares leave the range of float32.
            wide = profiles[extreme].astype(np.float64)
            profiles[extreme] = wide / np.sqrt(np.vecdot(wide, wide)).clip(1e-300)[:, None]
            energy[extreme] = 1
        profiles *= (1 / np.sqrt(energy))[..., None]
    return profiles


def log_compress(features: Values) -> Values:
    """Take the logarithm of the amplitude and energy features, in place.

    Their floor is the rounding error of the profile's own maximum, so that a feature of zero
    is not far from the others at any amplitude.
    """
    columns = [FEATURES.index(name) for name in _POWERS]
    finite = features[..., columns].clip(_FLOAT32.smallest_subnormal, _FLOAT32.max).astype(float)
    peak = finite[..., [list(_POWERS).index("maximum")]]
    floor = (peak * _FLOAT32.eps) ** list(_POWERS.values())
    features[..., columns] = np.log(np.maximum(finite, floor))
    return features


@dataclass(frozen=True, eq=False)
class Statistics:
    """The mean and standard deviation at each (channel, position) of an input."""

    mean: Values
    deviation: Values

    def standardize(self, values: Values) -> None:
        """Scale `values` in place."""
        values -= self.mean
        values /= self.deviation


@dataclass(frozen=True, eq=False)
class Moments:
    """Sums from which `Statistics` follow. Those of two sets of samples add up."""

    count: NDArray[np.int64]
    mean: NDArray[np.float64]
    squares: NDArray[np.float64]  # of the distances from the mean

    @classmethod
    def of(cls, values: Values, live: NDArray[np.bool_]) -> Self:
        """The moments of the channels that are `live`, a mask of shape (sample, channel)."""
        where = live[..., None]
        count = where.sum(axis=0)
        mean = values.sum(axis=0, dtype=np.float64, where=where) / np.maximum(count, 1)
        return cls(count, mean, np.square(values - mean).sum(axis=0, where=where))

    def __add__(self, other: Self) -> "Moments":
        # The pairwise update of Chan, Golub and LeVeque.
        count, shift = self.count + other.count, other.mean - self.mean
        share = other.count / np.maximum(count, 1)
        squares = self.squares + other.squares + shift**2 * self.count * share
        return Moments(count, self.mean + shift * share, squares)

    def statistics(self) -> Statistics:
        """What varies only by rounding gets a deviation of 1, so that it is not magnified."""
        deviation = np.sqrt(self.squares / np.maximum(self.count, 1))
        deviation[deviation <= 1e-6 * np.maximum(np.abs(self.mean), 1)] = 1
        return Statistics(self.mean.astype(np.float32), deviation.astype(np.float32))
