import numpy as np
import pytest

from emdata.batching.scaling import Moments, log_compress, normalize
from emdata.signal.features import profile_features


@pytest.mark.parametrize("amplitude", [1e-35, 1e-22, 1e-12, 1, 1e19, 1e37])
def test_profiles_get_unit_norm_at_any_amplitude(amplitude):
    profiles = np.random.default_rng(0).uniform(0.1, 1, (5, 2, 50))
    expected = profiles / np.linalg.norm(profiles, axis=-1, keepdims=True)
    profiles[0, 1] = expected[0, 1] = 0
    np.testing.assert_allclose(normalize((amplitude * profiles).astype("f4")), expected, rtol=1e-5)


def test_a_gain_only_shifts_the_compressed_features():
    profiles = np.random.default_rng(0).random((6, 64), "f4")
    profiles[0, 3] = 0
    weak, strong = (log_compress(profile_features(profiles * gain)) for gain in (2**-30, 2**10))
    powers = np.array([1, 1, 1, 1, 1, 2, 1, 0, 0, 2, 2, 0, 0, 1, 0, 0])
    np.testing.assert_allclose(strong - weak, np.tile(powers * np.log(2**40), (6, 1)), atol=1e-3)


def test_features_beyond_float32_stay_finite():
    profiles = np.random.default_rng(0).random((1, 64), "f4") * np.float32([[1e-30], [1e30]])
    assert np.isfinite(log_compress(profile_features(profiles))).all()


def test_moments_add_up_to_numpys():
    rng = np.random.default_rng(0)
    values, live = rng.normal(1000, 1, (50, 2, 3)).astype("f4"), rng.random((50, 2)) < 0.7
    values[..., 2] = 7
    parts = [Moments.of(values[cut], live[cut]) for cut in (slice(0), slice(9), slice(9, None))]
    statistics = (parts[0] + parts[1] + parts[2]).statistics()
    for channel in range(2):
        own = values[live[:, channel], channel].astype(float)
        np.testing.assert_allclose(statistics.mean[channel], own.mean(axis=0), rtol=1e-6)
        np.testing.assert_allclose(
            statistics.deviation[channel], [*own.std(axis=0)[:2], 1], rtol=1e-6
        )
