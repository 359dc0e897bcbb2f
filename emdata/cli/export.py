"""`emdata export`."""

from pathlib import Path
from typing import Annotated

import typer

import emdata
from emdata.cli.common import AsJson, Overwrite, Scheduler, StorePath, Workers, report, take
from emdata.errors import EmdataError
from emdata.store import Store


def export(
    words: Annotated[
        list[str],
        typer.Argument(
            metavar="[REF] OUT", help="The version (default: the current one) and what to write."
        ),
    ],
    kind: Annotated[
        str | None,
        typer.Option("--format", help="netcdf, mat, npz, csv or cst. Default: from OUT's suffix."),
    ] = None,
    variable: Annotated[
        list[str] | None,
        typer.Option(help="scattering, rcs, hrrp or features. Repeat it for more. Default: all."),
    ] = None,
    overwrite: Overwrite = False,
    store: StorePath = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
) -> None:
    """Write a version as NetCDF, MATLAB, NPZ, CSV or CST tables, with labels and provenance."""
    from emdata.execution import running_on

    *refs, out = words
    if len(refs) > 1:
        raise EmdataError(f"Give one version and one file to write, not {len(words)} names.")
    version = take(Store(store), refs[0] if refs else None)
    with running_on(workers, scheduler):
        paths = emdata.export(
            version.open(), Path(out), kind, variables=variable, overwrite=overwrite
        )
    files = [str(path) for path in paths]
    result = {"id": version.id, "name": version.name, "path": files[0], "files": files}
    report(as_json, result, f"Wrote {' and '.join(files)}")
