"""The command models."""

from collections.abc import Mapping
from typing import Annotated, Any

import typer

import emdata
from emdata.cli.common import AsJson, StorePath, report, take
from emdata.cli.text import table
from emdata.errors import EmdataError
from emdata.store import Store
from emdata.wording import count

ModelOptions = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME=VALUE",
        help="An option of the model or its training, from `emdata models --model`. Repeatable.",
    ),
]
_FOOTNOTE = (
    "+ and `by data`: it may store training samples, which cost more.\n"
    "For a model's options, add --model NAME."
)


def parse_options(pairs: list[str] | None) -> dict[str, str]:
    """The names and the texts that --option gives."""
    options: dict[str, str] = {}
    for pair in pairs or ():
        name, equals, value = (part.strip() for part in pair.partition("="))
        if not (name and equals):
            raise EmdataError(f"--option takes NAME=VALUE, as in learning_rate=0.01, not {pair!r}.")
        if options.setdefault(name.replace("-", "_"), value) != value:
            raise EmdataError(f"--option gives {name} two values. Give one.")
    return options


def models(
    ref: Annotated[
        str | None,
        typer.Argument(metavar="[REF]", help="Take the lengths and classes from this version."),
    ] = None,
    model: Annotated[
        str | None, typer.Option(metavar="NAME", help="Show only this one, with its options.")
    ] = None,
    option: ModelOptions = None,
    length: Annotated[int | None, typer.Option(help="Of a profile or sweep. Default: 360.")] = None,
    classes: Annotated[int | None, typer.Option(help="Default: 10.")] = None,
    channels: Annotated[int, typer.Option(help="The polarizations that are stacked.")] = 1,
    store: StorePath = None,
    as_json: AsJson = False,
) -> None:
    """List the recognizers, with their inputs, parameters and FLOPs."""
    options = parse_options(option)
    cube = None if ref is None else take(Store(store), ref).open()
    rows = emdata.models(
        cube, model=model, options=options, length=length, classes=classes, channels=channels
    )
    ending = _FOOTNOTE if model is None else _options(rows[0])
    report(as_json, {"models": rows}, f"{_table(rows)}\n\n{ending}")


def _table(rows: list[dict[str, Any]]) -> str:
    shapes = {name: shape for row in rows for name, shape in row["shapes"].items()}
    sizes = ", ".join(f"{name} {channels} × {n:,}" for name, (channels, n) in shapes.items())
    lines = [("model", "inputs", "parameters", "MFLOPs", "")]
    for row in rows:
        unknown = "-" if row["problem"] else "by data"
        more = "+" * row["stores_samples"]
        lines.append(
            (
                row["name"] + " (default)" * row["default"],
                ", ".join(row["inputs"]),
                "-" if row["parameters"] is None else f"{row['parameters']:,}",
                unknown if row["flops"] is None else f"{row['flops'] / 1e6:,.2f}{more}",
                row["problem"] or row["about"],
            )
        )
    heading = f"For {count(rows[0]['classes'], 'class', 'classes')} and one sample of {sizes}:"
    return f"{heading}\n{table(lines, right=[2, 3])}"


def _options(row: Mapping[str, Any]) -> str:
    groups = {"Options of the network": row["options"], "Options of the training": row["settings"]}
    parts = [
        f"{title}:\n{table((name, _spelling(value)) for name, value in values.items())}"
        for title, values in groups.items()
        if values
    ]
    return "\n\n".join(parts) or "It has no options."


def _spelling(value: Any) -> str:
    """As --option takes it."""
    if isinstance(value, tuple):
        return ",".join(map(_spelling, value)) or "()"
    return value if isinstance(value, str) else str(value).lower()
