"""`emdata ingest`."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from emdata.cli.common import AsJson, Name, Scheduler, StorePath, Workers, report, report_written
from emdata.cli.text import contents_rows, count, table
from emdata.errors import EmdataError
from emdata.store import Store

if TYPE_CHECKING:
    from emdata.ingest.pipeline import Ingested

_MOST_LISTED = 20


def _option(panel: str, metavar: str | None, text: str, *flags: str) -> Any:
    return typer.Option(*flags, metavar=metavar, help=text, rich_help_panel=panel)


_WHICH, _WHO, _UNSAID = "What to read", "Who it is", "What a file does not say"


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
    polarization: Annotated[
        str | None, _option(_WHO, "P", "V or H (incident), or one channel, such as VV.")
    ] = None,
    monostatic: Annotated[
        bool, _option(_WHO, None, "Every row of the CST tables is backscatter.", "--monostatic")
    ] = False,
    frequency_unit: Annotated[
        str | None, _option(_UNSAID, "UNIT", "The unit of frequencies that have none.")
    ] = None,
    center: Annotated[
        str | None, _option(_UNSAID, "F", "The frequency of a table whose path has none.")
    ] = None,
    name: Name = None,
    store: StorePath = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
) -> None:
    """Import CST, Feko and HFSS exports, or Zarr and NetCDF cubes."""
    from emdata.cube import contents
    from emdata.execution import running_on
    from emdata.formats.facts import Options
    from emdata.ingest import pipeline
    from emdata.provenance import step_of

    target = Store(store)
    options = Options(ship, polarization, monostatic, frequency_unit, center, allow_gaps)
    with running_on(workers, scheduler):
        found = pipeline.ingest(
            paths,
            options,
            labels=_labels(label or []),
            exclude=exclude or [],
            into=None if into is None else target.open(into),
            replace=replace,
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


def _labels(pairs: list[str]) -> dict[str, str]:
    labels: dict[str, str] = {}
    for pair in pairs:
        ship, _, label = (part.strip() for part in pair.rpartition("="))
        if not (ship and label):
            raise EmdataError(f"--label takes SHIP=CLASS, as in tug2=tug, not {pair!r}.")
        if labels.setdefault(ship, label) != label:
            raise EmdataError(f"--label gives {ship} two classes: {labels[ship]} and {label}.")
    return labels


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
