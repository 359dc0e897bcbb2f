"""Whole cubes as sources: taking a copy of one, and joining several."""

import inspect
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np
import xarray as xr

from emdata.cube import VARIABLES, in_blocks
from emdata.errors import EmdataError
from emdata.execution import spread
from emdata.formats import native
from emdata.formats.base import EXPORT_AGAIN, Digest
from emdata.ingest.frequencies import TOLERANCE, completed, mixed_grids
from emdata.ingest.join import join, ships_of
from emdata.ingest.spool import Spool, Spooled
from emdata.looks import NO_LOOK
from emdata.waves import Graph

_SHARED = ("frequency", "range", "feature", "scr", "snr", "copy")


def snapshot(
    cube: xr.Dataset, digest: Digest, spool: Spool, allow_gaps: bool
) -> tuple[xr.Dataset, list[str]]:
    """`cube` read block by block into the spool, and its gaps. Closes its file."""
    path, copy, gaps = digest.path, cube.copy(), []
    exported = native.is_export(path)  # its gaps were accepted before, and nothing in it is stale
    allow_gaps = allow_gaps or exported
    held = cube["frequency"].values if "frequency" in cube.dims else np.empty(0)
    if lacking := completed(held).size - held.size:
        gaps.append(f"{path.name} lacks {lacking:,} of its sweep's frequencies.")
        if not allow_gaps:
            cube.close()
            raise EmdataError(f"{gaps[0]} Supply them, or pass --allow-gaps to go without.")
    names = [name for name in VARIABLES if name in cube]
    needs, present = [path, spool.folder], cube["look_id"].values != NO_LOOK
    with cube:
        for name in names:
            array, checked = cube[name].data, present if name == names[0] else None
            take = partial(_take_block, Graph([array]), name, checked, path, spool, allow_gaps)
            indices = list(np.ndindex(array.numblocks))
            places = da.core.slices_from_chunks(array.chunks)
            blocks = [((array.name, *i), place) for i, place in zip(indices, places, strict=True)]
            taken = spread(take, blocks, f"Reading {path.name}", needs=needs)
            key, holes = f"{name}-{taken[0][0].token}", sum(number for _, number in taken)
            graph = {
                (key, *index): (partial(_copy, block),)
                for index, (block, _) in zip(indices, taken, strict=True)
            }
            meta = np.empty((0,) * array.ndim, array.dtype)
            copy.variables[name].data = da.Array(graph, key, array.chunks, meta=meta)
            if holes:
                gaps.append(f"{path.name} has {holes:,} samples whose {name} is partly missing.")
        with native.as_damage(path):
            for name in set(map(str, cube.data_vars)) - set(names):
                copy.variables[name].data = cube[name].values
    if spread(native.digest, [path], f"Checking {path.name}", needs=needs) != [digest]:
        raise EmdataError(f"{path} changed while it was read. Run again when it is complete.")
    copy.set_close(None)
    if len(names) > 1 and not exported:
        from emdata.signal.refresh import refresh

        copy = refresh(copy)
    return copy, gaps


def _take_block(
    graph: Graph,
    name: str,
    present: np.ndarray | None,
    path: Path,
    spool: Spool,
    allow_gaps: bool,
    where: tuple[Any, tuple[slice, ...]],
) -> tuple[Spooled, int]:
    """A block in the spool and, given the looks that are `present`, its samples with holes."""
    (key, place), holes = where, 0
    with native.as_damage(path):
        (block,) = graph.compute([key])
    if present is not None:
        holes = _check_block(block, present[place[-4], place[-2]], name, path, allow_gaps)
    return spool.put(block), holes


def _copy(block: Spooled) -> np.ndarray:
    return np.array(block.mapped())


def _check_block(block: np.ndarray, present: np.ndarray, name: str, path: Path, allow: bool) -> int:
    """How many samples have holes. Zarr reads a lost chunk as NaN, so those are suspect."""
    missing = np.isnan(block)
    absent = missing.all(axis=-1)
    holes = int((missing.any(axis=-1) & ~absent).sum()) if name != "features" else 0
    if not allow and (holes or (absent.all() and present.any())):
        raise EmdataError(
            f"{path}: part of `{name}` is missing, so it has gaps or has lost a chunk. Copy it "
            "again, or pass --allow-gaps to keep the gaps as NaN."
        )
    if name == "scattering" and np.isinf(block).any():
        raise EmdataError(f"{path}: `{name}` has infinite values. {EXPORT_AGAIN}")
    return holes


