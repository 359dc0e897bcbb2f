"""Figures of what was recorded after each epoch. They need no data."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from emdata.curation.plots.style import literal
from emdata.recognition.figures.canvas import (
    add_caption,
    add_legend,
    line_style,
    tiles,
    wrapped,
)
from emdata.recognition.figures.runs import Request, Run, labels_of, splits_of

_CURVES = {
    "loss": ("Training loss", 1),
    "validation_loss": ("Validation loss", 1),
    "accuracy": ("Training accuracy (%)", 100),
    "validation_accuracy": ("Validation accuracy (%)", 100),
}
_KEPT = "A dot marks the epoch whose weights were kept."


def learning(request: Request) -> Figure:
    """The losses and the validation accuracy of every run, against the epoch."""
    runs = request.runs
    for run in runs:
        if not _history(run):
            raise run.lacks("epochs", "It is fitted in one step. Try `emdata figure confusion`.")
    epochs = [epoch for run in runs for epoch in _history(run)]
    recorded = [key for key in _CURVES if any(epoch.get(key) is not None for epoch in epochs)]
    figure, panels = tiles(len(recorded), 3, (3.0, 2.5))
    for axes, key in zip(panels, recorded, strict=True):
        label, scale = _CURVES[key]
        for number, run in enumerate(runs):
            values = np.array([epoch.get(key) for epoch in _history(run)], float)
            _curve(axes, run, scale * values, number)
        axes.set_ylabel(label)
    handles = [Line2D([], [], **line_style(number)) for number in range(len(runs))]
    add_legend(figure, handles, [wrapped(label) for label in labels_of(runs)])
    add_caption(figure, f"{splits_of(runs)}. {_KEPT}")
    return figure


def fusion(request: Request) -> Figure:
    """Each run's fusion weights, or whatever else its network tracks, against the epoch."""
    runs = request.runs
    for run in runs:
        if not _tracked(run):
            raise run.lacks("fusion weights", "dual-path records them, with its weight path.")
    names = list(dict.fromkeys(name for run in runs for name in _tracked(run)))
    figure, panels = tiles(len(runs), 3, (3.4, 2.8))
    for axes, run, label in zip(panels, runs, labels_of(runs), strict=True):
        if axes is not panels[0]:
            axes.sharey(panels[0])
        for name, values in _tracked(run).items():
            _curve(axes, run, values, names.index(name))
        axes.set(ylabel="Weight", title=wrapped(label))
    handles = [Line2D([], [], **line_style(number)) for number in range(len(names))]
    add_legend(figure, handles, [literal(name) for name in names])
    add_caption(figure, f"{splits_of(runs)}. {_KEPT}")
    return figure


def _history(run: Run) -> Sequence[Mapping[str, Any]]:
    return run.checkpoint.training["history"]


def _tracked(run: Run) -> dict[str, np.ndarray]:
    epochs = [epoch.get("tracked") or {} for epoch in _history(run)]
    names = dict.fromkeys(name for epoch in epochs for name in epoch)
    return {name: np.array([epoch.get(name) for epoch in epochs], float) for name in names}


def _curve(axes: Axes, run: Run, values: np.ndarray, number: int) -> None:
    epochs = np.array([epoch["number"] for epoch in _history(run)])
    kept = epochs == run.checkpoint.training["kept_epoch"]
    axes.plot(epochs, values, marker="o", markersize=4, markevery=kept, **line_style(number))
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=True, min_n_ticks=1))
    axes.set_xlabel("Epoch")
    axes.grid(True)
