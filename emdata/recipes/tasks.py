"""From a catalog's tables to a list of tasks. Every key is checked before any file is read."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import xarray as xr

from emdata.catalog import STEPS, Catalog, from_folder, suggestion, validated
from emdata.errors import EmdataError
from emdata.recipes.signatures import function, keywords
from emdata.store.journal import check_text

Ref = int | str  # an earlier task's place in the list, or a version in the store


@dataclass(frozen=True)
class Task:
    """One step of a catalog. `call` takes `options`, and a cube for each ref in `inputs`."""

    step: str
    where: str
    name: str | None
    call: Callable[..., Any]
    options: Mapping[str, Any]
    inputs: Mapping[str, Ref | list[Ref]]

    @property
    def refs(self) -> list[Ref]:
        held = self.inputs.values()
        return [ref for refs in held for ref in (refs if isinstance(refs, list) else [refs])]

    def arguments(self, cubes: Mapping[Ref, xr.Dataset]) -> dict[str, Any]:
        """The keywords for `call`."""
        return dict(self.options) | {
            key: [cubes[ref] for ref in refs] if isinstance(refs, list) else cubes[refs]
            for key, refs in self.inputs.items()
        }


def tasks_of(catalog: Catalog, folder: Path, title: str) -> list[Task]:
    """The `[[steps]]` in their order, then the named tables in the order of `STEPS`."""
    tasks: list[Task] = []
    for step, where, table in _tables(catalog):
        name = table.pop("name", None)
        if name is not None:
            check_text("name", name)
        if step == "simulate":
            tasks.append(Task(step, where, name, _simulation(table, where, folder, title), {}, {}))
        else:
            options, inputs = _split_table(step, where, table, folder, tasks)
            tasks.append(Task(step, where, name, function(step), options, inputs))
    makers = [place for place, task in enumerate(tasks) if task.step != "train"]
    if catalog.name is not None and makers:
        check_text("name", catalog.name)
        tasks[makers[-1]] = replace(tasks[makers[-1]], name=catalog.name)
    return tasks


def _tables(catalog: Catalog) -> Iterator[tuple[str, str, dict[str, Any]]]:
    for number, entry in enumerate(catalog.steps, 1):
        table = dict(entry)
        step = table.pop("step", None)
        if step not in STEPS:
            raise EmdataError(
                f"`steps #{number}.step` must say which step it is. {suggestion(str(step), STEPS)}"
            )
        yield step, f"steps #{number}", table
    for step in STEPS:
        if step == "simulate" and catalog.has_ships:
            own = catalog.simulate.model_dump(exclude_unset=True)
            yield step, step, own | {"fleet": catalog.fleet}
        elif step != "simulate" and getattr(catalog, step) is not None:
            yield step, step, dict(getattr(catalog, step))


def _simulation(
    table: dict[str, Any], where: str, folder: Path, title: str
) -> Callable[[], xr.Dataset]:
    from emdata.simulation import plan_catalog

    fleet = table.pop("fleet", None)
    catalog = validated(Catalog, {"simulate": table, "fleet": fleet}, f"`{where}`")
    return lambda: plan_catalog(catalog, folder, title).cube()


def _split_table(
    step: str, where: str, table: dict[str, Any], folder: Path, earlier: Sequence[Task]
) -> tuple[dict[str, Any], dict[str, Ref | list[Ref]]]:
    """A table's plain options, and those that name versions."""
    known = dict(keywords(step))
    known.pop("resume", None)  # a catalog's training resumes by itself
    first = next(iter(known))
    # The cube that a step works on is `from`, and by default what the step before it made.
    if known[first].takes_version or known[first].takes_versions:
        known["from"] = known.pop(first)
        if earlier and not known["from"].takes_versions:
            table.setdefault("from", len(earlier))
    if unknown := [key for key in table if key not in known]:
        advice = suggestion(unknown[0], [*known, "name"])
        raise EmdataError(f"`{where}.{unknown[0]}` is not a known key. {advice}")
    if missing := [key for key in known if known[key].required and key not in table]:
        hint = ": the version to work on" if missing[0] == "from" else ""
        raise EmdataError(f"`{where}.{missing[0]}` is missing. Add it{hint}.")

    options: dict[str, Any] = {}
    inputs: dict[str, Ref | list[Ref]] = {}
    for key, value in table.items():
        keyword, find = known[key], partial(_ref, f"{where}.{key}", earlier)
        if keyword.takes_versions:
            inputs[first] = list(map(find, value if isinstance(value, list) else [value]))
        elif keyword.takes_version and not (isinstance(value, dict) and keyword.accepts(value)):
            inputs[first if key == "from" else key] = find(value)
        elif keyword.accepts(value):
            is_path = keyword.takes_path or (key == "model" and ".py:" in value)
            options[key] = from_folder(folder, value) if is_path else value
        else:
            raise EmdataError(f"`{where}.{key}` is {value!r:.60}. Give {keyword.wording()}.")
    return options, inputs


def _ref(where: str, earlier: Sequence[Task], value: Any) -> Ref:
    """An earlier step, by its number or its name, or else a version in the store."""
    if isinstance(value, str):
        named = [number for number, task in enumerate(earlier, 1) if task.name == value]
        if not named:
            return value
        value = named[-1]
    if type(value) is not int or not 1 <= value <= len(earlier):
        raise EmdataError(
            f"`{where}` is {value!r:.60}. Give a stored version, or an earlier step's name "
            "or number."
        )
    # Training makes no version, so it stands for the one that it was given.
    task = earlier[value - 1]
    return task.refs[0] if task.step == "train" else value - 1
