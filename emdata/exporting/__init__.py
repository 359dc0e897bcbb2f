"""Cubes as files for other tools, with their labels and provenance.

A writer is a function of a cube that is `in_blocks`, a path, and the provenance as JSON.
"""

import json
from collections.abc import Sequence
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path

import xarray as xr

import emdata
from emdata.cube import VARIABLES, in_blocks
from emdata.errors import EmdataError
from emdata.options import choice
from emdata.outputs import PathLike, vacant, written_aside
from emdata.provenance import edited_variables, step_of
from emdata.store.disks import check_room

# Each format's module, which is imported when needed, and its suffixes.
FORMATS = {
    "netcdf": ("netcdf", (".nc", ".nc4", ".netcdf")),
    "mat": ("matlab", (".mat",)),
    "npz": ("npz", (".npz",)),
    "csv": ("table", (".csv",)),
    "cst": ("cst", ()),
}
CST_PROVENANCE = "emdata-provenance.json"


def export(
    cube: xr.Dataset,
    out: PathLike,
    format: str | None = None,
    *,
    variables: str | Sequence[str] | None = None,
    overwrite: bool = False,
) -> list[Path]:
    """Write a cube for another tool. Returns `out` and, for CSV, the provenance file beside it.

    Parameters
    ----------
    format
        "netcdf", "mat", "npz", "csv", or "cst" for a folder. By default, from `out`'s suffix.
    variables
        Among "scattering", "rcs", "hrrp" and "features". By default, all that the cube holds.
    overwrite
        Whether to replace what is at `out`.
    """
    kind = _format_of(Path(out)) if format is None else choice("format", format, FORMATS)
    held = (CST_PROVENANCE, "[HV]P/farfield (f=*.txt") if kind == "cst" else ()
    paths = [vacant(out, overwrite, folder_of=held)]
    if kind == "csv":
        paths.append(vacant(f"{paths[0]}.json", overwrite))
    if edited_variables(cube):
        from emdata.signal.refresh import refresh

        cube = refresh(cube)
    step = step_of(cube)
    cube = _with_only(in_blocks(cube), [variables] if isinstance(variables, str) else variables)
    # An archive's arrays are first put together beside it. Text is no smaller than binary.
    check_room(paths[0].parent, cube.nbytes * (2 if kind == "npz" else 1), "This export")
    record = {
        "id": step.id,
        "emdata": emdata.__version__,
        "labels": dict(zip(cube["ship"].values, cube["label"].values, strict=True)),
        "lineage": [each.record() for each in (step, *step.ancestors())],
    }
    provenance = json.dumps(record)

    writer = import_module(f"{__name__}.{FORMATS[kind][0]}")
    with ExitStack() as files:
        main, *beside = (
            files.enter_context(written_aside(path, overwrite, folder_of=held)) for path in paths
        )
        writer.write(cube, main, provenance)
        for path in [main / CST_PROVENANCE] if held else beside:
            path.write_text(provenance, encoding="ascii")
    return paths


def _format_of(path: Path) -> str:
    for kind, (_, suffixes) in FORMATS.items():
        if path.suffix.lower() in suffixes:
            return kind
    raise EmdataError(
        f"The name {str(path)!r} does not say which format to write. End it in .nc, .mat, .npz or "
        f".csv, or give --format: {', '.join(FORMATS)}."
    )


def _with_only(cube: xr.Dataset, asked: Sequence[str] | None) -> xr.Dataset:
    """`cube` with just the variables that were asked for, derived if it lacks them."""
    if not asked:
        return cube
    names = {choice("variable", name, VARIABLES) for name in asked}
    if "scattering" in names and "scattering" not in cube:
        raise EmdataError(
            "This cube has no `scattering`. Leave out --variable to export all of it."
        )
    if {"hrrp", "features"} & names - set(cube.data_vars):
        cube = emdata.derive(cube)
    if "rcs" in names:
        cube = cube.assign(rcs=emdata.rcs(cube))
    idle = {axis for axis, _ in VARIABLES.values()} - {VARIABLES[name][0] for name in names}
    cube = cube.drop_vars(VARIABLES.keys() - names, errors="ignore")
    return in_blocks(cube.drop_dims(idle, errors="ignore"))
