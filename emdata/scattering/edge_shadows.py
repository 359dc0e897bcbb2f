"""The stretches of each wedge that the radar sees."""

import numpy as np

from emdata.scattering.boxes import search_outlines
from emdata.scattering.compiling import Record, entry, inline
from emdata.scattering.frames import across
from emdata.scattering.polygons import (
    border,
    border_slack,
    grown,
    polygon_of,
    value,
)
from emdata.scattering.scene import FLATNESS, Geometry
from emdata.scattering.shadows import depth_of
from emdata.scattering.vectors import Vector, cross, dot, load, moved, narrowed
from emdata.scattering.workspace import Workspace

END_ON = 1e-6
"""An edge at a smaller angle to the look, in radians, is left out. Its echo tends to zero."""

_ALONG_FACE = 1e-3
"""A look within this angle of a wedge's face may find the edge just on a shadow's border."""


@entry
def find_spans(geometry: Geometry, work: Workspace, view: int) -> None:
    """List the spans that a view sees, by wedge. Call it straight after tracing that view.

    An edge is tested a hair's breadth out in the air, clear of its own faces. Seen exactly along
    a face, it can be lit from one side of the look and dark from the other. It is then tested in
    place as well, and each test counts for half.
    """
    radar, hair = work.beams[view], FLATNESS * geometry.radius
    direction = load(radar.direction)
    for index in range(len(geometry.wedges)):
        wedge = geometry.wedges[index]
        tangent = load(wedge.tangent)
        sideways = cross(direction, tangent)
        sine = np.sqrt(dot(sideways, sideways))
        # The heights of the radar above the planes of the two faces.
        one, other = -dot(sideways, load(wedge.face)), dot(sideways, load(wedge.other_face))
        if sine < END_ON or max(one, other) < -_ALONG_FACE * sine:
            continue
        tests = 2 if min(abs(one), abs(other)) < _ALONG_FACE * sine else 1
        for test in range(tests):
            start = moved(load(wedge.start), load(wedge.outward), 0.0 if test else 2 * hair)
            end = moved(start, tangent, wedge.length)
            first = work.state[0].spans
            _add_lit_spans(work, _in_view(radar, start), _in_view(radar, end), hair / 2)
            for i in range(first, work.state[0].spans):
                work.spans[i].wedge, work.spans[i].weight = index, 1.0 / tests


@inline
def _in_view(radar: Record, point: Vector) -> Vector:
    x, y = across(radar, point)
    return x, y, dot(point, load(radar.direction))


@inline
def _add_lit_spans(work: Workspace, p: Vector, q: Vector, margin: float) -> None:
    """Add the lit spans of the line between two points, given as (x, y, depth)."""
    state, spans = work.state[0], work.spans
    box = grown((min(p[0], q[0]), max(p[0], q[0]), min(p[1], q[1]), max(p[1], q[1])), margin)
    among, far = (0, state.obstacles), max(p[2], q[2])
    start, end = search_outlines(work.outline_index, among, box, far, work.found)
    first = state.spans
    if first + (end - start) + 2 > len(spans):
        state.full = True
        return
    spans[first].low, spans[first].high = 0.0, 1.0
    last = first + 1
    for i in range(start, end):
        low, high = _shadowed(work, work.found[i], p, q, margin)
        if low < high:
            last = _remove(spans, first, last, low, high)
            if last == first:
                break
    state.spans = last


@inline
def _shadowed(
    work: Workspace, index: int, p: Vector, q: Vector, margin: float
) -> tuple[float, float]:
    """The stretch of a line over an obstacle or its border, and a margin behind its plane."""
    obstacle, shadow = work.obstacles[index], polygon_of(work.outlines[index])
    depth, clearance = depth_of(obstacle), margin / abs(obstacle.facing)
    behind_p = p[2] - value(depth, p[0], p[1]) - clearance
    behind_q = q[2] - value(depth, q[0], q[1]) - clearance
    low, high = narrowed(0.0, 1.0, behind_p, behind_q)
    for i in range(shadow[1]):
        if low >= high:
            break
        line = border(work.points, shadow, i)
        slack = border_slack(line, work.state[0].rounding)
        inside_p, inside_q = value(line, p[0], p[1]) + slack, value(line, q[0], q[1]) + slack
        low, high = narrowed(low, high, inside_p, inside_q)
    return low, high


@inline
def _remove(spans: np.ndarray, first: int, last: int, low: float, high: float) -> int:
    """Take a stretch out of the spans `first` to `last`. Returns their new end."""
    for i in range(last - 1, first - 1, -1):
        span = spans[i]
        if span.high <= low or span.low >= high:
            continue
        if span.low < low:
            if span.high > high:
                spans[last].low, spans[last].high = high, span.high
                last += 1
            span.high = low
        elif span.high > high:
            span.low = high
        else:
            last -= 1
            span.low, span.high = spans[last].low, spans[last].high
    return last
