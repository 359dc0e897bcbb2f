"""The triangle mesh, and the ways to move and measure it."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from emdata.errors import EmdataError

MAX_FACETS = 1_000_000
MAX_VERTICES = 3 * MAX_FACETS


@dataclass(frozen=True, eq=False)
class Mesh:
    """Triangles in ship axes: bow to +x, port to +y, up to +z.

    Attributes
    ----------
    vertices : (V, 3) float64, metres
    faces : (F, 3) int64, rows of ``vertices``
    """

    vertices: np.ndarray
    faces: np.ndarray

    @property
    def size(self) -> np.ndarray:
        """Length, beam and height of the bounding box."""
        return np.ptp(self.vertices, axis=0)

    @property
    def centre(self) -> np.ndarray:
        """The middle of the bounding box."""
        return (self.vertices.min(axis=0) + self.vertices.max(axis=0)) / 2

    @property
    def areas(self) -> np.ndarray:
        """The area of each facet."""
        a, b, c = self.vertices[self.faces.T]
        return np.linalg.norm(np.cross(b - a, c - a), axis=1) / 2

    def sha256(self) -> str:
        """A hash of the facets' corners, to 0.1 µm so that the last bit of a sine is left out."""
        corners = np.round(self.vertices, 7)[self.faces] + 0.0  # adding zero turns -0.0 into 0.0
        return hashlib.sha256(corners.astype("<f8").tobytes()).hexdigest()

    def at(self, x: float = 0.0, y: float = 0.0, z: float = 0.0) -> Mesh:
        """The mesh with its origin carried to (x, y, z)."""
        return Mesh(self.vertices + np.array([x, y, z]), self.faces)

    def scaled(self, factors: ArrayLike) -> Mesh:
        """The mesh stretched by one factor, or by one for each axis."""
        return Mesh(self.vertices * np.asarray(factors), self.faces)

    def turned(self, *, roll: float = 0.0, pitch: float = 0.0, yaw: float = 0.0) -> Mesh:
        """The mesh rolled, then pitched, then yawed about its origin, in degrees.

        Positive roll lowers the starboard side, positive pitch raises the bow, and positive yaw
        swings the bow to port.
        """
        rotation = _rotation(0, 1, yaw) @ _rotation(0, 2, pitch) @ _rotation(1, 2, roll)
        return Mesh(self.vertices @ rotation.T, self.faces)


def _rotation(source: int, target: int, angle_deg: float) -> np.ndarray:
    """The matrix that turns axis ``source`` towards axis ``target``."""
    cos, sin = np.cos(np.radians(angle_deg)), np.sin(np.radians(angle_deg))
    matrix = np.eye(3)
    matrix[np.ix_([source, target], [source, target])] = [[cos, -sin], [sin, cos]]
    return matrix


def join(parts: Iterable[Mesh]) -> Mesh:
    """One mesh of all the parts, which may touch or pass through each other."""
    vertices, faces, count = [], [], 0
    for part in parts:
        vertices.append(part.vertices)
        faces.append(part.faces + count)
        count += len(part.vertices)
    return Mesh(np.concatenate(vertices), np.concatenate(faces))


def check_facet_count(count: int) -> None:
    """Refuse a mesh that is too large, before time is spent on it."""
    if count > MAX_FACETS:
        raise EmdataError(
            f"it has {count:,} facets, and the limit is {MAX_FACETS:,}. Decimate it: a flat "
            "surface needs no more than its outline."
        )


def check_vertex_count(count: int) -> None:
    """Refuse a file with more vertices than a mesh within the limit can use."""
    if count > MAX_VERTICES:
        raise EmdataError(
            f"it has {count:,} vertices, and the limit is {MAX_VERTICES:,}. Decimate it, and "
            "export its surfaces alone."
        )
