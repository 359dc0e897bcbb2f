"""Integrals of exp(−jk·path) over polygons and lines, as sums over their corners.

Where the path is linear in position, such an integral is a divided difference of the exponential
at the corners. Its weights do not depend on k, so one list of echoes serves every frequency.
"""

from typing import TypeAlias

import numpy as np

from emdata.scattering.compiling import Record, inline, inner
from emdata.scattering.polygons import Line, Polygon, extremes, get, value
from emdata.scattering.workspace import SCRATCH

Matrix: TypeAlias = tuple[float, float, float, float]
"""HH, HV, VH, VV: receive, then transmit."""

# Equal paths would divide by zero, so they are spread by these phases, in radians at the highest
# frequency. The errors of spreading and of rounding are then each a few parts in a million.
_LINE_SPREAD = 1e-3
_AREA_SPREAD = 1e-2


@inline
def fade_in(share: float) -> float:
    """A smooth step from 0 to 1, for an echo that would otherwise switch on all at once."""
    share = min(share, 1.0)
    return share * share * (3.0 - 2.0 * share)


@inline
def has_room(state: Record, echoes: np.ndarray) -> bool:
    """Is there room for one more polygon's echoes? Marks the workspace as full if not."""
    state.full |= state.echoes + 2 * SCRATCH > len(echoes)
    return not state.full


@inline
def _add(
    state: Record, echoes: np.ndarray, path: float, size: float, matrix: Matrix, route: int
) -> None:
    echo = echoes[np.uintp(state.echoes)]
    echo.path, echo.route = path, route
    echo.weights[0], echo.weights[1] = size * matrix[0], size * matrix[1]
    echo.weights[2], echo.weights[3] = size * matrix[2], size * matrix[3]
    state.echoes += 1


@inline
def add_line(
    state: Record,
    echoes: np.ndarray,
    paths: tuple[float, float],
    size: float,
    matrix: Matrix,
    route: int,
) -> None:
    """Add size · matrix · (the mean of exp(−jk·path) between two paths) / √π to s."""
    middle = (paths[0] + paths[1]) / 2
    spread = max(abs(paths[1] - paths[0]), _LINE_SPREAD / state.wavenumber)
    _add(state, echoes, middle + spread / 2, size / spread, matrix, route)
    _add(state, echoes, middle - spread / 2, -size / spread, matrix, route)


@inner
def add_polygon(
    state: Record,
    echoes: np.ndarray,
    points: np.ndarray,
    polygon: Polygon,
    path: Line,
    matrix: Matrix,
    route: int,
) -> None:
    """Add −jk/√π · matrix · ∬ exp(−jk·path) dx dy to s.

    The divergence theorem turns the integral into one along each side (Gordon, 1975).
    Neighbouring sides share the echo of their corner.
    """
    low, high = extremes(points, polygon, path)
    if (high - low) * state.wavenumber < _AREA_SPREAD:
        _add_specular(state, echoes, points, polygon, path, matrix, route)
        return
    start, count = polygon
    scale = 1.0 / (path[0] ** 2 + path[1] ** 2)
    px, py = get(points, start + count - 1)
    before = value(path, px, py)
    first = previous = 0.0
    for i in range(count):
        x, y = get(points, start + i)
        here, size = value(path, x, y), (path[0] * (y - py) - path[1] * (x - px)) * scale
        slope = 0.0
        if abs(here - before) * state.wavenumber < _LINE_SPREAD:
            add_line(state, echoes, (before, here), size, matrix, route)
        else:
            slope = size / (here - before)
        if i:
            _add(state, echoes, before, previous - slope, matrix, route)
        else:
            first = slope
        px, py, before, previous = x, y, here, slope
    _add(state, echoes, before, previous - first, matrix, route)


@inline
def _add_specular(
    state: Record,
    echoes: np.ndarray,
    points: np.ndarray,
    polygon: Polygon,
    path: Line,
    matrix: Matrix,
    route: int,
) -> None:
    """A polygon all in phase is its area at its centroid: a second difference gives the k²."""
    start, count = polygon
    x0, y0 = get(points, start)
    total = moment = px = py = 0.0
    for i in range(start + 1, start + count):
        x, y = get(points, i)
        x, y = x - x0, y - y0
        triangle = abs(px * y - py * x) / 2
        total += triangle
        moment += triangle * (path[0] * (px + x) + path[1] * (py + y)) / 3
        px, py = x, y
    if total > 0.0:
        centre, step = value(path, x0, y0) + moment / total, _AREA_SPREAD / 2 / state.wavenumber
        for offset, weight in ((-step, 1.0), (0.0, -2.0), (step, 1.0)):
            _add(state, echoes, centre + offset, weight * total / step**2, matrix, route)
