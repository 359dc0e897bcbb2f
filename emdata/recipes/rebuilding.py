"""The catalog that rebuilds a version, written from its lineage."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import tomli_w

from emdata.catalog import STEPS
from emdata.errors import EmdataError
from emdata.recipes.signatures import keywords
from emdata.store import Version
from emdata.store.manifest import SHORT_ID
from emdata.units import parse_grid

Record = Mapping[str, Any]
Table = dict[str, Any]

_MESH_AXES = ("unit", "up", "bow")


def recipe(version: Version) -> str:
    """TOML that `emdata.run` turns into a version with the same id, given the same source files.

    Data that came from Python cannot be made again. The recipe then starts from the earliest
    stored version after it, and says so. If there is none, this raises.
    """
    records = {record["id"]: record for record in version.lineage()}
    starts = _starts(version, records)
    order = _needed(version.id, records, starts)
    refs = {key: key for key in starts} | {key: number for number, key in enumerate(order, 1)}
    steps = [_step(records[key], refs) for key in order]

    software = version.manifest["software"]["emdata"]
    lines = [f"Rebuilds version {version.id}, as made by emdata {software}."]
    for key in [key for key in starts if any(key in records[k]["parents"] for k in order)]:
        lines.append(
            f"It starts from version {key[:SHORT_ID]}, which must be in the store: no recipe "
            f"can make that again, as {starts[key]}."
        )
    if any(records[key]["sources"] for key in order):
        lines.append("The source files must be where they were, and unchanged.")
    tables = _as_tables(steps) or {"steps": steps}
    heading = "".join(f"# {line}\n" for line in lines)
    return heading + tomli_w.dumps(_without_none({"name": version.name, **tables}))


def _starts(version: Version, records: Mapping[str, Record]) -> dict[str, str]:
    """The stored versions that stand in for steps that cannot be repeated, and why they cannot."""
    blocked: dict[str, str] = {}
    starts: dict[str, str] = {}
    for key, record in reversed(list(records.items())):
        inherited = (blocked[parent] for parent in record["parents"] if parent in blocked)
        if why := _obstacle(record) or next(inherited, None):
            stored = key != version.id and version.folder.with_name(key).is_dir()
            (starts if stored else blocked)[key] = why
    if version.id in blocked:
        raise EmdataError(
            f"No recipe rebuilds {version.name}, as {blocked[version.id]}. Keep the version "
            "itself, or the script that made it."
        )
    return starts


def _obstacle(record: Record) -> str | None:
    if record["step"] == "external":
        return "its data was made or edited in Python (an `external` step)"
    if record["step"] not in STEPS:
        return f"no catalog has the step `{record['step']}`"
    if record["step"] != "simulate":
        return None
    meshes = [ship for ship in record["parameters"]["ships"] if "type" not in ship]
    if len(meshes) > len(record["sources"]):
        return "a mesh was passed in from Python, and not read from a file"
    return None


def _needed(last: str, records: Mapping[str, Record], starts: Mapping[str, str]) -> list[str]:
    """The steps to do, parents first."""
    needed = {last}
    for key, record in records.items():
        if key in needed:
            needed |= set(record["parents"]) - starts.keys()
    return [key for key in reversed(list(records)) if key in needed]


def _step(record: Record, refs: Mapping[str, int | str]) -> Table:
    step = record["step"]
    if step == "simulate":
        return {"step": step, **_simulation(record)}
    known, parents = keywords(step), [refs[parent] for parent in record["parents"]]
    told = {**record["given"], **record["parameters"]}
    table: Table = {"step": step}
    if step == "ingest":
        table["into"] = next(iter(parents), None)
    elif step == "merge":
        table["from"] = parents
    elif parents != [int(refs[record["id"]]) - 1]:
        table["from"] = parents[0]
    options = {key: told[key] for key in known if told.get(key) not in (None, [], {})}
    # A switch that is off says nothing, but other defaults are written out in case they change.
    return table | {k: v for k, v in options.items() if not (v is known[k].default is False)}


def _simulation(record: Record) -> Table:
    table = dict(record["parameters"])
    ships = table.pop("ships")
    table |= {name: _grid(table[name]) for name in ("theta", "phi")}
    if meshes := [ship for ship in ships if "type" not in ship]:
        # Where meshes differ in one of these, each had the default for its format.
        table |= {key: meshes[0][key] for key in _MESH_AXES if len({m[key] for m in meshes}) == 1}
        table["meshes"] = {file["labels"]["ship"]: file["path"] for file in record["sources"]}
        table["label"] = {m["name"]: m["label"] for m in meshes if m["label"] != m["name"]} or None
    if fleet := [ship for ship in ships if "type" in ship]:
        keys = ("name", "label", "type", "length", "beam")
        entries = [{key: ship[key] for key in keys} for ship in fleet]
        table["fleet"] = {"seed": fleet[0]["seed"], "ships": entries}
    return table


def _grid(values: list[float]) -> list[float] | str:
    """start:stop:step, where that gives exactly these values."""
    if len(values) < 4 or (values[-1] - values[0]) * (values[1] - values[0]) <= 0:
        return values
    step = (values[-1] - values[0]) / (len(values) - 1)
    text = f"{values[0]:.12g}:{values[-1]:.12g}:{step:.12g}"
    return text if np.array_equal(parse_grid(text), values) else values


def _as_tables(steps: list[Table]) -> Table | None:
    """The steps as a table each, if they are a plain chain in the usual order."""
    places = [STEPS.index(step["step"]) for step in steps]
    chained = not any(
        step.get("from") or step["step"] in ("ingest", "simulate") for step in steps[1:]
    )
    if not chained or places != sorted(set(places)):
        return None
    tables = {step["step"]: {k: v for k, v in step.items() if k != "step"} for step in steps}
    if "fleet" in tables.get("simulate", {}):
        return {"simulate": None, "fleet": tables["simulate"].pop("fleet")} | tables
    return tables


def _without_none(value: Any) -> Any:
    """TOML has no null. What is left out takes its default, which is None."""
    if isinstance(value, dict):
        return {key: _without_none(item) for key, item in value.items() if item is not None}
    return [_without_none(item) for item in value] if isinstance(value, list) else value
