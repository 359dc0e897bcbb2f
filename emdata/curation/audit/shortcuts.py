"""How well one number that says nothing of a ship's shape predicts its class.

The predictor is a histogram of the number for each class and polarization. It is scored on
blocks of azimuth that it has not seen, by the mean of the classes' recalls, so that neither
neighbouring looks nor a large class flatter it.
"""

import math
from collections.abc import Iterator

import numpy as np

from emdata.curation.aspect import block_numbers, off_bow_ticks
from emdata.curation.audit.findings import Shortcut
from emdata.curation.audit.survey import Mask, Survey
from emdata.findings import Finding
from emdata.wording import some

_FOLDS = 5
_BLOCKS_DEG = (10.0, 2.0)  # the widest of these that gives every fold a few blocks
_FEWEST_LOOKS = 5
_LEAST_BIN_DB = 0.05  # finer differences are rounding, as between normalized profiles
_SIGNIFICANT = 4.0  # standard errors above chance
_PINNED, _LOOSE = 0.8, 0.4  # shares of a class's peaks that fall in its commonest cell

_ADVICE = {
    "level": (
        "shortcut_level",
        "Absolute level",
        "Larger ships do echo more, but calibration and range change the level too. Train on "
        "normalized `hrrp` alone, or jitter it with `emdata augment --gain`.",
    ),
    "floor": (
        "shortcut_noise_floor",
        "The noise floor",
        "A real sea does not know the ship. Give all ships one floor, with `emdata augment "
        "--reference dataset` and a higher --scr, or train on normalized `hrrp` alone.",
    ),
    "relative floor": (
        "shortcut_noise_floor",
        "The noise floor relative to the signal",
        "Normalizing does not hide that. Augment every class over the same wide range of levels.",
    ),
    "peak position": (
        "shortcut_peak_position",
        "Peak position",
        "A radar does not know where in the window a ship lies. Align all profiles alike, "
        "with `emdata derive --align centroid`, or move them with `emdata augment --shift`.",
    ),
}


def score_shortcuts(survey: Survey) -> list[Shortcut]:
    """A score for each cue that the cube has, if it has two classes with enough looks."""
    samples, usable = survey.samples[survey.clearest], survey.usable[survey.clearest]
    looks = np.bincount(survey.class_of_ship, usable.any(axis=1).sum(axis=1))
    enough = looks >= _FEWEST_LOOKS
    if enough.sum() < 2:
        return []
    usable = usable & enough[survey.class_of_ship][:, None, None]
    cues = {"level": samples["level_db"] / _LEAST_BIN_DB}
    if survey.cells:
        cues["floor"] = samples["floor_db"] / _LEAST_BIN_DB
        cues["relative floor"] = np.where(usable, cues["floor"], 0) - cues["level"]
        cues["peak position"] = samples["peak_cell"]
    ship, channel, angle = np.nonzero(usable)
    label = (np.cumsum(enough) - 1)[survey.class_of_ship[ship]]
    block = _blocks(survey, usable.any(axis=1))[ship, angle]
    return [
        Shortcut(cue, *_score(np.rint(values[usable]), label, channel, block, looks[enough]))
        for cue, values in cues.items()
    ]


def shortcut_findings(survey: Survey, scores: list[Shortcut]) -> Iterator[Finding]:
    alignment = _uneven_alignment(survey) if scores and survey.cells else ""
    for score in scores:
        check, cue, advice = _ADVICE[score.cue]
        remark = alignment if score.cue == "peak position" else ""
        gain = score.accuracy - score.chance
        if remark or gain > max(_SIGNIFICANT * score.standard_error, 0.02):
            strong = gain >= max(0.05, min(score.chance, 0.2 * (1 - score.chance)))
            yield Finding(
                check,
                "warning" if strong or remark else "info",
                f"{cue} alone predicts the class of {score.accuracy:.0%} of held-out looks, where "
                f"chance is {score.chance:.0%}. {remark}{advice}",
            )


