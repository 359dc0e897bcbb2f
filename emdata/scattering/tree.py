"""A bounding-volume hierarchy: which facets can lie inside a prism?"""

from typing import TypeAlias

import numpy as np

from emdata.scattering.compiling import HUGE, Record, entry, inline, inner
from emdata.scattering.vectors import VECTOR, Vector, dot, load

# Nodes are stored depth first. `after` is the next node outside this one's subtree, so a search
# needs no stack. `item` is −1 except in a leaf.
NODE = np.dtype([("centre", VECTOR), ("half", VECTOR), ("after", "i4"), ("item", "i4")], align=True)

Slab: TypeAlias = tuple[Vector, float, float]
"""The points p with low ≤ axis · p ≤ high, as (axis, low, high)."""


def build_tree(polygons: np.ndarray) -> np.ndarray:
    """The tree over n ≥ 1 polygons, given as (n, corners, 3)."""
    count = len(polygons)
    nodes = np.zeros(2 * count - 1, NODE)
    ranges = np.zeros((len(nodes), 2), np.int64)
    ranges[0] = 0, count
    _build(np.hstack([polygons.min(axis=1), polygons.max(axis=1)]), np.arange(count), ranges, nodes)
    return nodes


@entry
def _build(boxes: np.ndarray, order: np.ndarray, ranges: np.ndarray, nodes: np.ndarray) -> None:
    """Halve each node along the most spread of its boxes' six coordinates.

    Splitting by corners, not centres, soon parts a long deck from the small things on it.
    """
    for index in range(len(nodes)):
        node, first, last = nodes[index], ranges[index, 0], ranges[index, 1]
        widest, column, pivot = -1.0, 0, 0.0
        for axis in range(3):
            low, top_low = _column_range(boxes, order, first, last, axis)
            bottom_high, high = _column_range(boxes, order, first, last, axis + 3)
            node.centre[axis], node.half[axis] = (low + high) / 2, (high - low) / 2
            if top_low - low > widest:
                widest, column, pivot = top_low - low, axis, (low + top_low) / 2
            if high - bottom_high > widest:
                widest, column, pivot = high - bottom_high, axis + 3, (bottom_high + high) / 2
        node.after = index + 2 * (last - first) - 1
        node.item = order[first] if last - first == 1 else -1
        if node.item >= 0:
            continue
        middle = first
        for i in range(first, last):
            if boxes[order[i], column] < pivot:
                order[i], order[middle] = order[middle], order[i]
                middle += 1
        if not first < middle < last:
            middle = (first + last) // 2
        right = index + 2 * (middle - first)
        ranges[index + 1, 0], ranges[index + 1, 1] = first, middle
        ranges[right, 0], ranges[right, 1] = middle, last


@inline
def _column_range(
    boxes: np.ndarray, order: np.ndarray, first: int, last: int, column: int
) -> tuple[float, float]:
    low, high = HUGE, -HUGE
    for i in range(first, last):
        low, high = min(low, boxes[order[i], column]), max(high, boxes[order[i], column])
    return low, high


@inline
def _meets(node: Record, slab: Slab) -> bool:
    axis, low, high = slab
    middle = dot(load(node.centre), axis)
    reach = dot(load(node.half), (abs(axis[0]), abs(axis[1]), abs(axis[2])))
    return (middle + reach >= low) & (middle - reach <= high)


@inner
def search_tree(nodes: np.ndarray, a: Slab, b: Slab, c: Slab, found: np.ndarray) -> int:
    """List in `found` the items whose boxes meet all three slabs, neighbours together."""
    count = index = 0
    while index < len(nodes):
        node = nodes[index]
        if _meets(node, a) & _meets(node, b) & _meets(node, c):
            found[count] = node.item
            count += node.item >= 0
            index += 1
        else:
            index = node.after
    return count


@inline
def slab_round(triangle: np.ndarray, axis: Vector, margin: float) -> Slab:
    a, b = dot(load(triangle[0]), axis), dot(load(triangle[1]), axis)
    c = dot(load(triangle[2]), axis)
    return axis, min(a, min(b, c)) - margin, max(a, max(b, c)) + margin


@inner
def search_near(nodes: np.ndarray, triangle: np.ndarray, margin: float, found: np.ndarray) -> int:
    """List the items whose boxes come within a margin of a triangle's."""
    x = slab_round(triangle, (1.0, 0.0, 0.0), margin)
    y = slab_round(triangle, (0.0, 1.0, 0.0), margin)
    z = slab_round(triangle, (0.0, 0.0, 1.0), margin)
    return search_tree(nodes, x, y, z, found)
