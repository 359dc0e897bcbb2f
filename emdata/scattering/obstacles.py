"""Find what stands in the way of a bundle: a few neighbouring pieces of one beam.

The first entries of `found` list the bundle's pieces, and the facets ahead of it follow them.
"""

from emdata.lanes import load_row, lowest_lane
from emdata.scattering.boxes import index_outlines, lanes_overlapping
from emdata.scattering.compiling import HUGE, Record, inline, whole
from emdata.scattering.frames import GRAZING, plane_depth, project
from emdata.scattering.polygons import (
    Box,
    Line,
    Polygon,
    area,
    border,
    bounds,
    copy,
    cut,
    extremes,
    grown,
    intersection,
    polygon_of,
    set_outline,
    steepness,
)
from emdata.scattering.scene import Geometry
from emdata.scattering.shadows import lead
from emdata.scattering.tree import Slab, search_tree
from emdata.scattering.vectors import dot, load, moved, scaled
from emdata.scattering.workspace import OBSTACLE_POINTS, SCRATCH, Workspace


@inline
def list_facets_ahead(
    geometry: Geometry, work: Workspace, beam: Record, box: Box, used: int
) -> int:
    """Add to `found` the facets that may lie ahead of a beam within a box. Returns their end."""
    h, v, direction = load(beam.h), load(beam.v), load(beam.direction)
    x, y = dot(load(beam.origin), h), dot(load(beam.origin), v)
    ahead = waist = direction, -HUGE, HUGE
    if beam.bounce:
        waist = _waist(work, beam, used)
        source = geometry.facets[beam.facet]
        side = 1.0 if dot(load(source.normal), direction) > 0.0 else -1.0
        level = side * source.offset + work.state[0].rounding
        ahead = scaled(load(source.normal), side), level, HUGE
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
def outline_obstacles(
    geometry: Geometry, work: Workspace, beam: Record, bundle: int, last: int
) -> None:
    """Make an obstacle of what each listed facet covers of each piece, and index them."""
    state = work.state[0]
    state.obstacles, state.obstacle_points = 0, OBSTACLE_POINTS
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
        if (abs(facing) > GRAZING) & (facet.plane != source_plane) & (index < facets):
            outline = project(
                geometry.corners, facet, beam, facing, work.points, state.fragment_points
            )
            box, depth = (
                grown(bounds(work.points, outline), -state.rounding),
                plane_depth(beam, facet),
            )
            near = extremes(work.points, outline, depth)[0]
            lanes = lanes_overlapping(work.bundle, whole(0), box) & ((1 << bundle) - 1)
            lanes &= load_row(work.stops, 0) > near
            while lanes:
                j, lanes = lowest_lane(lanes), lanes & (lanes - 1)
                piece, polygon = work.pieces[work.found[j]], outline
                if beam.bounce:
                    polygon = _in_path(work, piece, outline, depth, source_depth)
                if polygon[1]:
                    _add_obstacle(work, polygon, depth, facing, (index, facet.plane, j))
    index_outlines(work.outlines, state.obstacles, work.outline_index)


@inline
def _in_path(
    work: Workspace, piece: Record, outline: Polygon, depth: Line, source_depth: Line
) -> Polygon:
    """The part of a piece that a facet's outline covers, where the facet is beyond the source."""
    rounding = work.state[0].rounding
    polygon = intersection(work.points, polygon_of(piece), outline, rounding)
    if polygon[1]:
        beyond, slack = lead(source_depth, depth, rounding)
        polygon, _ = cut(work.points, polygon, beyond, slack, 2 * SCRATCH)
    return polygon


@inline
def _add_obstacle(
    work: Workspace, polygon: Polygon, depth: Line, facing: float, identity: tuple[int, int, int]
) -> None:
    """Store an obstacle, unless it is a sliver. Its identity is its facet, plane and piece."""
    state, points = work.state[0], work.points
    end = state.obstacle_points + polygon[1]
    state.full |= (state.obstacles == len(work.obstacles)) | (end > state.fragment_points)
    box, size = bounds(points, polygon), area(points, polygon)
    width, height = box[1] - box[0], box[3] - box[2]
    if state.full or size <= 4 * state.rounding * (width + height):
        return
    near, far = extremes(points, polygon, depth)
    set_outline(
        work.outlines[state.obstacles], copy(points, polygon, state.obstacle_points), box, near
    )
    obstacle = work.obstacles[state.obstacles]
    obstacle.a, obstacle.b, obstacle.c = depth
    obstacle.facet, obstacle.plane, obstacle.piece = identity
    obstacle.facing, obstacle.fill = facing, size / (width * height)
    state.obstacles, state.obstacle_points = state.obstacles + 1, end
    if polygon[0] >= state.piece_points:  # nothing was cut off, so the whole piece stops here
        margin = 1e3 * state.rounding / abs(facing)
        work.stops[obstacle.piece] = min(work.stops[obstacle.piece], far + margin)
