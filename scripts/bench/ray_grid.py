"""Shooting and bouncing rays on a plain grid: the solver's baseline, and a check on it.

It shares no code with the solver. Every hit that the receiver can see radiates its ray tube's
physical-optics current, and a NUFFT sums the hits at every frequency.
"""

from collections.abc import Callable, Iterator

import finufft
import numpy as np
from scipy.constants import speed_of_light

from emdata.jit import kernel

Caster = Callable[[np.ndarray, np.ndarray, bool], np.ndarray]
"""(origins, directions, any hit will do) → the index of the triangle that each ray hits, or −1."""

TILE = 16
BATCH = 256


def embree_caster(triangles: np.ndarray) -> Caster:
    from embreex import mesh_construction, rtcore_scene

    scene = rtcore_scene.EmbreeScene()
    mesh_construction.TriangleMesh(scene, triangles.astype(np.float32))

    def cast(origins: np.ndarray, directions: np.ndarray, any_hit: bool) -> np.ndarray:
        rays = origins.astype(np.float32), directions.astype(np.float32)
        return scene.run(*rays, query="OCCLUDED" if any_hit else "INTERSECT")

    return cast


def basis(theta_deg: float, phi_deg: float) -> np.ndarray:
    """Rows φ̂, θ̂ and r̂."""
    theta, phi = np.radians([theta_deg, phi_deg])
    r = np.array([np.sin(theta) * np.cos(phi), np.sin(theta) * np.sin(phi), np.cos(theta)])
    h = np.array([-np.sin(phi), np.cos(phi), 0.0])
    return np.array([h, np.cross(h, r), r])


def shoot(
    triangles: np.ndarray,
    cast: Caster,
    sender: np.ndarray,
    receiver: np.ndarray,
    frequency_hz: np.ndarray,
    rays_per_wavelength: float,
    bounces: int = 3,
) -> np.ndarray:
    """s as (receive, transmit, frequency) between two bases, for an even sweep.

    The caster may know more triangles, listed after these. They absorb the rays that hit them.
    """
    k = 2 * np.pi * frequency_hz / speed_of_light
    spacing = speed_of_light / frequency_hz.mean() / rays_per_wavelength
    normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
    normals /= np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-300)
    planes = np.column_stack([normals, np.sum(normals * triangles[:, 0], axis=1)])
    reach = np.linalg.norm(triangles, axis=2).max()
    plan = finufft.Plan(1, (len(k),), n_trans=4, eps=1e-4, isign=-1, nthreads=1)
    step, total = (k[-1] - k[0]) / max(len(k) - 1, 1), np.zeros((4, len(k)), complex)
    for origins in _launch(triangles, sender, spacing, 2 * reach):
        directions = np.broadcast_to(-sender[2], origins.shape)
        fields = np.broadcast_to(sender[:2], (len(origins), 2, 3))
        paths = np.broadcast_to(-2 * reach, len(origins))
        for bounce in range(bounces):
            hits = cast(origins, directions, False)
            origins, directions, fields, paths, weights, lit_side = _bounce(
                origins, directions, fields, paths, hits, planes, receiver, 1e-6 * reach
            )
            seen = np.flatnonzero(lit_side)
            if bounce or sender is not receiver:
                back = np.broadcast_to(receiver[2], (len(seen), 3))
                seen = seen[cast(origins[seen], back, True) < 0]
            if len(seen):
                both_ways, strengths = _phased(
                    origins, paths, weights, seen, receiver[2], k[len(k) // 2]
                )
                plan.setpts(both_ways * step)
                total += plan.execute(strengths)
    return (total * -1j * k / np.sqrt(np.pi) * spacing**2).reshape(2, 2, -1)


def _launch(
    triangles: np.ndarray, sender: np.ndarray, spacing: float, distance: float
) -> Iterator[np.ndarray]:
    """Batches of ray origins, from only those tiles of the grid that the mesh reaches into."""
    turn = 0.4  # off the ship's axes, or whole rows of rays would cross an edge together
    axes = np.array([[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]]) @ sender[:2]
    corners = triangles @ axes.T / (TILE * spacing)
    low = np.floor(corners.min(axis=(0, 1)))
    used = np.zeros((corners.max(axis=(0, 1)) - low).astype(int) + 1, bool)
    _mark_tiles(corners - low, used)
    tiles = (np.argwhere(used) + low) * (TILE * spacing) @ axes + distance * sender[2]
    within = (np.indices((TILE, TILE)).reshape(2, -1).T + 0.5) * spacing @ axes
    for first in range(0, len(tiles), BATCH):
        yield (tiles[first : first + BATCH, None] + within).reshape(-1, 3)


@kernel()
def _mark_tiles(corners, used):
    """Mark, in each column of tiles, from the lowest to the highest that a triangle touches."""
    for triangle in corners:
        for column in range(int(triangle[:, 0].min()), int(triangle[:, 0].max()) + 1):
            low, high = np.inf, -np.inf
            for i in range(3):
                (x0, y0), (x1, y1) = triangle[i - 1], triangle[i]
                left, right = max(min(x0, x1), column), min(max(x0, x1), column + 1)
                if left <= right:
                    for x in (left, right):
                        y = y0 if x0 == x1 else y0 + (x - x0) / (x1 - x0) * (y1 - y0)
                        low, high = min(low, y), max(high, y)
            used[column, int(low) : int(high) + 1] = True


@kernel()
def _dot(a, b):
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@kernel()
def _bounce(origins, directions, fields, paths, hits, planes, receiver, clearance):
    """Reflect the rays that hit. Also returns ê · (n × H) / cos(incidence) for each of them."""
    alive = np.flatnonzero((hits >= 0) & (hits < len(planes)))
    count = len(alive)
    points, onward, turned = np.empty((count, 3)), np.empty((count, 3)), np.empty((count, 2, 3))
    travelled, weights, lit_side = np.empty(count), np.empty((count, 4)), np.empty(count, np.bool_)
    for j, i in enumerate(alive):
        plane, d = planes[hits[i]], (directions[i, 0], directions[i, 1], directions[i, 2])
        n = plane[0], plane[1], plane[2]
        slope = _dot(n, d)
        distance = (plane[3] - _dot(n, origins[i])) / slope
        lift = -np.sign(slope) * clearance  # so that the next ray starts off the surface
        for axis in range(3):
            points[j, axis] = origins[i, axis] + distance * d[axis] + lift * n[axis]
            onward[j, axis] = d[axis] - 2 * slope * n[axis]
        travelled[j], lit_side[j] = paths[i] + distance, slope * _dot(n, receiver[2]) < 0
        for sent in range(2):
            e = fields[i, sent, 0], fields[i, sent, 1], fields[i, sent, 2]
            normal_part = _dot(n, e)
            for got in range(2):
                along = _dot(receiver[got], d) * normal_part / slope
                weights[j, 2 * got + sent] = _dot(receiver[got], e) - along
            for axis in range(3):
                turned[j, sent, axis] = 2 * normal_part * n[axis] - e[axis]
    return points, onward, turned, travelled, weights, lit_side


@kernel()
def _phased(points, paths, weights, seen, to_receiver, carrier):
    both_ways, strengths = np.empty(len(seen)), np.empty((4, len(seen)), np.complex128)
    for j, i in enumerate(seen):
        both_ways[j] = paths[i] - _dot(points[i], to_receiver)
        phase = np.exp(-1j * carrier * both_ways[j])
        for channel in range(4):
            strengths[channel, j] = weights[i, channel] * phase
    return both_ways, strengths
