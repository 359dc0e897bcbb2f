"""Trace polygon beams from facet to facet."""

from emdata.scattering.boxes import set_box
from emdata.scattering.compiling import HUGE, Record, entry, inline, whole
from emdata.scattering.frames import reflect
from emdata.scattering.obstacles import list_facets_ahead, outline_obstacles
from emdata.scattering.polygons import (
    Box,
    area,
    box_of,
    grown,
    polygon_of,
    union,
)
from emdata.scattering.scene import Geometry
from emdata.scattering.shadows import keep_unshadowed
from emdata.scattering.vectors import Vector, dot, load
from emdata.scattering.workspace import BUNDLE, Workspace


@entry
def trace(geometry: Geometry, work: Workspace, first: int, last: int) -> None:
    """Follow the beams `first` to `last`. What each one lights joins the list as new beams."""
    state = work.state[0]
    for index in range(first, last):
        beam = work.beams[index]
        piece = whole(beam.first)
        while piece < beam.last and not state.full:
            piece, count, box = _bundle(work, piece, beam.last, beam.bounce > 0)
            end = list_facets_ahead(geometry, work, beam, box, count) if count else 0
            worthwhile = beam.bounce == 0
            for i in range(count, end):
                worthwhile = worthwhile or _matters(geometry, work, beam, work.found[i])
            if worthwhile:
                outline_obstacles(geometry, work, beam, count, end)
                _light_obstacles(geometry, work, beam)


@inline
def _bundle(work: Workspace, piece: int, last: int, may_drop: bool) -> tuple[int, int, Box]:
    """List the next pieces worth tracing in `found`. Returns where it stopped, and their box."""
    state = work.state[0]
    count, box = 0, (HUGE, -HUGE, HUGE, -HUGE)
    while piece < last and count < BUNDLE:
        size = area(work.points, polygon_of(work.pieces[piece]))
        if may_drop and size < state.least_area:
            state.dropped_area += abs(size)
        else:
            set_box(work.bundle, whole(0), count, box_of(work.pieces[piece]))
            work.stops[count] = HUGE
            work.found[count], box = piece, union(box, box_of(work.pieces[piece]))
            count += 1
        piece += 1
    return piece, count, grown(box, -state.rounding)


@inline
def sees(work: Workspace, view: int, facet: int, normal: Vector, leaving: float) -> bool:
    """Does a view see any of the side of a facet on which normal · direction has that sign?"""
    seen = work.seen[view, facet]
    return seen.last > seen.first and dot(normal, load(work.beams[view].direction)) * leaving < 0.0


@inline
def _matters(geometry: Geometry, work: Workspace, beam: Record, index: int) -> bool:
    """Is it worth lighting a facet? The last bounce matters only where a receiver sees it."""
    state = work.state[0]
    if index >= geometry.solid_facets:
        return False
    if beam.bounce == 0 or beam.bounce + 1 < state.bounces:
        return True
    normal, seen = load(geometry.facets[index].normal), False
    for view in range(state.views):
        seen |= sees(work, view, index, normal, -dot(normal, load(beam.direction)))
    return seen


@inline
def _light_obstacles(geometry: Geometry, work: Workspace, beam: Record) -> None:
    """Make a reflected beam of the lit parts of each facet's obstacles."""
    state = work.state[0]
    first = state.pieces
    for target in range(state.obstacles):
        facet = work.obstacles[target].facet
        reached = work.outlines[target].near < work.stops[work.obstacles[target].piece]
        if reached and _matters(geometry, work, beam, facet):
            keep_unshadowed(work, target)
        more = target + 1 < state.obstacles and work.obstacles[target + 1].facet == facet
        if state.pieces > first and not more:
            reflected = work.beams[state.beams]
            reflect(beam, geometry.facets[facet], reflected)
            reflected.facet, reflected.first, reflected.last = facet, first, state.pieces
            if not beam.bounce:
                seen = work.seen[beam.sender, facet]
                seen.first, seen.last = first, state.pieces
            state.beams, first = state.beams + 1, state.pieces
