"""Turn any triangle soup into the geometry that the kernels trace."""

from typing import NamedTuple

import numpy as np

from emdata.errors import EmdataError
from emdata.scattering import soup
from emdata.scattering.facets import facet_tree, merge_facets, with_images
from emdata.scattering.sides import exposed_sides
from emdata.scattering.tree import Tree
from emdata.scattering.wedges import WEDGE, find_wedges

# Lengths as shares of the mesh's radius, so that no result depends on its scale, place or pose.
FLATNESS = 2e-7
"""Corners this near a plane lie in it. It covers the rounding of single-precision files."""
CONTACT = 4e-6
"""Facets this near each other touch, so the crack between them has no edges."""
ROUNDING = 1e-11
"""A point this near a line lies on it, when polygons are clipped."""


class Geometry(NamedTuple):
    """A mesh about its own centre. Over a sea, the facets from `solid_facets` on are images."""

    facets: np.ndarray
    corners: np.ndarray
    tree: Tree
    wedges: np.ndarray
    solid_facets: int
    radius: float


def build_geometry(triangles: np.ndarray, edges: bool, afloat: bool) -> tuple[Geometry, np.ndarray]:
    """The geometry of (n, 3, 3) triangles, and where its centre is in their frame."""
    centre, radius = _extent(triangles)
    if afloat:
        triangles = soup.above_water(triangles, FLATNESS * radius)
        if not len(triangles):
            raise EmdataError(
                "The whole mesh is under water: the sea's surface is z = 0. "
                "Raise the mesh, or check which axis is up."
            )
        centre, radius = _extent(triangles)
    tolerance, level = FLATNESS * radius, -centre[2]
    vertices, faces = soup.weld(triangles - centre, tolerance)
    _require_area(len(faces) > 0)
    if afloat:
        exposed = _exposed_afloat(vertices, faces, level, tolerance)
    else:
        exposed = exposed_sides(vertices, faces, tolerance)
    reached = exposed.any(axis=1)
    facets, corners = merge_facets(vertices, faces[reached], exposed[reached], tolerance)
    _require_area(len(facets) > 0)
    solid_facets = len(facets)
    wedges = find_wedges(facets, corners, CONTACT * radius) if edges else np.zeros(0, WEDGE)
    if afloat:
        middles = wedges["start"][:, 2] + wedges["tangent"][:, 2] * wedges["length"] / 2
        wedges = wedges[middles > level + CONTACT * radius]  # the waterline is no edge
        facets, corners = with_images(facets, corners, level)
    tree = facet_tree(facets, corners, by_side=True)
    return Geometry(facets, corners, tree, wedges, solid_facets, radius), centre


def _require_area(has_area: bool) -> None:
    if not has_area:
        raise EmdataError("The mesh has no facet with any area. Check the file and its unit.")


def _extent(triangles: np.ndarray) -> tuple[np.ndarray, float]:
    """The surface's centroid, and its radius: half the reach from its farthest corner.

    Subdividing, repeating or turning the triangles does not change the radius.
    """
    areas = np.linalg.norm(soup.area_vectors(triangles), axis=1)
    _require_area(areas.sum() > 0)
    centre = np.average(triangles.mean(axis=1), axis=0, weights=areas)
    corners = triangles[areas > 0].reshape(-1, 3)
    farthest = corners[np.linalg.norm(corners - centre, axis=1).argmax()]
    return centre, float(np.linalg.norm(corners - farthest, axis=1).max() / 2)


def _exposed_afloat(
    vertices: np.ndarray, faces: np.ndarray, level: float, tolerance: float
) -> np.ndarray:
    """Exposed sides of a mesh cut at the waterline, which its own image closes."""
    numbers = np.arange(len(vertices))
    images = np.where(vertices[:, 2] == level, numbers, numbers + len(vertices))
    both = np.vstack([vertices, vertices * soup.MIRROR + [0.0, 0.0, 2 * level]])
    return exposed_sides(both, np.vstack([faces, images[faces][:, ::-1]]), tolerance)[: len(faces)]
