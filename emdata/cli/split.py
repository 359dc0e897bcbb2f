"""`emdata split`."""

from typing import Annotated

import typer

import emdata
from emdata.cli.common import AsJson, Name, Ref, Scheduler, StorePath, Workers, report_written, take
from emdata.store import Store


def split(
    ref: Ref = None,
    by: Annotated[
        str, typer.Option(help="What stays together: aspect, look or random (nothing).")
    ] = "aspect",
    test: Annotated[float, typer.Option(help="The test part's share.")] = 0.2,
    validation: Annotated[float, typer.Option(help="The validation part's share.")] = 0.1,
    block: Annotated[float, typer.Option(help="Degrees of azimuth in an aspect block.")] = 10.0,
    guard: Annotated[
        float, typer.Option(help="Training looks this many degrees from a held-out one go unused.")
    ] = 1.0,
    seed: int = 0,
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
        seed=seed,
    )
    with running_on(workers, scheduler):
        version = target.commit(cube, name)
    report_written(as_json, version, counts=version.contents["split"]["samples"])
