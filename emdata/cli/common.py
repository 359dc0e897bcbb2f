"""What commands share: options, taking a version, and reporting one."""

import json
import sys
from collections.abc import Mapping
from typing import Annotated, Any

import typer

from emdata.cli.text import table
from emdata.errors import EmdataError
from emdata.store import Store, Version
from emdata.wording import contents_rows, headline

Ref = Annotated[
    str | None,
    typer.Argument(
        metavar="[REF]", help="A version's name, tag or id prefix. Default: the current version."
    ),
]
StorePath = Annotated[
    str | None,
    typer.Option(
        "--store",
        metavar="PATH",
        help="The store's folder, or s3://bucket/prefix. Default: $EMDATA_STORE or ./emdata-store.",
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Name = Annotated[str | None, typer.Option(help="A name for the new version.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace what is there.")]
Workers = Annotated[int | None, typer.Option(min=1, max=4096, help="Cores to use. Default: all.")]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Compute on this Dask cluster.")
]


def parse_labels(pairs: list[str]) -> dict[str, str]:
    """The classes that --label SHIP=CLASS gives."""
    labels: dict[str, str] = {}
    for pair in pairs:
        ship, _, label = (part.strip() for part in pair.rpartition("="))
        if not (ship and label):
            raise EmdataError(f"--label takes SHIP=CLASS, as in tug2=tug, not {pair!r}.")
        if labels.setdefault(ship, label) != label:
            raise EmdataError(f"--label gives {ship} two classes: {labels[ship]} and {label}.")
    return labels


def note(text: str) -> None:
    """Tell the user something, on standard error."""
    print(text, file=sys.stderr)


def report(as_json: bool, result: Mapping[str, Any], text: str) -> None:
    """Print a command's result, on standard output."""
    print(json.dumps(result, allow_nan=False) if as_json else text)


def take(store: Store, ref: str | None) -> Version:
    """The version that `ref` names or, saying which it is, the current one."""
    version = store.resolve(ref)
    if ref is None:
        note(f"Using {version.name} ({version.short_id}): {headline(version.contents)}.")
    return version


def report_written(as_json: bool, version: Version, **more: Any) -> None:
    """Report the version that a command wrote or reused. `more` is added to the JSON."""
    verb = "Reused" if version.reused else "Wrote"
    text = f"{verb} {version.name} ({version.short_id})\n{table(contents_rows(version.contents))}"
    report(as_json, {**version.summary(), "reused": version.reused, **more}, text)
