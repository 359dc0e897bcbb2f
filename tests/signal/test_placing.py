"""Range shift, gain jitter, levels over the target's extent, and alignment."""

import numpy as np
import pytest
from scipy import stats

import emdata
from emdata.signal.placing import extent
from tests.cubes import C, points_cube

FREQUENCY = 3e9 + 1e6 * np.arange(128)
CELL = C / (2e6 * 128)


def test_shift_and_gain_are_uniform_and_shared_by_a_looks_polarizations():
    clean = points_cube(FREQUENCY, [5.0], [4.0], looks=600, polarization=["HH", "VV"])
    moved = emdata.augment(clean, shift=20, gain=6).scattering.values[0, 0]
    np.testing.assert_array_equal(moved[0], moved[1])
    metres = -np.angle(moved[0, :, 1:] / moved[0, :, :-1]).mean(axis=-1) * C / (4 * np.pi * 1e6)
    gain_db = 20 * np.log10(np.abs(moved[0, :, 0]) / 2)
    assert stats.kstest(metres, stats.uniform(-15, 40).cdf).pvalue > 0.01
    assert stats.kstest(gain_db, stats.uniform(-6, 12).cdf).pvalue > 0.01
    assert abs(np.corrcoef(metres, gain_db)[0, 1]) < 0.12


def test_gain_moves_the_floor_with_the_signal():
    clean = points_cube(FREQUENCY, [0], [1.0], looks=100)
    plain, jittered = (emdata.augment(clean, scr=0, gain=gain).hrrp.values for gain in (0, 10))
    ratio = np.sum(jittered, axis=-1, keepdims=True) / np.sum(plain, axis=-1, keepdims=True)
    np.testing.assert_allclose(jittered, plain * ratio, atol=1e-5)
    assert np.ptp(20 * np.log10(ratio)) > 15


def test_profiles_alone_shift_by_whole_cells():
    spike = np.tile(np.eye(32)[30], (200, 1))
    cube = emdata.from_arrays(
        hrrp=spike, range=np.arange(32) / 2, phi=range(200), polarization="HH"
    )
    peaks = emdata.augment(cube, shift=1.5).hrrp.values.argmax(axis=-1)
    assert set(peaks.ravel()) == {27, 28, 29, 30, 31, 0, 1}


def test_the_extent_is_the_shortest_stretch_round_the_window():
    profiles = np.full((4, 20), 0.01, "f4")
    profiles[0, [4, 9]], profiles[1, [18, 2]], profiles[2, 7] = 1, 1, 1
    assert extent(profiles).tolist() == [6, 5, 1, 20]


@pytest.mark.parametrize("cells", [10, 60])
def test_a_level_over_the_target_is_the_same_per_cell_for_any_length(cells):
    profile, phi = np.where(np.arange(128) < cells, 2.0, 0), np.arange(900) / 2.5
    cube = emdata.from_arrays(hrrp=np.tile(profile, (900, 1)), phi=phi, polarization="HH")
    floor = emdata.augment(cube, scr=10, over="target").hrrp[..., cells:]
    assert 10 * np.log10(4 / (floor**2).mean().values) == pytest.approx(10, abs=0.1)


def test_a_sweeps_extent_is_found_from_its_profile():
    clean = points_cube(FREQUENCY, np.array([-20, 20]) * CELL, [1.0, 1.0], looks=50)
    added = [
        emdata.augment(clean, snr=10, over=o).scattering - clean.scattering
        for o in ("window", "target")
    ]
    # The 41 cells from one point to the other, and one of the window's main lobe at each end.
    assert (abs(added[1]).mean() / abs(added[0]).mean()).values ** 2 == pytest.approx(
        128 / 43, rel=1e-4
    )


@pytest.mark.parametrize("start", [-64, -30, 0, 58])
@pytest.mark.parametrize(("align", "peak"), [("peak", 64), ("centroid", 62)])
def test_alignment_undoes_any_position(start, align, peak):
    cube = points_cube(FREQUENCY, np.array([start, start + 10]) * CELL, [4.0, 1.0])
    profile = emdata.derive(cube, window="rect", align=align).hrrp.values.ravel()
    expected = np.zeros(128)
    expected[[peak, peak + 10]] = 2, 1
    np.testing.assert_allclose(profile, expected, atol=1e-4)


def test_augment_aligns_after_the_noise_as_its_parent_was_aligned():
    clean = emdata.derive(points_cube(FREQUENCY, [30.0], [1.0], looks=40), align="peak")
    for parent in (clean, clean.drop_dims("frequency")):
        noisy = emdata.augment(parent, scr=-15, shift=9)
        assert (noisy.hrrp.values.argmax(axis=-1) == 64).all()
