import numpy as np
import pytest
import scipy.signal

import emdata
from emdata import EmdataError
from emdata.signal.fourier import dft, real_dft_magnitude
from emdata.signal.windows import window_weights
from tests.cubes import C, points_cube, random_cube, watched


@pytest.mark.parametrize("n", [1, 2, 31, 37, 47, 257, 64, 101, 201, 360, 401, 601, 1601])
def test_transforms_agree_with_numpy(n):
    rows = np.random.default_rng(n).normal(1, 1, size=(13, n, 2)).astype("f4").view("c8")[..., 0]
    atol = 2e-6 * n
    np.testing.assert_allclose(dft(rows.copy()), np.fft.fft(rows.astype(complex)), atol=atol)
    np.testing.assert_array_equal(dft(rows.copy("F")), dft(rows.copy()))
    real = rows.real.copy()
    expected = np.abs(np.fft.rfft(real.astype(float)))
    np.testing.assert_allclose(real_dft_magnitude(real), expected, atol=atol)


@pytest.mark.parametrize("points", [64, 65, 360, 601])
@pytest.mark.parametrize("padding", [1, 4])
@pytest.mark.parametrize("window", ["hamming", "rectangular", "taylor"])
def test_a_point_lands_on_its_range_with_height_root_sigma(points, padding, window):
    frequency = 3e9 + 1e6 * np.arange(points)
    for cell in (-(points // 2), -7, 0, 19, (points - 1) // 2):
        distance = cell * C / (2e6 * points)
        cube = points_cube(frequency, [distance], [49.0])
        profile = (
            emdata.derive(cube, window=window, cells=points * padding).hrrp.squeeze().compute()
        )
        assert profile.idxmax() == pytest.approx(distance, abs=1e-9)
        assert profile.max() == pytest.approx(7, rel=1e-5)


@pytest.mark.parametrize("cells", [None, 37, 50])
@pytest.mark.parametrize("scale", [1e-30, 1, 1e30])
def test_profiles_follow_their_definition(cells, scale):
    cube = random_cube(points=33)
    cube["scattering"] = cube.scattering * scale
    derived, n = emdata.derive(cube, cells=cells), cells or 33
    w = scipy.signal.windows.hamming(33)
    spectrum = np.fft.ifft(w * cube.scattering.values.astype(complex), n)
    expected = n * np.abs(np.fft.fftshift(spectrum, -1)) / w.sum()
    np.testing.assert_allclose(derived.hrrp, expected, atol=2e-6 * scale)
    np.testing.assert_allclose(derived["range"], np.fft.fftshift(np.fft.fftfreq(n, 2e6 / C)))
    assert derived.hrrp.dtype == derived.features.dtype == np.float32


@pytest.mark.parametrize(
    ("window", "sidelobe_db"),
    [
        ("rect", 13.3),
        ("Hann", 31.5),
        ("hamming", 42.7),
        ("blackman", 58.1),
        ("blackman-harris", 92),
        ("kaiser:6", 43.9),
        ("taylor:45", 45),
        ("chebyshev:40", 40),
    ],
)
def test_windows_have_their_textbook_sidelobes(window, sidelobe_db):
    response = 20 * np.log10(np.abs(np.fft.rfft(window_weights(window, 256), 1 << 15)) + 1e-12)
    first_null = scipy.signal.argrelmin(response)[0][0]
    assert response[first_null:].max() == pytest.approx(-sidelobe_db, abs=0.4)


def test_frequencies_rounded_in_print_give_the_right_profile():
    true = np.linspace(2.925e9, 3.075e9, 360)
    exact = points_cube(true, [-100 * C / (2 * 360 * (true[1] - true[0]))], [4.0])
    printed = exact.assign_coords(frequency=np.round(true, -5))
    np.testing.assert_allclose(emdata.derive(printed)["range"], emdata.derive(exact)["range"])
    assert emdata.derive(printed).hrrp.max() == pytest.approx(2, rel=1e-5)


def test_missing_values_pass_through():
    cube = random_cube().compute()
    cube.scattering[1, 0, 4, 7] = np.nan
    derived = emdata.derive(cube).compute()
    for name in ("hrrp", "features"):
        assert derived[name][1, 0, 4].isnull().all()
        assert derived[name].isnull().sum() == derived[name].shape[-1]


def test_rcs_is_in_dbsm_with_a_floor():
    cube = emdata.from_arrays([10j, 0, 1e-15, np.nan], frequency=[1, 2, 3, 4], polarization="HH")
    np.testing.assert_allclose(emdata.rcs(cube).squeeze(), [20, -200, -200, np.nan], rtol=1e-6)


def test_nothing_computes_until_asked_and_one_ship_computes_alone():
    cube, seen = watched(random_cube())
    result = emdata.split(emdata.augment(emdata.derive(cube), scr=[5, 10], copies=2))
    assert seen == []
    result.sel(ship="ship2").compute()
    assert seen == [1]


@pytest.mark.parametrize(
    ("cube", "options", "message"),
    [
        (random_cube().drop_isel(frequency=9), {}, "evenly spaced.*3008000000"),
        (random_cube(points=1), {}, "single frequency"),
        (random_cube(), {"cells": 16}, "--cells"),
        (random_cube(), {"cells": 10**9}, "--cells"),
        (random_cube(), {"window": "hammming"}, "--window must be one of"),
        (random_cube(), {"window": "kaiser:x"}, "kaiser:6"),
        (random_cube(points=2), {"window": "hann"}, "leaves nothing"),
        (emdata.from_arrays(rcs=[1, 2], frequency=[1, 2], polarization="HH"), {}, "need phase"),
        (emdata.from_arrays(hrrp=[1, 2], polarization="HH"), {"cells": 4}, "no sweeps"),
    ],
)
def test_what_gives_no_profile_is_refused(cube, options, message):
    with pytest.raises(EmdataError, match=message):
        emdata.derive(cube, **options)
