"""Users' meshes, checked and brought into metres and ship axes; and meshes written out."""

import codecs
import io
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import trimesh

from emdata.errors import EmdataError
from emdata.geometry.headers import check_header, is_binary_stl
from emdata.geometry.mesh import Mesh, check_facet_count, join
from emdata.geometry.obj import parse_obj
from emdata.geometry.polygons import MAX_CORNERS, triangulate
from emdata.paths import file_name

READ_FORMATS = ("stl", "obj", "ply", "gltf", "glb")
WRITE_FORMATS = ("stl", "obj", "ply", "glb")
UNITS = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254, "ft": 0.3048}
MAX_FILE_BYTES = 400_000_000
MAX_SIZE_M = 10_000
MAX_COORDINATE_M = 1e8  # float64 holds such a coordinate to 15 nm
MAX_LAYERS = 100  # the bundled ships have under three

AnyMesh = Mesh | trimesh.Trimesh | trimesh.Scene


def file_format(path: Path) -> str:
    """The suffix, without its dot and in lower case."""
    return path.suffix.lower().removeprefix(".")


def default_up(kind: str) -> str:
    """The up axis of a format: y for glTF, by its specification, and z for the others."""
    return "y" if kind in ("gltf", "glb") else "z"


def ship_frame(unit: str = "m", up: str = "z", bow: str = "x") -> np.ndarray:
    """The matrix that takes a mesh's coordinates to metres in ship axes. It never mirrors."""
    if unit.lower() not in UNITS:
        raise EmdataError(f"{unit!r} is not a unit of length. Use {', '.join(UNITS)}.")
    forward, upward = _direction(bow), _direction(up)
    if forward @ upward:
        raise EmdataError(f"The bow ({bow}) and up ({up}) share an axis. Set --bow and --up apart.")
    return UNITS[unit.lower()] * np.array([forward, np.cross(upward, forward), upward])


def read_mesh(path: str | Path, *, unit: str = "m", up: str | None = None, bow: str = "x") -> Mesh:
    """An STL, OBJ, PLY or glTF file as one mesh, with every part of a scene in its place.

    ``unit`` is the file's unit of length. ``up`` and ``bow`` are its axes, such as "y" or "-x".
    """
    path = Path(path)
    kind = file_format(path)
    frame = ship_frame(unit, up or default_up(kind), bow)
    with _blaming(str(path)):
        if kind not in READ_FORMATS:
            raise EmdataError(f"it is not a mesh. Export it as {', '.join(READ_FORMATS)}.")
        if not path.is_file():
            raise EmdataError("there is no such file. Check the path.")
        if path.stat().st_size > MAX_FILE_BYTES:
            raise EmdataError(f"it is over the limit of {MAX_FILE_BYTES // 10**6} MB. Decimate it.")
        return _checked(_parse(path, kind), frame)


def adopt_mesh(
    mesh: AnyMesh, name: str, *, unit: str = "m", up: str | None = None, bow: str = "x"
) -> Mesh:
    """A copy of a mesh that is already in memory, treated as `read_mesh` treats a file."""
    frame = ship_frame(unit, up or "z", bow)
    with _blaming(name):
        return _checked(_flatten(mesh) if isinstance(mesh, trimesh.Scene) else mesh, frame)


def write_meshes(
    meshes: Mapping[str, Mesh], folder: str | Path, kind: str = "stl", *, overwrite: bool = False
) -> list[Path]:
    """Write ``<name>.<kind>`` files, in metres, that `read_mesh` reads back with no options."""
    if kind not in WRITE_FORMATS:
        raise EmdataError(f"Meshes are written as {', '.join(WRITE_FORMATS)}, not {kind!r}.")
    paths = [Path(folder, file_name(f"{name}.{kind}")) for name in meshes]
    for path in paths:
        if path.exists() and not overwrite:
            raise EmdataError(f"{path} exists. Choose another folder, or pass --overwrite.")
    Path(folder).mkdir(parents=True, exist_ok=True)
    for path, mesh in zip(paths, meshes.values(), strict=True):
        vertices = mesh.vertices @ ship_frame(up=default_up(kind))
        trimesh.Trimesh(vertices, mesh.faces, process=False).export(path, file_type=kind)
    return paths


@contextmanager
def _blaming(name: str) -> Iterator[None]:
    try:
        yield
    except EmdataError as error:
        raise EmdataError(f"{name}: {error}") from None


def _direction(axis: str) -> np.ndarray:
    name = axis.lower().removeprefix("+")
    if name not in ("x", "y", "z", "-x", "-y", "-z"):
        raise EmdataError(f"{axis!r} is not an axis. Use x, y, z, -x, -y or -z.")
    return np.eye(3)["xyz".index(name[-1])] * (-1 if name[0] == "-" else 1)


def _parse(path: Path, kind: str) -> Mesh:
    data = path.read_bytes()
    if kind == "obj":
        return parse_obj(_text(data))
    check_header(data, kind)
    data = _plain(data, kind)
    try:
        with np.errstate(all="ignore"):  # non-finite coordinates get a message of their own
            scene = trimesh.load_scene(
                io.BytesIO(data),
                file_type=kind,
                resolver=trimesh.resolvers.FilePathResolver(str(path)),
                process=False,
                skip_materials=True,
            )
    except Exception as error:  # its parsers raise whatever a damaged file happens to cause
        raise EmdataError(
            f"it cannot be read as {kind.upper()} ({type(error).__name__}: {str(error)[:200]}). "
            "Export it again."
        ) from None
    for part in scene.geometry.values():
        promised = part.metadata.get("_ply_raw", {}).get("face", {}).get("length", 0)
        if len(getattr(part, "faces", ())) < promised:
            raise EmdataError(f"it ends before its {promised:,} faces do. Export it again.")
        if promised and len(part.faces) > promised:
            return _ply_polygons(part.metadata["_ply_raw"])
    return _flatten(scene)


