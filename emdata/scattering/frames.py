"""Facets as a beam sees them: x and y across it, and depth along it."""

import numpy as np

from emdata.scattering.compiling import Record, inline, whole
from emdata.scattering.polygons import (
    Line,
    Polygon,
    put,
)
from emdata.scattering.vectors import Vector, dot, load, minus, moved, store

GRAZING = 1e-7
"""A facet at a smaller angle to a beam than this, in radians, is edge-on and takes no part."""


@inline
def across(beam: Record, point: Vector) -> tuple[float, float]:
    """A point's x and y in a beam's frame."""
    offset = minus(point, load(beam.origin))
    return dot(offset, load(beam.h)), dot(offset, load(beam.v))


@inline
def plane_depth(beam: Record, facet: Record) -> Line:
    """The depth of a facet's plane along a beam, as a function of x and y."""
    normal = load(facet.normal)
    scale = -1.0 / dot(normal, load(beam.direction))
    height = dot(normal, load(beam.origin)) - facet.offset
    return dot(normal, load(beam.h)) * scale, dot(normal, load(beam.v)) * scale, height * scale


@inline
def project(
    corners: np.ndarray, facet: Record, beam: Record, facing: float, points: np.ndarray, start: int
) -> Polygon:
    """Write a facet's outline, anticlockwise in a frame whose handedness flips at each bounce."""
    count = whole(facet.count)
    forward = (facing > 0.0) == (beam.bounce % 2 == 0)
    for i in range(count):
        x, y = across(beam, load(corners[np.uintp(facet.start + i)]))
        put(points, start + (i if forward else count - 1 - i), x, y)
    return start, count


@inline
def reflect(beam: Record, facet: Record, reflected: Record) -> None:
    normal, origin = load(facet.normal), load(beam.origin)
    store(reflected.origin, moved(origin, normal, 2 * (facet.offset - dot(origin, normal))))
    store(reflected.h, _mirrored(load(beam.h), normal))
    store(reflected.v, _mirrored(load(beam.v), normal))
    store(reflected.direction, _mirrored(load(beam.direction), normal))
    reflected.bounce, reflected.sender = beam.bounce + 1, beam.sender


@inline
def _mirrored(a: Vector, normal: Vector) -> Vector:
    return moved(a, normal, -2 * dot(a, normal))
