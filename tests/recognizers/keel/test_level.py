import numpy as np
import pytest
import torch
from scipy import stats

import emdata
import emdata.torch
from emdata.signal.features import FEATURES
from recognizers.keel.level import Level, levels_of


def fleet(gains):
    """Two ships whose profiles are noise alike, so that only their gains can tell them apart."""
    generator = np.random.default_rng(0)
    profiles = generator.rayleigh(size=(2, 1, 360, 16)) * np.reshape(gains, (2, 1, 1, 1))
    return emdata.from_arrays(
        hrrp=profiles, ship=["a", "b"], polarization="HH", theta=90, phi=np.arange(360) / 2
    )


def trained(folder, gains, **options):
    return emdata.train(fleet(gains), epochs=6, options={"width": 4, **options}, out=folder)


def probabilities(run, gains):
    return np.asarray(emdata.predict(run.path, fleet(gains)).probabilities)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return trained(tmp_path_factory.mktemp("level") / "run", [1, 4])


def test_the_level_is_used_where_it_tells_the_class(run):
    assert run.accuracy > 0.95


@pytest.mark.parametrize("gain", [1e-6, 1e6])
def test_a_level_far_off_leaves_the_answers_of_the_shape_alone(run, tmp_path, gain):
    blind = trained(tmp_path / "run", [1, 4], level="never")
    assert blind.accuracy < 0.7
    got, expected = probabilities(run, [gain, 4 * gain]), probabilities(blind, [1, 4])
    np.testing.assert_array_equal(got.argmax(axis=1), expected.argmax(axis=1))


def test_the_network_scores_profiles_without_features_as_if_their_level_were_far_off(run):
    inputs, _ = next(iter(emdata.torch.loader(fleet([1, 4]), "all")))
    far_off = {**inputs, "features": torch.full((len(inputs["hrrp"]), 1, 16), 100.0)}
    torch.testing.assert_close(run.checkpoint.network(inputs), run.checkpoint.network(far_off))


@pytest.mark.parametrize(("level", "used"), [("auto", False), ("always", True)])
def test_a_level_that_tells_nothing_is_used_only_on_request(tmp_path, level, used):
    run = trained(tmp_path / "run", [1, 1], level=level)
    usual, louder = (probabilities(run, [gain, gain]) for gain in (1, 1.2))
    assert np.allclose(usual, louder, rtol=0, atol=1e-6) is not used


def test_the_level_is_the_rms():
    features = torch.tensor([[[name == "rms" for name in FEATURES]]])
    assert levels_of({"features": features}).item()


def test_it_learns_each_class_s_distribution_and_gives_the_odds_against_a_stray_level():
    torch.manual_seed(0)
    level, embedding = Level(8, 2, 1, used=True), torch.zeros(2000, 8)
    labels, means, deviations = torch.arange(2000) % 2, np.array([-1, 0.5]), np.array([0.2, 0.6])
    draws = stats.norm.ppf((np.arange(1000) + 0.5) / 1000)[:, None] * deviations + means
    levels = torch.tensor(draws, dtype=torch.float32).view(2000, 1)
    optimizer = torch.optim.LBFGS(level.parameters(), max_iter=100, line_search_fn="strong_wolfe")

    def loss():
        optimizer.zero_grad()
        (value := level.loss(embedding, levels, labels)).backward()
        return value

    optimizer.step(loss)
    asked = torch.linspace(-4, 4, 17)[:, None]
    density = stats.norm.pdf(asked.numpy(), means, 1.5 * np.hypot(deviations, 0.1))
    got = level(embedding[:17], asked).detach()
    np.testing.assert_allclose(got, np.log1p(density / (0.4 / 6)), atol=0.01)
