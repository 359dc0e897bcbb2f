import dask
import numpy as np
import pytest
import xarray as xr
from scipy import special, stats

import emdata
from emdata import EmdataError
from tests.cubes import random_cube

CUBE = random_cube(ships=2, phi=range(360), points=101)


def added(clean, **options):
    """What augmenting adds to the cells of the unwindowed profiles."""
    return np.fft.ifft(emdata.augment(clean, **options).scattering.values - clean.scattering.values)


def power(cells, axis=-1):
    return np.mean(np.abs(cells.astype(complex)) ** 2, axis, keepdims=True)


def unit_cells(**options):
    """Clutter at 0 dB, over the amplitude that it should have."""
    return added(CUBE, **options) / np.sqrt(power(np.fft.ifft(CUBE.scattering.values)))


@pytest.mark.parametrize(
    ("options", "expected_db"),
    [
        ({"scr": 10}, 10),
        ({"scr": -5, "shape": 0.5}, -5),
        ({"snr": 30}, 30),
        ({"scr": 10, "snr": 10}, 10 - 3.0103),
        ({"scr": 10, "clutter": "rayleigh"}, 10),
        ({"scr": 10, "snr": 10, "clutter": "weibull"}, 10 - 3.0103),
        ({"scr": 10, "clutter": "log-normal"}, 10),
        ({"scr": 10, "correlation_length": 3}, 10),
    ],
)
@pytest.mark.parametrize("scale", [1e-25, 1, 1e25])
def test_each_ship_gets_the_level_that_was_asked(options, expected_db, scale):
    clean = CUBE.assign(scattering=CUBE.scattering * scale)
    signal = power(np.fft.ifft(clean.scattering.values), (1, 2, 3))
    measured = 10 * np.log10(signal / power(added(clean, copies=2, **options), (0, 2, 3, 4)))
    np.testing.assert_allclose(measured, expected_db, atol=0.1)


def k_cdf(shape):
    def cdf(amplitude):
        x = np.sqrt(shape) * amplitude
        return 1 - 2 / special.gamma(shape) * x**shape * special.kv(shape, 2 * x)

    return cdf


RAYLEIGH = stats.rayleigh(scale=np.sqrt(0.5)).cdf


@pytest.mark.parametrize(
    ("options", "cdf"),
    [
        ({"scr": 0}, k_cdf(2)),
        ({"scr": 0, "shape": 0.7}, k_cdf(0.7)),
        ({"scr": 0, "clutter": "rayleigh"}, RAYLEIGH),
        ({"snr": 0}, RAYLEIGH),
        ({"scr": 0, "clutter": "weibull", "shape": 1}, stats.expon(scale=np.sqrt(0.5)).cdf),
        ({"scr": 0, "clutter": "lognormal", "shape": 1}, stats.lognorm(1, scale=np.exp(-1)).cdf),
    ],
)
def test_clutter_has_its_distribution_and_is_white_and_circular(options, cdf):
    cells = unit_cells(**options)
    assert stats.kstest(np.abs(cells).ravel(), cdf).pvalue > 0.01
    assert stats.kstest(np.abs(cells).ravel(), k_cdf(3)).pvalue < 1e-6
    assert stats.kstest(np.angle(cells).ravel(), stats.uniform(-np.pi, 2 * np.pi).cdf).pvalue > 0.01
    for axis in range(1, 5):
        assert abs(np.mean(cells * np.roll(cells, 1, axis).conj())) < 0.01


def test_texture_is_correlated_over_the_asked_length_and_keeps_its_law():
    cell_m = float(emdata.derive(CUBE)["range"].diff("range")[0])
    amplitude = np.abs(unit_cells(scr=0, copies=16, shape=1, correlation_length=4 * cell_m))
    for lag in (1, 4, 8):
        # E[I·I'] = 1 + var(τ)·ρ, and var(τ) = 1/shape.
        covariance = np.mean(amplitude**2 * np.roll(amplitude, lag, -1) ** 2) - 1
        assert covariance == pytest.approx(np.exp(-lag / 4), abs=0.04)
    assert stats.kstest(amplitude[0, ..., ::25].ravel(), k_cdf(1)).pvalue > 0.01


@pytest.mark.parametrize(
    ("reference", "axes"), [("sample", (2, 3)), ("look", (1, 2, 3)), ("dataset", (0, 1, 2, 3))]
)
def test_the_reference_sets_whose_power_counts(reference, axes):
    clean = CUBE.assign(scattering=CUBE.scattering * xr.DataArray([1, 0.01], dims="polarization"))
    signal = power(np.fft.ifft(clean.scattering.values), axes)
    floor = power(added(clean, snr=7, reference=reference)[0], (2, 3))
    np.testing.assert_allclose(10 * np.log10(signal / floor), 7, atol=0.1)


