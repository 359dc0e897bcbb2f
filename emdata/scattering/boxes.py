"""Find the outlines whose boxes overlap another, eight at a time.

An *index* is a tree of nodes. A node is five rows of lanes: x0, x1, y0, y1 and the least depth.
Lane i of level 0 holds outline i, and lane i of a higher level bounds node i of the level below.
"""

import numpy as np

from emdata.lanes import LANES, append_lanes, load_row
from emdata.scattering.compiling import HUGE, inline, inner, whole
from emdata.scattering.polygons import Box, box_of, union
from emdata.scattering.workspace import NODE_ROWS

_BITS = 3  # of a lane's number


@inline
def set_box(rows: np.ndarray, node: int, lane: int, box: Box) -> None:
    for i in range(4):
        rows[np.uintp(node + i), np.uintp(lane)] = box[i]


@inline
def lanes_overlapping(rows: np.ndarray, node: int, box: Box) -> int:
    """A mask of a node's boxes that overlap another."""
    across = (load_row(rows, node) < box[1]) & (load_row(rows, node + 1) > box[0])
    return across & (load_row(rows, node + 2) < box[3]) & (load_row(rows, node + 3) > box[2])


@inline
def _node(level: int, number: int) -> int:
    """A node's first row. The levels interleave, so a small index touches little memory."""
    return NODE_ROWS * ((2 * number + 1) << level)


@inline
def _set_entry(index: np.ndarray, level: int, i: int, box: Box, near: float) -> None:
    node, lane = _node(level, i // LANES), i % LANES
    set_box(index, node, lane, box)
    index[np.uintp(node + 4), np.uintp(lane)] = near


@inner
def index_outlines(outlines: np.ndarray, count: int, index: np.ndarray) -> None:
    """Prepare `search_outlines`, for outlines listed with neighbours together."""
    level = whole(0)
    for i in range(count):
        _set_entry(index, level, i, box_of(outlines[i]), outlines[i].near)
    while count > LANES:
        nodes = (count + LANES - 1) // LANES
        for i in range(nodes):
            node, box, near = _node(level, i), (HUGE, -HUGE, HUGE, -HUGE), HUGE
            for lane in range(min(LANES, count - LANES * i)):
                entry = index[node:, lane]
                box, near = (
                    union(box, (entry[0], entry[1], entry[2], entry[3])),
                    min(near, entry[4]),
                )
            _set_entry(index, level + 1, i, box, near)
        level, count = level + 1, nodes


@inline
def search_outlines(
    index: np.ndarray, among: tuple[int, int], box: Box, far: float, found: np.ndarray
) -> tuple[int, int]:
    """List in order the outlines in a range that overlap the box and begin nearer than `far`.

    Returns where in `found` they are. The nodes on the way come before them, level by level.
    """
    first, last, top = among[0], among[1] - 1, 0
    if last < first:
        return 0, 0
    while (first ^ last) >> _BITS * (top + 1):
        top += 1
    found[0], start, end = first >> _BITS * (top + 1), 0, 1
    for level in range(top, -1, -1):
        parents, start = range(start, end), end
        for i in parents:
            number = whole(found[np.uintp(i)])
            node, base = _node(level, number), LANES * number
            low, high = (first >> _BITS * level) - base, (last >> _BITS * level) - base
            lanes = (2 << min(high, LANES)) - (1 << max(low, 0))  # those within the range
            lanes &= lanes_overlapping(index, node, box) & (load_row(index, node + 4) < far)
            end = append_lanes(found, end, base, lanes)
    return start, end
