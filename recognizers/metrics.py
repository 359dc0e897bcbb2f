"""How well predictions agree with the truth."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Scores:
    """Shares from 0 to 1. `confusion[i][j]` counts the samples of class i predicted as j.

    Precision, recall and F1 are plain means over the classes that occur, as truth or as
    prediction. An undefined ratio counts as 0.
    """

    samples: int
    accuracy: float
    precision: float
    recall: float
    f1: float
    confusion: list[list[int]]


def log_loss(truth: NDArray[np.integer], probabilities: NDArray[np.floating]) -> float:
    """The mean of −ln p over the true classes. A sample adds at most −ln 10⁻³⁰."""
    given = probabilities[np.arange(truth.size), truth].astype(float)
    return float(-np.log(np.maximum(given, 1e-30)).mean()) + 0.0


def calibration_error(
    truth: NDArray[np.integer], probabilities: NDArray[np.floating], bins: int = 15
) -> float:
    """The expected gap between confidence and accuracy, in equal bins of confidence."""
    confidence = probabilities.max(axis=1).astype(float)
    places = np.ceil(confidence * bins).astype(int)
    gaps = np.bincount(places, confidence - (probabilities.argmax(axis=1) == truth))
    return float(np.abs(gaps).sum() / truth.size)


def score(truth: NDArray[np.integer], predicted: NDArray[np.integer], classes: int) -> Scores:
    """The scores of at least one sample, given as class numbers."""
    confusion = np.bincount(truth * classes + predicted, minlength=classes**2).reshape(classes, -1)
    hits, actual, claimed = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
    occurs = actual + claimed > 0

    def macro(count: NDArray[np.integer], total: NDArray[np.integer]) -> float:
        return float((count / np.maximum(total, 1))[occurs].mean())

    return Scores(
        samples=truth.size,
        accuracy=int(hits.sum()) / truth.size,
        precision=macro(hits, claimed),
        recall=macro(hits, actual),
        f1=macro(2 * hits, actual + claimed),
        confusion=confusion.tolist(),
    )
