"""The four-path model of a ship on the sea."""

import numpy as np
import pytest

from emdata.scattering import sea
from tests.scattering import targets
from tests.scattering.targets import HH, VV, dbsm, distance, solve, wavenumber

F = np.array([3e9])


def test_a_small_sphere_over_a_smooth_sea_has_the_textbook_lobes():
    height, grazing = 20.0, np.linspace(0.005, 0.4, 160)
    ball = targets.sphere(0.1, 2) + np.array([0, 0, height])
    afloat = solve(ball, 90 - grazing, 10, F, sea_state=0)[HH, :, 0]
    free = solve(ball, 90 - grazing, 10, F)[HH, :, 0]
    lobes = (2 * np.sin(wavenumber(F) * height * np.sin(np.radians(grazing)))) ** 2
    assert np.abs(np.abs(afloat / free) - lobes).max() < 0.03
    assert dbsm(afloat / free).max() == pytest.approx(12.04, abs=0.05)
    assert dbsm(afloat / free).min() < -40


def test_salt_water_reflects_as_the_handbooks_say():
    theta = np.linspace(0, 89.99, 2000)
    h, v = np.array([sea.reflection(0, angle, F)[:, 0] for angle in theta]).T
    assert h[0] == pytest.approx(-v[0])
    assert abs(v[0]) == pytest.approx(0.8, abs=0.02)
    assert [h[-1], v[-1]] == pytest.approx([-1, -1], abs=0.005)
    assert 90 - theta[np.abs(v).argmin()] == pytest.approx(6.4, abs=0.4)  # Brewster's angle
    assert (v.imag < 0).all()  # a lossy medium, with time as exp(+jωt)


@pytest.mark.parametrize("sea_state", [1, 2, 3])
def test_roughness_is_the_mean_phase_over_gaussian_heights(sea_state):
    heights = np.random.default_rng(0).normal(0, sea.WAVE_HEIGHT_M[sea_state] / 4, 400_000)
    coherent = np.mean(np.exp(2j * wavenumber(F) * heights * np.cos(np.radians(86))))
    ratio = sea.reflection(sea_state, 86, F) / sea.reflection(0, 86, F)
    assert ratio == pytest.approx(coherent.real, abs=0.005)


def test_a_wall_and_the_sea_make_a_dihedral():
    s = solve(targets.plate(4.0, 20.0), 50, 0, F, sea_state=0, edges=False)[[HH, VV], 0]
    peak = -2j * wavenumber(F) * 4.0 * 10.0 * np.sin(np.radians(50)) / np.sqrt(np.pi)
    assert distance(s, peak * sea.reflection(0, 50, F)) < 0.005


def test_what_is_under_water_makes_no_difference():
    looks = [80, 60, 89], [20, 135, 0]
    afloat = solve(targets.box((-4, -1, 0), (4, 1, 2)), *looks, F, sea_state=1)
    deep = [targets.box((-4, -1, -3), (4, 1, 2)), targets.box((-9, -9, -2), (9, 9, -1))]
    assert distance(solve(np.concatenate(deep), *looks, F, sea_state=1), afloat) < 1e-5


def test_a_very_rough_sea_leaves_the_direct_path():
    aloft = targets.box((-4, -1, 1), (4, 1, 2))
    assert distance(solve(aloft, 60, 20, F, sea_state=6), solve(aloft, 60, 20, F)) < 1e-6
