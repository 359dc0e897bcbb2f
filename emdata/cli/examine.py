"""`emdata audit`, `plot` and `report`."""

import re
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import emdata
from emdata.cli import common
from emdata.cli.common import AsJson, Overwrite, Ref, Scheduler, StorePath, Workers, take
from emdata.paths import file_name
from emdata.store import Store, Version
from emdata.wording import count

if TYPE_CHECKING:
    from emdata.curation.audit import Audit


def audit(
    ref: Ref = None,
    store: StorePath = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
) -> None:
    """Look for faulty data, leakage across the split, and shortcuts. Exits 1 on an error."""
    from emdata.execution import running_on

    version = take(Store(store), ref)
    with running_on(workers, scheduler):
        checked = emdata.audit(version.open())
    lines = [
        f"{finding.severity}: {finding.check}\n"
        + textwrap.fill(finding.message, 96, initial_indent="  ", subsequent_indent="  ")
        for finding in checked.findings
    ]
    text = "\n".join([*lines, f"{version.name}: {_tally(checked)}."])
    common.report(as_json, {"id": version.id, "name": version.name, **checked.summary()}, text)
    if not checked.ok:
        raise typer.Exit(1)


def plot(
    ref: Ref = None,
    kind: Annotated[
        list[str] | None,
        typer.Option(
            help="ship, profiles, aspect, polar, sweeps, isar, clutter or split. Repeat it for "
            "more panels. Default: all that the version allows."
        ),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option("--out", "-o", help="A PNG, SVG or PDF file. Default: NAME-KIND.png."),
    ] = None,
    ship: Annotated[
        list[str] | None,
        typer.Option(help="Repeatable. Default: one ship from each of the first five classes."),
    ] = None,
    polarization: Annotated[str | None, typer.Option(help="Default: a co-polar one.")] = None,
    theta: Annotated[
        float | None, typer.Option(help="Degrees. Default: the elevation with the most looks.")
    ] = None,
    phi: Annotated[float | None, typer.Option(help="Degrees. Default: the nearest to 30.")] = None,
    draw: Annotated[int, typer.Option(help="Which draw of an augmented version, from 0.")] = 0,
    dpi: Annotated[int, typer.Option(help="Pixels per inch.")] = 150,
    overwrite: Overwrite = False,
    store: StorePath = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
) -> None:
    """Draw profiles, RCS, an ISAR image, the clutter, the split or the ship."""
    from emdata.execution import running_on

    version = take(Store(store), ref)
    out = out or _file_for(version, "-".join(["", *(kind or ["plots"])]) + ".png")
    with running_on(workers, scheduler):
        figure = emdata.plot(
            version.open(),
            kind,
            out=out,
            ship=ship,
            polarization=polarization,
            theta=theta,
            phi=phi,
            draw=draw,
            dpi=dpi,
            overwrite=overwrite,
        )
    kinds = [panel.axes[0].get_label() for panel in figure.subfigs if panel.axes]
    result = {"id": version.id, "name": version.name, "path": str(out.resolve()), "plots": kinds}
    common.report(as_json, result, f"Wrote {out}: {', '.join(map(str, kinds))}.")


def report(
    ref: Ref = None,
    out: Annotated[
        Path | None, typer.Option("--out", "-o", help="The HTML file. Default: NAME.html.")
    ] = None,
    overwrite: Overwrite = False,
    store: StorePath = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
) -> None:
    """Write a data card: one HTML file with contents, lineage, plots, split and audit."""
    from emdata.execution import running_on

    version = take(Store(store), ref)
    out = out or _file_for(version, ".html")
    with running_on(workers, scheduler):
        card = emdata.report(version.open(), out, title=version.name, overwrite=overwrite)
    result = {"id": version.id, "name": version.name, "path": str(card.path), "plots": card.plots}
    text = f"Wrote {out}. Its audit has {_tally(card.audit)}."
    common.report(as_json, result | card.audit.summary(), text)


def _tally(checked: "Audit") -> str:
    nouns = {"error": "error", "warning": "warning", "info": "note"}
    return ", ".join(count(number, nouns[grade]) for grade, number in checked.counts.items())


def _file_for(version: Version, ending: str) -> Path:
    """A file in this folder, whatever characters the version's name has."""
    return Path(file_name(re.sub(r"[^\w.-]+", "_", version.name[:60] + ending).lstrip(".-")))
