"""Single-precision logarithm, sine and cosine that a compiled loop can vectorize.

A call into the C library would keep the loops over range cells scalar, and several times slower.
"""

import math

import numpy as np
from numpy import float32, int32

from emdata.jit import kernel

_SQRT_HALF_BITS = int32(float32(math.sqrt(0.5)).view(int32))


@kernel(inline="always")
def log(x: float32) -> float32:
    """ln x for a positive, normal x = 2ᵉ·m, by the series of 2·artanh((m − 1)/(m + 1))."""
    bits = float32(x).view(np.int32)
    exponent = int32(int32(bits - _SQRT_HALF_BITS) >> 23)
    m = int32(bits - (exponent << 23)).view(np.float32)
    t = (m - float32(1)) / (m + float32(1))
    u = t * t
    series = float32(2) + u * (
        float32(2 / 3) + u * (float32(2 / 5) + u * (float32(2 / 7) + u * float32(2 / 9)))
    )
    return float32(exponent) * float32(math.log(2)) + t * series


@kernel(inline="always")
def unit_phasor(word: np.uint32) -> tuple[float32, float32]:
    """Cosine and sine of `word`/2³² turns: Taylor series of half the angle, then doubled."""
    x = float32(int32(word)) * float32(math.pi / 2**32)
    u = x * x
    sine, cosine = float32(-1 / 39916800), float32(1 / 479001600)
    for term in (1 / 362880, -1 / 5040, 1 / 120, -1 / 6, 1.0):
        sine = sine * u + float32(term)
    for term in (-1 / 3628800, 1 / 40320, -1 / 720, 1 / 24, -1 / 2, 1.0):
        cosine = cosine * u + float32(term)
    sine *= x
    return (cosine - sine) * (cosine + sine), float32(2) * sine * cosine
