"""Checks on the split: that it fills its parts, and that held-out looks are new to a model."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from emdata.cube import PARTS
from emdata.curation.audit.measures import SKETCH_SIZE, SKETCH_UNIT
from emdata.curation.audit.neighbours import nearest
from emdata.curation.audit.survey import Mask, Survey
from emdata.curation.audit.symmetry import TURN, off_keel, symmetric
from emdata.findings import Finding
from emdata.looks import TICKS_PER_DEGREE, direction_ticks
from emdata.wording import count, some

_MIRROR_DEG, _NEIGHBOUR_DEG, _NEIGHBOUR_SHARE = 0.05, 1.0, 0.5
_NEAR = 0.15  # the distance between near-duplicates' shapes, over their detail
_ROUNDING = 1e-3  # shapes this close are the same, however plain
_REMEDY = "Split with `emdata split --by aspect`."


def split_faults(survey: Survey) -> Iterator[Finding]:
    if "split" not in survey.cube.coords:
        yield Finding(
            "split",
            "info",
            "There is no split to check. Run `emdata split`, then audit that version.",
        )
        return
    yield from _unfilled_parts(survey)
    trained = np.asarray((survey.parts == PARTS["train"]).any(axis=(0, 2)))
    held_out = np.asarray((survey.parts > PARTS["train"]).any(axis=(0, 2)))
    if (both := trained & held_out).any():
        yield Finding(
            "leak_copies",
            "error",
            f"{_of(both, held_out)} have another copy or polarization in the training part, so "
            f"accuracy measures memory. {_REMEDY}",
        )
    yield from _by_angle(survey, trained, held_out)
    if survey.shaped:
        yield from _by_value(survey, trained, held_out)


def _of(looks: Mask, held_out: Mask) -> str:
    return f"{looks.sum():,} of {count(int(held_out.sum()), 'held-out look')}"


def _unfilled_parts(survey: Survey) -> Iterator[Finding]:
    def classes_in(samples: Mask) -> set[int]:
        return set(survey.class_of_ship[samples.any(axis=(0, 2, 3))].tolist())

    trained, tested = (classes_in(survey.parts == PARTS[part]) for part in ("train", "test"))
    if absent := [survey.classes[i] for i in sorted(classes_in(survey.usable) - trained)]:
        yield Finding(
            "split",
            "error",
            f"The training part has no usable sample of {some(absent)}. Split again.",
        )
    if absent := [survey.classes[i] for i in sorted(trained - tested)]:
        yield Finding(
            "split",
            "warning",
            f"The test part has no usable sample of {some(absent)}, so accuracy says nothing of "
            "that. Split again with a larger --test.",
        )


def _by_angle(survey: Survey, trained: Mask, held_out: Mask) -> Iterator[Finding]:
    theta, phi = direction_ticks(*survey.angles)
    # One line of numbers for all looks, with room between elevations and between ships.
    elevation = np.rint(theta / TICKS_PER_DEGREE).astype(np.int64)
    row = (np.arange(len(theta))[:, None] * 200 + elevation) * 4 * TURN
    known, own = phi >= 0, trained.astype(int)
    taught = np.sort([(row + phi + turn)[trained & known] for turn in (-TURN, 0, TURN)], None)

    def training_looks_near(azimuth: np.ndarray, degrees: float) -> NDArray[np.intp]:
        reach = round(degrees * TICKS_PER_DEGREE)
        low = np.searchsorted(taught, row + azimuth - reach)
        return np.searchsorted(taught, row + azimuth + reach, "right") - low

    off_axis = off_keel(phi) > TICKS_PER_DEGREE / 10
    mirrored = held_out & known & off_axis & (training_looks_near(TURN - phi, _MIRROR_DEG) > 0)
    if mirrored.any():
        yield Finding(
            "leak_mirror",
            "warning",
            f"{_of(mirrored, held_out)} have their mirror image (−φ) in the training part, and "
            f"ships look alike from port and starboard. {_REMEDY}",
        )
    beside = held_out & known & (training_looks_near(phi, _NEIGHBOUR_DEG) > own)
    if beside.sum() > _NEIGHBOUR_SHARE * held_out.sum():
        yield Finding(
            "leak_neighbours",
            "warning",
            f"{_of(beside, held_out)} lie within {_NEIGHBOUR_DEG:g}° of a training look of the "
            "same ship, so accuracy says little of new aspects. Split with `emdata split --by "
            f"aspect --guard {_NEIGHBOUR_DEG:g}`.",
        )


def _by_value(survey: Survey, trained: Mask, held_out: Mask) -> Iterator[Finding]:
    """Duplicates among looks that are on one side only. `leak_copies` covers the others."""
    usable = survey.usable[survey.clearest]
    samples = survey.samples[survey.clearest].ravel()
    queries = np.flatnonzero(usable & (held_out & ~trained)[:, None])
    references = np.flatnonzero(usable & trained[:, None])
    if not (queries.size and references.size):
        return
    digests = samples["digest"]
    ranked = references[digests[references].argsort()]
    twins = ranked[np.searchsorted(digests[ranked], digests[queries]) % ranked.size]
    exact = digests[twins] == digests[queries]
    closest, distance = nearest(survey.sketches.reshape(-1, SKETCH_SIZE), queries, references)
    detail = np.minimum(samples["detail"][queries], samples["detail"][closest])
    near = (detail > 0) & (distance / SKETCH_UNIT < _NEAR * detail + _ROUNDING)
    twins = np.where(exact, twins, closest)

    def described(found: Mask) -> tuple[str, str]:
        looks = np.zeros(usable.shape, bool)
        looks.flat[queries[found]] = True
        pair = (np.unravel_index(each[found][0], usable.shape) for each in (queries, twins))
        example = " and ".join(survey.name(*map(int, sample)) for sample in pair)
        return _of(looks.max(axis=1), held_out), example

    copied = exact.copy()
    copied[exact] = ~symmetric(survey, queries[exact], twins[exact])
    if copied.any():
        looks, example = described(copied)
        yield Finding(
            "leak_duplicates",
            "error",
            f"{looks} hold exact duplicates of training samples, such as {example}. Remove the "
            "repeated ships or looks, and split again.",
        )
    if (alike := (exact | near) & ~copied).any():
        looks, example = described(alike)
        yield Finding(
            "leak_near_duplicates",
            "warning",
            f"{looks} hold near-duplicates of training samples, such as {example}. Remove the "
            "repeats, or split by aspect with a wider --block and --guard.",
        )
