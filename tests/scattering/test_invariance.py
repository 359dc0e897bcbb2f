"""What must not change the answer: the way a shape is meshed, placed, or batched."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

from emdata.scattering.beams import trace
from emdata.scattering.solver import scatter
from scripts.bench.ray_grid import basis
from tests.scattering import targets
from tests.scattering.targets import box, distance, scene_of, solve, wavenumber

BAND = np.linspace(2.925e9, 3.075e9, 32)
GENERAL = np.array([[60, 85, 112], [37, 200, 301]], float)
ALONG_FACES = np.array([[90, 90, 90, 0, 45, 90, 73, 180], [0, 90, 45, 0, 0, 13, 180, 0]], float)
LOOKS = np.hstack([GENERAL, ALONG_FACES])
SAME = 1e-4


def worst(s, reference):
    return max(distance(s[:, i], reference[:, i]) for i in range(s.shape[1]))


@pytest.fixture(scope="module", params=[("frigate", 150), ("trawler", 20)], ids=lambda p: p[0])
def ship(request):
    return targets.ship(*request.param)


def quartered(triangles, _):
    vertices, faces = trimesh.remesh.subdivide(
        triangles.reshape(-1, 3), np.arange(triangles.size // 3).reshape(-1, 3)
    )
    return vertices[faces]


def shuffled(triangles, rng):
    """In another order, with mixed normals."""
    return rng.permuted(rng.permutation(triangles).view([("", float, 3)]), axis=1).view(float)


def littered(triangles, rng):
    """With repeated, reversed, collapsed and needle facets."""
    some = rng.permutation(triangles)[::3]
    needles = np.stack([some[:, 0], some[:, 1], (some[:, 0] + some[:, 1]) / 2], axis=1)
    return np.concatenate([needles, triangles, some, some[:, ::-1], some[:, [0, 0, 1]]])


def doubled(triangles, rng):
    """With a second, differently cut, copy of some of the surface."""
    return np.concatenate([triangles, targets.subdivided(triangles[::2], rng)])


REMESHINGS = [quartered, targets.subdivided, shuffled, littered, doubled]


@pytest.mark.parametrize("remesh", REMESHINGS)
def test_remeshing_a_ship_changes_nothing(ship, remesh):
    other = remesh(ship, np.random.default_rng(0))
    assert worst(solve(other, *LOOKS, BAND), solve(ship, *LOOKS, BAND)) < SAME


@pytest.mark.parametrize("sea_state", [None, 0])
@pytest.mark.parametrize("seed", range(8))
def test_remeshing_lattice_soups_changes_nothing(seed, sea_state):
    rng = np.random.default_rng(seed)
    sheets = rng.integers(-2, 4, (8, 3, 3)).astype(float)
    soup = np.concatenate([targets.pile_of_boxes(rng), sheets])
    looks = LOOKS if sea_state is None else LOOKS[:, LOOKS[0] < 90]
    expected = solve(soup, *looks, BAND / 10, sea_state=sea_state)
    for remesh in REMESHINGS:
        s = solve(remesh(soup, rng), *looks, BAND / 10, sea_state=sea_state)
        assert worst(s, expected) < SAME, remesh.__name__


def test_turning_ship_and_radar_together_only_turns_the_polarization(ship):
    turn = Rotation.from_rotvec([0.4, -1.1, 0.7]).as_matrix()
    scene, expected = scene_of(ship @ turn.T), solve(ship, *LOOKS, BAND)
    for index, look in enumerate(LOOKS.T):
        *polarizations, (x, y, z) = basis(*look) @ turn.T
        turned_look = np.degrees([np.arccos(z), np.arctan2(y, x)])
        change = polarizations @ basis(*turned_look)[:2].T
        s = scatter(scene, *turned_look, BAND)[0].reshape(2, 2, -1)
        s = np.einsum("ab,bcn,dc->adn", change, s, change).reshape(4, -1)
        assert distance(s, expected[:, index]) < SAME


@pytest.mark.parametrize("shift", [(3, -2, 1), (4e5, 5e6, 30)])
def test_a_translation_changes_only_the_phase(ship, shift):
    nearer = np.array([basis(*look)[2] @ shift for look in LOOKS.T])
    expected = solve(ship, *LOOKS, BAND) * np.exp(2j * wavenumber(BAND) * nearer[:, None])
    assert worst(solve(ship + shift, *LOOKS, BAND), expected) < SAME


def test_single_precision_corners_make_no_cracks_or_edges():
    turn = Rotation.from_rotvec([0.4, -1.1, 0.7]).as_matrix()
    rng = np.random.default_rng(1)
    pile = targets.pile_of_boxes(rng) @ turn
    rounded = targets.subdivided(pile, rng).astype(np.float32).astype(float)
    assert worst(solve(rounded, *LOOKS, BAND), solve(pile, *LOOKS, BAND)) < 1e-3


@pytest.mark.parametrize(
    "parts",
    [
        [((-2, -1, 0), (0, 1, 1)), ((0, -1, 0), (2, 1, 1))],
        [((-2, -1, 0), (1, 1, 1)), ((-1, -1, 0), (2, 1, 1))],
        [((-2, -1, 0), (2, 1, 1)), ((-1, -0.5, 0.2), (1, 0.5, 0.8))],
        [((-2, -1, 0), (2, 0, 1)), ((-2, 0, 0), (0.5, 1, 1)), ((0.5, -0.5, 0), (2, 1, 1))],
    ],
    ids=["flush", "overlapping", "buried", "staggered"],
)
def test_parts_scatter_as_the_solid_they_make(parts):
    s = solve(np.concatenate([box(*part) for part in parts]), *LOOKS, BAND)
    assert worst(s, solve(box((-2, -1, 0), (2, 1, 1)), *LOOKS, BAND)) < SAME


def test_a_deckhouse_may_stand_on_sink_into_or_be_open_to_the_deck():
    deck, house = box((-4, -2, -1), (4, 2, 0)), box((-1, -1, 0), (1, 1, 2))
    expected = solve(np.concatenate([deck, house]), *LOOKS, BAND)
    for other in (box((-1, -1, -0.5), (1, 1, 2)), house[house[..., 2].any(axis=1)]):
        assert worst(solve(np.concatenate([deck, other]), *LOOKS, BAND), expected) < SAME


@pytest.mark.parametrize("step_deg", [1e-9, 1e-6, 1e-4])
def test_looks_along_faces_are_continuous_with_their_neighbours(ship, step_deg):
    theta, phi = ALONG_FACES
    exact = np.abs(solve(ship, theta, phi, BAND))
    for up, across in [(1, 0), (-1, 0), (0, 1), (-1, -1)]:
        near = np.clip(theta + up * step_deg, 0, 180), phi + across * step_deg
        assert worst(np.abs(solve(ship, *near, BAND)), exact) < 0.01


@pytest.mark.parametrize("thickness", [0.0, 0.002, 0.3])
def test_a_plate_is_continuous_through_edge_on(thickness):
    plate = box((0, -0.3, -0.2), (thickness, 0.3, 0.2)) if thickness else targets.plate(0.6, 0.4)
    s = solve(plate, 90, [90, 89.99, 90.01], BAND)
    assert distance(s[:, 0], (s[:, 1] + s[:, 2]) / 2) < 0.005


@pytest.mark.parametrize("sea_state", [None, 1])
def test_batches_threads_and_pickling_give_the_same_bits(ship, sea_state):
    scene = scene_of(ship, sea_state=sea_state)
    theta, phi = np.linspace(30, 89, 6), np.linspace(0, 300, 6)
    together, _ = scatter(scene, theta, phi, BAND)
    buffers = []
    header = pickle.dumps(scene, protocol=5, buffer_callback=buffers.append)
    copy = pickle.loads(header, buffers=[bytes(buffer.raw()) for buffer in buffers])
    with ThreadPoolExecutor(3) as pool:
        apart = list(pool.map(lambda t, p: scatter(copy, [t], [p], BAND)[0], theta, phi))
    assert np.array_equal(np.concatenate(apart, axis=1), together)
    assert len(trace.signatures) == 1
    assert np.array_equal(together[targets.HV], together[targets.VH])
