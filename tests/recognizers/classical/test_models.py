import numpy as np
import pytest
import torch
from safetensors.torch import load, save
from scipy.special import log_softmax

from recognizers.classical import MODELS, samples
from tests.recognizers.classical.blobs import blobs, fitted, logits, predicted

SMALL = {"rocket": {"features": 168}}
each_model = pytest.mark.parametrize("name", MODELS)


def small(name, *arguments, **options):
    return fitted(name, *arguments, **SMALL.get(name, {}), **options)


@each_model
def test_the_state_holds_the_whole_model(name):
    training, (x, _) = blobs(60, 1, shape=(2, 24)), blobs(20, 2, shape=(2, 24))
    network = small(name, training, blobs(20, 3, shape=(2, 24)))
    fresh = MODELS[name].build({"hrrp": (2, 24)}, 4, seed=9, **SMALL.get(name, {}))
    state = load(save(network.state_dict()))
    for key, tensor in state.items():
        fresh.get_buffer(key).resize_(tensor.shape)
    fresh.load_state_dict(state)
    assert np.array_equal(logits(fresh, x), logits(network, x))
    assert fresh.flops() == network.flops() > 0


@each_model
def test_a_seed_repeats_the_fit(name):
    training, validation, (x, _) = blobs(60, 1), blobs(20, 3), blobs(20, 2)
    first, again, other = (
        logits(small(name, training, validation, seed=seed, samples=30), x) for seed in (0, 0, 1)
    )
    assert np.array_equal(first, again)
    assert not np.allclose(first, other)


@each_model
@pytest.mark.parametrize("shape", [(1, 2), (4, 3), (1, 9), (3, 37)])
def test_any_shape_is_learned(name, shape):
    network = small(name, blobs(24, 1, 2, shape, 0.002), blobs(8, 2, 2, shape, 0.002), 2)
    x, y = blobs(20, 3, 2, shape, 0.002)
    assert np.array_equal(predicted(network, x), y)


@each_model
def test_one_sample_of_each_class_is_enough_and_an_absent_class_never_wins(name):
    x, y = blobs(3, 1, classes=3)
    network = small(name, (x, y + 1))
    assert np.array_equal(predicted(network, x), y + 1)
    assert np.isfinite(logits(network, x)).all()


@each_model
@pytest.mark.parametrize("length", [1, 24])
def test_identical_samples_give_finite_scores(name, length):
    x = np.ones((12, 1, length), np.float32)
    assert np.isfinite(logits(small(name, (x, np.arange(12) % 4)), x)).all()


@each_model
def test_shuffled_labels_stay_at_chance(name):
    (x, y), (held, truth) = blobs(80, 1, spread=3), blobs(400, 2, spread=3)
    network = small(name, (x, np.random.default_rng(0).permutation(y)), blobs(20, 3, spread=3))
    assert (predicted(network, held) == truth).mean() == pytest.approx(0.25, abs=0.08)


@each_model
def test_a_temperature_calibrates_the_scores(name):
    network = small(name, blobs(160, 1), blobs(60, 2))
    x, y = blobs(1000, 3)
    scaled = [log_softmax(logits(network, x) / t, axis=1) for t in np.geomspace(0.1, 10, 41)]
    chances = np.exp(max(scaled, key=lambda logs: logs[np.arange(len(y)), y].mean()))
    confidence, right = chances.max(axis=1), chances.argmax(axis=1) == y
    for half in (confidence < np.median(confidence), confidence >= np.median(confidence)):
        assert confidence[half].mean() == pytest.approx(right[half].mean(), abs=0.1)


def test_a_large_set_is_drawn_from_all_its_batches_and_rare_classes_stay_whole(caplog):
    x = np.arange(1000, dtype=np.float32).reshape(-1, 1, 1)
    y = np.repeat([0, 1, 2, 3], [10, 330, 330, 330])
    network = fitted("nearest-neighbour", (x, y), samples=100)
    assert network.labels.bincount().tolist() == [10, 30, 30, 30]
    rows = (network.known + network.centre)[:, 0].round().long()
    assert np.array_equal(y[rows], network.labels)
    assert rows[network.labels == 3].float().mean() == pytest.approx(835, abs=55)
    assert "100 of the 1,000" in caplog.text


def test_long_inputs_lower_the_number_of_samples(monkeypatch):
    monkeypatch.setattr(samples, "MOST_VALUES", 24 * 20)
    assert len(fitted("nearest-neighbour", blobs(60, 1)).known) == 20


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("nearest-neighbour", {"k": 0}),
        ("nearest-neighbour", {"k": 1.5}),
        ("svm", {"samples": 3}),
        ("pca-svm", {"components": 25}),
        ("rocket", {"features": 10**9}),
        ("rocket", {"features": True}),
    ],
)
def test_bad_options_are_refused(name, options):
    with pytest.raises(ValueError, match=f"{next(iter(options))} must be a whole number"):
        MODELS[name].build({"hrrp": (1, 24)}, 4, **options)


def test_building_and_fitting_leave_the_global_generator_alone():
    before = torch.get_rng_state()
    small("rocket", blobs(20, 1))
    assert torch.equal(before, torch.get_rng_state())
