"""Three-vectors as tuples, which kernels keep in registers."""

import math
from typing import TypeAlias

import numpy as np

from emdata.scattering.compiling import inline

Vector: TypeAlias = tuple[float, float, float]

VECTOR = (np.float64, (3,))
"""The type of a record's field that holds a vector."""


@inline
def load(row: np.ndarray) -> Vector:
    return row[0], row[1], row[2]


@inline
def store(row: np.ndarray, a: Vector) -> None:
    row[0], row[1], row[2] = a


@inline
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inline
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inline
def minus(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inline
def scaled(a: Vector, factor: float) -> Vector:
    return a[0] * factor, a[1] * factor, a[2] * factor


@inline
def moved(a: Vector, direction: Vector, distance: float) -> Vector:
    """a + distance · direction"""
    x, y, z = direction
    return a[0] + distance * x, a[1] + distance * y, a[2] + distance * z


@inline
def length(a: Vector) -> float:
    return math.sqrt(dot(a, a))


@inline
def narrowed(low: float, high: float, at_0: float, at_1: float) -> tuple[float, float]:
    """The part of [low, high] where a linear function, given at 0 and at 1, is positive.

    The interval lies within [0, 1]. An empty one has low ≥ high.
    """
    root = at_0 / (at_0 - at_1)
    if at_0 <= 0.0:
        low = max(low, root) if at_1 > 0.0 else 1.0
    elif at_1 < 0.0:
        high = min(high, root)
    return low, high
