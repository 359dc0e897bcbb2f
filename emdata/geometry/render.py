"""A shaded picture of a mesh, drawn with a depth buffer."""

import numpy as np

from emdata.geometry.mesh import Mesh

_PAINT = np.array([0.8, 0.85, 0.9])
_SUN = np.array([0.45, -0.35, 0.82])  # towards the viewer, their left, and up


def render(
    mesh: Mesh, theta_deg: float, phi_deg: float, *, pixels: int = 800, waterline: bool = False
) -> np.ndarray:
    """The mesh as a radar at (θ, φ) sees it: (rows, columns, 3) colours from 0 to 1, on white.

    The longer side has ``pixels`` pixels. ``waterline`` hides what lies below z = 0.
    """
    facing = mesh.turned(yaw=-phi_deg)
    near, right, up = facing.turned(pitch=theta_deg - 90).vertices.T
    scale = (pixels - 3) / max(np.ptp(right), np.ptp(up))
    screen = 1 + scale * np.column_stack([up.max() - up, right - right.min()])
    values = np.column_stack([near, mesh.vertices[:, 2]])
    facet, depth = _rasterize(screen[mesh.faces], values[mesh.faces], 0 if waterline else -np.inf)

    a, b, c = facing.vertices[mesh.faces.T]
    normals = np.cross(b - a, c - a)
    normals /= np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-300)
    eye = np.array([np.sin(np.radians(theta_deg)), 0, np.cos(np.radians(theta_deg))])
    normals *= np.sign(normals @ eye)[:, None]
    light = (0.5 + 0.5 * normals @ _SUN)[facet]
    # A jump in depth is an outline: it parts surfaces that have the same shade.
    bend = sum(np.abs(np.diff(depth, 2, axis, prepend=0, append=0)) for axis in (0, 1))
    light[bend * scale > 4] *= 0.55
    image = np.where(facet[..., None] >= 0, light[..., None] * _PAINT, 1.0)
    return image[: np.flatnonzero((facet >= 0).any(axis=1)).max(initial=0) + 2]


def _rasterize(
    triangles: np.ndarray, values: np.ndarray, lowest: float
) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's nearest facet (−1 for none) and that facet's nearness to the eye.

    ``triangles`` is (F, 3, 2) in pixels. ``values`` is (F, 3, 2): each corner's nearness and z.
    """
    shape = tuple(np.ceil(triangles.max(axis=(0, 1))).astype(int) + 1)
    facet, depth = np.full(shape, -1), np.full(shape, values[..., 0].min() - 1)
    corners = np.concatenate([triangles, np.ones((len(triangles), 3, 1))], axis=2)
    for index in np.flatnonzero(np.abs(np.linalg.det(corners)) > 1e-6):
        low = triangles[index].min(axis=0).astype(int)
        high = triangles[index].max(axis=0).astype(int) + 1
        box = np.s_[low[0] : high[0], low[1] : high[1]]
        rows, columns = np.ogrid[box]
        inverse = np.linalg.inv(corners[index])
        weights = rows[..., None] * inverse[0] + columns[..., None] * inverse[1] + inverse[2]
        near, z = np.moveaxis(weights @ values[index], -1, 0)
        seen = (weights.min(axis=-1) >= -1e-9) & (near > depth[box]) & (z >= lowest)
        depth[box][seen], facet[box][seen] = near[seen], index
    return facet, depth
