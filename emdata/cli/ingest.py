"""`emdata ingest`."""

from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from emdata.cli.common import (
    AsJson,
    Name,
    Scheduler,
    StorePath,
    Workers,
    parse_labels,
    report,
    report_written,
)
from emdata.cli.text import table
from emdata.errors import EmdataError
from emdata.store import Store
from emdata.store.leases import lease
from emdata.wording import contents_rows, count

if TYPE_CHECKING:
    from emdata.ingest.pipeline import Ingested

_MOST_LISTED = 20


def _option(panel: str, metavar: str | None, text: str, *flags: str) -> Any:
    return typer.Option(*flags, metavar=metavar, help=text, rich_help_panel=panel)


_WHICH, _WHO, _UNSAID = "What to read", "Who it is", "What a file does not say"
_CONTENT = "Tables, arrays and profile sets"


def ingest(
    paths: Annotated[
        list[str], typer.Argument(metavar="PATH...", help="Files, folders or patterns.")
    ],
    into: Annotated[str | None, _option(_WHICH, "REF", "Add the ships to this version.")] = None,
    replace: Annotated[
        bool, _option(_WHICH, None, "With --into, replace ships of the same name.", "--replace")
    ] = False,
    exclude: Annotated[
        list[str] | None, _option(_WHICH, "GLOB", "Leave out matching files and folders.")
    ] = None,
    allow_gaps: Annotated[
        bool, _option(_WHICH, None, "Keep missing frequencies as NaN.", "--allow-gaps")
    ] = False,
    dry_run: Annotated[
        bool, _option(_WHICH, None, "Check and summarize, but store nothing.", "--dry-run")
    ] = False,
    ship: Annotated[
        str | None, _option(_WHO, "NAME", "The one ship that the files describe.")
    ] = None,
    label: Annotated[
        list[str] | None, _option(_WHO, "SHIP=CLASS", "A ship's class. Default: its name.")
    ] = None,
    pattern: Annotated[
        str | None, _option(_WHO, "TEXT", 'What paths say: "{ship}/az{phi}_{polarization}.s1p".')
    ] = None,
    polarization: Annotated[
        str | None, _option(_WHO, "P", "V or H (incident), or a channel, such as VV.")
    ] = None,
    monostatic: Annotated[
        bool, _option(_WHO, None, "Every row of the tables is backscatter.", "--monostatic")
    ] = False,
    frequency_unit: Annotated[
        str | None, _option(_UNSAID, "UNIT", "The unit of frequencies that have none.")
    ] = None,
    center: Annotated[
        str | None, _option(_UNSAID, "F", "The centre of the band, or the one frequency.")
    ] = None,
    bandwidth: Annotated[
        str | None, _option(_UNSAID, "F", "From the first frequency to the last.")
    ] = None,
    theta: Annotated[
        str | None, _option(_UNSAID, "GRID", "Degrees from +z to the radar or plane-wave source.")
    ] = None,
    phi: Annotated[
        str | None, _option(_UNSAID, "GRID", "Degrees from the bow: 0, or 0,5,15, or 0:359:1.")
    ] = None,
    angle_unit: Annotated[
        str | None, _option(_UNSAID, "deg|rad", "The unit of angles that have none.")
    ] = None,
    amplitude: Annotated[
        float | None, _option(_UNSAID, "V/M", "The incident wave of a field. Default: 1.")
    ] = None,
    distance: Annotated[
        float | None, _option(_UNSAID, "METRES", "Where a CST E-field is taken. Default: 1.")
    ] = None,
    scale: Annotated[
        str | None,
        _option(
            _UNSAID, "S", "What real values without a unit are: db, amplitude, power or linear."
        ),
    ] = None,
    columns: Annotated[
        str | None,
        _option(_CONTENT, "NAMES", "A table's columns: frequency,theta,phi,VV.re,VV.im."),
    ] = None,
    variable: Annotated[
        list[str] | None, _option(_CONTENT, "NAME", "The values: Es, data.fp, VV=a,HH=b or S21.")
    ] = None,
    dims: Annotated[
        str | None, _option(_CONTENT, "NAMES", "Their axes in order, such as frequency,angle.")
    ] = None,
    profiles: Annotated[
        str | None, _option(_CONTENT, "GLOB", "The columns, or the array, of one profile a row.")
    ] = None,
    mapped: Annotated[
        list[str] | None,
        _option(_CONTENT, "WHAT=NAME", "A column, variable or parameter: phi=aspect.", "--map"),
    ] = None,
    name: Name = None,
    store: StorePath = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
) -> None:
    """Import solver exports, tables, arrays, measurements, profile sets or cubes.

    An emdata.toml beside the files can state the same as these options.
    """
    from emdata.cube import contents
    from emdata.execution import running_on
    from emdata.ingest import pipeline
    from emdata.provenance import step_of

    target = Store(store)
    if not dry_run:
        target.writable()
    options = {
        "ship": ship,
        "label": parse_labels(label or []),
        "pattern": pattern,
        "polarization": polarization,
        "monostatic": monostatic or None,
        "frequency_unit": frequency_unit,
        "center": center,
        "bandwidth": bandwidth,
        "theta": theta,
        "phi": phi,
        "angle_unit": angle_unit,
        "amplitude": amplitude,
        "distance": distance,
        "columns": columns,
        "variable": ",".join(variable) if variable else None,
        "dims": dims,
        "profiles": profiles,
        "map": _meanings(mapped or []),
        "scale": scale,
        "exclude": exclude,
        "allow_gaps": allow_gaps or None,
    }
    with ExitStack() as stack, running_on(workers, scheduler):

        def in_store() -> Path:
            """The one place that a cluster's workers are sure to share."""
            return stack.enter_context(lease(target.path))

        found = pipeline.ingest(
            paths,
            options,
            into=None if into is None else target.open(into),
            replace=replace,
            scratch=in_store if scheduler and not dry_run else None,
        )
        step = step_of(found.cube)
        skipped = [{"path": str(each.path), "reason": each.reason} for each in found.skipped]
        more = {"files": found.files, "skipped": skipped, "gaps": found.gaps, "dry_run": dry_run}
        if dry_run:
            held = contents(found.cube)
            result = {"id": step.id, "contents": held, "assumptions": step.assumptions, **more}
            report(as_json, result, f"Dry run: nothing is written\n{table(contents_rows(held))}")
        else:
            default = step.title if into is None else None  # the store puts the parent's before it
            report_written(as_json, target.commit(found.cube, name or default), **more)
    if not as_json:
        print(_findings(found))


def _meanings(pairs: list[str]) -> dict[str, str]:
    meanings: dict[str, str] = {}
    for pair in pairs:
        meaning, _, name = (part.strip() for part in pair.partition("="))
        if not (meaning and name) or meanings.setdefault(meaning, name) != name:
            raise EmdataError(f"--map takes WHAT=NAME once each, as in phi=aspect, not {pair!r}.")
    return meanings


def _findings(found: "Ingested") -> str:
    sections = {
        "Read": [f"{count(number, 'file')}: {kind}" for kind, number in found.files.items()],
        "Skipped": _shortened([f"{each.path}: {each.reason}" for each in found.skipped]),
        "Gaps": _shortened(found.gaps) or ["none"],
        "Assumed": found.assumptions,
    }
    return "\n".join("\n  ".join([title, *lines]) for title, lines in sections.items() if lines)


def _shortened(lines: list[str]) -> list[str]:
    rest = len(lines) - _MOST_LISTED
    return lines[:_MOST_LISTED] + [f"and {rest:,} more, which --json lists"] * (rest > 0)
