"""One measure of a table as a plot, beside what was published."""

import textwrap
from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import EngFormatter

from emdata.curation.plots.style import COLOURS, encoded, literal, styled
from emdata.studies.rows import SHARES, TITLES, Row
from emdata.studies.tables import Comparison

_MOST_SERIES = 60
_MOST_PANELS = 8
_PUBLISHED: dict[str, Any] = {
    "marker": "D",
    "markersize": 5,
    "color": COLOURS[1],
    "linestyle": "none",
}

Series = dict[str, list[Row]]


def plot(table: Comparison, measure: str, across: str | None, title: str) -> bytes:
    """A PNG file: lines along `across` if its values are numbers, or else a panel of bars each."""
    numeric = across and all(type(row.labels[across]) in (int, float) for row in table.rows)
    panels = table.column(across) if across and not numeric else [""] * len(table.rows)
    if len(set(panels)) > _MOST_PANELS:
        across, panels = None, [""] * len(table.rows)
    names = _names(table, across)
    caption = _caption(table, measure, len(set(names)))
    with styled([title, caption, *names, *panels]):
        figure = Figure(layout="constrained", dpi=130)
        if across and numeric:
            _lines(figure, _grouped(names, table.rows), measure, across)
        else:
            _bars(figure, table, names, panels, measure, across)
        figure.suptitle(", ".join(map(literal, title.split(", "))))
        figure.supxlabel(textwrap.fill(caption, int(15 * figure.get_figwidth())), fontsize=8)
        return encoded(figure, "png")


def _names(table: Comparison, across: str | None) -> list[str]:
    """What tells each row's series from the others."""
    parts = [
        [
            literal(value) if key in ("model", "split") else _labelled(table, key, value)
            for value in table.column(key)
        ]
        for key in table.shown()
        if key != across and len(set(table.column(key)) - {""}) > 1
    ]
    return [", ".join(filter(None, names)) for names in zip(*parts, strict=True)] or [
        literal(max(table.column("model")))
    ] * len(table.rows)


def _labelled(table: Comparison, key: str, value: str) -> str:
    title = table.title_of(key)
    unit = " dB" * title.endswith(" (dB)")
    return value and f"{literal(title.removesuffix(' (dB)'))} {literal(value)}{unit}"


def _caption(table: Comparison, measure: str, series: int) -> str:
    run = [row for row in table.rows if row.runs]
    if not run:
        return "No cell has been run."
    splits = " and ".join(dict.fromkeys(row.labels["split"] for row in run))
    epochs = sorted({count for row in run for count in row.epochs} - {0})
    seeds = sorted({len(row.runs) for row in run})
    facts = [f"{splits.capitalize()} split", *map(literal, table.common())]
    for noun, counts in (("epoch", epochs), ("seed", seeds)):
        if counts:
            span = " to ".join(map(str, dict.fromkeys([counts[0], counts[-1]])))
            facts.append(f"{span} {noun}{'s' * (counts[-1] > 1)}")
    kinds = {"wilson": "Wilson's, for one seed", "student-t": "Student's t, over seeds"}
    used = " or ".join(text for kind, text in kinds.items() if kind in table.intervals([measure]))
    text = f"{', '.join(facts)}." + f" Whiskers are 95% intervals ({used})." * bool(used)
    if len(run) < len(table.rows):
        text += f" {len(table.rows) - len(run)} of {len(table.rows)} rows were not run."
    return text + f" Only the first {_MOST_SERIES} series are drawn." * (series > _MOST_SERIES)


def _grouped(names: Sequence[str], rows: Sequence[Row]) -> Series:
    groups: Series = {}
    for name, row in zip(names, rows, strict=True):
        groups.setdefault(name, []).append(row)
    return dict(list(groups.items())[:_MOST_SERIES])