def _blocks(survey: Survey, looks: Mask) -> np.ndarray:
    """(ship, angle): numbers from 0 for the groups of looks that are held out together."""
    off_bow = off_bow_ticks(*survey.angles)
    for width in _BLOCKS_DEG if (off_bow[looks] >= 0).all() else ():
        blocks = block_numbers(off_bow, width)
        if np.unique(blocks[looks]).size >= 2 * _FOLDS:
            return np.searchsorted(np.unique(blocks[looks]), blocks)
    # Looks that follow each other in a file are likely to be alike, so runs stay together.
    rank = np.cumsum(looks, axis=1) - 1
    return rank * 4 * _FOLDS // np.maximum(looks.sum(axis=1, keepdims=True), 4 * _FOLDS)


def _score(
    values: np.ndarray, label: np.ndarray, channel: np.ndarray, block: np.ndarray, looks: np.ndarray
) -> tuple[float, float, float]:
    """Cross-validated balanced accuracy, its standard error, and chance."""
    classes, fold = looks.size, block % _FOLDS
    bins = int(np.clip(math.sqrt(looks.sum()), 2, 256))
    hits = np.empty(values.size)
    for each in range(channel.max() + 1):
        if (mine := np.flatnonzero(channel == each)).size:
            hits[mine] = _hits(_binned(values[mine], bins), label[mine], fold[mine], classes)
    weights = 1 / (classes * np.bincount(label)[label])
    accuracy, chance = float((hits * weights).sum()), 1 / classes
    # Samples of one class in one block are not independent, so they count as one cluster.
    clusters = np.bincount(label * (block.max() + 1) + block, weights * (hits - accuracy))
    if_guessing = chance * (1 - chance) * (1 / looks).sum() / classes**2
    return accuracy, math.sqrt(max((clusters**2).sum(), if_guessing)), chance


def _binned(values: np.ndarray, bins: int) -> np.ndarray:
    """Bins of about equal count. A value that fills one, such as a cell, gets it to itself."""
    cuts = np.sort(values)[np.arange(1, bins) * values.size // bins]
    return np.searchsorted(np.union1d(cuts, cuts[1:][np.diff(cuts) == 0] + 1), values, "right")


def _hits(bins: np.ndarray, label: np.ndarray, fold: np.ndarray, classes: int) -> np.ndarray:
    """For each sample, whether the other folds find its class likeliest. Ties share the hit."""
    shape = (_FOLDS, bins.max() + 1, classes)
    places = np.ravel_multi_index((fold, bins, label), shape)
    counts = np.bincount(places, minlength=math.prod(shape)).reshape(shape)
    others = counts.sum(axis=0) - counts
    likelihood = others / np.maximum(others.sum(axis=1, keepdims=True), 1)
    best = likelihood == likelihood.max(axis=2, keepdims=True)
    return (best / best.sum(axis=2, keepdims=True)).ravel()[places]


def _uneven_alignment(survey: Survey) -> str:
    """A sentence on classes that were aligned by their peak, if others were not."""
    usable, peaks = survey.usable[survey.clearest], survey.samples["peak_cell"][survey.clearest]
    places = (survey.class_of_ship[:, None, None] * survey.cells + peaks)[usable]
    counts = np.bincount(places, minlength=len(survey.classes) * survey.cells)
    counts = counts.reshape(-1, survey.cells)
    totals = counts.sum(axis=1)
    shares, many = counts.max(axis=1) / np.maximum(totals, 1), totals >= 4 * _FEWEST_LOOKS
    pinned = [survey.classes[index] for index in np.flatnonzero(many & (shares >= _PINNED))]
    if not (pinned and (many & (shares <= _LOOSE)).any()):
        return ""
    return f"Alignment differs: the peak keeps to one cell for {some(pinned)}, but not for all. "
