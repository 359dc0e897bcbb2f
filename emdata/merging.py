"""Several cubes into one: of other ships, or of the same ships' other channels, draws or looks."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr

from emdata.cube import draw_keys, in_blocks, natural_key
from emdata.errors import EmdataError
from emdata.ingest.cubes import combine
from emdata.ingest.join import join, ships_of
from emdata.looks import NO_LOOK
from emdata.provenance import Step, stamp, step_of
from emdata.signal.refresh import refresh

REVISION = 1


def merge(cubes: Sequence[xr.Dataset], *, replace: bool = False) -> xr.Dataset:
    """Join cubes that share their frequencies, lazily.

    They hold different ships, or else the same ships and differ in just one of their
    polarizations, draws and angles. With `replace`, a later cube's ship takes the place of an
    earlier one's of the same name.
    """
    if isinstance(cubes, xr.Dataset) or len(cubes) < 2:
        raise EmdataError("Give two or more versions to merge.")
    parents, cubes = tuple(map(step_of, cubes)), [refresh(cube) for cube in cubes]
    ships = [cube["ship"].values.tolist() for cube in cubes]
    counts = Counter(ship for own in ships for ship in own)
    repeated = sorted((ship for ship, count in counts.items() if count > 1), key=natural_key)
    if repeated and not replace:
        merged, notes = _same_ships(cubes, repeated)
    else:
        merged, notes = combine({f"version #{n}": cube for n, cube in enumerate(cubes, 1)})
        notes += [f"Replaced whole: {', '.join(repeated)}."] if repeated else []
        notes += _unlike_interference(cubes)
    merged.attrs = _common_attrs(cubes)
    replaced = repeated if replace else []
    step = Step(
        "merge",
        REVISION,
        {"replace": bool(replaced)},
        parents,
        assumptions=tuple(notes),
        title="merged",
        given={"ships": ships, "replaced": replaced},
    )
    return stamp(merged, step)


def _common_attrs(cubes: Sequence[xr.Dataset]) -> dict[Any, Any]:
    first, *others = cubes
    common = {
        key: value
        for key, value in first.attrs.items()
        if all(np.array_equal(cube.attrs.get(key, ()), value) for cube in others)
    }
    if any("calibration" in cube.attrs for cube in cubes):
        common["calibration"] = "uncalibrated"
    # Augmented in several ways is still augmented. The lineage has each way.
    if any("augmentation" in cube.attrs for cube in cubes):
        common.setdefault("augmentation", "{}")
    return common


def _unlike_interference(cubes: Sequence[xr.Dataset]) -> list[str]:
    ways = [json.loads(cube.attrs.get("augmentation", "{}")) for cube in cubes]
    keys = sorted(set().union(*ways) - {"seed"})
    if unlike := [key for key in keys if any(way.get(key) != ways[0].get(key) for way in ways)]:
        return [
            f"The versions were augmented with different {', '.join(unlike)}, which can give "
            "away the class. Merge their clean parents, then augment."
        ]
    return []


def _same_ships(cubes: Sequence[xr.Dataset], repeated: list[str]) -> tuple[xr.Dataset, list[str]]:
    keys: dict[str, list[list[Any]]] = {
        "polarization": [cube["polarization"].values.tolist() for cube in cubes],
        "draw": [draw_keys(cube) for cube in cubes],
        "angle": [_looks(cube) for cube in cubes],
    }
    for dim, held in keys.items():
        disjoint = len({key for own in held for key in own}) == sum(map(len, held))
        if disjoint and all(_alike(cubes[0], cube, but=dim) for cube in cubes[1:]):
            return _by_look(cubes) if dim == "angle" else _along(cubes, dim)
    raise EmdataError(
        f"More than one version holds the ship {repeated[0]}. Versions of the same ships merge "
        "only if they have no sample in common, and differ in just one of polarizations, draws "
        "and angles. Add --replace to keep the last one's ship, or `emdata select` first."
    )


def _looks(cube: xr.Dataset) -> list[int]:
    ids = cube["look_id"].values
    return ids[ids != NO_LOOK].tolist()


def _alike(first: xr.Dataset, other: xr.Dataset, but: str) -> bool:
    """Whether they have the same variables, and the same coordinates except along `but`."""
    names = set(first.variables) - {"split"}
    if names != set(other.variables) - {"split"}:
        return False
    fixed = [name for name in names if but not in first[name].dims]
    return all(first.variables[name].identical(other.variables[name]) for name in fixed)


def _along(cubes: Sequence[xr.Dataset], dim: str) -> tuple[xr.Dataset, list[str]]:
    splits = [cube.variables.get("split") for cube in cubes]
    first = splits[0]
    kept = first is not None and all(
        split is not None
        and (split.dims, split.attrs) == (first.dims, first.attrs)
        and (dim in split.dims or split.equals(first))
        for split in splits
    )
    notes = [] if kept else _split_note(cubes)
    if not kept:
        cubes = [cube.drop_vars("split", errors="ignore") for cube in cubes]
    merged = _end_to_end(cubes, dim)
    return merged.sortby(dim) if dim == "polarization" else merged, notes


def _by_look(cubes: Sequence[xr.Dataset]) -> tuple[xr.Dataset, list[str]]:
    first = cubes[0]
    unsplit = [cube.drop_vars("split", errors="ignore") for cube in cubes]
    ships = ships_of(in_blocks(_end_to_end(unsplit, "angle")))
    axes: Mapping[str, xr.Variable] = {
        str(name): first.variables[name]
        for name in first.coords
        if not {"ship", "angle", "polarization"} & set(first[name].dims)
    }
    merged = join(ships, axes)
    for name in merged.data_vars:
        merged[name].attrs = dict(first[name].attrs)
    notes = _split_note(cubes)
    if lost := sorted(map(str, set(first.variables) - set(merged.variables) - {"split"})):
        notes.append(f"{', '.join(lost)}: not in the schema, and not kept.")
    return merged, notes


def _end_to_end(cubes: Sequence[xr.Dataset], dim: str) -> xr.Dataset:
    return xr.concat(
        cubes, dim, data_vars="minimal", coords="minimal", compat="override", join="override"
    )


def _split_note(cubes: Sequence[xr.Dataset]) -> list[str]:
    was_split = any("split" in cube.coords for cube in cubes)
    return ["The split is NOT kept. Run `emdata split` again."] if was_split else []
