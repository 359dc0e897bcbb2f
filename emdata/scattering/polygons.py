"""Convex polygons in a plane: measuring and cutting them.

A polygon is (start, count) in an array of points, anticlockwise. A point within `rounding` of a
line lies on it, so shared and touching borders leave no slivers.
"""

from typing import TypeAlias

import numpy as np

from emdata.lanes import LANES, load_pairs, lowest_lane, shifted
from emdata.scattering.compiling import HUGE, Record, inline, whole
from emdata.scattering.workspace import MOST_CORNERS, SCRATCH

Polygon: TypeAlias = tuple[int, int]
Box: TypeAlias = tuple[float, float, float, float]
"""x0, x1, y0, y1"""
Line: TypeAlias = tuple[float, float, float]
"""The function a·x + b·y + c. A polygon's inside is where its borders' functions are positive."""


@inline
def put(points: np.ndarray, index: int, x: float, y: float) -> None:
    point = points[np.uintp(index)]  # an unsigned index spares the test for a negative one
    point.x, point.y = x, y


@inline
def get(points: np.ndarray, index: int) -> tuple[float, float]:
    point = points[np.uintp(index)]
    return point.x, point.y


@inline
def value(line: Line, x: float, y: float) -> float:
    return line[0] * x + line[1] * y + line[2]


@inline
def polygon_of(outline: Record) -> Polygon:
    return whole(outline.start), whole(outline.count)


@inline
def box_of(outline: Record) -> Box:
    return outline.x0, outline.x1, outline.y0, outline.y1


@inline
def set_outline(outline: Record, polygon: Polygon, box: Box, near: float) -> None:
    outline.start, outline.count = polygon
    outline.x0, outline.x1, outline.y0, outline.y1 = box
    outline.near = near


@inline
def copy(points: np.ndarray, polygon: Polygon, to: int) -> Polygon:
    start, count = polygon
    for i in range(count):
        x, y = get(points, start + i)
        put(points, to + i, x, y)
    return to, count


@inline
def _four(points: np.ndarray, start: int, count: int) -> tuple[tuple[float, float], ...]:
    """The next four points, with repeats if there are fewer.

    Most polygons then take one turn of a loop, whose end the processor can predict.
    """
    last = start + count - 1
    return (
        get(points, start),
        get(points, min(start + 1, last)),
        get(points, min(start + 2, last)),
        get(points, min(start + 3, last)),
    )


@inline
def bounds(points: np.ndarray, polygon: Polygon) -> Box:
    start, count = polygon
    box = HUGE, -HUGE, HUGE, -HUGE
    while True:
        for x, y in _four(points, start, count):
            box = union(box, (x, x, y, y))
        if count <= 4:
            return box
        start, count = start + 4, count - 4


@inline
def area(points: np.ndarray, polygon: Polygon) -> float:
    start, count = polygon
    x0, y0 = get(points, start)
    twice = px = py = 0.0
    for i in range(start + 1, start + count):
        x, y = get(points, i)
        twice += px * (y - y0) - py * (x - x0)
        px, py = x - x0, y - y0
    return twice / 2


@inline
def extremes(points: np.ndarray, polygon: Polygon, line: Line) -> tuple[float, float]:
    """The least and greatest value of a linear function on a polygon."""
    start, count = polygon
    low, high = HUGE, -HUGE
    while True:
        for x, y in _four(points, start, count):
            level = value(line, x, y)
            low, high = min(low, level), max(high, level)
        if count <= 4:
            return low, high
        start, count = start + 4, count - 4


@inline
def border(points: np.ndarray, polygon: Polygon, index: int) -> Line:
    """The line of the side that ends at a polygon's `index`-th point."""
    start, count = polygon
    px, py = get(points, start + (index if index else count) - 1)
    qx, qy = get(points, start + index)
    return _line_through(px, py, qx, qy)


@inline
def _line_through(px: float, py: float, qx: float, qy: float) -> Line:
    return py - qy, qx - px, (qy - py) * px - (qx - px) * py


@inline
def steepness(line: Line) -> float:
    """About how much the function changes in a metre."""
    return abs(line[0]) + abs(line[1])


