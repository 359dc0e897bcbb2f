"""Find the sides of a mesh's triangles that no wave can reach, so that tracing can skip them."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from emdata.scattering.compiling import entry, inline
from emdata.scattering.soup import area_vectors, edge_numbers
from emdata.scattering.tree import Tree, build_tree, search_near, search_space
from emdata.scattering.vectors import Vector, cross, dot, length, load, minus, moved, scaled

_FLUSH = 2e-3
"""Faces within this angle round an edge may coincide, so either could be the outer one."""


def exposed_sides(vertices: np.ndarray, faces: np.ndarray, tolerance: float) -> np.ndarray:
    """(n, 2) flags for each face's front and back: false where it lines a sealed space.

    Sides that face each other round an edge bound the same space, so they join into shells.
    A shell of negative volume is the inside of a solid. Any doubt (a hole, a T-junction, a
    surface that passes through itself) leaves both sides exposed, which costs only time.
    """
    triangles = vertices[faces]
    areas = area_vectors(triangles)
    sides, facing_sides, gaps = _sides_round_edges(vertices, faces, areas)
    links = coo_array((np.ones(len(sides)), (sides, facing_sides)), shape=(2 * len(faces),) * 2)
    count, shells = connected_components(links, directed=False)
    front, back = shells[0::2], shells[1::2]
    cones = np.einsum("ij,ij->i", areas, triangles[:, 0])
    volumes = np.bincount(front, cones, count) - np.bincount(back, cones, count)
    sealed = volumes < -1e-9 * np.bincount(shells, np.repeat(np.abs(cones), 2), count)
    sealed[front[front == back]] = False
    sealed[shells[sides[gaps < _FLUSH]]] = False
    linings = np.where(sealed[back], back, np.where(sealed[front], front, -1))
    found = search_space(len(faces))
    _unseal_crossed(triangles, areas, linings, build_tree(triangles), tolerance, sealed, found)
    return ~sealed[shells].reshape(-1, 2)


def _sides_round_edges(
    vertices: np.ndarray, faces: np.ndarray, areas: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Pairs of facing sides (2f for face f's front, 2f + 1 for its back), and their angles."""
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
    gaps = (angle[other] - angle[this]) % (2 * np.pi)
    return 2 * (this // 3) + backward[this], 2 * (other // 3) + ~backward[other], gaps


@entry
def _unseal_crossed(
    triangles: np.ndarray,
    areas: np.ndarray,
    linings: np.ndarray,
    tree: Tree,
    tolerance: float,
    sealed: np.ndarray,
    found: np.ndarray,
) -> None:
    """A shell that passes through itself may turn part of its inside out."""
    for face in range(len(triangles)):
        shell = linings[face]
        if shell < 0 or not sealed[shell]:
            continue
        normal = scaled(load(areas[face]), 1.0 / length(load(areas[face])))
        for i in range(search_near(tree, triangles[face], tolerance, found)):
            if linings[found[i]] == shell:
                for corner in range(3):
                    p, q = load(triangles[found[i], corner - 1]), load(triangles[found[i], corner])
                    if _pierces(p, q, triangles[face], normal, tolerance):
                        sealed[shell] = False


@inline
def _pierces(p: Vector, q: Vector, triangle: np.ndarray, normal: Vector, tolerance: float) -> bool:
    above_p = dot(minus(p, load(triangle[0])), normal)
    above_q = dot(minus(q, load(triangle[0])), normal)
    if min(above_p, above_q) > -tolerance or max(above_p, above_q) < tolerance:
        return False
    point = moved(p, minus(q, p), above_p / (above_p - above_q))
    for corner in range(3):
        side = minus(load(triangle[corner]), load(triangle[corner - 1]))
        inside = dot(cross(normal, side), minus(point, load(triangle[corner])))
        if inside < -tolerance * length(side):
            return False
    return True
