import numpy as np
import pytest
import trimesh

from emdata.errors import EmdataError
from emdata.geometry import mesh as mesh_module
from emdata.geometry.files import WRITE_FORMATS, adopt_mesh, read_mesh, write_meshes
from emdata.geometry.fleet import build_ship

BOX = trimesh.creation.box((8, 2, 4))
OBJ = "# Größe\nv 0 0 0\nv 8 0 0\nv 0 2 4\nf 1 2 3\n"
STL = (
    "solid Größe\nfacet normal 0 0 0\nouter loop\nvertex 0 0 0\nvertex 8 0 0\nvertex 0 2 4\n"
    "endloop\nendfacet\nendsolid Größe\n"
)
PLY = (
    "ply\nformat ascii 1.0\ncomment Größe\nelement vertex 3\nproperty float x\nproperty float y\n"
    "property float z\nelement face 1\nproperty list uchar int vertex_indices\nend_header\n"
    "0 0 0\n8 0 0\n0 2 4\n3 0 1 2\n"
)


@pytest.fixture
def read(tmp_path):
    def read(name, content, **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_mesh(tmp_path / name, **options)

    return read


@pytest.mark.parametrize(("name", "text"), [("a.OBJ", OBJ), ("a [1].STL", STL), ("a.ply", PLY)])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252"])
def test_text_as_users_save_it(read, name, text, encoding):
    mesh = read(name, text.replace("\n", "\r\n").encode(encoding))
    assert mesh.vertices[mesh.faces].tolist() == [[[0, 0, 0], [8, 0, 0], [0, 2, 4]]]


def test_stl_variants(read):
    assert read("wide.stl", STL.upper().encode("utf-16")).size.tolist() == [8, 2, 4]
    assert len(read("two.stl", STL * 2).faces) == 2
    binary = b"solid \xff".ljust(80) + BOX.export(file_type="stl")[80:]
    assert read("binary.stl", binary).areas.sum() == BOX.area


def test_units_and_axes(read):
    mesh = read("a.obj", OBJ, unit="mm", up="y", bow="-z")
    # With the bow at −z and y up, port is −x.
    np.testing.assert_allclose(mesh.vertices, [[0, 0, 0], [0, -0.008, 0], [-0.004, 0, 0.002]])
    assert read("a.obj", OBJ, unit="FT").size[0] == pytest.approx(2.4384)


@pytest.mark.parametrize("options", [{"unit": "yd"}, {"up": "w"}, {"up": "-x"}])
def test_bad_units_and_axes(read, options):
    with pytest.raises(EmdataError, match=r"unit|axis"):
        read("a.obj", OBJ, **options)


@pytest.mark.parametrize("kind", ["glb", "gltf"])
def test_a_gltf_scene_is_y_up_with_every_instance_in_place(tmp_path, kind):
    scene = trimesh.Scene({"box": BOX})
    above = trimesh.transformations.translation_matrix((0, 10, 0))
    scene.graph.update("again", matrix=above, geometry="box")
    scene.export(tmp_path / f"ship.{kind}")
    mesh = read_mesh(tmp_path / f"ship.{kind}")
    assert len(mesh.faces) == 24
    assert mesh.size.tolist() == [8, 4, 12]
    assert mesh.vertices[:, 2].max() == 11
    assert read_mesh(tmp_path / f"ship.{kind}", up="z").size.tolist() == [8, 12, 4]


def test_obj_relative_indices_count_from_where_they_stand(read):
    part = "o part\nv\t0 0 {0}\nv 1 0 {0} 1.0\n  v 0 1 {0}\nvn 0 0 1\nf -3//1 \\\n-2//1 -1//1 # a\n"
    mesh = read("a.obj", part.format(0) + part.format(5) + "v 99 99 99\n")
    assert mesh.vertices[mesh.faces][:, :, 2].tolist() == [[0, 0, 0], [5, 5, 5]]
    assert mesh.size.tolist() == [1, 1, 5]


@pytest.mark.parametrize("start", range(9))
@pytest.mark.parametrize("way", [1, -1])
def test_obj_concave_polygons_keep_their_outline(read, start, way):
    letter_u = [(0, 0), (1, 0), (3, 0), (3, 3), (2, 3), (2, 1), (1, 1), (1, 3), (0, 3)]
    corners = np.roll(np.arange(1, 10), start)[::way]
    text = "".join(f"v 7 {y} {z}\n" for y, z in letter_u) + f"f {' '.join(map(str, corners))}\n"
    assert read("u.obj", text).areas.sum() == pytest.approx(7)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.step", "x", "not a mesh"),
        ("a.stl", "", "not an STL"),
        ("a.stl", BOX.export(file_type="stl")[:-7], "cut off"),
        ("a.stl", STL + STL[:-30], "cut off"),
        ("a.stl", STL.replace("8 0 0", "8 0"), "cannot be read"),
        ("a.stl", STL.replace("8 0 0", "8 inf 0"), "NaN or infinite"),
        ("a.stl", bytes(84), "no facets"),
        ("a.obj", "v 0 0 0\n", "no facets"),
        ("a.obj", OBJ.replace("8 0", "nan 0"), "NaN or infinite"),
        ("a.obj", OBJ.replace("8 0", "8,5 0"), "line 3"),
        ("a.obj", OBJ.replace("1 2 3", "1 2 4"), "line 5"),
        ("a.obj", OBJ.replace("1 2 3", "1 2 2"), "any area"),
        ("a.obj", OBJ.replace("8 0", "80000 0"), "--unit"),
        ("a.obj", OBJ.replace("8 0", "1e300 0"), "--unit"),
        ("a.ply", PLY.replace("face 1", "face 2"), "ends before"),
        ("a.ply", PLY.replace("3 0 1 2", "3 0 1 7"), "three of its vertices"),
        ("a.ply", BOX.export(file_type="ply")[:-7], "cannot be read"),
        ("a.glb", "glTF and no more", "cannot be read"),
        ("a.gltf", "{", "cannot be read"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 25 else "",
)
def test_bad_files_are_named_with_the_cause(read, name, content, cause):
    with pytest.raises(EmdataError, match=f"{name}: .*{cause}"):
        read(name, content)


@pytest.mark.parametrize("kind", WRITE_FORMATS)
def test_the_facet_limit(read, monkeypatch, kind):
    monkeypatch.setattr(mesh_module, "MAX_FACETS", 11)
    with pytest.raises(EmdataError, match="12 facets, and the limit is 11"):
        read(f"a.{kind}", BOX.export(file_type=kind))


@pytest.mark.parametrize("kind", WRITE_FORMATS)
def test_an_exported_ship_reads_back(tmp_path, kind):
    ship = build_ship("tug", 30)
    (path,) = write_meshes({"tug": ship}, tmp_path / "new", kind)
    again = read_mesh(path)
    np.testing.assert_allclose(again.vertices[again.faces], ship.vertices[ship.faces], atol=2e-6)


def test_a_mesh_in_memory_is_copied():
    box = BOX.copy()
    mesh = adopt_mesh(box, "box")
    box.vertices *= 2
    assert mesh.size.tolist() == [8, 2, 4]


@pytest.mark.parametrize("binary", [False, True])
def test_a_concave_ply_polygon_keeps_its_outline(read, binary):
    points = np.array([(2, 1, 0), (1, 1, 0), (1, 2, 0), (0, 2, 0), (0, 0, 0), (2, 0, 0)], "<f4")
    header = PLY[: PLY.index("0 0 0")].replace("vertex 3", "vertex 6")
    body = "".join(f"{x} {y} {z}\n" for x, y, z in points).encode() + b"6 0 1 2 3 4 5\n"
    if binary:
        header = header.replace("ascii", "binary_little_endian")
        body = points.tobytes() + bytes([6]) + np.arange(6, dtype="<i4").tobytes()
    assert read("ell.ply", header.encode() + body).areas.sum() == 3
