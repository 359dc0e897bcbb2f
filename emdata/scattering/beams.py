"""Trace polygon beams from facet to facet."""

import numpy as np

from emdata.scattering.compiling import HUGE, Record, entry, inline, whole
from emdata.scattering.polygons import (
    Box,
    Line,
    Polygon,
    area,
    border,
    bounds,
    box_of,
    copy,
    cut,
    extremes,
    grown,
    index_outlines,
    intersection,
    overlaps,
    polygon_of,
    put,
    set_outline,
    steepness,
    union,
)
from emdata.scattering.scene import Geometry
from emdata.scattering.shadows import keep_unshadowed, lead
from emdata.scattering.tree import Slab, search_tree
from emdata.scattering.vectors import Vector, dot, load, minus, moved, scaled, store
from emdata.scattering.workspace import BLOCK, BUNDLE, OBSTACLE_POINTS, SCRATCH, Workspace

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
def sees(work: Workspace, view: int, facet: int, normal: Vector, leaving: float) -> bool:
    """Does a view see any of the side of a facet on which normal · direction has that sign?"""
    seen = work.seen[view, facet]
    return seen.last > seen.first and dot(normal, load(work.beams[view].direction)) * leaving < 0.0


@entry
def trace(geometry: Geometry, work: Workspace, first: int, last: int) -> None:
    """Follow the beams `first` to `last`. What each one lights joins the list as new beams."""
    state = work.state[0]
    for index in range(first, last):
        beam = work.beams[index]
        piece = whole(beam.first)
        while piece < beam.last and not state.full:
            piece, count, box = _bundle(work, piece, beam.last, beam.bounce > 0)
            end = _facets_ahead(geometry, work, beam, box, count) if count else 0
            worthwhile = beam.bounce == 0
            for i in range(count, end):
                worthwhile = worthwhile or _matters(geometry, work, beam, work.found[i])
            if worthwhile:
                _find_obstacles(geometry, work, beam, count, end)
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
            work.stops[count] = HUGE
            work.found[count], box = piece, union(box, box_of(work.pieces[piece]))
            count += 1
        piece += 1
    return piece, count, grown(box, -state.rounding)


@inline
def _facets_ahead(geometry: Geometry, work: Workspace, beam: Record, box: Box, used: int) -> int:
    """Add to `found` the facets that may lie ahead of a beam within a box. Returns their end."""
    h, v, direction = load(beam.h), load(beam.v), load(beam.direction)
    x, y = dot(load(beam.origin), h), dot(load(beam.origin), v)
    ahead = waist = direction, -HUGE, HUGE
    if beam.bounce:
        waist = _waist(work, beam, used)
        source = geometry.facets[beam.facet]
        side = 1.0 if dot(load(source.normal), direction) > 0.0 else -1.0
        ahead = (
            scaled(load(source.normal), side),
            side * source.offset + work.state[0].rounding,
            HUGE,
        )
    slabs = (h, x + box[0], x + box[1]), (v, y + box[2], y + box[3]), waist, ahead
    return used + search_tree(geometry.tree, slabs, scaled(direction, -1.0), work.found[used:])


