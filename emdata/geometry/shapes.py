"""The closed solids that ships are put together from. Each stands on z = 0 unless given ends."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from emdata.geometry.mesh import Mesh

Point = tuple[float, float, float]


def loft(rings: ArrayLike) -> Mesh:
    """Skin a stack of rings, (R, n, 3), and close both ends. Normals point outwards.

    An end is closed by rungs from point i to point n − 1 − i. That suits any convex ring, and any
    ring that runs up one side of a ship and back down the other.
    """
    points = np.asarray(rings, dtype=float)
    count, size, _ = points.shape
    index = np.arange(count * size).reshape(count, size)
    beside = np.roll(index, -1, axis=1)
    walls = np.stack([index[:-1], beside[:-1], beside[1:], index[1:]], axis=-1).reshape(-1, 4)
    last = size - 1
    rung = np.arange(last // 2)
    ladder = np.stack([rung, rung + 1, last - rung - 1, last - rung], axis=-1)
    quads = np.concatenate([walls, index[0][ladder[:, ::-1]], index[-1][ladder]])
    faces = np.concatenate([quads[:, [0, 1, 2]], quads[:, [0, 2, 3]]])

    vertices = points.reshape(-1, 3)
    faces = faces[Mesh(vertices, faces).areas > 1e-9]  # where a ring narrows to a stem or a tip
    inside_out = np.linalg.det(vertices[faces]).sum() < 0
    return Mesh(vertices, faces[:, ::-1] if inside_out else faces)


def ring(outline: np.ndarray, z: ArrayLike) -> np.ndarray:
    """An (n, 2) outline at one height, or at one for each point."""
    return np.column_stack([outline, np.broadcast_to(z, len(outline))])


def rectangle(aft: float, fore: float, width: float, chamfer: float = 0.0) -> np.ndarray:
    """A plan symmetric about the centreline, with its two forward corners cut by ``chamfer``."""
    half = width / 2
    side = [(aft, half), (fore - chamfer, half)] + ([(fore, half - chamfer)] if chamfer else [])
    return np.array([(x, -y) for x, y in side] + side[::-1])


def polygon(sides: int) -> np.ndarray:
    """A regular polygon in the unit circle."""
    angle = 2 * np.pi * (np.arange(sides) + 0.5) / sides
    return np.column_stack([np.cos(angle), np.sin(angle)])


def block(
    length: float,
    width: float,
    height: float,
    *,
    slope: float = 0.0,
    rake: float = 0.0,
    chamfer: float = 0.0,
) -> Mesh:
    """A box. Its walls lean in by ``slope`` metres a metre, and its front by ``rake`` more."""
    half, lean = length / 2, slope * height
    base = rectangle(-half, half, width, chamfer)
    top = rectangle(-half + lean, half - lean - rake * height, width - 2 * lean, chamfer)
    return loft([ring(base, 0), ring(top, height)])


def tube(start: Point, end: Point, radius: float, *, taper: float = 1.0, sides: int = 4) -> Mesh:
    """A spar or pipe, whose radius at ``end`` is ``taper`` times that at ``start``."""
    axis = np.subtract(end, start, dtype=float)
    across = np.cross(axis, (0, 0, 1)) if axis[:2].any() else np.array([1.0, 0, 0])
    frame = np.array([across, np.cross(axis, across)])
    section = radius * polygon(sides) @ (frame / np.linalg.norm(frame, axis=1, keepdims=True))
    return loft([np.add(start, section), np.add(end, taper * section)])


def post(height: float, radius: float, *, taper: float = 1.0, sides: int = 6) -> Mesh:
    """An upright tube."""
    return tube((0, 0, 0), (0, 0, height), radius, taper=taper, sides=sides)


def lathe(profile: Sequence[tuple[float, float]], sides: int = 8) -> Mesh:
    """A solid of revolution about z, from (radius, height) pairs."""
    return loft([ring(radius * polygon(sides), z) for radius, z in profile])
