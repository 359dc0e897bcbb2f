"""Exact shadowing: the parts of a facet's outline that no nearer facet covers."""

import numpy as np

from emdata.lanes import LANES
from emdata.scattering.boxes import search_outlines
from emdata.scattering.compiling import HUGE, Record, inline, whole
from emdata.scattering.polygons import (
    Box,
    Line,
    Polygon,
    border,
    border_slack,
    bounds,
    box_of,
    copy,
    cut,
    cutting_sides,
    extremes,
    grown,
    next_side,
    overlaps,
    polygon_of,
    set_outline,
    split,
    steepness,
)
from emdata.scattering.workspace import MOST_CORNERS, SCRATCH, Workspace

_CROWD = 48
"""A fragment with more small obstacles than this is halved, which keeps the work near n log n."""

_HEADROOM = MOST_CORNERS // 2
"""One obstacle never cuts a fragment into more parts than this."""


@inline
def depth_of(obstacle: Record) -> Line:
    return obstacle.a, obstacle.b, obstacle.c


@inline
def lead(near: Line, far: Line, rounding: float) -> tuple[Line, float]:
    """How far one plane is in front of another, and the lead that counts as none."""
    slack = rounding * (1.0 + steepness(near) + steepness(far))
    return (far[0] - near[0], far[1] - near[1], far[2] - near[2]), slack


@inline
def keep_unshadowed(work: Workspace, target: int) -> None:
    """Add to the pieces the lit parts of obstacle `target`.

    Each fragment carries the list of obstacles that may still cover it, on the stack `found`.
    The obstacle that covers most of it goes first, and each part left over takes
    the rest of the list.
    """
    state, points, fragments = work.state[0], work.points, work.fragments
    polygon, last = polygon_of(work.outlines[target]), _list_blockers(work, target)
    if last == 0 and polygon[1] <= MOST_CORNERS // 4:
        _keep(work, polygon)
        return
    _set_fragment(fragments[0], copy(points, polygon, state.fragment_points), 0, last)
    waiting = 1
    while waiting and not state.full:
        waiting -= 1
        fragment = fragments[waiting]
        polygon, first = polygon_of(fragment), whole(fragment.last)
        if (
            waiting + _HEADROOM > len(fragments)
            or polygon[0] + _HEADROOM * SCRATCH > state.piece_points
            or 2 * first - fragment.first >= len(work.found)
        ):
            state.full = True
            break
        box = bounds(points, polygon)
        last, halving = _shortlist(work, fragment, grown(box, -state.rounding))
        if polygon[1] > MOST_CORNERS // 4:
            halving = _middle(box, box[1] - box[0] > box[3] - box[2])
        parts = -1
        if steepness(halving) > 0.0:
            parts = _halve(work, polygon, halving, waiting)
        while parts < 0 and last > first:
            last -= 1
            parts = _subtract(work, polygon, target, work.found[last], waiting)
        if parts < 0:
            _keep(work, polygon)
        for _ in range(parts):
            fragments[waiting].first, fragments[waiting].last = first, last
            waiting += 1


@inline
def _set_fragment(fragment: Record, polygon: Polygon, first: int, last: int) -> None:
    fragment.start, fragment.count = polygon
    fragment.first, fragment.last = first, last


@inline
def _keep(work: Workspace, polygon: Polygon) -> None:
    state = work.state[0]
    end = state.points + polygon[1] + LANES  # a polygon's points are read eight at a time
    if state.pieces == len(work.pieces) or end > len(work.points):
        state.full = True
        return
    kept = copy(work.points, polygon, state.points)
    set_outline(work.pieces[state.pieces], kept, bounds(work.points, kept), -HUGE)
    state.points += polygon[1]
    state.pieces += 1


