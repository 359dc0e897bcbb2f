"""The command compare."""

from pathlib import Path
from typing import Annotated

import typer

import emdata
from emdata.cli.common import AsJson, Overwrite, Scheduler, StorePath, Workers, note, report
from emdata.cli.recognize import Polarizations, Scr, Snr
from emdata.cli.studies import comparison_text
from emdata.options import choice

_FORMATS = {".txt": "text", ".csv": "csv", ".tex": "latex"}


def compare(
    folders: Annotated[
        list[Path], typer.Argument(metavar="DIR...", help="Checkpoints, or folders that hold some.")
    ],
    polarization: Polarizations = None,
    scr: Scr = None,
    snr: Snr = None,
    measure: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="accuracy, precision, recall, f1 (the default four), parameters, flops, seconds "
            "or cpu_seconds. Repeatable.",
        ),
    ] = None,
    kind: Annotated[
        str | None,
        typer.Option("--format", metavar="text|csv|latex", help="Default: by --out, or text."),
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the table here.")] = None,
    overwrite: Overwrite = False,
    workers: Workers = None,
    scheduler: Scheduler = None,
    store: StorePath = None,
    as_json: AsJson = False,
) -> None:
    """Tabulate the test scores of checkpoints, with means and 95% intervals over their seeds."""
    from emdata.execution import running_on
    from emdata.outputs import vacant, written_aside
    from emdata.paths import with_matches

    by_name = _FORMATS.get(out.suffix.lower() if out else "", "text")
    kind = choice("format", kind or by_name, _FORMATS.values())
    target = out and vacant(out, overwrite)
    with running_on(workers, scheduler):
        table = emdata.compare(
            with_matches(folders),
            store=store,
            polarization=polarization,
            scr=scr,
            snr=snr,
            measures=measure,
        )
    text = comparison_text(table) + "\n"
    if kind != "text":
        text = table.csv() if kind == "csv" else table.latex()
        for remark in table.remarks:
            note(remark)
    if target:
        with written_aside(target, overwrite) as draft:
            draft.write_bytes(text.encode())
        text = f"Wrote {out}"
    report(as_json, {**table.summary(), "path": target and str(target)}, text.rstrip("\n"))
