"""What the current 2 n × H on each lit piece sends to the radar."""

import numpy as np

from emdata.scattering.beams import sees
from emdata.scattering.boxes import index_outlines, search_outlines
from emdata.scattering.compiling import HUGE, Record, entry, inline, whole
from emdata.scattering.echoes import Matrix, add_polygon, fade_in, has_room
from emdata.scattering.frames import across, plane_depth
from emdata.scattering.polygons import (
    Line,
    Polygon,
    bounds,
    get,
    grown,
    intersection,
    polygon_of,
    put,
    value,
)
from emdata.scattering.scene import Geometry
from emdata.scattering.vectors import Vector, dot, load, moved, scaled
from emdata.scattering.workspace import Workspace

_FADE = np.radians(0.1)
"""A reflected beam's echo fades within this angle of grazing, as the reverse path's does."""


@entry
def radiate(geometry: Geometry, work: Workspace, seen_pieces: int) -> None:
    """Add the echoes of every beam's pieces, from the parts of them that each view sees.

    Those parts are the first `seen_pieces` pieces, which the views themselves lit.
    """
    state = work.state[0]
    index_outlines(work.pieces, seen_pieces, work.piece_index)
    for index in range(state.views, state.beams):
        beam = work.beams[index]
        facet = geometry.facets[beam.facet]
        normal = load(facet.normal)
        for view in range(state.views):
            if sees(work, view, beam.facet, normal, dot(normal, load(beam.direction))):
                _radiate_beam(work, beam, facet, view)


@inline
def _radiate_beam(work: Workspace, beam: Record, facet: Record, view: int) -> None:
    state, points, radar = work.state[0], work.points, work.beams[view]
    matrix, path = _coupling(beam, load(facet.normal), radar), _path(beam, facet, radar)
    route = 2 * beam.sender + view
    if beam.bounce == 1 and beam.sender == view:
        for piece in range(beam.first, beam.last):
            if has_room(state, work.echoes):
                polygon = polygon_of(work.pieces[piece])
                add_polygon(state, work.echoes, points, polygon, path, matrix, route)
        return
    to_x, to_y = _transfer(beam, facet, radar)
    seen = work.seen[view, beam.facet]
    among = whole(seen.first), whole(seen.last)
    for piece in range(beam.first, beam.last):
        lit = _mapped(points, polygon_of(work.pieces[piece]), to_x, to_y, state.fragment_points)
        box = grown(bounds(points, lit), -state.rounding)
        first, last = search_outlines(work.piece_index, among, box, HUGE, work.found)
        for i in range(first, last):
            window = polygon_of(work.pieces[work.found[i]])
            polygon = intersection(points, lit, window, state.rounding)
            if polygon[1] and has_room(state, work.echoes):
                add_polygon(state, work.echoes, points, polygon, path, matrix, route)


@inline
def _coupling(beam: Record, normal: Vector, radar: Record) -> Matrix:
    """ê · (n × H) for each pair of polarizations, for each unit of area that the radar sees.

    The reflected wave has the same tangential H as the incident one, so it gives the current.
    """
    direction = load(beam.direction)
    # The lit side's normal points at the radar, which settles its sign.
    scale = (1.0 if beam.bounce % 2 else -1.0) / dot(normal, load(radar.direction))
    if beam.bounce > 1:
        grazing = min(abs(dot(normal, direction)), abs(dot(normal, load(radar.direction))))
        scale *= fade_in(grazing / _FADE)
    from_h = scaled(_current(normal, direction, load(beam.h)), scale)
    from_v = scaled(_current(normal, direction, load(beam.v)), scale)
    h, v = load(radar.h), load(radar.v)
    return dot(h, from_h), dot(h, from_v), dot(v, from_h), dot(v, from_v)


@inline
def _current(normal: Vector, direction: Vector, field: Vector) -> Vector:
    """n × (d × E)"""
    return moved(scaled(direction, dot(normal, field)), field, -dot(normal, direction))


@inline
def _on_facet(beam: Record, facet: Record) -> tuple[Vector, Vector, Vector]:
    """The point of a facet's plane at (x, y) across a beam is x·first + y·second + third."""
    a, b, c = plane_depth(beam, facet)
    direction = load(beam.direction)
    return (
        moved(load(beam.h), direction, a),
        moved(load(beam.v), direction, b),
        moved(load(beam.origin), direction, c),
    )


@inline
def _path(beam: Record, facet: Record, radar: Record) -> Line:
    """The path out along the beam and back to the radar, as a function of the radar's x and y."""
    per_x, per_y, base = _on_facet(radar, facet)
    out, back = load(beam.direction), load(radar.direction)
    both = moved(out, back, 1.0)
    return dot(both, per_x), dot(both, per_y), dot(both, base) - dot(out, load(beam.origin))


@inline
def _transfer(beam: Record, facet: Record, radar: Record) -> tuple[Line, Line]:
    """The radar's x and y of a point on a facet, as functions of the beam's."""
    per_x, per_y, base = _on_facet(beam, facet)
    h, v = load(radar.h), load(radar.v)
    x, y = across(radar, base)
    return (dot(per_x, h), dot(per_y, h), x), (dot(per_x, v), dot(per_y, v), y)


@inline
def _mapped(points: np.ndarray, polygon: Polygon, to_x: Line, to_y: Line, to: int) -> Polygon:
    start, count = polygon
    forward = to_x[0] * to_y[1] > to_x[1] * to_y[0]
    for i in range(count):
        x, y = get(points, start + (i if forward else count - 1 - i))
        put(points, to + i, value(to_x, x, y), value(to_y, x, y))
    return to, count
