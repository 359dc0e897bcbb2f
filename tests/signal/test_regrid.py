import numpy as np
import pytest

import emdata
from emdata import EmdataError
from emdata.provenance import step_of
from tests.cubes import points_cube

RANGES, SIGMAS = [-31.3, 4.0, 22.7], [9.0, 1.0, 4.0]
MODEL = emdata.derive(
    points_cube(np.linspace(2.95e9, 3.05e9, 81), RANGES, SIGMAS), window="hann", cells=200
)


@pytest.mark.parametrize(
    ("frequency", "ranges", "error"),
    [
        (np.linspace(2.9e9, 3.1e9, 161), RANGES, 1e-5),  # the same step: a plain crop
        (np.linspace(2.8e9, 3.3e9, 997), RANGES, 0.01),
        (np.linspace(2.9e9, 3.1e9, 110), RANGES, 0.01),  # a shorter window
        (np.linspace(2.9e9, 3.1e9, 641), [*RANGES, 150.0], 0.01),  # an echo that must not fold in
    ],
)
def test_other_data_gives_the_profile_that_the_models_radar_would(frequency, ranges, error):
    other = points_cube(frequency, ranges, [*SIGMAS, 9.0][: len(ranges)])
    matched = emdata.derive(other, like=MODEL)
    np.testing.assert_allclose(matched.frequency, MODEL.frequency)
    np.testing.assert_allclose(matched["range"], MODEL["range"])
    np.testing.assert_allclose(matched.hrrp, MODEL.hrrp, atol=3 * error)
    np.testing.assert_allclose(
        matched.scattering[..., 9:-9], MODEL.scattering[..., 9:-9], atol=9 * error
    )


def test_another_band_gives_the_same_grid_and_heights():
    other = points_cube(np.linspace(9.3e9, 9.5e9, 300), RANGES, SIGMAS)
    matched = emdata.derive(other, like=MODEL)
    assert matched.frequency[[0, -1]].values.tolist() == [9.3e9, 9.4e9]
    np.testing.assert_allclose(matched.hrrp, MODEL.hrrp, atol=0.03)


def test_the_recorded_parameters_repeat_the_step():
    other = points_cube(np.linspace(2.8e9, 3.3e9, 400), RANGES, SIGMAS)
    step = step_of(emdata.derive(other, like=MODEL))
    assert step_of(emdata.derive(other, **step.parameters)).id == step.id


def test_profiles_alone_are_rebinned_with_their_energy_kept():
    profile = np.zeros(400)
    profile[220:240] = 3  # 5 to 10 m beyond the window's middle
    other = emdata.from_arrays(hrrp=profile, range=np.arange(400) / 4, polarization="HH")
    matched = emdata.derive(other, like=MODEL).hrrp.squeeze().compute()
    np.testing.assert_allclose(matched["range"], MODEL["range"], atol=1e-9)
    np.testing.assert_allclose(matched.sel(range=slice(5.5, 9.4)), 3, rtol=1e-6)
    assert (matched**2).integrate("range") == pytest.approx(9 * 5)


@pytest.mark.parametrize(
    ("other", "options", "message"),
    [
        (points_cube(np.linspace(3e9, 3.05e9, 50), [0], [1]), {}, "other way round"),
        (emdata.from_arrays(hrrp=np.ones(9), polarization="HH"), {}, "cell numbers"),
        (MODEL, {"cells": 300}, "settles"),
        (MODEL, {"like": {"frequency": [1e9, 2e9, 5]}}, "outside"),
        (MODEL, {"like": {"band": 3}}, "first, last, points"),
    ],
)
def test_what_cannot_be_matched_is_refused(other, options, message):
    with pytest.raises(EmdataError, match=message):
        emdata.derive(other, **{"like": MODEL} | options)
