"""`emdata derive` and `augment`."""

from typing import Annotated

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
    report_written,
    take,
)
from emdata.store import Store

Align = Annotated[
    str | None, typer.Option(help="Move each profile's peak or centroid to the middle cell.")
]


def derive(
    ref: Ref = None,
    window: Annotated[
        str | None,
        typer.Option(
            help="hamming (default), hann, blackman, blackmanharris, rectangular, kaiser:BETA, "
            "taylor:DB or chebyshev:DB."
        ),
    ] = None,
    cells: Annotated[
        int | None, typer.Option(help="Range cells, by zero padding. Default: one per frequency.")
    ] = None,
    align: Align = None,
    like: Annotated[
        str | None,
        typer.Option(metavar="REF", help="Crop the band and resample range to match this version."),
    ] = None,
    name: Name = None,
    store: StorePath = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
) -> None:
    """Add range profiles and their 16 features."""
    from emdata.execution import running_on

    target = Store(store)
    model = None if like is None else target.open(like)
    cube = emdata.derive(
        take(target, ref).open(), window=window, cells=cells, align=align, like=model
    )
    with running_on(workers, scheduler):
        report_written(as_json, target.commit(cube, name))


def augment(
    ref: Ref = None,
    scr: Annotated[
        list[float] | None,
        typer.Option(metavar="DB", help="Signal-to-clutter ratio. Repeat it for more levels."),
    ] = None,
    snr: Annotated[
        list[float] | None,
        typer.Option(metavar="DB", help="Signal-to-noise ratio. Repeat it for more levels."),
    ] = None,
    copies: Annotated[int, typer.Option(help="Independent draws at each level.")] = 1,
    clutter: Annotated[str, typer.Option(help="k, rayleigh, weibull or lognormal.")] = "k",
    shape: Annotated[
        float | None,
        typer.Option(help="The clutter's shape. Default: 2 for k, 1.5 for weibull, 0.8 lognormal."),
    ] = None,
    correlation_length: Annotated[
        float, typer.Option(metavar="METRES", help="Range over which the texture stays alike.")
    ] = 0.0,
    reference: Annotated[
        str, typer.Option(help="Whose mean power sets the level: sample, look or dataset.")
    ] = "sample",
    over: Annotated[
        str, typer.Option(help="Where that power is measured: window, or target (its extent).")
    ] = "window",
    shift: Annotated[
        float, typer.Option(metavar="METRES", help="Move each look in range, by up to this much.")
    ] = 0.0,
    gain: Annotated[
        float, typer.Option(metavar="DB", help="Scale each look, by up to this much.")
    ] = 0.0,
    align: Align = None,
    seed: Annotated[int, typer.Option(help="Sets the clutter, the noise and the jitter.")] = 0,
    name: Name = None,
    store: StorePath = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
) -> None:
    """Add sea clutter and noise, and derive profiles and features from the result."""
    from emdata.execution import running_on

    target = Store(store)
    version = take(target, ref)
    if ref is None and version.manifest["step"] == "augment":
        (parent,) = version.manifest["parents"]
        if parent in target:
            version = target.resolve(parent)
            note(f"Starting from its clean parent, {version.name} ({version.short_id}).")
    cube = emdata.augment(
        version.open(),
        scr=scr,
        snr=snr,
        copies=copies,
        clutter=clutter,
        shape=shape,
        correlation_length=correlation_length,
        reference=reference,
        over=over,
        shift=shift,
        gain=gain,
        align=align,
        seed=seed,
    )
    with running_on(workers, scheduler):
        report_written(as_json, target.commit(cube, name))
