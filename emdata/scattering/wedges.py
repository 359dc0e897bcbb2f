"""Find a mesh's sharp edges from its shape alone.

Every facet that touches a stretch of a facet's side is a half-plane standing on that line. The
stretch is a wedge if those half-planes leave an opening well over 180°. Connectivity plays no
part, so T-junctions, flush parts and a box standing on a deck make no false edges.
"""

import math

import numpy as np

from emdata.scattering.compiling import Record, entry, inline
from emdata.scattering.facets import facet_tree
from emdata.scattering.tree import Tree, search_space, search_tree
from emdata.scattering.vectors import (
    VECTOR,
    Vector,
    cross,
    dot,
    length,
    load,
    minus,
    moved,
    narrowed,
    scaled,
    store,
)

SHARP_DEG = 35.0
"""A crease that turns by less than this is a seam of a curved surface, and does not diffract."""

# The edge runs from `start` along the unit `tangent`. `face` points from it into the first face.
# The air fills `opening` radians from there, anticlockwise round the tangent, to `other_face`.
WEDGE = np.dtype(
    [
        ("start", VECTOR),
        ("tangent", VECTOR),
        ("face", VECTOR),
        ("other_face", VECTOR),
        ("outward", VECTOR),
        ("length", "f8"),
        ("opening", "f8"),
    ],
    align=True,
)

# A half-plane on the stretch from `low` to `high` metres along a side, at `angle` round it from
# the side's own facet. One that `claims` the stretch will report the wedge in its own turn.
_CONTACT = np.dtype([("low", "f8"), ("high", "f8"), ("angle", "f8"), ("claims", "?")], align=True)

Side = tuple[Vector, Vector, Vector, Vector, float]
"""A facet's side: its start, unit tangent, direction into the facet, normal, and length."""


def find_wedges(facets: np.ndarray, corners: np.ndarray, gap: float) -> np.ndarray:
    """The wedges of a mesh. Facets within `gap` metres of each other touch."""
    tree = facet_tree(facets, corners, by_side=False)
    found, contacts = search_space(len(facets)), np.empty(2 * len(facets), _CONTACT)
    wedges, count = np.zeros(0, WEDGE), len(corners)
    while count > len(wedges):
        wedges = np.zeros(count, WEDGE)
        count = _scan_sides(facets, corners, tree, gap, found, contacts, wedges)
    return wedges[:count].copy()


@entry
def _scan_sides(
    facets: np.ndarray,
    corners: np.ndarray,
    tree: Tree,
    gap: float,
    found: np.ndarray,
    contacts: np.ndarray,
    wedges: np.ndarray,
) -> int:
    """Returns the number of wedges, and stores as many as fit."""
    count = 0
    for index in range(len(facets)):
        normal = load(facets[index].normal)
        for corner in range(facets[index].count):
            start, end = _side_ends(facets[index], corners, corner)
            size = length(minus(end, start))
            if size <= 2 * gap:
                continue
            tangent = scaled(minus(end, start), 1 / size)
            inward = cross(normal, tangent)
            side = start, tangent, inward, normal, size
            x, y, z = dot(start, inward), dot(start, normal), dot(start, tangent)
            slabs = (inward, x - gap, x + gap), (normal, y - gap, y + gap), (tangent, z, z + size)
            touching = 0
            for i in range(search_tree(tree, slabs, normal, found)):
                if found[i] == index:
                    continue
                other = facets[found[i]]
                low, high, on_border = _shared_stretch(side, other, corners, gap)
                if high - low <= 2 * gap:
                    continue
                into = cross(load(other.normal), tangent)
                angle = math.atan2(dot(into, normal), dot(into, inward))
                for sense in (1, -1):
                    if on_border != -sense:
                        contact = contacts[touching]
                        contact.low, contact.high = low, high
                        contact.angle = (angle if sense > 0 else angle + math.pi) % math.tau
                        contact.claims = on_border != 0 and found[i] < index
                        touching += 1
            count = _add_wedges(side, contacts, touching, gap, wedges, count)
    return count


@inline
def _side_ends(facet: Record, corners: np.ndarray, corner: int) -> tuple[Vector, Vector]:
    following = (corner + 1) % facet.count
    return load(corners[facet.start + corner]), load(corners[facet.start + following])


@inline
def _shared_stretch(
    side: Side, other: Record, corners: np.ndarray, gap: float
) -> tuple[float, float, int]:
    """The stretch of a side that lies on another facet, in metres along the side.

    The last value is 0 across the facet's interior, and ±1 on a border that runs with or against
    the side.
    """
    start, tangent, _, _, size = side
    normal, end = load(other.normal), moved(start, tangent, size)
    low, high = 0.0, 1.0
    for corner in range(other.count):
        a, b = _side_ends(other, corners, corner)
        at_a, at_b = dot(minus(a, start), tangent), dot(minus(b, start), tangent)
        first, last = max(min(at_a, at_b), 0.0), min(max(at_a, at_b), size)
        if last - first > 2 * gap:
            apart = 0.0
            for along in (first, last):
                on_border = moved(a, minus(b, a), (along - at_a) / (at_b - at_a))
                apart = max(apart, length(minus(on_border, moved(start, tangent, along))))
            if apart <= gap:
                return first, last, 1 if at_b > at_a else -1
        inward = cross(normal, minus(b, a))
        low, high = narrowed(low, high, dot(minus(start, a), inward), dot(minus(end, a), inward))
    height, rise = dot(start, normal) - other.offset, dot(tangent, normal) * size
    if max(abs(height + low * rise), abs(height + high * rise)) > gap:
        high = low
    return low * size, high * size, 0


@inline
def _add_wedges(
    side: Side, contacts: np.ndarray, touching: int, gap: float, wedges: np.ndarray, count: int
) -> int:
    """Walk along a side from one change of contacts to the next. Returns the new count."""
    start, tangent, inward, normal, size = side
    low = 0.0
    while low < size:
        high = size
        for i in range(touching):
            for change in (contacts[i].low, contacts[i].high):
                if low + 2 * gap < change < size - 2 * gap:
                    high = min(high, change)
        # The side's own facet is at angle 0, so an opening over 180° must contain the angle π.
        first, last, claimed = 0.0, math.tau, False
        for i in range(touching):
            contact = contacts[i]
            if contact.low < (low + high) / 2 < contact.high:
                claimed |= contact.claims
                if contact.angle <= math.pi:
                    first = max(first, contact.angle)
                else:
                    last = min(last, contact.angle)
        if not claimed and last - first > math.radians(180.0 + SHARP_DEG):
            if count < len(wedges):
                wedge = wedges[count]
                wedge.length, wedge.opening = high - low, last - first
                store(wedge.start, moved(start, tangent, low))
                store(wedge.tangent, tangent)
                store(wedge.face, _turned(inward, normal, first))
                store(wedge.other_face, _turned(inward, normal, last))
                store(wedge.outward, _turned(inward, normal, (first + last) / 2))
            count += 1
        low = high
    return count


@inline
def _turned(x: Vector, y: Vector, angle: float) -> Vector:
    return moved(scaled(x, math.cos(angle)), y, math.sin(angle))
