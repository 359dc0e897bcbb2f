"""Accuracy against the level of noise or clutter, and against the aspect."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MultipleLocator

from emdata.batching.samples import Samples
from emdata.errors import EmdataError
from emdata.recognition.figures.canvas import (
    add_caption,
    add_legend,
    line_style,
    page,
    point_style,
    wrapped,
)
from emdata.recognition.figures.runs import Request, Run, Shown, decibels, labels_of

_AXES = {"phi": "φ from the bow (°)", "theta": "θ from the zenith (°)"}
_BIN_DEGREES = (0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30)
_MOST_BINS = 72
_SAMPLES_IN_A_BIN = 40


def against_level(name: str, request: Request) -> Figure:
    """Accuracy against "snr" or "scr". Runs that were each trained at one level join up."""
    runs, other = request.runs, "scr" if name == "snr" else "snr"
    trained = {tuple(run.levels(name)) for run in runs}
    matched = request.cube is None and len(trained) > 1 and {len(own) for own in trained} == {1}
    matched &= getattr(request.keep, name) is None
    shown = Shown()
    curves: dict[tuple[str, float], dict[float, list[float]]] = defaultdict(dict)
    for run, label in zip(runs, labels_of(runs, name if matched else None), strict=True):
        samples = request.scored(run, every=None if matched else name)
        samples = samples.where(np.isfinite(samples.layout.identities(samples.rows)[name]))
        if not len(samples):
            raise _too_few_levels(name)
        who, right = shown.add(run, samples), _right(request, run, samples)
        levels = np.stack([who[name], np.nan_to_num(who[other], nan=np.inf)], axis=1)
        for level, fixed in np.unique(levels, axis=0):
            accuracy = right[(levels == (level, fixed)).all(axis=1)].mean()
            curves[label, fixed].setdefault(level, []).append(100 * accuracy)
    ticks = sorted({level for curve in curves.values() for level in curve})
    if len(ticks) < 2:
        raise _too_few_levels(name)

    figure, (axes,) = page(1, 1, (4.2, 3.0))
    for number, curve in enumerate(curves.values()):
        _curve(axes, sorted(curve), [float(np.mean(curve[x])) for x in sorted(curve)], number)
    axes.set_xlabel(f"{name.upper()} (dB)")
    if np.diff(ticks).min() >= np.ptp(ticks) / 12:
        axes.set_xticks(ticks)
    mixed = len({fixed for _, fixed in curves}) > 1
    labels = [
        f"{label}, at {decibels(other, [fixed])}" if mixed and np.isfinite(fixed) else label
        for label, fixed in curves
    ]
    add_legend(figure, axes.lines, [wrapped(label) for label in labels])
    ending = f" Each point was trained and scored at its own {name.upper()}." * matched
    if len(trained) == 1 and runs[0].levels(name):
        ending = f" Trained at {decibels(name, runs[0].levels(name))}."
    add_caption(figure, shown.caption() + ending)
    return figure


def against_aspect(request: Request) -> Figure:
    """Accuracy in bins of azimuth and of elevation, where each varies."""
    shown, scored = Shown(), []
    for run in request.runs:
        samples = request.scored(run)
        who = shown.add(run, samples)
        scored.append(
            {"right": _right(request, run, samples), **{name: who[name] for name in _AXES}}
        )
    start = -180 if any((own["phi"] < 0).any() for own in scored) else 0
    for own in scored:
        own["phi"] = (own["phi"] - start) % 360 + start
    varying = [name for name in _AXES if any(_distinct(own[name]).size > 1 for own in scored)]
    if not varying:
        raise EmdataError(
            "Accuracy against aspect needs looks at several known angles, and these samples have "
            "none or one. Try `emdata figure confusion`."
        )

    figure, panels = page(1, len(varying), (5.4 if len(varying) == 1 else 4.0, 3.0), sharey=True)
    bins = []
    for axes, name in zip(panels, varying, strict=True):
        width = max(_bin_width(own[name]) for own in scored)
        for number, own in enumerate(scored):
            _curve(axes, *_binned(own[name], own["right"], width), number)
        axes.set_xlabel(_AXES[name])
        span = np.ptp(axes.get_xlim())
        step = next((step for step in (*_BIN_DEGREES, 45) if span <= 9 * step), 90)
        axes.xaxis.set_major_locator(MultipleLocator(step))
        axes.label_outer()
        bins.append(f"{width:g}° in {_AXES[name][0]}")
    add_legend(figure, panels[0].lines, [wrapped(label) for label in labels_of(request.runs)])
    binning = f"Bins of {' and '.join(bins)}; those without a scored look are left empty."
    add_caption(figure, f"{shown.caption()} {binning}")
    return figure


def _too_few_levels(name: str) -> EmdataError:
    return EmdataError(
        f"Accuracy against {name.upper()} needs two levels or more. Make them with `emdata augment "
        f"--{name} 0 --{name} 10` and name that version with --data, or give runs that were "
        "trained at different levels."
    )


def _right(request: Request, run: Run, samples: Samples) -> np.ndarray:
    return request.predicted(run, samples) == samples.labels(run.checkpoint.classes)


def _distinct(degrees: np.ndarray) -> np.ndarray:
    return np.unique(degrees[np.isfinite(degrees)].round(4))


def _bin_numbers(degrees: np.ndarray, width: float) -> np.ndarray:
    return np.floor(degrees / width + 1e-6)


def _bin_width(degrees: np.ndarray) -> float:
    """The narrowest that is no finer than the grid, and gives few enough, full enough bins."""
    known, distinct = degrees[np.isfinite(degrees)], _distinct(degrees)
    if distinct.size < 2:
        return _BIN_DEGREES[0]
    least = max(np.median(np.diff(distinct)), np.ptp(distinct) / _MOST_BINS) - 1e-6
    for width in _BIN_DEGREES:
        counts = np.unique(_bin_numbers(known, width), return_counts=True)[1]
        if width >= least and (counts.mean() >= _SAMPLES_IN_A_BIN or counts.size <= 8):
            break
    return width


def _binned(degrees: np.ndarray, right: np.ndarray, width: float) -> tuple[np.ndarray, np.ndarray]:
    """Each bin's mean angle and accuracy, with NaN between bins that are not neighbours."""
    known = np.isfinite(degrees)
    numbers, bins = np.unique(_bin_numbers(degrees[known], width), return_inverse=True)
    gaps = np.flatnonzero(np.diff(numbers) > 1) + 1
    angles, accuracies = (
        np.insert(np.bincount(bins, values[known]) / np.bincount(bins), gaps, np.nan)
        for values in (degrees, 100.0 * right)
    )
    return angles, accuracies


def _curve(
    axes: Axes, x: Sequence[float] | np.ndarray, percent: Sequence[float] | np.ndarray, number: int
) -> None:
    axes.plot(x, percent, markersize=3.5, **line_style(number) | point_style(number))
    axes.set_ylabel("Accuracy (%)")
    axes.set_ylim(-2, 102)
    axes.grid(True)
