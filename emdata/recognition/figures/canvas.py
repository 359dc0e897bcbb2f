"""What the figures share: their page, captions, legends, and the look of many series."""

import math
import textwrap
from collections.abc import Sequence
from itertools import takewhile
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from emdata.curation.plots.style import COLOURS, literal

_MARKERS = "os^DvP<X>*"
_DASHES = ("-", "--", ":", "-.")
_LINE_INCHES = 0.17
_SMALL = 8

MOST_SERIES = len(COLOURS) * len(_MARKERS)


def page(
    rows: int, columns: int, size: tuple[float, float], **grid: Any
) -> tuple[Figure, list[Axes]]:
    """A figure and its panels, row by row. `size` is one panel's, with its labels, in inches."""
    figure = Figure((size[0] * columns, size[1] * rows), layout="constrained")
    return figure, list(figure.subplots(rows, columns, squeeze=False, **grid).flat)


def tiles(count: int, most_columns: int, size: tuple[float, float]) -> tuple[Figure, list[Axes]]:
    """A page of `count` panels, in rows that are as even as they can be."""
    rows = math.ceil(count / most_columns)
    figure, panels = page(rows, math.ceil(count / rows), size)
    for spare in panels[count:]:
        spare.remove()
    return figure, panels[:count]


def add_legend(figure: Figure, handles: Sequence[Artist], labels: Sequence[str]) -> None:
    """To the right of the panels, on a page that grows to hold it."""
    lines = sum(label.count("\n") + 1 for label in labels)
    height = max(figure.get_figheight(), min(lines, 20) * _LINE_INCHES + 0.3)
    columns = math.ceil(lines * _LINE_INCHES / (height - 0.2))
    figure.legend(handles, labels, loc="outside right upper", ncols=columns, columnspacing=1)
    figure.set_size_inches(figure.get_figwidth() + columns * (inches(labels) + 0.55), height)


def add_caption(figure: Figure, text: str) -> None:
    """Under the panels. Add it last, since its lines follow the page's width."""
    lines = textwrap.wrap(text, int(figure.get_figwidth() * 15), break_on_hyphens=False)
    figure.supxlabel("\n".join(lines), x=0.01, ha="left", fontsize=_SMALL, color="#444444")
    figure.set_figheight(figure.get_figheight() + len(lines) * _LINE_INCHES)


def inches(texts: Sequence[str], points: float = _SMALL) -> float:
    """The width of the longest line."""
    font = FontProperties(size=points)
    lines = (line for text in texts for line in text.split("\n"))
    return max(text_to_path.get_text_width_height_descent(t, font, False)[0] for t in lines) / 72


def wrapped(text: str) -> str:
    """A user's text in short lines, six at most."""
    lines = textwrap.wrap(text, 28, break_on_hyphens=False, max_lines=6, placeholder="…")
    return "\n".join(map(literal, lines))


def short_names(names: Sequence[str]) -> list[str]:
    """One line each. Those that the shortening makes alike show where they differ, or a number."""
    plain = [literal(name) for name in names]
    short = []
    for name, shortened in zip(names, plain, strict=True):
        alike = [other for other, own in zip(names, plain, strict=True) if own == shortened]
        same = (len(set(characters)) == 1 for characters in zip(*alike, strict=False))
        start = max(sum(takewhile(bool, same)) - 5, 13)
        excerpt = f"{name[:12]}…{name[start : start + 14]}…"
        short.append(literal(excerpt) if len(alike) > 1 else shortened)
    return [f"{s} ({n})" if short.count(s) > 1 else s for n, s in enumerate(short, 1)]


def line_style(number: int) -> dict[str, Any]:
    """The colours come round again with other dashes."""
    turn, colour = divmod(number, len(COLOURS))
    return {"color": COLOURS[colour], "linestyle": _DASHES[turn % len(_DASHES)], "linewidth": 1.2}


def point_style(number: int) -> dict[str, Any]:
    """Neighbours differ in both colour and marker, and no two of `MOST_SERIES` are alike."""
    turn, colour = divmod(number, len(COLOURS))
    return {"color": COLOURS[colour], "marker": _MARKERS[(colour + turn) % len(_MARKERS)]}
