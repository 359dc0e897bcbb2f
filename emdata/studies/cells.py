"""What each cell of a study has to do: the versions that it needs, and its training."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import xarray as xr

from emdata.catalog import Catalog
from emdata.errors import EmdataError
from emdata.options import number
from emdata.recipes.running import Outcome, blamed_on, plan
from emdata.recipes.signatures import keywords
from emdata.recipes.tasks import Task, tasks_of
from emdata.recipes.training import Training
from emdata.store import Store
from emdata.studies.grid import Grid


@dataclass(frozen=True)
class Job:
    """A cell's data steps, what they would come to, and its training."""

    tasks: Sequence[Task]
    planned: Sequence[Outcome]
    training: Training


def jobs_of(
    catalog: Catalog, grid: Grid, chosen: Sequence[bool], folder: Path, title: str, store: Store
) -> Iterator[Job | None]:
    """Each cell's job, checked. A cell that is not `chosen` may be wrong, and then has none."""
    _check(catalog, grid)
    memo: dict[str, tuple[xr.Dataset, Outcome]] = {}
    for cell, wanted in zip(grid.cells, chosen, strict=True):
        try:
            with blamed_on(f"the cell {grid.words(cell)}:"):
                *tasks, last = tasks_of(catalog_of(catalog, cell.keywords), folder, title)
                cubes, planned = plan(tasks, store, memo)
                cubes |= {ref: store.open(ref) for ref in last.refs if isinstance(ref, str)}
                yield Job(tasks, planned, Training.of(last.arguments(cubes), store))
        except EmdataError:
            if wanted:
                raise
            yield None


def _check(catalog: Catalog, grid: Grid) -> None:
    if any(step.get("step") == "train" for step in catalog.steps):
        raise EmdataError("A study trains as [train] says. Take training out of [[steps]].")
    if "out" in (catalog.train or {}) or any("train.out" in c.keywords for c in grid.cells):
        raise EmdataError("A study keeps its checkpoints in the store. Leave out `train.out`.")
    if catalog.name is not None:
        raise EmdataError("A study has no one last version to name. Leave out the name.")


def catalog_of(catalog: Catalog, changes: Mapping[str, Any]) -> Catalog:
    """An ordinary catalog, with these dotted keys set."""
    tables: dict[str, dict[str, Any]] = {"train": dict(catalog.train or {})}
    for key, value in changes.items():
        step, keyword = key.split(".", 1)
        _set(tables.setdefault(step, dict(getattr(catalog, step) or {})), keyword, value)
    if "share" in (split := tables.get("split") or dict(catalog.split or {})):
        tables["split"] = _by_share(split)
    return catalog.model_copy(update=tables)


def _set(table: dict[str, Any], key: str, value: Any) -> None:
    head, dot, rest = key.partition(".")
    if dot:
        inner = table.get(head, {})
        if not isinstance(inner, dict):
            raise EmdataError(f"`{head}` is {inner!r:.60}, so it has no `{rest}`. Give a table.")
        value = inner | {rest: value}
    table[head] = value


def _by_share(split: dict[str, Any]) -> dict[str, Any]:
    """The training share as papers count it: the rest tests, and validation comes out of it."""
    share = number("share", split.pop("share"), 1e-3, 1)
    validation = split.get("validation", keywords("split")["validation"].default)
    validation = number("validation", validation, 0, 1) * share
    return split | {"test": round(1 - share, 10), "validation": round(validation, 10)}
