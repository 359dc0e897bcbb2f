"""Studies and tables of runs as plain text."""

import textwrap
from collections import Counter
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import typer

from emdata.cli.common import note, report
from emdata.cli.text import table
from emdata.wording import size

if TYPE_CHECKING:
    from emdata.studies.running import CellOutcome, StudyOutcome
    from emdata.studies.tables import Comparison


def comparison_text(comparison: "Comparison") -> str:
    """The table, and its notes."""
    cells, first = comparison.cells()
    notes = (
        textwrap.fill(text, 100, break_long_words=False, break_on_hyphens=False)
        for text in comparison.notes()
    )
    return "\n".join([table(cells, right=range(first, len(cells[0]))), "", *notes])


def dry_run_text(result: Mapping[str, Any]) -> str:
    """What a run would add to the disk."""
    return (
        f"Dry run: nothing is written. It would add about {size(result['new_bytes'])} to a disk "
        f"with {size(result['free_bytes'])} free."
    )


def announce_cell(cell: "CellOutcome") -> None:
    """Say what has become of a cell."""
    state = "waiting for another process" if cell.state == "waiting" else cell.state
    note(f"{cell.name}: {', '.join(filter(None, [state, cell.error or _score(cell)]))}")


def report_study(as_json: bool, study: "StudyOutcome", dry_run: bool, free_bytes: int) -> None:
    """Print the table or, in a dry run, the cells. Exit with 1 if a cell failed."""
    cells = [
        {"name": cell.name, "place": cell.place, "state": cell.state, "error": cell.error}
        | {"path": cell.path and str(cell.path), "accuracy": (cell.scores or {}).get("accuracy")}
        for cell in study.cells
    ]
    result = {
        "protocol": study.protocol,
        "cells": cells,
        **study.table.summary(),
        "files": [str(path) for path in study.files],
        "new_bytes": sum(step.new_bytes for step in study.steps),
        "free_bytes": free_bytes,
        "dry_run": dry_run,
    }
    states = Counter(cell.state for cell in study.cells)
    if dry_run:
        rows = [(cell.name, cell.state, _score(cell)) for cell in study.cells]
        tally = ", ".join(f"{number:,} {state}" for state, number in states.items())
        lines = [table([("CELL", "STATE", "RESULT"), *rows])]
        lines += [f"Cells of the {study.protocol} protocol: {tally}.", dry_run_text(result)]
    else:
        names = ", ".join(path.name for path in study.files)
        lines = [comparison_text(study.table), f"Wrote {names} in {study.files[0].parent}"]
    report(as_json, result, "\n".join(lines))
    if states["failed"]:
        raise typer.Exit(1)


def _score(cell: "CellOutcome") -> str:
    if not cell.scores or cell.scores["accuracy"] is None:
        return ""
    return f"{cell.scores['accuracy']:.1%} accuracy ({cell.scores['split']} split)"
