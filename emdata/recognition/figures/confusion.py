"""Which classes are taken for which."""

import math

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from emdata.recognition.figures.canvas import add_caption, inches, short_names, tiles, wrapped
from emdata.recognition.figures.runs import Request, Shown, labels_of
from recognizers.metrics import score

_MOST_NAMED = 60
"""A larger matrix has no numbers, and names only some of its classes."""


def confusion(request: Request) -> Figure:
    """A matrix for each run. Numbers count samples, and colours are shares of the true class."""
    runs, shown, matrices = request.runs, Shown(), []
    for run in runs:
        samples = request.scored(run)
        shown.add(run, samples)
        classes = run.checkpoint.classes
        scores = score(samples.labels(classes), request.predicted(run, samples), len(classes))
        matrices.append(np.array(scores.confusion))
    names = [short_names(run.checkpoint.classes) for run in runs]
    most = min(max(map(len, names)), _MOST_NAMED)
    points = 8 if most <= 15 else 7 if most <= 30 else 6
    widest = inches([str(max(matrix.max() for matrix in matrices))], points)
    side = max(most * max(widest + 0.06, 0.34 if most <= 15 else 0.18), 2.2)
    margin = inches([name for own in names for name in own], points)
    slanted = margin > 0.85 * side / most
    size = side + margin + 0.4, side + 0.75 * margin * slanted + 0.8
    figure, panels = tiles(len(runs), 3 if size[0] < 4 else 2 if size[0] < 8 else 1, size)
    figure.set_figwidth(figure.get_figwidth() + 0.8)
    for axes, matrix, own, label in zip(panels, matrices, names, labels_of(runs), strict=True):
        image = _matrix(axes, matrix, own, points)
        if slanted:
            for name in axes.get_xticklabels():
                name.set(rotation=45, ha="right", rotation_mode="anchor")
        axes.set_title(f"{wrapped(label)}: {matrix.trace() / matrix.sum():.1%}")
    pad, aspect = 0.1 / figure.get_figwidth(), (figure.get_figheight() - 1) / 0.15
    figure.colorbar(image, ax=panels, label="Share of the true class (%)", pad=pad, aspect=aspect)
    add_caption(figure, shown.caption())
    return figure


def _matrix(axes: Axes, counts: np.ndarray, names: list[str], points: float) -> AxesImage:
    totals = counts.sum(axis=1, keepdims=True)
    shares = 100 * counts / np.where(totals, totals, np.nan)
    colours = mpl.colormaps["Blues"].with_extremes(bad="#cccccc")
    image = axes.imshow(shares, colours, vmin=0, vmax=100, aspect="auto", interpolation="none")
    if len(names) <= _MOST_NAMED:
        for row, column in zip(*np.nonzero(counts), strict=True):
            colour = "white" if shares[row, column] > 55 else "black"
            text = axes.text(column, row, str(counts[row, column]), color=colour, size=points)
            text.set(ha="center", va="center_baseline", in_layout=False)
        edges = np.arange(len(names) - 1) + 0.5
        for draw in (axes.hlines, axes.vlines):
            draw(edges, -0.5, len(names) - 0.5, "#dddddd", linewidth=0.4)
    named = range(0, len(names), math.ceil(len(names) / _MOST_NAMED))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks(named, [names[number] for number in named])
    axes.tick_params(labelsize=points, length=2)
    axes.spines[:].set(visible=True, color="#999999")
    axes.set(xlabel="Predicted class", ylabel="True class")
    return image