@inline
def _waist(work: Workspace, beam: Record, bundle: int) -> Slab:
    """The slab round a bundle's pieces along their longest side, for a box fits a slant badly."""
    line, low, high = (0.0, 0.0, 0.0), HUGE, -HUGE
    for j in range(bundle):
        polygon = polygon_of(work.pieces[work.found[j]])
        for i in range(polygon[1]):
            side = border(work.points, polygon, i)
            line = side if steepness(side) > steepness(line) else line
    for j in range(bundle):
        least, most = extremes(work.points, polygon_of(work.pieces[work.found[j]]), line)
        low, high = min(low, least), max(high, most)
    axis = moved(scaled(load(beam.h), line[0]), load(beam.v), line[1])
    shift = dot(axis, load(beam.origin)) - line[2]
    return axis, low + shift, high + shift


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
def _find_obstacles(
    geometry: Geometry, work: Workspace, beam: Record, bundle: int, last: int
) -> None:
    """Outline what each facet covers of each piece. `found` lists the pieces, then the facets."""
    state, points = work.state[0], work.points
    state.obstacles, free = 0, OBSTACLE_POINTS
    source_plane, source_depth = -1, (0.0, 0.0, 0.0)
    if beam.bounce:
        source = geometry.facets[beam.facet]
        source_plane, source_depth = source.plane, plane_depth(beam, source)
    # Images matter only on the way in from the sea, where they stand for the ship's own shadow.
    facets = len(geometry.facets) if beam.sender and not beam.bounce else geometry.solid_facets
    for i in range(bundle, last):
        index = work.found[i]
        facet = geometry.facets[index]
        facing = dot(load(facet.normal), load(beam.direction))
        if not (abs(facing) > GRAZING) & (facet.plane != source_plane) & (index < facets):
            continue
        outline = _project(geometry.corners, facet, beam, facing, points, state.fragment_points)
        box, depth = grown(bounds(points, outline), -state.rounding), plane_depth(beam, facet)
        near = extremes(points, outline, depth)[0]
        for j in range(bundle):
            piece, polygon = work.pieces[work.found[j]], outline
            if not overlaps(piece, box) & (near < work.stops[j]):
                continue
            if beam.bounce:
                polygon = intersection(points, polygon_of(piece), outline, state.rounding)
                if polygon[1]:
                    beyond, slack = lead(source_depth, depth, state.rounding)
                    polygon, _ = cut(points, polygon, beyond, slack, 2 * SCRATCH)
            if polygon[1] and _add_outline(work, polygon, depth, free):
                obstacle = work.obstacles[state.obstacles]
                obstacle.a, obstacle.b, obstacle.c = depth
                obstacle.facet, obstacle.plane, obstacle.facing = index, facet.plane, facing
                obstacle.piece = j
                if polygon[0] == piece.start:  # the facet covers the whole piece
                    far = extremes(points, polygon, depth)[1] + 1e3 * state.rounding / abs(facing)
                    work.stops[j] = min(work.stops[j], far)
                state.obstacles, free = state.obstacles + 1, free + polygon[1]
    if state.obstacles > 2 * BLOCK:
        index_outlines(work.outlines, state.obstacles, work.outline_blocks)


@inline
def _add_outline(work: Workspace, polygon: Polygon, depth: Line, free: int) -> bool:
    """Store the next obstacle's outline with its points at `free`, unless it is a sliver."""
    state, points = work.state[0], work.points
    if state.obstacles == len(work.obstacles) or free + polygon[1] > state.fragment_points:
        state.full = True
        return False
    box, size = bounds(points, polygon), area(points, polygon)
    width, height = box[1] - box[0], box[3] - box[2]
    near = extremes(points, polygon, depth)[0]
    set_outline(work.outlines[state.obstacles], copy(points, polygon, free), box, near)
    work.obstacles[state.obstacles].fill = size / (width * height)
    return size > 4 * state.rounding * (width + height)


@inline
def _project(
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
            _reflect(beam, geometry.facets[facet], reflected)
            reflected.facet, reflected.first, reflected.last = facet, first, state.pieces
            if not beam.bounce:
                seen = work.seen[beam.sender, facet]
                seen.first, seen.last = first, state.pieces
            state.beams, first = state.beams + 1, state.pieces


@inline
def _reflect(beam: Record, facet: Record, reflected: Record) -> None:
    normal, origin = load(facet.normal), load(beam.origin)
    store(reflected.origin, moved(origin, normal, 2 * (facet.offset - dot(origin, normal))))
    store(reflected.h, _mirrored(load(beam.h), normal))
    store(reflected.v, _mirrored(load(beam.v), normal))
    store(reflected.direction, _mirrored(load(beam.direction), normal))
    reflected.bounce, reflected.sender = beam.bounce + 1, beam.sender


@inline
def _mirrored(a: Vector, normal: Vector) -> Vector:
    return moved(a, normal, -2 * dot(a, normal))
