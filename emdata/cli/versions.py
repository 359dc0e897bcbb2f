"""`emdata list`, `show`, `log` and `tag`."""

from collections.abc import Mapping
from datetime import datetime
from typing import Annotated, Any

import typer

from emdata.cli.common import AsJson, Ref, StorePath, report, take
from emdata.cli.text import table
from emdata.errors import EmdataError
from emdata.store import Store
from emdata.store.manifest import SHORT_ID
from emdata.wording import brief, contents_rows, count, headline, some


def list_(store: StorePath = None, as_json: AsJson = False) -> None:
    """List the store's versions. The current one has a star."""
    source = Store(store)
    versions = source.listing()
    current = next((version["id"] for version in versions if version["current"]), None)
    text = f"The store {source.location} has no version yet."
    if versions:
        text = table([("", "NAME", "ID", "CREATED", "CONTENTS"), *map(_listed, versions)])
    report(as_json, {"store": str(source.location), "current": current, "versions": versions}, text)


def _listed(version: Mapping[str, Any]) -> tuple[str, ...]:
    tags = f" [{', '.join(version['tags'])}]" if version["tags"] else ""
    held = headline(version["contents"])
    if version["replaced"]:
        held += f"; source since replaced: {some(list(version['replaced']), 3)}"
    star = "*" * version["current"]
    return star, version["name"] + tags, version["id"][:SHORT_ID], _created(version), held


def show(
    ref: Ref = None,
    recipe: Annotated[
        bool, typer.Option("--recipe", help="Print the catalog that `emdata run` rebuilds it from.")
    ] = False,
    store: StorePath = None,
    as_json: AsJson = False,
) -> None:
    """Show what a version holds, and how it was made."""
    source = Store(store)
    version = take(source, ref)
    if recipe:
        from emdata.recipes.rebuilding import recipe as recipe_of

        text = recipe_of(version)
        report(as_json, version.summary() | {"recipe": text}, text.rstrip("\n"))
        return
    manifest, tags = version.manifest, source.journal().tags_of(version.id)
    assumed = dict.fromkeys(text for step in version.lineage() for text in step["assumptions"])
    rows = [
        ("id", version.id),
        *(("tag", tag) for tag in tags),
        ("path", str(version.path)),
        ("created", _created(manifest)),
        ("step", _step(manifest)),
        *(("parent", parent[:SHORT_ID]) for parent in manifest["parents"]),
        *contents_rows(version.contents),
        *(("assumed", text) for text in assumed),
    ]
    report(as_json, manifest | version.summary() | {"tags": tags}, f"{version.name}\n{table(rows)}")


def log(ref: Ref = None, store: StorePath = None, as_json: AsJson = False) -> None:
    """Show the steps that led to a version, latest first."""
    source = Store(store)
    version = take(source, ref)
    journal = source.journal()
    names = journal.names | {version.id: version.name}
    steps: list[dict[str, Any]] = [
        {key: record[key] for key in ("id", "step", "parameters", "parents", "sources")}
        | {"name": names.get(record["id"]), "stored": record["id"] in journal.ids}
        | {"tags": journal.tags_of(record["id"])}
        for record in version.lineage()
    ]
    branches = any(len(step["parents"]) > 1 for step in steps)
    rows = [
        (
            step["id"][:SHORT_ID],
            step["name"] or "(not stored)",
            _step(step) + (_parents(step) if branches else ""),
        )
        for step in steps
    ]
    report(as_json, {"id": version.id, "name": version.name, "lineage": steps}, table(rows))


def tag(
    words: Annotated[
        list[str],
        typer.Argument(metavar="[REF] TAG", help="A version (default: the current one) and a tag."),
    ],
    move: Annotated[
        bool, typer.Option("--move", help="Take the tag from the version that has it.")
    ] = False,
    delete: Annotated[bool, typer.Option("--delete", help="Delete the tag.")] = False,
    store: StorePath = None,
    as_json: AsJson = False,
) -> None:
    """Give a version a tag: a name that stays with it, and keeps it from being removed."""
    if len(words) > (1 if delete else 2):
        raise EmdataError("Use `emdata tag [REF] TAG`, or `emdata tag --delete TAG`.")
    target, text = Store(store), words[-1]
    if delete:
        target.untag(text)
        report(as_json, {"tag": text, "id": None}, f"Deleted the tag {text}")
        return
    version = take(target, words[0] if len(words) == 2 else None)
    target.tag(version, text, move=move)
    result = {"tag": text, "id": version.id, "name": version.name, "path": str(version.path)}
    report(as_json, result, f"Tagged {version.name} ({version.short_id}) as {text}")


def _created(told: Mapping[str, Any]) -> str:
    return f"{datetime.fromisoformat(told['created']).astimezone():%Y-%m-%d %H:%M}"


def _parents(record: Mapping[str, Any]) -> str:
    parents = " + ".join(parent[:SHORT_ID] for parent in record["parents"])
    return f"  <- {parents}" if parents else ""


def _step(record: Mapping[str, Any]) -> str:
    """A step and its parameters in one line."""
    words = [record["step"]]
    words += [f"{k}={brief(v)}" for k, v in record["parameters"].items() if v not in (None, [], {})]
    if record["sources"]:
        words.append(f"from {count(len(record['sources']), 'file')}")
    return " ".join(words)