@inline
def border_slack(line: Line, rounding: float) -> float:
    """The value of a border's function that counts as zero.

    The second term is its rounding error across the whole mesh. It keeps a tiny side, whose
    direction is mostly noise, from cutting anything.
    """
    return rounding * (steepness(line) + 1e8 * rounding)


@inline
def split(
    points: np.ndarray, polygon: Polygon, line: Line, slack: float, inside: int, outside: int
) -> tuple[Polygon, Polygon]:
    """Write the parts where the line's function is positive and negative at the given starts.

    Every candidate point is written, and kept by counting it: branches here are unpredictable.
    """
    start, count = polygon
    ins = outs = 0
    px, py = get(points, start + count - 1)
    before = value(line, px, py)
    for i in range(start, start + count):
        x, y = get(points, i)
        level = value(line, x, y)
        share = before / (before - level)
        cut_x, cut_y = px + share * (x - px), py + share * (y - py)
        crosses = (min(before, level) < -slack) & (max(before, level) > slack)
        put(points, inside + ins, cut_x, cut_y)
        put(points, outside + outs, cut_x, cut_y)
        put(points, inside + ins + crosses, x, y)
        put(points, outside + outs + crosses, x, y)
        ins += crosses + (level >= -slack)
        outs += crosses + (level <= slack)
        px, py, before = x, y, level
    return (inside, min(ins, MOST_CORNERS)), (outside, min(outs, MOST_CORNERS))


@inline
def cut(
    points: np.ndarray, polygon: Polygon, line: Line, slack: float, outside: int
) -> tuple[Polygon, int]:
    """The part of a polygon inside a line, and the count of the part cut off to `outside`.

    The first is the polygon itself, or has no points, or is in one of the first two scratch slots.
    """
    low, high = extremes(points, polygon, line)
    if low >= -slack:
        return polygon, 0
    if high <= slack:
        return (polygon[0], 0), 0
    kept, rest = split(points, polygon, line, slack, SCRATCH if polygon[0] == 0 else 0, outside)
    return kept, rest[1]


@inline
def cutting_sides(points: np.ndarray, polygon: Polygon, window: Polygon, rounding: float) -> int:
    """A mask of the window's sides that may cut a polygon, or 0 if one of them shuts it out.

    The first eight are tested at once. All bits beyond those tested are set.
    """
    qx, qy = load_pairs(points, window[0])
    x, y = get(points, window[0] + window[1] - 1)
    lines = _line_through(shifted(x, qx), shifted(y, qy), qx, qy)
    slack = border_slack(lines, rounding)
    start, count = polygon
    outside = inside = 0
    while True:
        for x, y in _four(points, start, count):
            level = value(lines, x, y)
            outside, inside = outside | (level < slack * -1.0), inside | (level > slack)
        if count <= 4:
            break
        start, count = start + 4, count - 4
    untested = -1 << min(window[1], LANES)
    return 0 if outside & ~inside & ~untested else outside | untested


@inline
def next_side(sides: int, first: int) -> int:
    """The number of the next of the `cutting_sides`, from `first` on."""
    return first + lowest_lane(sides >> min(first, LANES))


@inline
def intersection(points: np.ndarray, polygon: Polygon, window: Polygon, rounding: float) -> Polygon:
    """The part of a polygon inside a window. It lasts until the scratch slots are next used."""
    sides = cutting_sides(points, polygon, window, rounding)
    if not sides:
        return polygon[0], 0
    i = lowest_lane(sides)
    while i < window[1]:
        line = border(points, window, i)
        polygon, _ = cut(points, polygon, line, border_slack(line, rounding), 2 * SCRATCH)
        if polygon[1] == 0:
            break
        i = next_side(sides, i + 1)
    return polygon


@inline
def overlaps(outline: Record, box: Box) -> bool:
    x0, x1, y0, y1 = box
    return (outline.x0 < x1) & (outline.x1 > x0) & (outline.y0 < y1) & (outline.y1 > y0)


@inline
def grown(box: Box, margin: float) -> Box:
    return box[0] - margin, box[1] + margin, box[2] - margin, box[3] + margin


@inline
def union(a: Box, b: Box) -> Box:
    return min(a[0], b[0]), max(a[1], b[1]), min(a[2], b[2]), max(a[3], b[3])
