"""Tidy a triangle soup, and find which sides of its triangles a wave can reach.

Triangles are (n, 3, 3) arrays of corners, or `faces` that index `vertices`. Nothing here trusts
the order of a triangle's corners.
"""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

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


def exposed_sides(vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """(n, 2) flags for each face's front and back: false where it lines a sealed space.

    Sides that face each other round an edge bound the same space, so they join into shells.
    A shell of negative volume is the inside of a solid. Any doubt (a hole, a T-junction)
    leaves both sides exposed, which costs time but never changes the answer.
    """
    triangles = vertices[faces]
    areas = area_vectors(triangles)
    sides, facing_sides = _sides_round_edges(vertices, faces, areas)
    links = coo_array((np.ones(len(sides)), (sides, facing_sides)), shape=(2 * len(faces),) * 2)
    count, shells = connected_components(links, directed=False)
    front, back = shells[0::2], shells[1::2]
    cones = np.einsum("ij,ij->i", areas, triangles[:, 0])
    volumes = np.bincount(front, cones, count) - np.bincount(back, cones, count)
    sealed = volumes < -1e-9 * np.bincount(shells, np.repeat(np.abs(cones), 2), count)
    sealed[front[front == back]] = False
    return ~sealed[shells].reshape(-1, 2)


def _sides_round_edges(
    vertices: np.ndarray, faces: np.ndarray, areas: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of sides (2f for face f's front, 2f + 1 for its back) that face each other."""
    tail, head = faces.ravel(), np.roll(faces, -1, axis=1).ravel()
    backward = tail > head
    along = vertices[np.maximum(tail, head)] - vertices[np.minimum(tail, head)]
    along /= np.linalg.norm(along, axis=1, keepdims=True)
    # The normal of the side that looks anticlockwise round the edge.
    leading = np.repeat(areas, 3, axis=0) * np.where(backward, -1.0, 1.0)[:, None]
    across = np.cross(along, [0.5377, 0.3188, 0.7805])  # any direction that no edge has
    angle = np.arctan2(
        np.einsum("ij,ij->i", leading, np.cross(along, across)),
        np.einsum("ij,ij->i", leading, across),
    )
    # Where two solids touch, this makes their outer sides face each other, if well wound.
    angle += np.where(backward, 1e-5, -1e-5)
    edges = edge_numbers(faces)
    order = np.lexsort((angle, edges))
    firsts = np.flatnonzero(np.r_[True, np.diff(edges[order]) != 0])
    following = np.arange(1, len(order) + 1)
    following[np.r_[firsts[1:], len(order)] - 1] = firsts
    this, other = order, order[following]
    return 2 * (this // 3) + backward[this], 2 * (other // 3) + ~backward[other]