def test_levels_and_copies_multiply_and_differ():
    noisy = emdata.augment(random_cube(), scr=[5, 10], copies=3).compute()
    assert noisy.scr.values.tolist() == [5, 5, 5, 10, 10, 10]
    assert noisy["copy"].values.tolist() == [0, 1, 2, 0, 1, 2]
    assert noisy.snr.isnull().all()
    assert all(noisy[name].dims[0] == "draw" for name in noisy.data_vars)
    noise = (noisy.scattering - random_cube().scattering).values.reshape(6, -1)
    assert np.abs(np.corrcoef(noise) - np.eye(6)).max() < 0.06


def test_profiles_come_from_the_noisy_sweep_with_the_parents_window():
    noisy = emdata.augment(emdata.derive(random_cube(), window="hann", cells=80), scr=3)
    again = emdata.derive(noisy[["scattering", "look_id"]].compute(), window="hann", cells=80)
    xr.testing.assert_equal(noisy.hrrp, again.hrrp)
    xr.testing.assert_equal(noisy.features, again.features)


@pytest.mark.parametrize(
    "options", [{}, {"correlation_length": 5}, {"clutter": "weibull", "shift": 9, "gain": 3}]
)
def test_no_sample_depends_on_chunks_workers_selection_or_other_ships(options, monkeypatch):
    def run(cube, **more):
        return emdata.augment(cube, **{"scr": [5, 10], "snr": 20, "copies": 2, **options, **more})

    with dask.config.set(num_workers=1):
        whole = run(CUBE).compute()
    with dask.config.set(num_workers=4):
        xr.testing.assert_equal(run(CUBE.chunk(angle=7, frequency=13)), whole)
    part = {"ship": [1], "polarization": [1], "angle": [200, 3, 77]}
    xr.testing.assert_equal(run(CUBE.isel(part)), whole.isel(part))
    xr.testing.assert_equal(run(CUBE, scr=10, copies=1), whole.isel(draw=[2]))
    assert not run(CUBE, seed=1).equals(whole)
    monkeypatch.setattr("emdata.cube._BLOCK_BYTES", 50_000)
    more = run(random_cube(ships=[0, 1, 2], phi=range(360), points=101))
    assert more.scattering.data.numblocks[3] > 10
    xr.testing.assert_equal(more.sel(ship=whole.ship), whole)


@pytest.mark.parametrize("reference", ["sample", "look", "dataset"])
def test_missing_values_stay_missing_and_spread_nowhere(reference):
    clean = random_cube().compute()
    clean.scattering[0, 1, 2] = np.nan
    clean.scattering[2, :, 5] = np.nan
    clean.scattering[1, 0, 3, 9] = np.nan
    noisy = emdata.augment(clean, scr=10, reference=reference).isel(draw=0).compute()
    np.testing.assert_array_equal(noisy.scattering.isnull(), clean.scattering.isnull())
    assert noisy.hrrp.isnull().all("range").sum() == noisy.hrrp.isnull().any("range").sum() == 4


def test_a_silent_channel_stays_silent():
    clean = CUBE.assign(scattering=CUBE.scattering * 0)
    assert not emdata.augment(clean, scr=10, snr=10).scattering.any()


def test_profiles_alone_become_rician():
    cube = emdata.from_arrays(hrrp=np.full((200, 128), 3.0), phi=np.arange(200), polarization="HH")
    noisy = emdata.augment(cube, snr=6)
    sigma = 3 * 10 ** (-6 / 20) / np.sqrt(2)
    assert (
        stats.kstest(noisy.hrrp.values.ravel(), stats.rice(3 / sigma, scale=sigma).cdf).pvalue
        > 0.01
    )
    assert set(noisy.data_vars) == {"hrrp", "features"}


@pytest.mark.parametrize(
    "edit", [lambda c: c, emdata.split, emdata.derive, lambda c: c.isel(draw=0, drop=True)]
)
def test_clutter_never_stacks(edit):
    with pytest.raises(EmdataError, match="augmented already"):
        emdata.augment(edit(emdata.augment(random_cube(), scr=10)), snr=10)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Say what to add"),
        ({"scr": np.nan}, "--scr"),
        ({"snr": "loud"}, "--snr"),
        ({"scr": 10, "copies": 0}, "--copies"),
        ({"scr": 10, "copies": 10**9}, "--copies"),
        ({"scr": range(50), "copies": 1000}, "past the limit"),
        ({"scr": 10, "shape": 0}, "--shape"),
        ({"scr": 10, "seed": -1}, "--seed"),
        ({"scr": 10, "reference": "ship"}, "--reference"),
        ({"scr": 10, "clutter": "rayleigh", "correlation_length": 2}, "texture"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(EmdataError, match=message):
        emdata.augment(random_cube(), **options)
