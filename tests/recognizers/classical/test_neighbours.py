import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier

from recognizers.classical import neighbours
from tests.recognizers.classical.blobs import blobs, fitted, flat, predicted


@pytest.mark.parametrize("k", [1, 5])
def test_it_agrees_with_scikit_learn(k, monkeypatch):
    monkeypatch.setattr(neighbours, "_BLOCK", 49)
    (x, y), (held, _) = blobs(100, 1, shape=(2, 12)), blobs(200, 2, shape=(2, 12))
    x, held = x + 1000, held + 1000
    found = KNeighborsClassifier(k).fit(flat(x).astype(float), y).kneighbors(flat(held))[1]
    # `max` keeps the first of tied classes, which is the nearest.
    expected = [max(votes, key=votes.count) for votes in y[found].tolist()]
    assert np.array_equal(predicted(fitted("nearest-neighbour", (x, y), k=k), held), expected)


def test_more_neighbours_than_samples_are_refused():
    with pytest.raises(ValueError, match="only 8 training samples"):
        fitted("nearest-neighbour", blobs(8, 1), k=9)
