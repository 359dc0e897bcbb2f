from itertools import combinations

import numpy as np
import pytest
import torch
from sklearn.linear_model import RidgeClassifier
from sklearn.preprocessing import StandardScaler

from recognizers.classical import ridge
from recognizers.classical.rocket import Transform
from recognizers.classical.samples import Labelled
from tests.recognizers.classical.blobs import blobs, fitted, flat


def outputs(transform, sample):
    """Each dilation's and kernel's padded output, by the publication's definition."""
    for step, dilation in enumerate(transform.dilations):
        for kernel, taps in enumerate(combinations(range(9), 3)):
            weights = np.zeros(8 * dilation + 1)
            weights[::dilation] = [2 if tap in taps else -1 for tap in range(9)]
            mixed = sample[transform.mixes[step, kernel].numpy()].sum(axis=0)
            yield step, kernel, np.correlate(np.pad(mixed, 4 * dilation), weights)


@pytest.mark.parametrize("shape", [(1, 70), (3, 33), (1, 5)])
def test_the_transform_agrees_with_its_definition(shape):
    x, y = blobs(8, 1, shape=shape)
    transform = fitted("rocket", (x, y), features=84 * 6).transform
    sample = blobs(1, 2, shape=shape)[0]
    expected = np.full((84, 6), np.nan)
    for step, kernel, out in outputs(transform, sample[0]):
        reach = 4 * transform.dilations[step]
        if (step + kernel) % 2 and len(out) > 2 * reach:
            out = out[reach:-reach]
        for slot in range(*transform.edges[step : step + 2]):
            expected[kernel, slot] = (out > float(transform.biases[kernel, slot])).mean()
    np.testing.assert_allclose(transform(torch.tensor(sample))[0], expected.ravel(), atol=1e-6)


def test_dilations_grow_until_a_kernel_spans_the_input():
    assert Transform(1, 129, 5).dilations.tolist() == [1, 2, 4, 8, 16]
    assert Transform(1, 601, 60).dilations[-1] == 75


def test_biases_are_golden_ratio_quantiles_of_a_training_sample():
    x, y = blobs(1, 1, shape=(1, 33))
    transform = fitted("rocket", (x, y), features=84 * 3).transform
    for step, kernel, out in outputs(transform, x[0]):
        level = (3 * kernel + step + 1) * (1 + 5**0.5) / 2 % 1
        assert transform.biases[kernel, step] == pytest.approx(np.quantile(out, level), abs=1e-4)


def labelled(x, y):
    return Labelled(torch.tensor(flat(x)), torch.tensor(y))


@pytest.mark.parametrize("count", [31, 150], ids=["dual", "primal"])
def test_ridge_agrees_with_scikit_learn_at_the_best_penalty(count, monkeypatch):
    monkeypatch.setattr(ridge, "_BLOCK", 64)
    (x, y), (held, truth) = blobs(count, 1, shape=(1, 40)), blobs(100, 2, shape=(1, 40))
    x[..., 0] = 0.5
    head = ridge.Ridge(40, 4)
    head.fit(lambda x: x, labelled(x, y), labelled(held, truth))
    scaler = StandardScaler().fit(flat(x).astype(float))
    known, unknown = scaler.transform(flat(x)), scaler.transform(flat(held))
    expected = RidgeClassifier(float(head.strength)).fit(known, y)
    found = head(head.standardize(torch.tensor(flat(held)))) / ridge._SHARPNESS
    np.testing.assert_allclose(found, expected.decision_function(unknown), atol=1e-4)
    scores = [RidgeClassifier(40 * p).fit(known, y).score(unknown, truth) for p in ridge.PENALTIES]
    assert expected.score(unknown, truth) == max(scores)


@pytest.mark.parametrize("count", [31, 150], ids=["dual", "primal"])
def test_without_validation_generalized_cross_validation_chooses(count):
    x, y = blobs(count, 1, shape=(1, 40), spread=0.6)
    head = ridge.Ridge(40, 4)
    head.fit(lambda x: x, labelled(x, y), None)
    z, signs = StandardScaler().fit_transform(flat(x).astype(float)), 2 * np.eye(4)[y] - 1

    def error(penalty):
        hat = z @ np.linalg.solve(z.T @ z + penalty * np.eye(40), z.T) + 1 / count
        return ((signs - hat @ signs) ** 2).sum() / (count - hat.trace()) ** 2

    assert head.strength == pytest.approx(min((40 * p for p in ridge.PENALTIES), key=error))
