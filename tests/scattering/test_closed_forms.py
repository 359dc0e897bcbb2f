"""The solver against textbook answers, and against full-wave reference curves."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from emdata.scattering import sea
from tests.scattering import targets
from tests.scattering.targets import HH, HV, VH, VV, dbsm, distance, solve, wavenumber

F = 10e9
K = wavenumber(F)


def plate_formula(width, height, theta_deg, phi_deg, frequency_hz, x=0.0):
    theta, phi = np.radians(theta_deg)[:, None], np.radians(phi_deg)[:, None]
    k, facing = wavenumber(frequency_hz), np.sin(theta) * np.cos(phi)
    lobes = np.sinc(k * width * np.sin(theta) * np.sin(phi) / np.pi)
    lobes = lobes * np.sinc(k * height * np.cos(theta) / np.pi) * np.exp(2j * k * x * facing)
    return -1j * k * width * height * np.abs(facing) * lobes / np.sqrt(np.pi)


@pytest.mark.parametrize(
    "frequency",
    [
        [F],
        [9e9, 9.1e9],
        np.linspace(9e9, 11e9, 64),
        np.linspace(11e9, 9e9, 61),
        np.linspace(2e9, 18e9, 33),
        [9.3e9, 9e9, 10.01e9, 9e9],
        np.geomspace(1e5, 1e11, 25),
    ],
    ids=["one", "two", "even", "falling", "wide", "uneven", "six decades"],
)
def test_a_plate_follows_physical_optics_from_both_sides_and_through_its_peak(frequency):
    off_peak = np.r_[0, np.geomspace(1e-9, 40, 60)]
    theta = np.r_[90 - off_peak, 90 - 0 * off_peak, 70, 120]
    phi = np.r_[0.7 * off_peak, off_peak, 160, 200]
    s = solve(targets.plate(0.6, 0.4) + np.array([3.0, 0, 0]), theta, phi, frequency, edges=False)
    expected = plate_formula(0.6, 0.4, theta, phi, frequency, x=3.0)
    peak = np.abs(expected).max(axis=0)
    assert np.abs((s[[HH, VV]] - expected) / peak).max() < 5e-5
    assert np.abs(s[HV] / peak).max() < 1e-6


def test_a_dihedral_peaks_at_its_formula_with_opposite_signs():
    s = solve(targets.dihedral(1.0, 0.8), 90, 0, [F], edges=False)[:, 0, 0]
    peak = K * np.sqrt(2) * 1.0 * 0.8 / np.sqrt(np.pi)
    assert dbsm(s[[HH, VV]]) == pytest.approx(dbsm(peak), abs=0.1)
    assert s[[HH, VV]] == pytest.approx([-1j * peak, 1j * peak], rel=0.01)


def test_a_dihedral_rolled_by_45_degrees_is_all_cross_polarized():
    rolled = targets.dihedral(1.0, 0.8) @ Rotation.from_euler("x", 45, degrees=True).as_matrix()
    s = solve(rolled, 90, 0, [F], edges=False)[:, 0, 0]
    assert dbsm(s[HV]) == pytest.approx(dbsm(K * np.sqrt(2) * 0.8 / np.sqrt(np.pi)), abs=0.1)
    assert s[HV] == s[VH]
    assert np.abs(s[[HH, VV]]).max() < 0.01 * abs(s[HV])


def test_a_trihedral_peaks_at_its_formula_and_needs_three_bounces():
    look = np.degrees(np.arccos(3**-0.5)), 45
    peak_dbsm = 10 * np.log10(K**2 / (3 * np.pi))
    s = solve(targets.trihedral(1.0), *look, [F], edges=False)
    assert dbsm(s[[HH, VV]]) == pytest.approx(peak_dbsm, abs=0.1)
    assert dbsm(solve(targets.trihedral(1.0), *look, [F], bounces=2)).max() < peak_dbsm - 30


def test_a_corner_of_30_degrees_returns_its_aperture_after_six_bounces():
    fold, tan = ((0, 0, -0.5), (0, 0, 1)), np.tan(np.radians(15))
    corner = np.concatenate([targets.sheet(*fold, (4, y, 0)) for y in (4 * tan, -4 * tan)])
    s = solve(corner, 90, 0, [F], edges=False, bounces=6)
    assert dbsm(s[[HH, VV]]) == pytest.approx(dbsm(K * 8 * tan / np.sqrt(np.pi)), abs=0.1)


def test_a_sphere_matches_mie_and_its_seams_do_not_diffract():
    ball, looks = targets.sphere(9.6, 5), ([90, 33, 0], [0, 71, 0])
    s = solve(ball, *looks, [320e6])
    assert dbsm(s[[HH, VV]]) == pytest.approx(10 * np.log10(targets.mie_rcs(9.6, 320e6)), abs=0.1)
    assert distance(s[HH], s[VV]) < 1e-6


def test_a_shadow_is_exact():
    front = targets.plate(0.3, 0.2) + np.array([0.5, 0.25, 0])  # a third of it overhangs
    s = solve(np.concatenate([targets.plate(0.6, 0.4), front]), 90, 0, [F], edges=False)
    lit = 0.3 * 0.2 * np.exp(2j * K * 0.5) + 0.6 * 0.4 - 0.2 * 0.2
    assert s[VV, 0, 0] == pytest.approx(-1j * K * lit / np.sqrt(np.pi), rel=1e-4)


PRISMS = {
    "strip": [(0, -0.15), (0, 0.15)],
    "triangle": [(0.2, 0), (-0.1, 0.12), (-0.15, -0.1)],
    "rectangle": [(0.1, -0.2), (0.1, 0.2), (-0.1, 0.2), (-0.1, -0.2)],
}
AZIMUTHS = np.arange(5.0, 360, 15.0)  # none within 2° of a face, where trailing edges fade


def prism(outline, bottom, height):
    corners = np.column_stack([outline, np.full(len(outline), bottom)])
    sides = zip(corners, np.roll(corners, -1, axis=0), strict=True)
    return np.concatenate([targets.sheet(a, b - a, (0, 0, height)) for a, b in sides])


@pytest.mark.parametrize("outline", PRISMS.values(), ids=PRISMS)
def test_long_edges_follow_kellers_coefficients(outline):
    s = solve(prism(outline, -100, 200), 90, AZIMUTHS, [F])[[HH, VV], :, 0]
    assert distance(s, 200 * targets.keller(outline, AZIMUTHS, K)) < 1e-3


@pytest.mark.parametrize("outline", PRISMS.values(), ids=PRISMS)
def test_upright_edges_in_the_sea_follow_keller_on_the_diffraction_cone(outline):
    s = solve(prism(outline, -5, 205), 60, AZIMUTHS, [F], sea_state=0)[..., 0]
    both_orders = 2 * sea.reflection(0, 60, np.array([F]))
    expected = both_orders * 200 * targets.keller(outline, AZIMUTHS, K * np.sin(np.radians(60)))
    assert distance(s[[HH, VV]], expected) < 2e-3
    assert np.abs(s[HV]).max() < 1e-3 * np.abs(s[HH]).max()


@pytest.mark.parametrize(
    ("case", "megahertz", "vv_db", "hh_db"),
    [
        ("camera_box_closed", 10240, 1.0, 1.0),
        ("plate", 10240, 1.0, 3.2),
        ("camera_box_cyl_duct", 10245, 3.0, 2.5),
    ],
)
def test_full_wave_references(reference_data, case, megahertz, vv_db, hh_db):
    vv, hh = targets.reference_errors(reference_data / "reference" / case, megahertz)
    assert vv <= vv_db
    assert hh <= hh_db
