"""The triangles of a Wavefront OBJ file.

trimesh's reader is not used: it counts relative indices from the end of the file, and it fans
concave polygons out beyond their outline. Both give a wrong ship without a word.
"""

import numpy as np

from emdata.errors import EmdataError
from emdata.geometry.mesh import Mesh, check_facet_count

MAX_CORNERS = 2000


def parse_obj(text: str) -> Mesh:
    """The ``v`` and ``f`` statements as a mesh. Normals, textures and groups are passed over."""
    check_facet_count(text.count("\nf"))
    points: list[tuple[float, float, float]] = []
    triangles: list[list[int]] = []
    polygons: list[list[int]] = []
    continued = ""
    for number, line in enumerate(text.splitlines(), 1):
        line = continued + line.partition("#")[0]
        continued = line[:-1] + " " if line.endswith("\\") else ""
        keyword, *fields = line.split() or [""]
        try:
            if keyword == "v" and not continued:
                x, y, z = map(float, fields[:3])
                points.append((x, y, z))
            elif keyword == "f" and not continued:
                (triangles if len(fields) == 3 else polygons).append(_corners(fields, len(points)))
        except ValueError:
            raise EmdataError(
                f"line {number} needs three coordinates, or 3 to {MAX_CORNERS:,} vertices from "
                f"the lines above, and reads {line[:60]!r}. Export the mesh again, as triangles."
            ) from None
    vertices = np.array(points).reshape(-1, 3)
    check_facet_count(len(triangles) + sum(len(polygon) - 2 for polygon in polygons))
    for polygon in polygons:
        triangles += triangulate(polygon, [points[corner] for corner in polygon])
    return Mesh(vertices, np.array(triangles, np.int64).reshape(-1, 3))


def _corners(fields: list[str], known: int) -> list[int]:
    """Rows of the vertex table. OBJ counts from 1, or back from the latest vertex if negative."""
    numbers = [int(field.partition("/")[0]) for field in fields]
    if not 3 <= len(numbers) <= MAX_CORNERS or not all(0 < abs(n) <= known for n in numbers):
        raise ValueError
    return [n - 1 if n > 0 else known + n for n in numbers]


def triangulate(corners: list[int], points: list[tuple[float, float, float]]) -> list[list[int]]:
    """Cut a polygon into triangles, by clipping ears in the plane where it looks largest."""
    views = [
        [complex(p[u] - points[0][u], p[v] - points[0][v]) for p in points]
        for u, v in ((0, 1), (1, 2), (2, 0), (1, 0), (2, 1), (0, 2))
    ]
    outline = max(views, key=lambda q: sum(_turn(0, q[i - 1], q[i]) for i in range(len(q))))
    corners, triangles = list(corners), []
    while len(corners) > 3:
        # A polygon that crosses itself, or has no area, may have no ear. Any corner will do.
        tip = next((i for i in range(len(corners)) if _is_ear(outline, i)), 0)
        triangles.append([corners[tip - 1], corners[tip], corners[(tip + 1) % len(corners)]])
        del corners[tip], outline[tip]
    return [*triangles, corners]


def _is_ear(outline: list[complex], tip: int) -> bool:
    a, b, c = outline[tip - 1], outline[tip], outline[(tip + 1) % len(outline)]
    return _turn(a, b, c) >= 0 and not any(
        _turn(a, b, p) >= 0 and _turn(b, c, p) >= 0 and _turn(c, a, p) >= 0
        for p in outline
        if p not in (a, b, c)
    )


def _turn(a: complex, b: complex, c: complex) -> float:
    """Twice the area of a triangle, positive if it runs anticlockwise."""
    return ((b - a).conjugate() * (c - a)).imag
