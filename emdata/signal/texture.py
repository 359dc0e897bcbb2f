"""Clutter laws. A cell's *texture* τ is its clutter power relative to the mean."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.fft
from numpy import float32, int32, uint32
from numpy.typing import NDArray
from scipy import special

from emdata.errors import EmdataError
from emdata.jit import kernel
from emdata.options import choice, number

# Each law's default, least and greatest shape.
SHAPES = {"k": (2.0, 0.05, 1e6), "weibull": (1.5, 0.3, 100), "lognormal": (0.8, 0.01, 2)}
LAWS = ("k", "rayleigh", "weibull", "lognormal")

# A quantile table has 64 knots in each octave of tail probability, from 2⁻³³ up to a half.
_KNOT_SHIFT = 17
_FIRST_KNOT = int32(float32(2.0**-33).view(int32) >> _KNOT_SHIFT)
_KNOTS = 32 * 64 + 2


@dataclass(frozen=True)
class Clutter:
    """A law for clutter of unit mean power, along a profile of some length.

    K and Rayleigh clutter is √τ·z, with Gaussian speckle z. Weibull and log-normal laws
    describe the whole amplitude, so there the clutter is √τ with a uniform phase.
    """

    quantiles: NDArray[float32]  # of τ, for `texture`
    speckled: bool
    colour: NDArray[np.float64] | None  # the filter that correlates neighbouring cells

    @classmethod
    def of(cls, law: str, shape: float | None, cells: int, correlation_cells: float = 0) -> Self:
        """τ's correlation falls as exp(−distance/`correlation_cells`)."""
        tails = ((np.arange(_KNOTS, dtype=int32) + _FIRST_KNOT) << _KNOT_SHIFT).view(float32)
        scores = special.ndtri(tails.astype(np.float64))
        quantiles = texture_at(law, shape, np.concatenate([scores, -scores])).astype(float32)
        colour = _colour(law, shape, cells, correlation_cells) if correlation_cells else None
        return cls(quantiles, law in ("k", "rayleigh"), colour)

    def correlate(self, words: NDArray[uint32]) -> NDArray[uint32]:
        """Independent uniform words as correlated uniform words, by a Gaussian copula."""
        scores = special.ndtri((words + 0.5) / 2**32)
        scores = scipy.fft.irfft(scipy.fft.rfft(scores) * self.colour, words.shape[-1])
        return np.minimum(special.ndtr(scores) * 2**32, 2**32 - 1).astype(uint32)


def resolve_law(law: str, shape: float | None) -> tuple[str, float | None]:
    """A law's name and shape, checked, with the default filled in."""
    law = choice("clutter", law, LAWS)
    if law == "rayleigh":
        if shape is not None:
            raise EmdataError("Rayleigh clutter has no shape. Leave out --shape.")
        return law, None
    default, low, high = SHAPES[law]
    return law, default if shape is None else number("shape", shape, low, high)


@kernel(inline="always")
def texture(word: uint32, quantiles: NDArray[float32]) -> float32:
    """τ at the cumulative probability (word + ½)/2³², interpolated within the nearer tail."""
    upper = int32(int32(word) >> 31)  # all ones in the upper tail
    tail = (float32(int32(int32(word) ^ upper)) + float32(0.5)) * float32(2.0**-32)
    bits = float32(tail).view(np.int32)
    knot = uint32((bits >> _KNOT_SHIFT) - _FIRST_KNOT + (upper & _KNOTS))
    between = float32(int32(bits & (2**_KNOT_SHIFT - 1))) * float32(2.0**-_KNOT_SHIFT)
    return quantiles[knot] + between * (quantiles[knot + uint32(1)] - quantiles[knot])


def texture_at(law: str, shape: float | None, scores: np.ndarray) -> np.ndarray:
    """τ at the quantiles where a standard normal variable has the values `scores`."""
    if shape is None:
        return np.ones_like(scores)
    if law == "k":
        lower = special.gammaincinv(shape, special.ndtr(scores))
        return (
            np.where(scores < 0, lower, special.gammainccinv(shape, special.ndtr(-scores))) / shape
        )
    if law == "weibull":
        return (-special.log_ndtr(-scores)) ** (2 / shape) / math.gamma(1 + 2 / shape)
    return np.exp(2 * shape * scores - 2 * shape**2)


def _colour(law: str, shape: float | None, cells: int, length: float) -> NDArray[np.float64]:
    """The filter for Gaussian scores that gives τ itself an exponential correlation.

    Mapping scores to τ weakens a correlation ρ to Σ cₖ²ρᵏ/Σ cₖ², where cₖ are the map's
    coefficients in normalized Hermite polynomials. The scores get the ρ that makes up for it.
    """
    nodes, weights = special.roots_hermitenorm(80)
    orders = np.arange(1, 40)
    hermite = special.eval_hermitenorm(orders[:, None], nodes)
    shares = (hermite @ (weights * texture_at(law, shape, nodes))) ** 2 / special.factorial(orders)
    rho = np.linspace(0, 1, 2001)
    weakened = rho[:, None] ** orders @ shares / shares.sum()
    lags = np.minimum(np.arange(cells), cells - np.arange(cells))  # range wraps round
    correlation = np.interp(np.exp(-lags / length), weakened, rho)
    power = np.maximum(scipy.fft.fft(correlation).real, 0)
    return np.sqrt(power / power.mean())[: cells // 2 + 1]
