"""The triangles of a Wavefront OBJ file.

trimesh's reader is not used: it counts relative indices from the end of the file, and it fans
concave polygons out beyond their outline. Both give a wrong ship without a word.
"""

import numpy as np

from emdata.errors import EmdataError
from emdata.geometry.mesh import Mesh, check_facet_count, check_vertex_count
from emdata.geometry.polygons import MAX_CORNERS, triangulate


def parse_obj(text: str) -> Mesh:
    """The ``v`` and ``f`` statements as a mesh. Normals, textures and groups are passed over."""
    check_facet_count(text.count("\nf"))
    check_vertex_count(text.count("\nv "))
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
    faces = [np.array(triangles, np.int64).reshape(-1, 3), triangulate(vertices, polygons)]
    return Mesh(vertices, np.concatenate(faces))


def _corners(fields: list[str], known: int) -> list[int]:
    """Rows of the vertex table. OBJ counts from 1, or back from the latest vertex if negative."""
    numbers = [int(field.partition("/")[0]) for field in fields]
    if not 3 <= len(numbers) <= MAX_CORNERS or not all(0 < abs(n) <= known for n in numbers):
        raise ValueError
    return [n - 1 if n > 0 else known + n for n in numbers]
