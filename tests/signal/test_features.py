import numpy as np
import pytest
import scipy.signal
import scipy.stats

from emdata.signal.features import FEATURES, profile_features


def by_scipy(x):
    x = x.astype(float)
    (peaks,) = scipy.signal.argrelmax(x)
    heights = x[peaks][x[peaks] > x.mean()]
    spectrum, f = np.abs(np.fft.rfft(x)), np.fft.rfftfreq(x.size)
    centroid = np.average(f, weights=spectrum)
    return [
        *(x.mean(), x.max(), x.min(), np.ptp(x), x.std(), x.var(), np.sqrt(np.mean(x**2))),
        *(scipy.stats.skew(x / x.max()), scipy.stats.kurtosis(x / x.max())),
        *(np.sum(x**2), np.mean(x**2), scipy.stats.entropy(x**2, base=2)),
        *(heights.size, heights.mean(), centroid),
        np.sqrt(np.average((f - centroid) ** 2, weights=spectrum)),
    ]


@pytest.mark.parametrize("cells", [16, 33, 360, 601, 100_000])
@pytest.mark.parametrize("scale", [1e-15, 1e-12, 1, 1e12, 1e14])
def test_features_agree_with_scipy(cells, scale):
    profiles = (np.random.default_rng(cells).lognormal(size=(4, cells)) * scale).astype("f4")
    profiles[1, ::3] = 0
    profiles[2] += 100 * scale
    expected = [by_scipy(profile) for profile in profiles]
    np.testing.assert_allclose(profile_features(profiles), expected, rtol=2e-5)


@pytest.mark.parametrize("scale", [1e-36, 1e36])
def test_ratios_do_not_depend_on_scale(scale):
    profile = np.random.default_rng(0).rayleigh(size=601).astype("f4")
    ratios = [7, 8, 11, 12, 14, 15]
    scaled = profile_features(profile * np.float32(scale))
    np.testing.assert_allclose(scaled[ratios], np.array(by_scipy(profile))[ratios], rtol=1e-4)


@pytest.mark.parametrize("cells", [1, 2, 64, 601])
def test_undefined_ratios_are_zero(cells):
    assert not profile_features(np.zeros(cells, "f4")).any()
    flat = dict(zip(FEATURES, profile_features(np.full(cells, 0.1, "f4")), strict=True))
    assert flat["entropy"] == pytest.approx(np.log2(cells), abs=1e-6)
    for name in ("variance", "skewness", "kurtosis", "mean_peak_height", "spectral_centroid"):
        assert flat[name] == 0


def test_a_plateau_an_end_and_a_low_bump_are_not_peaks():
    profile = np.array([9, 0, 5, 5, 0, 1, 0, 7, 0, 4, 0], "f4")
    assert profile_features(profile)[12:14].tolist() == [2, 5.5]
