"""Means, and their 95% intervals."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist, fmean, stdev

_UPPER = 0.975


@dataclass(frozen=True)
class Estimate:
    """A mean, and the ends of its interval if it has one."""

    mean: float
    low: float | None = None
    high: float | None = None


def over_seeds(values: Sequence[float], most: float = math.inf) -> Estimate:
    """Student's t interval, cut to what is possible: from 0 to `most`. One value has none."""
    mean, count = fmean(values), len(values)
    if count == 1:
        return Estimate(mean)

    from scipy.special import stdtrit

    half = float(stdtrit(count - 1, _UPPER)) * stdev(values) / math.sqrt(count)
    return Estimate(mean, max(mean - half, 0.0), min(mean + half, most))


def over_samples(share: float, samples: int) -> Estimate:
    """Wilson's score interval."""
    weight = NormalDist().inv_cdf(_UPPER) ** 2 / samples
    centre = (share + weight / 2) / (1 + weight)
    half = math.sqrt(weight * share * (1 - share) + weight**2 / 4) / (1 + weight)
    # At a share of 0 or 1, rounding could leave the share outside.
    return Estimate(share, max(min(centre - half, share), 0.0), min(max(centre + half, share), 1.0))
