"""Checks on what the cube covers: angles, frequencies and classes."""

import math
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from emdata.curation.audit.survey import Survey
from emdata.findings import Finding
from emdata.looks import TICKS_PER_DEGREE, direction_ticks
from emdata.units import uniform_step
from emdata.wording import count, scaled, some

_WIDE_GAP_DEG = 5.0
_NOTABLE_IMBALANCE, _GRAVE_IMBALANCE = 1.5, 3.0


def angle_coverage(survey: Survey) -> Iterator[Finding]:
    present, (theta, phi) = survey.present, survey.angles
    if (unknown := present & np.isnan(phi)).any():
        yield Finding(
            "coverage",
            "info",
            f"{count(int(unknown.sum()), 'look')} with no azimuth cannot be checked for gaps, "
            "mirror images or neighbours. Import the angles if you have them.",
        )
    elif survey.cube["phi"].ndim == 1:
        lacking = (present.any(axis=0) & ~present).sum(axis=1)
        if short := [f"{survey.ships[s]} lacks {lacking[s]:,}" for s in np.flatnonzero(lacking)]:
            yield Finding(
                "coverage",
                "warning",
                f"Ships differ in their angles: of {present.any(axis=0).sum():,}, "
                f"{some(short, 4)}. Aspect then hints at the class. Fill the gaps, or select the "
                "angles that all have.",
            )

    gaps: dict[tuple[float, float], list[str]] = defaultdict(list)
    spans: dict[tuple[float, float], list[str]] = defaultdict(list)
    for ship, name in enumerate(survey.ships):
        ticks = direction_ticks(theta[ship], phi[ship])[1][present[ship]]
        inner, outer = azimuth_gaps(np.unique(ticks[ticks >= 0]) / TICKS_PER_DEGREE)
        for gap in inner:
            gaps[gap].append(name)
        if outer:
            spans[outer[::-1]].append(name)
    if gaps:
        widest = sorted(gaps, key=lambda gap: -((gap[1] - gap[0]) % 360))
        named = [f"{a:g}° to {b:g}° ({_whose(survey, gaps[a, b])})" for a, b in widest]
        yield Finding(
            "coverage",
            "warning" if (widest[0][1] - widest[0][0]) % 360 >= _WIDE_GAP_DEG else "info",
            f"{count(len(gaps), 'gap')} in azimuth, with no look from {some(named, 3)}. Fill "
            "them, or claim no accuracy for those aspects.",
        )
    if spans:
        named = [f"{a:g}° to {b:g}° ({_whose(survey, ships)})" for (a, b), ships in spans.items()]
        yield Finding(
            "coverage",
            "info" if len(spans) == 1 else "warning",
            f"Azimuth covers only {some(named, 3)}. Add the other aspects, or say which were "
            "covered beside every accuracy.",
        )


def azimuth_gaps(
    phi_deg: np.ndarray,
) -> tuple[list[tuple[float, float]], tuple[float, float] | None]:
    """The holes among distinct, rising azimuths, and the outside of their sector if they fill one.

    On a grid, one absent step is a hole. Among n scattered azimuths, the widest of n exponential
    spacings is near ln n times their mean, so a hole must be well beyond that.
    """
    if phi_deg.size < 3:
        return [], None
    following = np.roll(phi_deg, -1)
    steps = (following - phi_deg) % 360
    usual = np.sort(steps)[(steps.size - 1) // 2]
    on_grid = np.isclose(steps, usual, rtol=0.05).mean() >= 0.5
    limit = usual * (1.5 if on_grid else (math.log(steps.size) + 7) / math.log(2))
    wide = np.flatnonzero(steps > limit)
    holes = [(float(phi_deg[i]), float(following[i])) for i in wide[np.argsort(-steps[wide])]]
    return (holes[1:], holes[0]) if holes and steps.max() > 170 else (holes, None)


def _whose(survey: Survey, ships: list[str]) -> str:
    return "every ship" if len(ships) == len(survey.ships) > 1 else some(ships, 2)


def frequency_coverage(survey: Survey) -> Iterator[Finding]:
    frequency = survey.cube["frequency"].values if "frequency" in survey.cube.dims else np.empty(0)
    if frequency.size > 1 and uniform_step(frequency) is None:
        widest = np.diff(frequency).argmax()
        low, high = (scaled(hertz, "Hz") for hertz in frequency[widest : widest + 2])
        yield Finding(
            "coverage",
            "warning",
            f"The frequencies are uneven, with the widest gap from {low} to {high}, so they give "
            "no range profile. Supply the missing ones, or select an even part of the band.",
        )


def class_balance(survey: Survey) -> Iterator[Finding]:
    looks = np.bincount(survey.class_of_ship, survey.usable.any(axis=(0, 2)).sum(axis=1))
    if empty := [survey.classes[index] for index in np.flatnonzero(looks == 0)]:
        yield Finding(
            "empty_class",
            "error",
            f"No usable sample of {some(empty)}. Make that data again, or remove those ships.",
        )
    if len(survey.classes) == 1:
        yield Finding(
            "class_imbalance",
            "info",
            f"There is one class, {survey.classes[0]}. Add another before training.",
        )
    most, fewest = looks.argmax(), np.where(looks > 0, looks, np.inf).argmin()
    if looks[fewest] and (ratio := looks[most] / looks[fewest]) >= _NOTABLE_IMBALANCE:
        yield Finding(
            "class_imbalance",
            "warning" if ratio >= _GRAVE_IMBALANCE else "info",
            f"The classes are imbalanced: {survey.classes[most]} has {looks[most]:,.0f} usable "
            f"looks and {survey.classes[fewest]} has {looks[fewest]:,.0f}, so one guess scores "
            f"{looks[most] / looks.sum():.0%}. Even them out, or report each class's recall.",
        )
