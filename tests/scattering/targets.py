"""Canonical targets as (n, 3, 3) triangles, and independent answers for them."""

import numpy as np
import trimesh
from scipy.constants import speed_of_light
from scipy.special import spherical_jn, spherical_yn

from emdata.geometry.fleet import build_ship
from emdata.scattering.solver import prepare, scatter

HH, HV, VH, VV = range(4)


def wavenumber(frequency_hz):
    return 2 * np.pi * np.asarray(frequency_hz) / speed_of_light


def scene_of(triangles, **options):
    return prepare(
        triangles.reshape(-1, 3), np.arange(triangles.size // 3).reshape(-1, 3), **options
    )


def solve(triangles, theta, phi, frequency_hz, **options):
    """s as (polarization, look, frequency)."""
    theta, phi = np.broadcast_arrays(np.atleast_1d(theta), phi)
    return scatter(scene_of(triangles, **options), theta, phi, frequency_hz)[0]


def dbsm(s):
    return 20 * np.log10(np.maximum(np.abs(s), 1e-30))


def distance(s, reference):
    """The relative distance between two sets of complex values."""
    return np.linalg.norm(s - reference) / np.linalg.norm(reference)


def reciprocal(s):
    """(receive, transmit, frequency) as four channels, with HV and VH averaged."""
    return ((s + s.swapaxes(0, 1)) / 2).reshape(4, -1)


def sheet(corner, side, other_side):
    a, u, v = np.array([corner, side, other_side], float)
    return np.array([[a, a + u, a + u + v], [a, a + u + v, a + v]])


def plate(width, height):
    """In the plane x = 0, about the origin."""
    return sheet((0, -width / 2, -height / 2), (0, width, 0), (0, 0, height))


def dihedral(width, height):
    """Open towards +x, with its fold along z."""
    run, fold = width / np.sqrt(2), ((0, 0, -height / 2), (0, 0, height))
    return np.concatenate([sheet(*fold, (run, run, 0)), sheet(*fold, (run, -run, 0))])


def trihedral(side):
    """Three right triangles, open towards (1, 1, 1)."""
    x, y, z = side * np.eye(3)
    return np.array([[0 * x, x, y], [0 * x, y, z], [0 * x, z, x]])


def box(low, high):
    return np.array(trimesh.creation.box(bounds=[low, high]).triangles)


def sphere(radius, subdivisions):
    """20 · 4^subdivisions triangles."""
    return np.array(trimesh.creation.icosphere(subdivisions, radius).triangles)


def subdivided(triangles, rng):
    """Each triangle cut in three from random points on two sides, which leaves T-junctions."""
    a, b, c = triangles.swapaxes(0, 1)
    u, v = rng.uniform(0.2, 0.8, (2, len(a), 1))
    p, q = a + u * (b - a), a + v * (c - a)
    return np.concatenate([np.stack(t, axis=1) for t in ((a, p, q), (p, b, c), (p, c, q))])


def mie_rcs(radius, frequency_hz):
    """The exact backscatter of a conducting sphere, in m²."""
    x = wavenumber(frequency_hz) * radius
    n = np.arange(1, int(x + 4 * x ** (1 / 3) + 10))
    hankel = spherical_jn(n, x) - 1j * spherical_yn(n, x)
    slope = spherical_jn(n, x, True) - 1j * spherical_yn(n, x, True)
    terms = (-1.0) ** n * (2 * n + 1) / (x * hankel * (hankel + x * slope))
    return np.pi * radius**2 * abs(terms.sum() / x) ** 2


def reference_errors(folder, megahertz, bounces=5):
    """VV and HH errors in dB against one of the Austin RCS Benchmark Suite's full-wave cuts."""
    table = np.loadtxt(folder / f"fullwave_{megahertz}MHz.csv", delimiter=",", skiprows=1)
    frequency, theta, phi, *reference = table.T
    triangles = trimesh.load(folder / "mesh.stl", process=False).triangles
    ours = dbsm(solve(triangles, theta, phi, frequency[:1], bounces=bounces)[[VV, HH], :, 0])
    floor = np.max(reference, axis=1, keepdims=True) - 80
    return np.abs(np.maximum(ours, floor) - np.maximum(reference, floor)).mean(axis=1)


def keller(outline, phi_deg, k):
    """HH and VV for a metre of an upright convex prism, by the geometrical theory of diffraction.

    The outline is anticlockwise, and the look is at right angles to the edges.
    """
    corners, phi = np.array(outline) @ [1, 1j], np.radians(phi_deg)
    total = np.zeros((2, len(phi)), complex)
    for before, corner, after in zip(
        np.roll(corners, 1), corners, np.roll(corners, -1), strict=True
    ):
        n = 1 + abs(np.angle((after - corner) / (corner - before))) / np.pi
        angle = (phi - np.angle(before - corner)) % (2 * np.pi)
        shadow = 1 / (np.cos(np.pi / n) - 1)
        mirror = 1 / (np.cos(np.pi / n) - np.cos(2 * angle / n))
        phase = np.exp(2j * k * (corner * np.exp(-1j * phi)).real) * (angle < n * np.pi)
        total += np.sin(np.pi / n) / n * phase * [-shadow - mirror, shadow - mirror]
    return total / np.sqrt(np.pi)


def ship(kind="frigate", length=150.0):
    mesh = build_ship(kind, length)
    return mesh.vertices[mesh.faces]


def pile_of_boxes(rng, count=10):
    """Boxes on a lattice, so that faces coincide, edges touch and corners line up."""
    lows = rng.integers(-2, 2, (count, 3))
    return np.concatenate([box(low, low + rng.integers(1, 3, 3)) for low in lows])