def combine(cubes: Mapping[str, xr.Dataset]) -> tuple[xr.Dataset, list[str]]:
    """The ships of several cubes, keyed by where each came from, and the assumptions made.

    A later cube's ship replaces an earlier one's of the same name. Profiles and features that one
    cube has are derived for the others, and its split is made again for all.
    """
    if len(cubes) == 1:
        return next(iter(cubes.values())), []
    notes = []
    _check_axes(cubes, ("frequency",))
    derived = [name for name, cube in cubes.items() if "scattering" in cube and "hrrp" in cube]
    if derived:
        from emdata.signal.derivation import options_in_use, with_derived

        model, cubes = cubes[derived[0]], dict(cubes)
        for name, cube in cubes.items():
            if "scattering" in cube and "hrrp" not in cube:
                extra = [key for key in VARIABLES if key not in model]
                fresh = with_derived(in_blocks(cube), **options_in_use(model))
                cubes[name] = fresh.drop_vars(extra, errors="ignore")
                notes.append(f"Profiles of the added ships are derived as those of {derived[0]}.")
    (first_name, first), *others = cubes.items()
    for name, cube in others:
        if _holds(cube) != _holds(first):
            raise EmdataError(
                f"{first_name} holds {_holds(first)}, but {name} holds {_holds(cube)}. One cube "
                "cannot mix them. Keep them apart."
            )
    _check_axes(cubes, _SHARED[1:])
    for name, cube in cubes.items():
        known = {*VARIABLES, *_SHARED, "ship", "label", "polarization", "theta", "phi", "look_id"}
        if unknown := sorted(set(map(str, cube.variables)) - known - {"split"}):
            notes.append(f"{', '.join(unknown)} of {name}: not in the schema, and not kept.")
    axes = {name: first.variables[name] for name in _SHARED if name in first.variables}
    ships = {ship.name: ship for cube in cubes.values() for ship in ships_of(in_blocks(cube))}
    joined = join(list(ships.values()), axes)
    for name in map(str, joined.data_vars):
        joined[name].attrs = dict(first[name].attrs)
    joined = joined.assign_attrs(first.attrs)
    if loose := [name for name, cube in cubes.items() if cube.attrs.get("calibration")]:
        joined = uncalibrated(joined)
        notes.append(f"The values of {loose[0]} are uncalibrated, so the whole cube is marked so.")
    if split := [name for name, cube in cubes.items() if "split" in cube.coords]:
        joined, note = _split_again(joined, cubes[split[0]]["split"].attrs, split[0])
        notes.append(note)
    return joined, notes


def uncalibrated(cube: xr.Dataset) -> xr.Dataset:
    """`cube`, marked as holding values that are not in metres."""
    cube = cube.assign_attrs(calibration="uncalibrated")
    if "scattering" in cube:
        cube["scattering"].attrs.update(units="1", calibration="uncalibrated")
    return cube


def _split_again(cube: xr.Dataset, made: Mapping[str, Any], source: str) -> tuple[xr.Dataset, str]:
    from emdata.curation.splits import split

    options = {key: made[key] for key in made.keys() & inspect.signature(split).parameters}
    if "folds" in options:
        options.pop("test", None)  # it follows from the folds
    problem = "it does not record its options."
    if "by" in options:
        try:
            return split(cube, **options), f"The split of {source} is made again, for all ships."
        except EmdataError as error:
            problem = str(error)
    return cube, f"The split of {source} is NOT kept: {problem} Run `emdata split` again."


def _holds(cube: xr.Dataset) -> str:
    return ", ".join(name for name in VARIABLES if name in cube) + " in draws" * (
        "draw" in cube.dims
    )


def _check_axes(cubes: Mapping[str, xr.Dataset], axes: tuple[str, ...]) -> None:
    for axis in axes:
        having = [(name, cube[axis]) for name, cube in cubes.items() if axis in cube.variables]
        for name, values in having[1:]:
            first_name, first = having[0]
            if _agree(first, values):
                continue
            if axis == "frequency":
                raise mixed_grids({first_name: first.values, name: values.values})
            remedy = "Derive them with one window, length and alignment"
            raise EmdataError(
                f"{first_name} and {name} differ in `{axis}`. "
                f"{remedy if axis == 'range' else 'Keep them apart'}."
            )


def _agree(first: xr.DataArray, second: xr.DataArray) -> bool:
    made = ("window", "align", "units")
    if first.shape != second.shape or any(first.attrs.get(k) != second.attrs.get(k) for k in made):
        return False
    if first.dtype.kind != "f":
        return np.array_equal(first.values, second.values)
    return np.allclose(first.values, second.values, rtol=TOLERANCE, atol=0, equal_nan=True)
