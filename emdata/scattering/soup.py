"""Tidy a triangle soup: cut it at the waterline, and weld it.

Triangles are (n, 3, 3) arrays of corners, or `faces` that index `vertices`. Nothing here trusts
the order of a triangle's corners.
"""

import numpy as np

MIRROR = np.array([1.0, 1.0, -1.0])


def area_vectors(triangles: np.ndarray) -> np.ndarray:
    """Each triangle's normal times its area."""
    return np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0]) / 2


def above_water(triangles: np.ndarray, tolerance: float) -> np.ndarray:
    """The parts of the triangles above z = 0. Corners within the tolerance of it move onto it."""
    triangles = triangles.copy()
    height = triangles[..., 2]
    height[np.abs(height) <= tolerance] = 0.0
    dry = height > 0.0
    parts = [triangles[dry.all(axis=1)]]
    for dry_corners in (1, 2):
        chosen = dry.sum(axis=1) == dry_corners
        odd_one = np.argmax(dry[chosen] == (dry_corners == 1), axis=1)
        order = (odd_one[:, None] + np.arange(3)) % 3
        a, b, c = np.take_along_axis(triangles[chosen], order[..., None], axis=1).swapaxes(0, 1)
        if dry_corners == 1:
            parts.append(np.stack([a, _waterline(a, b), _waterline(a, c)], axis=1))
        else:
            parts.append(np.stack([b, c, _waterline(c, a)], axis=1))
            parts.append(np.stack([b, _waterline(c, a), _waterline(b, a)], axis=1))
    return np.concatenate(parts)


def _waterline(dry: np.ndarray, wet: np.ndarray) -> np.ndarray:
    crossing = wet + (dry - wet) * (wet[:, 2:] / (wet[:, 2:] - dry[:, 2:]))
    crossing[:, 2] = 0.0
    return crossing


def _distinct_rows(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The index of each distinct row's first occurrence, and each row's number among those."""
    order = np.lexsort(rows.T)
    is_new = np.r_[True, np.diff(rows[order], axis=0).any(axis=1)]
    numbers = np.empty(len(rows), np.int64)
    numbers[order] = np.cumsum(is_new) - 1
    return order[is_new], numbers


def weld(triangles: np.ndarray, tolerance: float) -> tuple[np.ndarray, np.ndarray]:
    """Vertices and faces, with equal corners shared and without repeated or empty triangles."""
    corners = triangles.reshape(-1, 3)
    firsts, numbers = _distinct_rows(np.rint(corners / tolerance).astype(np.int64))
    vertices, faces = corners[firsts], numbers.reshape(-1, 3)
    faces = faces[np.sort(_distinct_rows(np.sort(faces, axis=1))[0])]
    triangles = vertices[faces]
    longest = np.linalg.norm(triangles - np.roll(triangles, 1, axis=1), axis=2).max(axis=1)
    areas = np.linalg.norm(area_vectors(triangles), axis=1)
    return vertices, faces[areas > longest * tolerance / 2]


def edge_numbers(faces: np.ndarray) -> np.ndarray:
    """A number for each of the 3n half-edges, the same for all that join the same two vertices.

    Half-edge 3f + i runs from corner i of face f to the next corner.
    """
    tail, head = faces.ravel(), np.roll(faces, -1, axis=1).ravel()
    return np.minimum(tail, head) * (faces.max() + 1) + np.maximum(tail, head)
