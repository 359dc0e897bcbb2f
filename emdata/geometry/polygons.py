"""Cutting a mesh file's polygons into triangles."""

import numpy as np

from emdata.jit import kernel

MAX_CORNERS = 2000


def triangulate(points: np.ndarray, polygons: list[list[int]]) -> np.ndarray:
    """(F, 3) rows of `points`. Each polygon has three corners or more."""
    if not polygons:
        return np.empty((0, 3), np.int64)
    corners = np.array([corner for polygon in polygons for corner in polygon], np.int64)
    return _clip_ears(points[corners], corners, np.array(list(map(len, polygons)), np.int64))


@kernel()
def _clip_ears(points: np.ndarray, corners: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Uses up `corners`."""
    triangles = np.empty((len(corners) - 2 * len(counts), 3), np.int64)
    first = done = 0
    for count in counts:
        own, outline = corners[first : first + count], _outline(points[first : first + count])
        first += count
        for left in range(count, 2, -1):
            tip = _first_ear(outline[:left]) if left > 3 else 1
            for corner in range(3):
                triangles[done, corner] = own[(tip + corner - 1) % left]
            done += 1
            for place in range(tip, left - 1):
                own[place], outline[place] = own[place + 1], outline[place + 1]
    return triangles


@kernel()
def _outline(points: np.ndarray) -> np.ndarray:
    """The polygon, anticlockwise, in the plane of two axes where it looks largest."""
    largest, most = np.zeros(len(points), np.complex128), -np.inf
    for u, v in ((0, 1), (1, 2), (2, 0), (1, 0), (2, 1), (0, 2)):
        view, area = np.empty(len(points), np.complex128), 0.0
        for i in range(len(points)):
            view[i] = complex(points[i, u] - points[0, u], points[i, v] - points[0, v])
        for i in range(len(points)):
            area += _turn(0j, view[i - 1], view[i])
        if area > most:
            largest, most = view, area
    return largest


@kernel()
def _first_ear(outline: np.ndarray) -> int:
    for tip in range(len(outline)):
        a, b, c = outline[tip - 1], outline[tip], outline[(tip + 1) % len(outline)]
        if not _turn(a, b, c) >= 0:
            continue
        for p in outline:
            inside = _turn(a, b, p) >= 0 and _turn(b, c, p) >= 0 and _turn(c, a, p) >= 0
            if inside and p != a and p != b and p != c:
                break
        else:
            return tip
    return 0  # A polygon that crosses itself, or has no area, may have no ear. Any corner will do.


@kernel(inline="always")
def _turn(a: complex, b: complex, c: complex) -> float:
    """Twice the area of a triangle, positive if it runs anticlockwise."""
    return ((b - a).conjugate() * (c - a)).imag
