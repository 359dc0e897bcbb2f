"""The data card: one HTML file that says what a data set is, and needs nothing else to show."""

import base64
import json
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import xarray as xr

import emdata
from emdata.cube import PARTS, classes, conform, contents, part_counts
from emdata.curation import plots
from emdata.curation.audit import Audit, audit
from emdata.curation.plots.style import encoded
from emdata.errors import EmdataError
from emdata.looks import NO_LOOK
from emdata.outputs import PathLike, vacant, written_aside
from emdata.provenance import step_of
from emdata.wording import contents_rows, count, headline, scaled

_DPI = 130
_MOST_ROWS = 200  # of ships or source files; the store's manifest has them all


@dataclass(frozen=True)
class Card:
    """A card that was written, the kinds of plot in it, and its audit."""

    path: Path
    plots: tuple[str, ...]
    audit: Audit


@dataclass(frozen=True)
class _Picture:
    kind: str
    description: str
    png_base64: str | None  # None if the cube does not allow it; `description` then says why


def report(
    cube: xr.Dataset, out: PathLike, *, title: str | None = None, overwrite: bool = False
) -> Card:
    """Write a cube's data card: its contents, lineage, assumptions, plots, split and audit."""
    path = vacant(out, overwrite)
    if path.suffix.lower() not in (".html", ".htm"):
        raise EmdataError(f"A data card is an HTML file. End its name in .html, unlike {out}.")
    step = step_of(cube)
    # Drawing holds Python's lock and the audit's kernels do not, so the two share the time.
    with ThreadPoolExecutor(1) as pool:
        drawing = pool.submit(list, _pictures(cube))
        checked = audit(cube)
        pictures = {picture.kind: picture for picture in drawing.result()}
    cube = conform(cube)
    held = contents(cube)
    lineage = [each.record() for each in (step, *step.ancestors())][::-1]
    page = _template().render(
        title=title or "Radar data set",
        id=step.id,
        software=emdata.__version__,
        headline=headline(held),
        contents=contents_rows(held),
        ships=_ship_rows(cube),
        lineage=lineage,
        assumptions=list(dict.fromkeys(text for each in lineage for text in each["assumptions"])),
        pictures=pictures,
        split=_split(cube) if "split" in cube.coords else None,
        audit=checked,
        most_rows=_MOST_ROWS,
    )
    with written_aside(path, overwrite) as draft:
        draft.write_text(page, encoding="utf-8", errors="replace")
    return Card(path, tuple(kind for kind, each in pictures.items() if each.png_base64), checked)


def _pictures(cube: xr.Dataset) -> Iterator[_Picture]:
    view = plots.View.of(cube)
    for kind, draw in plots.KINDS.items():
        try:
            with plots.style_for(view):
                png = encoded(plots.figure_of(view, [kind]), "png", dpi=_DPI)
        except plots.Unplottable as reason:
            yield _Picture(kind, str(reason), None)
        else:
            yield _Picture(kind, draw.__doc__ or kind, base64.b64encode(png).decode())


def _ship_rows(cube: xr.Dataset) -> list[tuple[str, str, int]]:
    looks = (cube["look_id"].values != NO_LOOK).sum(axis=1).tolist()
    return list(zip(cube["ship"].values, cube["label"].values, looks, strict=True))


def _split(cube: xr.Dataset) -> dict[str, Any]:
    """The split's options, and each class's number of samples in each part."""
    coordinates, labels = cube.coords.to_dataset(), cube["label"].values
    rows = [
        (name, part_counts(coordinates.isel(ship=np.flatnonzero(labels == name))))
        for name in classes(cube)[:_MOST_ROWS]
    ]
    options = {k: v for k, v in cube["split"].attrs.items() if k not in ("units", "long_name")}
    return {"options": options, "parts": list(PARTS), "rows": rows, "total": part_counts(cube)}


def _brief(value: Any) -> str | None:
    """A parameter in a line, or None if it needs more."""
    text = f"{value:.10g}" if isinstance(value, float) else _in_full(value)
    return text if len(text) <= 70 else None


def _in_full(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, list | tuple) and any(isinstance(item, Mapping) for item in value):
        return "\n".join(map(_in_full, value))
    return json.dumps(value, ensure_ascii=False, default=str)


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(brief=_brief, in_full=_in_full, counted=count, scaled=scaled)
    return environment.get_template("card.html")
