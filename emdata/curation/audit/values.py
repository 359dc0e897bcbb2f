"""Checks on single samples: broken, silent and outlying ones."""

from collections.abc import Iterator

import numpy as np

from emdata.curation.audit.survey import (
    HOLED,
    INFINITE,
    MISSING,
    SILENT,
    Survey,
    interference_share,
)
from emdata.findings import Finding
from emdata.wording import some

# An outlier lies this far from its ship's median level, in dB and in robust standard deviations.
_OUTLIER_DB, _OUTLIER_DEVIATIONS, _NARROWBAND_DEVIATIONS = 25.0, 5.0, 7.0
# Walls face the bow, the beam and the stern, and flash there. They get this much more room,
# unless the ship's level is so steady elsewhere that it can have no walls.
_FLASH_DB, _FLASH_DEVIATIONS, _FLASH_WIDTH_DEG = 30.0, 8.0, 2.0
_FEWEST_LOOKS = 5
_SHIP_OUTLIER_DB = 45.0
_SPIKE_SHARE = 0.7


def broken_samples(survey: Survey) -> Iterator[Finding]:
    if (infinite := survey.in_state(INFINITE)).any():
        yield Finding(
            "non_finite",
            "error",
            f"Infinite values in {survey.these(infinite)}. Make them again, or mark them as "
            "missing with NaN.",
        )
    if (holed := survey.in_state(HOLED)).any():
        yield Finding(
            "non_finite",
            "warning",
            f"NaN in part of {survey.these(holed)}. Batches leave such samples out whole. Supply "
            "the missing values, or select a band that has none missing.",
        )
    if (missing := survey.in_state(MISSING)).any():
        yield Finding(
            "non_finite",
            "warning",
            f"Nothing but NaN in {survey.these(missing)}. Batches leave missing samples out. "
            "Supply them, or select the polarizations and angles that every ship has.",
        )


def silent_samples(survey: Survey) -> Iterator[Finding]:
    silent = survey.in_state(SILENT)
    if (co_polar := silent & ~survey.cross_polar).any():
        yield Finding(
            "all_zero",
            "warning",
            f"No signal (all zero, or at a solver's floor) in {survey.these(co_polar)}. A ship "
            "always has a co-polar echo, so look for a failed run or zeros that stand for missing "
            "data. Batches leave them out.",
        )
    if (cross_polar := silent & survey.cross_polar).any():
        yield Finding(
            "all_zero",
            "info",
            f"No cross-polar signal (all zero, or at a solver's floor) in "
            f"{survey.these(cross_polar)}. That is usual in a plane of symmetry and for a single "
            "bounce. Batches leave them out; train with --polarization HH or VV if there are many.",
        )
    if (zeros := survey.samples["has_zeros"] & survey.usable & ~survey.cross_polar).any():
        yield Finding(
            "zero_values",
            "warning",
            f"Some frequencies are exactly zero in {survey.these(zeros)}. If they stand for "
            "missing data, supply them or mark them with NaN: a zero passes for a measurement.",
        )


def outliers(survey: Survey) -> Iterator[Finding]:
    levels = np.where(survey.usable, survey.samples["level_db"], np.nan)
    medians = median_of_known(levels)
    offsets = levels - medians[..., None]
    deviations = 1.4826 * median_of_known(np.abs(offsets))
    spread = _OUTLIER_DEVIATIONS if survey.shaped else _NARROWBAND_DEVIATIONS
    limit = np.maximum(_OUTLIER_DB, spread * deviations)[..., None]
    room = np.minimum(_FLASH_DB, _FLASH_DEVIATIONS * deviations)
    room[interference_share(survey.cube) > 0] = _FLASH_DB  # a common floor steadies any level
    facing = np.abs((survey.angles[1] + 45) % 90 - 45) <= _FLASH_WIDTH_DEG
    odd = offsets > limit + room[..., None] * facing[:, None]
    odd |= (offsets < -limit) & ~survey.cross_polar  # cross-polar nulls are natural
    # Over a few frequencies, so are the fades and flashes of any channel.
    if not survey.shaped:
        odd &= np.abs(offsets) > limit + _FLASH_DB / 2
    odd &= survey.usable.sum(axis=-1, keepdims=True) >= _FEWEST_LOOKS
    if odd.any():
        furthest = max(offsets[odd].min(), offsets[odd].max(), key=abs)
        yield Finding(
            "outlier",
            "warning",
            f"The level is far from the ship's median, by up to {furthest:+.0f} dB, in "
            f"{survey.these(odd)}. Look at `emdata plot --kind polar`. Keep a specular flash; "
            "make a failed run, or one in other units, again.",
        )

    spiked = survey.usable & (survey.samples["spike"] > _SPIKE_SHARE)
    if survey.shaped and spiked.any():
        yield Finding(
            "outlier",
            "warning",
            f"One frequency holds most of the energy in {survey.these(spiked)}, which buries the "
            "range profile. Look at `emdata plot --kind sweeps`, and make that frequency again.",
        )

    # Each ship's strongest channel, so that cross-polar levels do not count.
    ships = np.fmax.reduce(medians[survey.clearest], axis=-1)
    apart = ships - median_of_known(ships)
    if (far := np.flatnonzero(np.abs(apart) > _SHIP_OUTLIER_DB)).size:
        named = some([f"{survey.ships[ship]} ({apart[ship]:+.0f} dB)" for ship in far], 4)
        yield Finding(
            "outlier",
            "warning",
            f"Whole ships lie far from the median ship's level: {named}. Check the units of "
            "their meshes or files, and import them again.",
        )


def median_of_known(values: np.ndarray) -> np.ndarray:
    """The median along the last axis of what is not NaN. NaN, without a warning, if none is."""
    known = (~np.isnan(values)).sum(axis=-1, keepdims=True)
    middle = np.concatenate([np.maximum(known - 1, 0) // 2, known // 2], axis=-1)
    return np.take_along_axis(np.sort(values), middle, axis=-1).mean(axis=-1)
