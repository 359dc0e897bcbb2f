"""Trace polygon beams from facet to facet."""

import numpy as np

from emdata.scattering.compiling import HUGE, Record, entry, inline
from emdata.scattering.polygons import (
    Box,
    Line,
    Polygon,
    area,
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
    union,
)
from emdata.scattering.scene import Geometry
from emdata.scattering.shadows import keep_unshadowed, lead
from emdata.scattering.tree import search_tree
from emdata.scattering.vectors import Vector, dot, load, minus, moved, store
from emdata.scattering.workspace import BLOCK, OBSTACLE_POINTS, SCRATCH, Workspace

GRAZING = 1e-7
"""A facet at a smaller angle to a beam than this, in radians, is edge-on and takes no part."""

_BUNDLE = 16
"""This many neighbouring pieces of one beam share one search for obstacles."""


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
        piece = np.int64(beam.first)
        while piece < beam.last and not state.full:
            piece, count, box = _bundle(work, piece, beam.last, beam.bounce > 0)
            if count:
                _find_obstacles(geometry, work, beam, box, count)
                _light_obstacles(geometry, work, beam, count)


@inline
def _bundle(work: Workspace, piece: int, last: int, may_drop: bool) -> tuple[int, int, Box]:
    """List the next pieces worth tracing in `found`. Returns where it stopped, and their box."""
    state = work.state[0]
    count, box = 0, (HUGE, -HUGE, HUGE, -HUGE)
    while piece < last and count < _BUNDLE:
        size = area(work.points, polygon_of(work.pieces[piece]))
        if may_drop and size < state.least_area:
            state.dropped_area += abs(size)
        else:
            work.found[count], box = piece, union(box, box_of(work.pieces[piece]))
            count += 1
        piece += 1
    return piece, count, grown(box, -state.rounding)


@inline
def _find_obstacles(geometry: Geometry, work: Workspace, beam: Record, box: Box, used: int) -> None:
    """Outline the facets that lie ahead of a beam and face it, within a box."""
    state, points, found = work.state[0], work.points, work.found[used:]
    h, v, direction = load(beam.h), load(beam.v), load(beam.direction)
    x, y = dot(load(beam.origin), h), dot(load(beam.origin), v)
    ahead, source_plane, source_depth = (direction, -HUGE, HUGE), -1, (0.0, 0.0, 0.0)
    if beam.bounce:
        source = geometry.facets[beam.facet]
        normal, source_plane = load(source.normal), source.plane
        source_depth = plane_depth(beam, source)
        if dot(normal, direction) > 0.0:
            ahead = normal, source.offset + state.rounding, HUGE
        else:
            ahead = normal, -HUGE, source.offset - state.rounding
    sideways, upward = (h, x + box[0], x + box[1]), (v, y + box[2], y + box[3])
    # Images matter only on the way in from the sea, where they stand for the ship's own shadow.
    facets = len(geometry.facets) if beam.sender and not beam.bounce else geometry.solid_facets
    count, free = 0, OBSTACLE_POINTS
    for i in range(search_tree(geometry.tree, sideways, upward, ahead, found)):
        facet = geometry.facets[found[i]]
        facing = dot(load(facet.normal), direction)
        faces_beam = (facing < -GRAZING) | ((facing > GRAZING) & facet.two_sided)
        if not faces_beam & (facet.plane != source_plane) & (found[i] < facets):
            continue
        polygon = _project(geometry.corners, facet, beam, facing, points, free)
        depth = plane_depth(beam, facet)
        if beam.bounce:
            beyond, slack = lead(source_depth, depth, state.rounding)
            polygon, _ = cut(points, polygon, beyond, slack, 2 * SCRATCH)
            if polygon[1] == 0:
                continue
            if polygon[0] != free:
                polygon = copy(points, polygon, free)
        outline, extent = work.outlines[count], bounds(points, polygon)
        set_outline(outline, polygon, extent, extremes(points, polygon, depth)[0])
        size = area(points, polygon)
        width, height = extent[1] - extent[0], extent[3] - extent[2]
        if overlaps(outline, box) & (size > 4 * state.rounding * (width + height)):
            obstacle = work.obstacles[count]
            obstacle.a, obstacle.b, obstacle.c = depth
            obstacle.facet, obstacle.plane, obstacle.facing = found[i], facet.plane, facing
            obstacle.fill = size / (width * height)
            count, free = count + 1, free + polygon[1]
    state.obstacles = count
    if count > 2 * BLOCK:
        index_outlines(work.outlines, count, work.outline_blocks)


@inline
def _project(
    corners: np.ndarray, facet: Record, beam: Record, facing: float, points: np.ndarray, start: int
) -> Polygon:
    """Write a facet's outline, anticlockwise in a frame whose handedness flips at each bounce."""
    count = np.int64(facet.count)
    forward = (facing > 0.0) == (beam.bounce % 2 == 0)
    for i in range(count):
        x, y = across(beam, load(corners[np.uintp(facet.start + i)]))
        put(points, start + (i if forward else count - 1 - i), x, y)
    return start, count


@inline
def _light_obstacles(geometry: Geometry, work: Workspace, beam: Record, count: int) -> None:
    """Make a reflected beam of what the first `count` pieces in `found` light on each obstacle."""
    state = work.state[0]
    for target in range(state.obstacles):
        obstacle, outline = work.obstacles[target], work.outlines[target]
        if obstacle.facet >= geometry.solid_facets:
            continue
        facet = geometry.facets[obstacle.facet]
        if beam.bounce and beam.bounce + 1 == state.bounces:
            wanted = False  # the last bounce matters only where a receiver sees it
            for view in range(state.views):
                wanted |= sees(work, view, obstacle.facet, load(facet.normal), -obstacle.facing)
            if not wanted:
                continue
        first, box = state.pieces, grown(box_of(outline), -state.rounding)
        for i in range(count):
            piece = work.pieces[work.found[i]]
            if overlaps(piece, box):
                lit = polygon_of(outline)
                if beam.bounce:
                    lit = intersection(work.points, polygon_of(piece), lit, state.rounding)
                if lit[1]:
                    keep_unshadowed(work, target, lit, count)
        if state.pieces > first:
            reflected = work.beams[state.beams]
            state.beams += 1
            _reflect(beam, facet, reflected)
            reflected.facet, reflected.first, reflected.last = obstacle.facet, first, state.pieces
            if not beam.bounce:
                seen = work.seen[beam.sender, obstacle.facet]
                seen.first, seen.last = first, state.pieces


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
