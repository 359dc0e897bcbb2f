"""Inside a network: one sample of each class, beside its features or its attention."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from emdata.batching.samples import Samples
from emdata.curation.plots.style import COLOURS, literal
from emdata.errors import EmdataError
from emdata.recognition.figures.canvas import add_caption, inches, page, short_names, wrapped
from emdata.recognition.figures.runs import Request, Run, Shown, labels_of
from emdata.wording import some
from recognizers.inference import moved

_USUAL_CLASSES, _MOST_CLASSES = 10, 50
_USUAL_LAYERS, _FEW_LAYERS, _MOST_LAYERS = 4, 6, 12
_INPUT_AXES = {"hrrp": "Range cell", "rcs": "Frequency step", "features": "Statistic"}


@dataclass(frozen=True)
class Inner:
    """The network's method that gives the maps, and the words for them."""

    hook: str
    noun: str
    across: str
    up: str
    scale: str


FEATURES = Inner("activations", "feature maps", "Position", "Feature", "Activation")
ATTENTION = Inner("attention", "attention maps", "Key", "Query", "Attention weight")


def maps(inner: Inner, request: Request) -> Figure:
    """A row for each class, and a column for each input and layer."""
    run, *more = request.runs
    if more:
        raise EmdataError(f"A figure of {inner.noun} shows one run. Give one folder.")
    network = run.checkpoint.network.to(request.device).eval()
    remedy = "light-transformer and dual-path have them."
    if not hasattr(network, inner.hook):
        raise run.lacks(inner.noun, remedy)
    samples, shown = _one_of_each(run, request), Shown()
    who, inputs = shown.add(run, samples), samples.fetch(np.arange(len(samples)))
    with torch.no_grad():
        tensors = moved({name: torch.tensor(x) for name, x in inputs.items()}, request.device)
        found = {
            n: x.float().cpu().numpy() for n, x in getattr(network, inner.hook)(tensors).items()
        }
    if not found:
        raise run.lacks(inner.noun, f"With their default options, {remedy}")
    layers = _layers(run, list(found), request.layers)

    classes = run.checkpoint.classes
    truth, predicted = samples.labels(classes), request.predicted(run, samples)
    rows, names = np.argsort(truth), short_names(classes)
    headings = [_heading(who, row, names[truth[row]], names[predicted[row]]) for row in rows]
    columns = len(inputs) + len(layers)
    figure, panels = page(len(rows), columns, (1.75, 1.0), sharex="col", sharey="col")
    figure.set_size_inches(figure.get_size_inches() + np.array([inches(headings) + 0.2, 1.5]))
    grid = np.reshape(np.array(panels, object), (len(rows), columns)).T
    for column, (name, values) in zip(grid, inputs.items(), strict=False):
        _draw_input(column, name, values[rows])
    for column, layer in zip(grid[len(inputs) :], layers, strict=True):
        _draw_layer(column, layer, found[layer][rows], inner)
    for axes, heading in zip(grid[0], headings, strict=True):
        axes.set_ylabel(heading, rotation=0, ha="right", va="center", size=8)
    for axes in panels:
        axes.tick_params(labelsize=7, length=2)
    figure.suptitle(wrapped(labels_of([run])[0]), size=10)
    share = f"each of {len(rows)} of the {len(classes)} classes"
    drawn = f"One sample {share if len(rows) < len(classes) else 'of each class'}"
    add_caption(figure, f"{drawn}, drawn with seed {request.seed}. {shown.caption()}")
    return figure


def _one_of_each(run: Run, request: Request) -> Samples:
    if len(request.classes) > _MOST_CLASSES or len(request.layers) > _MOST_LAYERS:
        raise EmdataError(f"Give --class at most {_MOST_CLASSES} times, --layer {_MOST_LAYERS}.")
    samples = request.scored(run)
    order = np.random.default_rng(request.seed).permutation(len(samples))
    _, firsts = np.unique(samples.labels(run.checkpoint.classes)[order], return_index=True)
    drawn = order[firsts if request.classes else _spread(firsts, _USUAL_CLASSES)]
    return samples.where(np.isin(np.arange(len(samples)), drawn))


def _layers(run: Run, known: list[str], asked: Sequence[str]) -> list[str]:
    if unknown := [name for name in asked if name not in known]:
        raise run.lacks(f"layer {unknown[0]!r}", f"It has {some(known, 20)}.")
    return list(asked) or (known if len(known) <= _FEW_LAYERS else _spread(known, _USUAL_LAYERS))


def _spread(items: Any, most: int) -> list[Any]:
    """At even steps from the first to the last."""
    return [items[round(at)] for at in np.linspace(0, len(items) - 1, min(len(items), most))]


def _heading(who: Mapping[str, np.ndarray], row: int, name: str, predicted: str) -> str:
    formats = {"theta": "θ {:.4g}°", "phi": "φ {:.4g}°", "scr": "SCR {:g} dB", "snr": "SNR {:g} dB"}
    facts = [
        text.format(who[key][row]) for key, text in formats.items() if np.isfinite(who[key][row])
    ]
    facts.insert(0, who["polarization"][row])
    lines = [name, ", ".join(facts[:3]), ", ".join(facts[3:])]
    return "\n".join(filter(None, [*lines, f"taken for {predicted}" * (predicted != name)]))


def _draw_input(column: Sequence[Axes], name: str, values: np.ndarray) -> None:
    for axes, channels in zip(column, values, strict=True):
        for channel, colour in zip(channels, COLOURS, strict=False):
            axes.plot(channel, color=colour, linewidth=0.6)
        axes.set_xmargin(0)
        axes.locator_params(nbins=3)
    column[0].set_title(f"Input: {name}", size=9)
    column[-1].set_xlabel(_INPUT_AXES[name], size=8)


def _draw_layer(column: Sequence[Axes], name: str, values: np.ndarray, inner: Inner) -> None:
    """On one scale, which leaves out the largest half percent."""
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    top, signed = np.percentile(sizes, 99.5) if sizes.size else 1, (values < 0).any()
    scale = {"cmap": "RdBu_r", "vmin": -top} if signed else {"vmin": 0}
    for axes, own in zip(column, values, strict=True):
        image = axes.imshow(own, vmax=top, aspect="auto", interpolation_stage="data", **scale)
        axes.set_ylabel(inner.up, size=8, labelpad=1)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(MaxNLocator(3, integer=True, min_n_ticks=1))
    column[0].set_title(literal(name), size=9)
    column[-1].set_xlabel(inner.across, size=8)
    place: dict[str, Any] = {"aspect": 14, "pad": 0.01, "fraction": 0.2 / len(column)}
    bar = column[0].figure.colorbar(
        image, ax=list(column), location="bottom", ticks=MaxNLocator(3), **place
    )
    bar.set_label(inner.scale, size=8)
    bar.ax.tick_params(labelsize=7, length=2)