@inline
def _list_blockers(work: Workspace, target: int) -> int:
    """List the obstacles that reach in front of the target's plane, over the polygon's box."""
    state, points, found = work.state[0], work.points, work.found
    if state.obstacles == 1:
        return 0
    own = work.obstacles[target]
    outline = work.outlines[target]
    polygon, box = polygon_of(outline), grown(box_of(outline), -state.rounding)
    far = extremes(points, polygon, depth_of(own))[1] + state.rounding / abs(own.facing)
    first, last = search_outlines(work.outline_index, (0, state.obstacles), box, far, found)
    kept = 0
    for i in range(first, last):
        index = found[i]
        other = work.obstacles[index]
        found[kept] = index
        if other.piece != own.piece:
            continue
        if other.plane == own.plane:  # of coincident facets, every beam meets the same one
            kept += other.facet < own.facet
        else:
            ahead, slack = lead(depth_of(other), depth_of(own), state.rounding)
            low, high = extremes(points, polygon_of(work.outlines[index]), ahead)
            kept += (high > slack) | ((low >= -slack) & (other.facet < own.facet))
    return kept


@inline
def _shortlist(work: Workspace, fragment: Record, box: Box) -> tuple[int, Line]:
    """Copy the obstacles that overlap the box above the fragment's list, the largest last.

    Returns the end of the new list, and a line to halve the fragment by, or zeros.
    """
    found = work.found
    last = best = whole(fragment.last)
    largest = widest = tallest = 0.0
    for i in range(fragment.first, fragment.last):
        index = found[i]
        outline = work.outlines[index]
        kept = overlaps(outline, box)
        width = (min(outline.x1, box[1]) - max(outline.x0, box[0])) * kept
        height = (min(outline.y1, box[3]) - max(outline.y0, box[2])) * kept
        cover = width * height * work.obstacles[index].fill
        best = last if cover > largest else best
        largest, widest, tallest = max(largest, cover), max(widest, width), max(tallest, height)
        found[np.uintp(last)] = index
        last += kept
    if last > best:
        found[best], found[last - 1] = found[last - 1], found[best]
    if last - fragment.last > _CROWD:
        across, up = widest / (box[1] - box[0]), tallest / (box[3] - box[2])
        if min(across, up) < 0.25:
            return last, _middle(box, across < up)
    return last, (0.0, 0.0, 0.0)


@inline
def _middle(box: Box, upright: bool) -> Line:
    if upright:
        return 1.0, 0.0, -(box[0] + box[1]) / 2
    return 0.0, 1.0, -(box[2] + box[3]) / 2


@inline
def _halve(work: Workspace, polygon: Polygon, line: Line, waiting: int) -> int:
    """Stack a polygon's two halves as fragments. Returns 2, or −1 if it will not divide."""
    start = polygon[0] + polygon[1]
    one, other = split(work.points, polygon, line, 0.0, 0, start)
    if min(one[1], other[1]) < 3 or max(one[1], other[1]) > max(polygon[1], 16):
        return -1
    _set_fragment(work.fragments[waiting], other, start, start)
    one = copy(work.points, one, start + other[1])
    _set_fragment(work.fragments[waiting + 1], one, start, start)
    return 2


@inline
def _subtract(work: Workspace, polygon: Polygon, target: int, blocker: int, waiting: int) -> int:
    """Stack as fragments the parts of a polygon that a blocker leaves lit.

    Returns their number, or −1 if it covers nothing, so that the polygon can stay whole.
    """
    points, rounding = work.points, work.state[0].rounding
    shadow = polygon_of(work.outlines[blocker])
    sides = cutting_sides(points, polygon, shadow, rounding)
    if not sides:
        return -1
    ahead, margin = lead(
        depth_of(work.obstacles[blocker]), depth_of(work.obstacles[target]), rounding
    )
    parts, free = 0, polygon[0] + polygon[1]
    # The blocker's sides cut first. Where it pierces the target, so does the line where they meet.
    i = -1
    while i < shadow[1]:
        i = next_side(sides, i + 1)
        if i < shadow[1]:
            line = border(points, shadow, i)
            slack = border_slack(line, rounding)
        elif extremes(points, shadow, ahead)[0] >= -margin:
            break
        else:
            line, slack = ahead, margin
        polygon, count = cut(points, polygon, line, slack, free)
        if polygon[1] == 0:
            return -1
        if count:
            _set_fragment(work.fragments[waiting + parts], (free, count), free, free)
            parts, free = parts + 1, free + count
    return parts
