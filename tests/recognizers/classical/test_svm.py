import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from recognizers.classical import svm
from tests.recognizers.classical.blobs import blobs, fitted, flat, predicted


def like(machine):
    return SVC(C=float(machine.cost), gamma=float(machine.gamma))


@pytest.mark.parametrize("classes", [2, 7])
def test_it_agrees_with_scikit_learn(classes, monkeypatch):
    monkeypatch.setattr(svm, "_MARGINS_AT_ONCE", 500)
    (x, y), (held, _) = blobs(140, 1, classes), blobs(300, 2, classes)
    network = fitted("svm", (x, y), classes=classes)
    expected = like(network.machine).fit(flat(x), y).predict(flat(held))
    assert np.array_equal(predicted(network, held), expected)


def test_two_components_agree_with_scikit_learn():
    (x, y), (held, _) = blobs(120, 1), blobs(300, 2)
    network = fitted("pca-svm", (x, y), blobs(40, 3), components=2)
    expected = make_pipeline(PCA(2), like(network.head)).fit(flat(x), y).predict(flat(held))
    assert np.array_equal(predicted(network, held), expected)


def test_the_best_of_the_grid_on_validation_is_chosen():
    (x, y), (held, truth) = blobs(100, 1, spread=1.5), blobs(100, 2, spread=1.5)
    scale = 1 / flat(x).var(axis=0).sum()
    scores = [
        SVC(C=cost, gamma=gamma * scale).fit(flat(x), y).score(flat(held), truth)
        for cost in svm.COSTS
        for gamma in svm.GAMMAS
    ]
    network = fitted("svm", (x, y), (held, truth))
    assert (predicted(network, held) == truth).mean() == max(scores) > scores[0]


def test_without_validation_folds_find_the_narrow_kernel_that_stripes_need():
    x = np.random.default_rng(0).uniform(0, 12, (500, 1, 1)).astype(np.float32)
    y = x[:, 0, 0].astype(int) % 2
    customary = SVC(C=10).fit(flat(x[:200]), y[:200]).score(flat(x[200:]), y[200:])
    network = fitted("svm", (x[:200], y[:200]), classes=2)
    assert (predicted(network, x[200:]) == y[200:]).mean() > 0.9 > customary


def test_tuning_keeps_the_components_that_tell_classes_apart():
    x = np.random.default_rng(0).normal(size=(400, 1, 128)).astype(np.float32)
    y = np.arange(400) % 2
    x[..., :2] *= 4
    x[:, 0, 2] = 4 * y + 0.3 * x[:, 0, 2]
    training, validation = (x[:100], y[:100]), (x[100:200], y[100:200])
    tuned, two = (fitted("pca-svm", training, validation, 2, components=n) for n in (0, 2))
    assert (predicted(tuned, x[200:]) == y[200:]).mean() > 0.95
    assert (predicted(two, x[200:]) == y[200:]).mean() < 0.7