def _ply_polygons(elements: Mapping[str, Any]) -> Mesh:
    """A PLY file's polygons, cut anew: trimesh fans concave ones out beyond their outline."""
    vertices = np.column_stack([elements["vertex"]["data"][axis] for axis in "xyz"]).astype(float)
    table = elements["face"]["data"]
    names = list(table) if isinstance(table, dict) else table.dtype.names
    lists = table[next((name for name in names if name.startswith("vertex_ind")), names[0])]
    polygons = [list(map(int, row)) for row in (lists if isinstance(table, dict) else lists["f1"])]
    check_facet_count(sum(len(polygon) - 2 for polygon in polygons))
    polygons = [polygon for polygon in polygons if len(polygon) > 2]
    for polygon in polygons:
        if len(polygon) > MAX_CORNERS or not 0 <= min(polygon) <= max(polygon) < len(vertices):
            raise EmdataError(
                f"a face is not 3 to {MAX_CORNERS:,} of its vertices. Export it as triangles."
            )
    return Mesh(vertices, triangulate(vertices, polygons))


def _text(data: bytes) -> str:
    """Only names and comments hold more than ASCII, so their encoding does not matter."""
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return data.decode("utf-16" if wide else "utf-8-sig", errors="replace")


def _plain(data: bytes, kind: str) -> bytes:
    """The file with its text in plain UTF-8, which is all that trimesh reads."""
    if kind == "ply":
        header, mark, body = data.partition(b"end_header")
        return _text(header).encode() + mark + body
    if kind == "glb" or (kind == "stl" and is_binary_stl(data)):
        return data
    text = _text(data)
    if kind == "stl":
        text = text.lower()
        check_facet_count(text.count("endloop"))
        if text.rfind("endsolid") <= text.rfind("vertex "):
            raise EmdataError("it is not an STL file, or its end is cut off. Export it again.")
    return text.encode()


def _flatten(scene: trimesh.Scene) -> Mesh:
    try:
        placed = [scene.graph[node] for node in sorted(scene.graph.nodes_geometry, key=str)]
    except ValueError:
        raise EmdataError("its scene's nodes do not form a tree. Export it again.") from None
    parts = [(matrix, scene.geometry[name]) for matrix, name in placed]
    parts = [(matrix, part) for matrix, part in parts if isinstance(part, trimesh.Trimesh)]
    check_facet_count(sum(len(part.faces) for _, part in parts))
    nothing = Mesh(np.empty((0, 3)), np.empty((0, 3), np.int64))
    with np.errstate(invalid="ignore"):
        meshes = [
            Mesh(trimesh.transform_points(part.vertices, matrix), _faces(part))
            for matrix, part in parts
            if len(part.faces)
        ]
    return join([nothing, *meshes])


def _faces(mesh: Mesh | trimesh.Trimesh) -> np.ndarray:
    faces = np.asarray(mesh.faces, np.int64)
    if faces.shape[1:] != (3,) or faces.min() < 0 or faces.max() >= len(mesh.vertices):
        raise EmdataError("a facet is not three of its vertices. Export it again, as triangles.")
    return faces


def _checked(raw: Mesh | trimesh.Trimesh, frame: np.ndarray) -> Mesh:
    check_facet_count(len(raw.faces))
    if not len(raw.faces):
        raise EmdataError("it holds no facets. Export surfaces, not points or curves.")
    # Vertices that no facet uses would count towards the size.
    used, faces = np.unique(_faces(raw), return_inverse=True)
    vertices = np.asarray(raw.vertices, np.float64)[used]
    if not np.isfinite(vertices).all():
        raise EmdataError("a coordinate is NaN or infinite. Repair the mesh and export it again.")
    mesh = Mesh(vertices @ frame.T, faces.reshape(-1, 3))
    if (far := np.abs(mesh.vertices).max()) > MAX_COORDINATE_M:
        raise EmdataError(f"it reaches {far:.3g} m from its origin. Check --unit, or move it.")
    if (size := mesh.size.max()) > MAX_SIZE_M:
        raise EmdataError(
            f"it is {size:,.0f} m across, and the limit is {MAX_SIZE_M:,} m. If it is not in "
            "metres, give its --unit, such as mm."
        )
    if not mesh.areas.any():
        raise EmdataError("none of its facets has any area. Export it again, uncompressed.")
    _check_layers(mesh)
    return mesh


def _check_layers(mesh: Mesh) -> None:
    """Refuse a tangle, whose shadows would take hours a look. The solver drops plain repeats."""
    areas, box = mesh.areas, 2 * (mesh.size * np.roll(mesh.size, 1)).sum()
    if areas.sum() <= MAX_LAYERS * box:
        return
    middles = np.sort(mesh.vertices[mesh.faces], axis=1).sum(axis=1)
    layers = areas[np.unique(middles.view("V24"), return_index=True)[1]].sum() / box
    if layers > MAX_LAYERS:
        raise EmdataError(
            f"its facets have {layers:,.0f} times the area of its bounding box, and the limit is "
            f"{MAX_LAYERS}. They overlap or are scrambled. Export its outer surface alone."
        )
