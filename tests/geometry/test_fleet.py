from itertools import product
from random import Random

import numpy as np
import pytest
import trimesh
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from emdata.geometry.fleet import TYPES, Fleet, build_ship
from emdata.geometry.mesh import join
from emdata.geometry.render import render
from emdata.geometry.shapes import block
from emdata.scattering.sides import exposed_sides
from emdata.scattering.soup import weld


def fleet(*ships, seed=0):
    return Fleet.model_validate({"seed": seed, "ships": list(ships)})


@pytest.mark.parametrize("kind", TYPES)
@pytest.mark.parametrize(("length", "beam"), [(3.0, 1.9), (150.3, 21.7), (1000.0, 50.0)])
def test_any_size_is_exact_centred_and_within_the_facet_budget(kind, length, beam):
    mesh = build_ship(kind, length, beam, seed=f"{length}")
    low, high = trimesh.Trimesh(mesh.vertices, mesh.faces).bounds
    np.testing.assert_allclose([-low[:2], high[:2]], [[length / 2, beam / 2]] * 2, rtol=1e-12)
    assert 1500 <= len(mesh.faces) <= 5000
    assert low[2] < 0 < high[2]


@pytest.mark.parametrize("kind", TYPES)
def test_a_ship_is_closed_solids_that_all_hang_together(kind):
    mesh = build_ship(kind, TYPES[kind].lengths[0], seed=3)
    triangles = mesh.vertices[mesh.faces]
    whole = trimesh.Trimesh(mesh.vertices, mesh.faces, process=False)
    part_of = connected_components(whole.edges_sparse, directed=False)[1][mesh.faces[:, 0]]
    boxes = []
    for part in np.unique(part_of):
        a, b, c = (own := triangles[part_of == part]).transpose(1, 0, 2)
        # The vector areas of a closed surface cancel, and outward normals give it a volume.
        np.testing.assert_allclose(np.cross(b - a, c - a).sum(axis=0), 0, atol=1e-7)
        assert np.linalg.det(own).sum() > 0
        boxes.append((own.min(axis=(0, 1)), own.max(axis=(0, 1))))
    low, high = np.array(boxes).transpose(1, 0, 2)
    touching = (low[:, None] <= high[None] + 1e-6).all(axis=2)
    assert connected_components(touching & touching.T)[0] == 1


@pytest.mark.parametrize("kind", TYPES)
def test_the_bow_is_at_plus_x_and_the_sides_differ(kind):
    vertices = build_ship(kind, 100).vertices
    x, y, _ = vertices[vertices[:, 2] == 0].T  # the waterline
    stem, transom = np.ptp(y[x == x.max()]), np.ptp(y[x == x.min()])
    assert stem == 0 < transom
    assert KDTree(vertices).query(vertices * (1, -1, 1))[0].max() > 0.2


def test_a_longer_container_ship_has_more_boxes_of_the_same_size():
    def forty_foot_edges(length):
        mesh = build_ship("container-ship", length)
        edges = trimesh.Trimesh(mesh.vertices, mesh.faces, process=False).edges_unique_length
        return np.isclose(edges, 12.19, atol=0.01).sum()

    assert forty_foot_edges(300) > 2 * forty_foot_edges(150) > 100


def test_adding_ships_or_sisters_changes_no_other():
    tug = {"type": "tug", "length": 30}
    alone = fleet(tug).meshes()
    crowd = fleet({"type": "yacht", "length": 20}, {**tug, "sisters": 2}).meshes()
    np.testing.assert_array_equal(alone["tug"].vertices, crowd["tug"].vertices)


def test_sisters_share_a_label_and_a_size_and_nothing_else():
    sisters = fleet({"type": "trawler", "length": 24, "name": "boat", "sisters": 3})
    assert sisters.labels() == {"boat": "boat", "boat-2": "boat", "boat-3": "boat"}
    meshes = list(sisters.meshes().values())
    assert len({mesh.sha256() for mesh in meshes}) == 3
    np.testing.assert_allclose(meshes[1].size[:2], meshes[2].size[:2])


def test_the_seed_changes_the_ship():
    tug = {"type": "tug", "length": 30}
    assert len({fleet(tug, seed=seed).meshes()["tug"].sha256() for seed in (0, 0, 1)}) == 2


def test_a_picture_shows_the_nearer_of_two_walls():

    wall = block(0.1, 4, 2)
    leaning = block(0.1, 2, 1).turned(pitch=30).at(x=3, z=0.5)
    plain = render(wall, 90, 0, pixels=43)
    assert plain.shape[1] == pytest.approx(2 * plain.shape[0], abs=4)
    for parts in ([wall, leaning], [leaning, wall]):
        assert (render(join(parts), 90, 0, pixels=43)[11, 21] != plain[11, 21]).all()
        behind = render(join(parts), 90, 180, pixels=43)
        np.testing.assert_allclose(behind[11, 21], plain[11, 21])


@pytest.mark.parametrize("kind", TYPES)
def test_no_hull_passes_through_itself(kind):
    plan = TYPES[kind]
    for seed, (length, slenderness) in enumerate(product(plan.lengths, plan.slenderness * 2)):
        hull = next(plan.draw(length, length / slenderness, Random(seed)))
        # A solid that passes through itself has both sides of its facets exposed.
        exposed = exposed_sides(*weld(hull.vertices[hull.faces], 1e-7), 1e-7)
        assert (exposed.sum(axis=1) == 1).all()