def _values(rows: Sequence[Row], measure: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The means, the (2, rows) lengths of their whiskers, and the published. NaN is unknown."""
    found = [
        [getattr(row.estimates.get(measure), end, None) for end in ("mean", "low", "high")]
        + [row.published.get(measure)]
        for row in rows
    ]
    mean, low, high, published = np.array(found, float).T * (100 if measure in SHARES else 1)
    return mean, np.abs([mean - low, high - mean]), published


def _axis_title(measure: str) -> str:
    return TITLES[measure] + " (%)" * (measure in SHARES)


def _lines(figure: Figure, series: Series, measure: str, across: str) -> None:
    rows = [row for rows in series.values() for row in rows]
    beside = any(measure in row.published for row in rows)
    figure.set_size_inches(7 + 3.5 * beside, max(4.2, 1.2 + 0.2 * len(series)))
    panels = figure.subplots(1, 1 + beside, sharex=True, sharey=True, squeeze=False)[0]
    handles = []
    for (name, line), colour, marker in zip(series.items(), cycle(COLOURS), cycle("os^vDPX")):
        line = sorted(line, key=lambda row: row.labels[across])
        x = np.array([row.labels[across] for row in line])
        mean, whiskers, published = _values(line, measure)
        style: dict[str, Any] = {"color": colour, "marker": marker, "markersize": 4}
        here, there = np.isfinite(mean), np.isfinite(published)
        if here.any():
            panels[0].errorbar(x[here], mean[here], whiskers[:, here], capsize=2, **style)
        panels[-1].plot(x[there], published[there], linestyle="--", **style)
        handles.append(Line2D([], [], label=name, **style))
    ticks = sorted({row.labels[across] for row in rows})
    for axes, title in zip(panels, ("Here", "Published"), strict=False):
        axes.set(xlabel=literal(Comparison.title_of(across)), title=title if beside else "")
        axes.set_xticks(ticks[:: len(ticks) // 13 + 1])
        axes.grid()
    panels[0].set_ylabel(_axis_title(measure))
    if measure not in SHARES:
        panels[0].yaxis.set_major_formatter(EngFormatter())
    panels[-1].legend(handles=handles, loc="upper left", bbox_to_anchor=(1.02, 1))


def _bars(
    figure: Figure,
    table: Comparison,
    names: Sequence[str],
    titles: Sequence[str],
    measure: str,
    across: str | None,
) -> None:
    order, kinds = list(_grouped(names, table.rows)), list(dict.fromkeys(titles))
    figure.set_size_inches(max(7.5, 3 + 2.3 * len(kinds)), 1.9 + 0.3 * len(order))
    panels = figure.subplots(1, len(kinds), sharex=True, sharey=True, squeeze=False)[0]
    for axes, kind in zip(panels, kinds, strict=True):
        held = [n for n, title in enumerate(titles) if title == kind and names[n] in order]
        places = np.array([order.index(names[n]) for n in held])
        if held:
            _panel(axes, places, [table.rows[n] for n in held], measure)
        axes.set(xlabel=_axis_title(measure), title=_labelled(table, across or "", kind))
    panels[0].set_yticks(range(len(order)), order)
    panels[0].set_ylim(len(order) - 0.4, -0.6)
    panels[0].set_xlim(0, 102 if measure in SHARES else None)
    if measure not in SHARES:
        panels[0].xaxis.set_major_formatter(EngFormatter())
    if any(measure in row.published for row in table.rows):
        handles = [Patch(color=COLOURS[5]), Line2D([], [], **_PUBLISHED)]
        panels[-1].legend(handles, ["here", "published"], loc="upper left", bbox_to_anchor=(1, 1))


def _panel(axes: Axes, places: np.ndarray, rows: Sequence[Row], measure: str) -> None:
    mean, whiskers, published = _values(rows, measure)
    here, bounded = np.isfinite(mean), np.isfinite(whiskers[0])
    axes.barh(places[here], mean[here], 0.65, color=COLOURS[5])
    if bounded.any():
        style: dict[str, Any] = {"color": "black", "linestyle": "none", "capsize": 2}
        axes.errorbar(mean[bounded], places[bounded], xerr=whiskers[:, bounded], **style)
    axes.plot(published, places, **_PUBLISHED)
    for place, row in zip(places, rows, strict=True):
        if not row.runs:
            at: dict[str, Any] = {"transform": axes.get_yaxis_transform(), "va": "center"}
            axes.text(0.02, place, "not run", color="#777777", fontsize=8, **at)
    axes.grid(axis="x")
    axes.set_axisbelow(True)
