"""Running a study, cell by cell, beside any other process that is at the same cells."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from filelock import Timeout

from emdata.catalog import Catalog
from emdata.errors import EmdataError
from emdata.outputs import PathLike
from emdata.recipes.running import Listener, Outcome, check_room, run_tasks
from emdata.recipes.training import lock_on
from emdata.store import Store
from emdata.studies.cells import Job, jobs_of
from emdata.studies.grid import grid_of
from emdata.studies.report import Report
from emdata.studies.tables import Comparison

State = Literal["reused", "done", "failed", "to do", "not run", "training", "waiting"]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class CellOutcome:
    """One cell: its `place` on each axis, and its checkpoint's `path` and `scores` if it has any.

    It is "training" or "waiting" (for another process) only while the study runs.
    """

    name: str
    place: dict[str, Any]
    state: State
    path: Path | None = None
    scores: dict[str, Any] | None = None
    error: str | None = None


@dataclass(frozen=True)
class StudyOutcome:
    """The cells, their table, and the `files` that hold it and the plots.

    `steps` are the data steps that the cells to do needed when the run began.
    """

    protocol: str
    cells: list[CellOutcome]
    steps: list[Outcome]
    table: Comparison
    files: list[Path]


CellListener = Callable[[CellOutcome], None]


def run_study(
    catalog: Catalog,
    folder: Path,
    title: str,
    store: Store,
    *,
    protocol: str | None,
    only: Sequence[str],
    skip: Sequence[str],
    train: bool,
    out: PathLike | None,
    overwrite: bool,
    dry_run: bool,
    on_step: Listener,
    on_cell: CellListener,
) -> StudyOutcome:
    """See `emdata.run`. Every chosen cell is checked before any is trained."""
    assert catalog.study is not None
    grid = grid_of(catalog.study, protocol, (catalog.train or {}).get("seed"))
    chosen = [wanted and train for wanted in grid.chosen(only, skip)]
    report = Report.of(catalog.study, grid, title)
    home = store.path / "studies" / f"{title}-{grid.protocol}" if out is None else Path(out)
    report.check_destination(home, overwrite or out is None)
    jobs = list(jobs_of(catalog, grid, grid.chosen(only, skip), folder, title, store))
    cells = []
    for cell, job, wanted in zip(grid.cells, jobs, chosen, strict=True):
        place = {grid.name(axis): value for axis, value in cell.place.items()}
        state: State = "to do" if wanted else "not run"
        cells.append(_looked_up(CellOutcome(grid.words(cell), place, state), job))
    to_do = {n: job for n, job in enumerate(jobs) if job and cells[n].state == "to do"}
    steps = list({step.id: step for job in to_do.values() for step in job.planned}.values())
    if not dry_run:
        if to_do:
            check_room(steps, store)
        _work_through(to_do, cells, on_step, on_cell)
        cells = list(map(_looked_up, cells, jobs))  # other processes may have done more
    failed = [cell.name for cell in cells if cell.state == "failed"]
    table = report.table([cell.scores for cell in cells], failed)
    files = [] if dry_run else report.write(table, home)
    return StudyOutcome(grid.protocol, cells, steps, table, files)


def _looked_up(cell: CellOutcome, job: Job | None) -> CellOutcome:
    if job is None or cell.scores or not (scores := job.training.scores()):
        return cell
    return replace(cell, state="reused", path=job.training.folder, scores=scores, error=None)


def _work_through(
    jobs: dict[int, Job], cells: list[CellOutcome], on_step: Listener, on_cell: CellListener
) -> None:
    """Do the cells that no other process is at. Then wait for the rest, in case one is dropped."""
    taken = {}
    for number, job in jobs.items():
        try:
            with job.training.lock().acquire(blocking=False):
                cells[number] = _attempt(cells[number], job, on_step, on_cell)
        except Timeout:
            taken[number] = job
        else:
            on_cell(cells[number])
    for number, job in taken.items():
        if job.training.scores() is None:
            on_cell(replace(cells[number], state="waiting"))
        with job.training.lock().acquire(poll_interval=1):
            cells[number] = _attempt(cells[number], job, on_step, on_cell)
        on_cell(cells[number])


def _attempt(cell: CellOutcome, job: Job, on_step: Listener, on_cell: CellListener) -> CellOutcome:
    cell, training, store = _looked_up(cell, job), job.training, job.training.store
    if cell.scores:
        return cell
    on_cell(replace(cell, state="training"))
    try:
        if training.dataset not in store:
            with lock_on(job.planned[0].id, store):  # or two processes would simulate one fleet
                run_tasks(job.tasks, store, on_step)
        scores = training.run(store.open(training.dataset))
    except (EmdataError, OSError) as error:
        return replace(cell, state="failed", error=str(error))
    except Exception as error:
        log.exception(f"The cell {cell.name} raised an error.")
        return replace(cell, state="failed", error=f"{type(error).__name__}: {error}")
    return replace(cell, state="done", path=training.folder, scores=scores)
