"""Pictures of a cube. Each kind is a function that draws a `View` on Matplotlib axes."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any

import xarray as xr
from matplotlib.figure import Figure

from emdata.curation.plots import clutter, isar, parts, ship, signatures
from emdata.curation.plots.saving import Destination
from emdata.curation.plots.style import styled
from emdata.curation.plots.view import Unplottable, View
from emdata.options import choice
from emdata.outputs import PathLike

__all__ = ["KINDS", "Unplottable", "View", "figure_of", "plot", "style_for"]

KINDS: dict[str, Callable[[Any, View], None]] = {
    "ship": ship.ship,
    "profiles": signatures.profiles,
    "aspect": signatures.aspect,
    "polar": signatures.polar,
    "sweeps": signatures.sweeps,
    "isar": isar.isar,
    "clutter": clutter.clutter,
    "split": parts.split,
}
_PANEL_INCHES = 5.4, 3.6


def plot(
    cube: xr.Dataset,
    kind: str | Sequence[str] | None = None,
    *,
    out: PathLike | None = None,
    ship: str | Sequence[str] | None = None,
    polarization: str | None = None,
    theta: float | None = None,
    phi: float | None = None,
    draw: int = 0,
    dpi: int = 150,
    overwrite: bool = False,
) -> Figure:
    """Draw a cube. Each of the figure's panels has its kind as its label.

    Parameters
    ----------
    kind
        One or more of "ship", "profiles", "aspect", "polar", "sweeps", "isar", "clutter" and
        "split". By default, every kind that the cube allows.
    out
        A PNG, SVG or PDF file to write.
    ship
        Names. A plot of one ship takes the first. By default, one ship of each of five classes.
    polarization, theta, phi, draw
        By default a co-polar channel, the elevation with the most looks, the look nearest to
        φ = 30°, and the first draw.
    """
    asked = [
        choice("kind", each, KINDS) for each in ([kind] if isinstance(kind, str) else kind or [])
    ]
    destination = Destination.of(out, dpi, overwrite)
    view = View.of(cube, ship, polarization, theta, phi, draw)
    figure = figure_of(view, list(dict.fromkeys(asked or KINDS)), skip=not asked)
    with style_for(view):
        destination.save(figure)
    return figure


def figure_of(view: View, kinds: Sequence[str], *, skip: bool = False) -> Figure:
    """A panel for each kind. One that the cube does not allow is an error, unless `skip`."""
    if skip:  # the grid depends on how many panels there are
        kinds = [kind for kind in kinds if _allowed(view, kind)] or kinds
    columns = 3 if len(kinds) in (3, 5, 6) or len(kinds) > 6 else min(len(kinds), 2)
    rows = -(-len(kinds) // columns)
    with style_for(view):
        size = _PANEL_INCHES[0] * columns, _PANEL_INCHES[1] * rows
        figure = Figure(size, layout="constrained")
        panels = figure.subfigures(rows, columns, squeeze=False).flat
        for panel, kind in zip(panels, kinds, strict=False):
            KINDS[kind](panel.add_subplot(polar=kind == "polar", label=kind), view)
    return figure


def _allowed(view: View, kind: str) -> bool:
    try:
        figure_of(view, [kind])
    except Unplottable:
        return False
    return True


def style_for(view: View) -> AbstractContextManager[None]:
    """The settings under which a view's figures are made and saved."""
    return styled(view.cube["ship"].values.tolist())
