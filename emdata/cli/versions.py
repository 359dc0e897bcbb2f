"""`emdata list`, `show` and `log`."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from emdata.cli.common import AsJson, Ref, StorePath, report, take
from emdata.cli.text import contents_rows, count, headline, table
from emdata.store import Store, Version
from emdata.store.versions import SHORT_ID


def list_(store: StorePath = None, as_json: AsJson = False) -> None:
    """List the store's versions. The current one has a star."""
    source = Store(store)
    versions = source.versions()
    current = source.resolve().id if source.names() else None
    rows = [
        ("*" * (v.id == current), v.name, v.short_id, _created(v), headline(v.contents))
        for v in versions
    ]
    report(
        as_json,
        {
            "store": str(source.path),
            "current": current,
            "versions": [v.summary() for v in versions],
        },
        table([("", "NAME", "ID", "CREATED", "CONTENTS"), *rows])
        if versions
        else f"The store {source.path} has no version yet.",
    )


def show(ref: Ref = None, store: StorePath = None, as_json: AsJson = False) -> None:
    """Show what a version holds, and how it was made."""
    version = take(Store(store), ref)
    manifest = version.manifest
    rows = [
        ("id", version.id),
        ("path", str(version.path)),
        ("created", _created(version)),
        ("step", _step(manifest)),
        *(("parent", parent[:SHORT_ID]) for parent in manifest["parents"]),
        *contents_rows(version.contents),
        *(("assumed", text) for step in version.lineage() for text in step["assumptions"]),
    ]
    report(as_json, manifest | version.summary(), f"{version.name}\n{table(rows)}")


def log(ref: Ref = None, store: StorePath = None, as_json: AsJson = False) -> None:
    """Show the steps that led to a version, latest first."""
    source = Store(store)
    version = take(source, ref)
    names = source.names() | {version.id: version.name}
    steps: list[dict[str, Any]] = [
        {key: record[key] for key in ("id", "step", "parameters", "parents", "sources")}
        | {"name": names.get(record["id"]), "stored": record["id"] in source}
        for record in version.lineage()
    ]
    rows = [(s["id"][:SHORT_ID], s["name"] or "(not stored)", _step(s)) for s in steps]
    report(as_json, {"id": version.id, "name": version.name, "lineage": steps}, table(rows))


def _created(version: Version) -> str:
    return f"{datetime.fromisoformat(version.manifest['created']).astimezone():%Y-%m-%d %H:%M}"


def _step(record: Mapping[str, Any]) -> str:
    """A step and its parameters in one line."""
    words = [record["step"]]
    words += [
        f"{k}={_value(v)}" for k, v in record["parameters"].items() if v not in (None, [], {})
    ]
    if record["sources"]:
        words.append(f"from {count(len(record['sources']), 'file')}")
    return " ".join(words)


def _value(value: Any) -> str:
    """A parameter in brief. `--json` has all of it."""
    if isinstance(value, float):
        return f"{value:.7g}"
    if isinstance(value, dict):
        return f"({count(len(value), 'entry', 'entries')})"
    if isinstance(value, list):
        brief = len(value) <= 6 and not any(isinstance(item, dict | list) for item in value)
        return ",".join(map(_value, value)) if brief else f"({count(len(value), 'value')})"
    return str(value)
