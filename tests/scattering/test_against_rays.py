"""The solver against a plain ray grid, in complex values, on a ship and on random soups."""

import numpy as np
import pytest

from emdata.jit import kernel
from emdata.scattering import sea
from scripts.bench.ray_grid import basis, shoot
from tests.scattering import targets
from tests.scattering.targets import distance, reciprocal, solve

GROUP = 12


@kernel()
def misses(boxes, index, origin, inverse):
    enters, leaves = 0.0, np.inf
    for axis in range(3):
        a = (boxes[index, 0, axis] - origin[axis]) * inverse[axis]
        b = (boxes[index, 1, axis] - origin[axis]) * inverse[axis]
        enters, leaves = max(enters, min(a, b)), min(leaves, max(a, b))
    return enters > leaves


@kernel()
def row_times(rows, i, j, p, w):
    return rows[i, j, 0] * p[0] + rows[i, j, 1] * p[1] + rows[i, j, 2] * p[2] + rows[i, j, 3] * w


@kernel()
def first_hits(origins, directions, to_unit, small_boxes, large_boxes):
    """Every ray against every triangle, except groups whose box it misses."""
    hits = np.full(len(origins), -1, np.int32)
    for ray in range(len(origins)):
        o = origins[ray, 0], origins[ray, 1], origins[ray, 2]
        d = directions[ray, 0], directions[ray, 1], directions[ray, 2]
        inverse, nearest, i = (1 / d[0], 1 / d[1], 1 / d[2]), np.inf, 0
        while i < len(to_unit):
            if i % GROUP**2 == 0 and misses(large_boxes, i // GROUP**2, o, inverse):
                i += GROUP**2
            elif i % GROUP == 0 and misses(small_boxes, i // GROUP, o, inverse):
                i += GROUP
            else:
                slope = row_times(to_unit, i, 2, d, 0.0)
                t = -row_times(to_unit, i, 2, o, 1.0) / slope
                p = o[0] + t * d[0], o[1] + t * d[1], o[2] + t * d[2]
                u, v = row_times(to_unit, i, 0, p, 1.0), row_times(to_unit, i, 1, p, 1.0)
                if (0 < t < nearest) & (abs(slope) > 1e-9) & (min(u, v) >= 0) & (u + v <= 1):
                    nearest, hits[ray] = t, i
                i += 1
    return hits


def caster(triangles):
    a, b, c = triangles.swapaxes(0, 1)
    normals = np.cross(b - a, c - a)
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    inverses = np.linalg.inv(np.stack([b - a, c - a, normals], axis=2))
    to_unit = np.concatenate([inverses, -inverses @ a[..., None]], axis=2)

    def boxes(size):
        groups = np.split(triangles, range(size, len(triangles), size))
        return np.array([(g.min(axis=(0, 1)) - 1e-6, g.max(axis=(0, 1)) + 1e-6) for g in groups])

    tables = to_unit, boxes(GROUP), boxes(GROUP**2)
    return lambda origins, rays, _: first_hits(origins, np.array(rays, order="C"), *tables)


def ray_error(triangles, theta, phi, frequency, density):
    look = basis(theta, phi)
    rays = reciprocal(shoot(triangles, caster(triangles), look, look, frequency, density))
    return distance(rays, solve(triangles, theta, phi, frequency, edges=False)[:, 0])


@pytest.mark.parametrize(("theta", "phi"), [(60, 37), (85, 200)])
def test_denser_rays_converge_to_the_solver_on_a_whole_ship(theta, phi):
    ship, frequency = targets.ship("trawler", 20), np.linspace(280e6, 320e6, 16)
    coarse, medium, fine = (ray_error(ship, theta, phi, frequency, n) for n in (10, 30, 100))
    assert coarse > medium > fine
    assert fine < 0.02


@pytest.mark.parametrize("seed", range(6))
def test_random_piercing_triangles(seed):
    rng = np.random.default_rng(seed)
    soup = rng.normal(size=(30, 1, 3)) * 0.5 + rng.normal(size=(30, 3, 3)) * 0.6
    look = rng.uniform(0, 180), rng.uniform(0, 360)
    assert ray_error(soup, *look, np.linspace(140e6, 160e6, 8), 500) < 0.01


@pytest.mark.parametrize(
    ("seed", "theta", "phi"), [(0, 90, 0), (1, 90, 45), (2, 45, 90), (3, 0, 0)]
)
def test_touching_and_overlapping_boxes_seen_along_their_faces(seed, theta, phi):
    pile = targets.pile_of_boxes(np.random.default_rng(seed))
    assert ray_error(pile, theta, phi, np.linspace(140e6, 160e6, 8), 120) < 0.01


def test_a_solid_that_passes_through_itself_shows_its_inside_out_part():
    bow_tie = targets.box((-1, -1, -1), (1, 1, 1))
    bow_tie[..., 1] *= np.where(bow_tie[..., 0] > 0, -0.6, 1)
    assert ray_error(bow_tie, 70, 20, np.linspace(140e6, 160e6, 8), 200) < 0.01


def test_four_paths_over_the_sea_with_an_overhang_that_shades_the_water():
    boxes = [((-3, -1, 0), (3, 1, 2)), ((-2, -3, 2), (2, 3, 2.4)), ((0, 1.5, 0.4), (1, 2, 1.2))]
    afloat = np.concatenate([targets.box(*corners) for corners in boxes])
    frequency, looks = np.linspace(140e6, 160e6, 8), (basis(65, 70), basis(115, 70))
    gains = np.ones((2, 8)), sea.reflection(0, 65, frequency)
    cast = caster(np.concatenate([afloat, afloat * [1, 1, -1]]))
    rays = sum(
        back_gain[:, None] * shoot(afloat, cast, out, back, frequency, 100, 1) * out_gain
        for out, out_gain in zip(looks, gains, strict=True)
        for back, back_gain in zip(looks, gains, strict=True)
    )
    s = solve(afloat, 65, 70, frequency, edges=False, sea_state=0, bounces=1)[:, 0]
    assert distance(reciprocal(rays), s) < 0.01
