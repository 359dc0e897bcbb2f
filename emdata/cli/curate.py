"""`emdata select`, `merge`, `relabel` and `diff`."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

import emdata
from emdata.cli.common import (
    AsJson,
    Name,
    Ref,
    Scheduler,
    StorePath,
    Workers,
    note,
    parse_labels,
    report,
    report_written,
    take,
)
from emdata.cli.text import table
from emdata.store import Store
from emdata.wording import brief, count

if TYPE_CHECKING:
    import xarray as xr

    from emdata.curation.differences import Difference

_MOST_ROWS = 40


def _many(metavar: str, text: str, *flags: str) -> Any:
    return typer.Option(*flags, metavar=metavar, help=f"{text} Repeatable.")


def _span(text: str) -> Any:
    return typer.Option(metavar="LOW:HIGH", help=text)


def select(
    ref: Ref = None,
    ship: Annotated[list[str] | None, _many("NAME", "Keep this ship.")] = None,
    classes: Annotated[list[str] | None, _many("NAME", "Keep this class.", "--class")] = None,
    without: Annotated[list[str] | None, _many("NAME", "Leave this ship out.")] = None,
    polarization: Annotated[list[str] | None, _many("P", "Keep this channel.")] = None,
    theta: Annotated[str | None, _span("Degrees, ends included. Or a value or a grid.")] = None,
    phi: Annotated[str | None, _span("As --theta. -30:30 and 330:30 pass the bow.")] = None,
    frequency: Annotated[str | None, _span("Such as 2.95GHz:3.05GHz.")] = None,
    scr: Annotated[list[float] | None, _many("DB", "Keep this clutter level.")] = None,
    snr: Annotated[list[float] | None, _many("DB", "Keep this noise level.")] = None,
    copy: Annotated[list[int] | None, _many("N", "Keep this copy, counted from 0.")] = None,
    name: Name = None,
    store: StorePath = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
) -> None:
    """Keep some ships, classes, polarizations, angles, frequencies or levels."""
    target = Store(store)
    cube = emdata.select(
        take(target, ref).open(),
        ship=ship,
        classes=classes,
        without=without,
        polarization=polarization,
        theta=theta,
        phi=phi,
        frequency=frequency,
        scr=scr,
        snr=snr,
        copy=copy,
    )
    _commit(target, cube, name, workers, scheduler, as_json)


def merge(
    refs: Annotated[list[str], typer.Argument(metavar="REF...", help="Two or more versions.")],
    replace: Annotated[
        bool, typer.Option("--replace", help="A later version's ship replaces its namesake.")
    ] = False,
    name: Name = None,
    store: StorePath = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
) -> None:
    """Join versions of other ships, or of the same ships' other channels, levels or angles."""
    target = Store(store)
    cube = emdata.merge([target.open(ref) for ref in refs], replace=replace)
    _commit(target, cube, name, workers, scheduler, as_json)


def relabel(
    label: Annotated[list[str], _many("SHIP=CLASS", "A ship's new class.")],
    ref: Ref = None,
    name: Name = None,
    store: StorePath = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
) -> None:
    """Give ships other classes."""
    target = Store(store)
    cube = emdata.relabel(take(target, ref).open(), parse_labels(label))
    _commit(target, cube, name, workers, scheduler, as_json)


def _commit(
    store: Store,
    cube: "xr.Dataset",
    name: str | None,
    workers: int | None,
    scheduler: str | None,
    as_json: bool,
) -> None:
    from emdata.execution import running_on

    with running_on(workers, scheduler):
        version = store.commit(cube, name)
    for assumption in version.manifest["assumptions"]:
        note(assumption)
    report_written(as_json, version)


def diff(
    a: Annotated[str, typer.Argument(metavar="A", help="A version.")],
    b: Annotated[
        str | None, typer.Argument(metavar="[B]", help="Another. Default: the current one.")
    ] = None,
    store: StorePath = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
) -> None:
    """Compare two versions: their parameters, what they cover, and each ship's values."""
    from emdata.execution import running_on

    source = Store(store)
    versions = {"a": source.resolve(a), "b": take(source, b)}
    with running_on(workers, scheduler):
        found = emdata.diff(*(version.open() for version in versions.values()))
    which = {key: {"id": v.id, "name": v.name} for key, v in versions.items()}
    heading = [f"{key.upper()}: {v.name} ({v.short_id})" for key, v in versions.items()]
    report(as_json, which | found.summary(), "\n".join([*heading, *_difference_lines(found)]))


def _difference_lines(found: "Difference") -> list[str]:
    def pairs(told: dict[str, dict[str, Any]], prefix: str = "") -> list[tuple[str, ...]]:
        return [(prefix + key, _side(pair["a"]), _side(pair["b"])) for key, pair in told.items()]

    changed = [
        (
            d.ship,
            d.variable,
            f"{d.changed:,} of {d.samples:,}",
            f"{d.max_abs:.3g}",
            "-" if d.relative_rms is None else f"{d.relative_rms:.3g}",
        )
        for d in found.values
        if d.changed
    ]
    lines = [
        *_section(("parameter", "A", "B"), pairs(found.parameters)),
        *_section(
            ("coverage", "only in A", "only in B"),
            pairs(found.coverage) + pairs(found.looks, "looks of "),
        ),
        *_section(("class of", "A", "B"), pairs(found.labels)),
        *_section(("ship", "variable", "samples changed", "largest", "relative RMS"), changed),
        "",
        *found.notes,
    ]
    if found.moved:
        lines.append(f"{count(found.moved, 'sample')} moved to another part of the split.")
    equal = {d.ship for d in found.values} - {row[0] for row in changed}
    if found.same_data:
        lines.append("They hold the same data.")
    elif not found.values:
        lines.append("They have no sample in common.")
    elif equal:
        lines.append(f"The samples in both are equal for {count(len(equal), 'ship')}.")
    return lines


def _side(value: Any) -> str:
    return "-" if value in (None, []) else brief(value)


def _section(heading: tuple[str, ...], rows: Any) -> list[str]:
    rest = [f"  and {len(rows) - _MOST_ROWS:,} more, which --json lists"] * (len(rows) > _MOST_ROWS)
    return ["", table([tuple(map(str.upper, heading)), *rows[:_MOST_ROWS]]), *rest] if rows else []
