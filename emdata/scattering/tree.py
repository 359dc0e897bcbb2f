"""A bounding-volume hierarchy, eight children to a node: which facets can lie inside a prism?"""

from typing import NamedTuple, TypeAlias

import numpy as np

from emdata.lanes import LANES, load_row, lowest_lane
from emdata.scattering.compiling import HUGE, entry, inline, inner, whole
from emdata.scattering.vectors import Vector, dot, load

Slab: TypeAlias = tuple[Vector, float, float]
"""The points p with low < axis · p < high, as (axis, low, high)."""

_ROWS = 12


class Tree(NamedTuple):
    """Each node has twelve rows, with a lane for each child.

    They are the centre and half-sizes of the child's box, then of the box round its normals.
    A child is another node's number, or ~i for item i.
    """

    rows: np.ndarray
    children: np.ndarray


def build_tree(polygons: np.ndarray, normals: np.ndarray | None = None) -> Tree:
    """The tree over n ≥ 1 polygons, given as (n, corners, 3), with (n, sides, 3) normals."""
    count = len(polygons)
    if normals is None:
        normals = np.broadcast_to([[1.0] * 3, [-1.0] * 3], (count, 2, 3))
    parts = (polygons.min(axis=1), polygons.max(axis=1), normals.min(axis=1), normals.max(axis=1))
    tree = Tree(np.zeros((count * _ROWS, LANES)), np.zeros((count, LANES), np.int32))
    ranges, groups = np.zeros((count, 2), np.int64), np.zeros(LANES, _GROUP)
    ranges[0] = 0, count
    nodes = _build(np.hstack(parts), np.arange(count), ranges, groups, tree)
    return Tree(tree.rows[: nodes * _ROWS].copy(), tree.children[:nodes].copy())


def search_space(items: int) -> np.ndarray:
    """Room for what a search finds, and for the nodes that it has yet to visit."""
    return np.empty(2 * items + LANES, np.int32)


# Items `first` to `last` in the order so far, and the range of each of their twelve coordinates.
_GROUP = np.dtype([("first", "i8"), ("last", "i8"), ("low", "f8", _ROWS), ("high", "f8", _ROWS)])


@entry
def _build(
    boxes: np.ndarray, order: np.ndarray, ranges: np.ndarray, groups: np.ndarray, tree: Tree
) -> int:
    """Divide each node's items by halving the widest group seven times. Returns the node count.

    A box is a point in six dimensions, so a long deck soon parts from the small things on it.
    """
    node, nodes = 0, 1
    while node < nodes:
        _measure(boxes, order, groups, whole(0), ranges[node, 0], ranges[node, 1])
        used = whole(1)
        while used < LANES and _halve_widest(boxes, order, groups, used):
            used += 1
        for lane in range(LANES):
            group = groups[lane]
            for row in (0, 1, 2, 6, 7, 8):
                low, high = group.low[row], group.high[row + 3]
                tree.rows[_ROWS * node + row, lane] = (low + high) / 2
                tree.rows[_ROWS * node + row + 3, lane] = (high - low) / 2 if lane < used else -HUGE
            if lane < used and group.last - group.first > 1:
                ranges[nodes, 0], ranges[nodes, 1] = group.first, group.last
                tree.children[node, lane] = nodes
                nodes += 1
            else:
                tree.children[node, lane] = ~order[group.first]
        node += 1
    return nodes


@inner
def _measure(
    boxes: np.ndarray, order: np.ndarray, groups: np.ndarray, lane: int, first: int, last: int
) -> None:
    group = groups[lane]
    group.first, group.last = first, last
    for column in range(_ROWS):
        low, high = HUGE, -HUGE
        for i in range(first, last):
            low, high = min(low, boxes[order[i], column]), max(high, boxes[order[i], column])
        group.low[column], group.high[column] = low, high


@inline
def _halve_widest(boxes: np.ndarray, order: np.ndarray, groups: np.ndarray, used: int) -> bool:
    """Halve the group with the widest spread in any corner's coordinate, if any has two items."""
    widest, chosen, column = -1.0, -1, 0
    for lane in range(used):
        group = groups[lane]
        for i in range(6):
            if group.last - group.first > 1 and group.high[i] - group.low[i] > widest:
                widest, chosen, column = group.high[i] - group.low[i], lane, i
    if chosen < 0:
        return False
    first, last = groups[chosen].first, groups[chosen].last
    pivot, middle = groups[chosen].low[column] + widest / 2, first
    for i in range(first, last):
        if boxes[order[i], column] < pivot:
            order[i], order[middle] = order[middle], order[i]
            middle += 1
    if not first < middle < last:
        middle = (first + last) // 2
    _measure(boxes, order, groups, chosen, first, middle)
    _measure(boxes, order, groups, used, middle, last)
    return True


@inline
def _lanes_meeting(rows: np.ndarray, first: int, slab: Slab) -> int:
    """A mask of the boxes that reach into a slab. They are the six rows from `first` on."""
    (x, y, z), low, high = slab
    middle = load_row(rows, first) * x + load_row(rows, first + 1) * y
    middle = middle + load_row(rows, first + 2) * z
    reach = load_row(rows, first + 3) * abs(x) + load_row(rows, first + 4) * abs(y)
    reach = reach + load_row(rows, first + 5) * abs(z)
    return (middle + reach > low) & (middle - reach < high)


@inner
def search_tree(tree: Tree, slabs: tuple[Slab, ...], towards: Vector, found: np.ndarray) -> int:
    """List in `found` the items whose boxes meet every slab, and that face towards a direction.

    Neighbours come together. The nodes to visit are stacked from the far end of `found`.
    """
    count, stack = 0, len(found) - 1
    found[stack] = 0
    while stack < len(found):
        node = found[np.uintp(stack)]
        stack += 1
        lanes = _lanes_meeting(tree.rows, _ROWS * node + 6, (towards, 0.0, HUGE))
        for slab in slabs:
            lanes &= _lanes_meeting(tree.rows, _ROWS * node, slab)
        while lanes:
            child = tree.children[np.uintp(node), np.uintp(lowest_lane(lanes))]
            lanes &= lanes - 1
            found[np.uintp(count)], found[np.uintp(stack - 1)] = ~child, child
            count += child < 0
            stack -= child >= 0
    return count


@inline
def slab_round(triangle: np.ndarray, axis: Vector, margin: float) -> Slab:
    a, b = dot(load(triangle[0]), axis), dot(load(triangle[1]), axis)
    c = dot(load(triangle[2]), axis)
    return axis, min(a, min(b, c)) - margin, max(a, max(b, c)) + margin


@inner
def search_near(tree: Tree, triangle: np.ndarray, margin: float, found: np.ndarray) -> int:
    """List the items, of a tree without normals, whose boxes come near a triangle's."""
    x = slab_round(triangle, (1.0, 0.0, 0.0), margin)
    y = slab_round(triangle, (0.0, 1.0, 0.0), margin)
    z = slab_round(triangle, (0.0, 0.0, 1.0), margin)
    return search_tree(tree, (x, y, z), x[0], found)
