"""`emdata copy`."""

from typing import Annotated

import typer

import emdata
from emdata.cli.common import AsJson, StorePath, report, take
from emdata.cli.text import table
from emdata.errors import EmdataError
from emdata.store import Store
from emdata.wording import count, size


def copy(
    words: Annotated[
        list[str],
        typer.Argument(
            metavar="[REF] DESTINATION",
            help="A version (default: the current one), and a folder or s3://bucket/prefix.",
        ),
    ],
    name: Annotated[str | None, typer.Option(help="Another name for the copy.")] = None,
    lineage: Annotated[bool, typer.Option(help="Copy the stored versions that led to it.")] = True,
    on_conflict: Annotated[
        str,
        typer.Option(
            help="If a name or tag stands for another version there: refuse, take or suffix."
        ),
    ] = "refuse",
    store: StorePath = None,
    workers: Annotated[
        int | None, typer.Option(min=1, help="Files to move at a time. Default: 16.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Copy a version, with its lineage, names and tags, from --store to another store."""
    *refs, destination = words
    if len(refs) > 1:
        raise EmdataError(f"Give one version and one destination, not {len(words)} names.")
    source = Store(store)
    if not refs and destination in (known := source.journal()).latest | known.tags:
        raise EmdataError(
            f"{destination!r} is a version. Add its destination, or write ./{destination} for a "
            "folder of that name."
        )
    ref = refs[0] if refs else take(source, None).id
    copied = emdata.copy(
        ref,
        destination,
        source,
        name=name,
        lineage=lineage,
        on_conflict=on_conflict,
        workers=workers,
    )
    target, version = Store(destination).location, copied.version
    rows = [(v.name, v.short_id, "was there" if v.reused else "copied") for v in copied.versions]
    text = (
        f"{version.name} ({version.short_id}) is in {target}\n{table(rows)}\n"
        f"Sent {count(copied.files, 'file')}, {size(copied.bytes)}."
    )
    if copied.spared_bytes:
        text += f" Another {size(copied.spared_bytes)} was there, or is shared."
    result = version.summary() | {
        "reused": version.reused,
        "store": str(target),
        "versions": [{"id": v.id, "name": v.name, "reused": v.reused} for v in copied.versions],
        "files": copied.files,
        "bytes": copied.bytes,
        "spared_bytes": copied.spared_bytes,
    }
    report(as_json, result, text)
