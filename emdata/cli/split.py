"""`emdata split`."""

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


def split(
    ref: Ref = None,
    by: Annotated[
        str, typer.Option(help="What stays together: aspect, elevation, ship, look or random.")
    ] = "aspect",
    test: Annotated[float | None, typer.Option(help="The test part's share. Default: 0.2.")] = None,
    validation: Annotated[float, typer.Option(help="The validation part's share.")] = 0.1,
    block: Annotated[
        float | None,
        typer.Option(help="Degrees in a block. Default: 10 of aspect, 1 of elevation."),
    ] = None,
    guard: Annotated[
        float, typer.Option(help="Training looks this many degrees from a held-out one go unused.")
    ] = 1.0,
    folds: Annotated[int | None, typer.Option(help="Cross-validate over this many folds.")] = None,
    fold: Annotated[int | None, typer.Option(help="The fold to test on, from 0.")] = None,
    train: Annotated[
        float | None, typer.Option(help="Thin the training part to this share of the data.")
    ] = None,
    seed: Annotated[int, typer.Option(help="Sets what is held out.")] = 0,
    name: Name = None,
    store: StorePath = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
) -> None:
    """Divide the samples into training, validation and test parts."""
    from emdata.execution import running_on

    target = Store(store)
    cube = emdata.split(
        take(target, ref).open(),
        by=by,
        test=test,
        validation=validation,
        block=block,
        guard=guard,
        folds=folds,
        fold=fold,
        train=train,
        seed=seed,
    )
    with running_on(workers, scheduler):
        version = target.commit(cube, name)
    for assumption in version.manifest["assumptions"]:
        note(assumption)
    report_written(as_json, version, counts=version.contents["split"]["samples"])
