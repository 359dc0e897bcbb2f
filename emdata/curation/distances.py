"""How far apart two cubes' values are, ship by ship and one pair of blocks at a time."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from emdata.cube import VARIABLES, block_chunks, draw_keys
from emdata.looks import NO_LOOK
from emdata.store.links import folders_read, stored_blocks
from emdata.store.shards import Layout
from emdata.waves import Job, run_jobs

Indices = NDArray[np.intp]
Match = tuple[Indices, Indices]  # where the same things stand in the first and in the second

_VALUES_AT_ONCE = 1 << 15  # in double precision, these stay in the cache


@dataclass(frozen=True)
class Distance:
    """One variable of one ship, over the samples that both cubes have.

    `changed` counts the `samples` that differ in any value, or in which values are missing.
    `relative_rms` is ‖b − a‖/‖a‖ over those, and None where a is zero and b is not.
    """

    ship: str
    variable: str
    samples: int
    changed: int
    max_abs: float
    relative_rms: float | None


def match(first: Any, second: Any) -> Match:
    """The places of the values that two sequences, each without repeats, have in common."""
    _, in_first, in_second = np.intersect1d(first, second, return_indices=True)
    order = np.argsort(in_first)
    return in_first[order], in_second[order]


def matched_looks(a: xr.Dataset, b: xr.Dataset) -> Iterator[tuple[int, int, Match]]:
    """For each ship in both: its index in each, and the places of the looks in both."""
    ids_a, ids_b = a["look_id"].values, b["look_id"].values
    for i, j in zip(*match(a["ship"].values, b["ship"].values), strict=True):
        in_a, in_b = match(ids_a[i], ids_b[j])
        real = ids_a[i, in_a] != NO_LOOK
        yield int(i), int(j), (in_a[real], in_b[real])


def matched_draws(a: xr.Dataset, b: xr.Dataset) -> tuple[list[tuple[int, int]], str]:
    """The pairs of draws to compare, and how they were paired. A clean cube has one draw."""
    first, second = draw_keys(a), draw_keys(b)
    if ("draw" in a.dims) != ("draw" in b.dims):
        return list(np.ndindex(len(first), len(second))), "with the clean data"
    places = {key: j for j, key in enumerate(second)}
    if pairs := [(i, places[key]) for i, key in enumerate(first) if key in places]:
        return pairs, "by level and copy"
    return [(i, i) for i in range(min(len(first), len(second)))], "in order, as no level is shared"


def distances(a: xr.Dataset, b: xr.Dataset) -> tuple[list[Distance], list[str]]:
    """The distances between cubes that are `in_blocks`, and the variables that have none."""
    tallies: dict[tuple[int, str], list[_Tally]] = defaultdict(list)
    jobs: list[tuple[int, str, Job]] = []
    arrays, unmatched = [], []
    for name in [name for name in VARIABLES if name in a and name in b]:
        cells = _matched_cells(a, b, VARIABLES[name][0])
        if not cells[0].size:
            unmatched.append(name)
            continue
        arrays += [a[name].data, b[name].data]
        for ship, work in _comparisons(_Blocks(a, name), _Blocks(b, name), cells):
            if isinstance(work, _Tally):
                tallies[ship, name].append(work)
            else:
                jobs.append((ship, name, work))
    jobs.sort(key=lambda job: job[0])  # a ship's variables may come from the same tasks
    done = run_jobs(arrays, (job for *_, job in jobs), len(jobs), "Comparing", folders_read(arrays))
    for (ship, name, _), tally in zip(jobs, done, strict=True):
        tallies[ship, name].append(tally)
    order = sorted(tallies, key=lambda key: (key[0], list(VARIABLES).index(key[1])))
    ships = a["ship"].values
    return [_distance(ships[i], name, _sum(tallies[i, name])) for i, name in order], unmatched


def cell_keys(cube: xr.Dataset, axis: str) -> np.ndarray:
    """A coordinate's values, rounded so that equal ones match: to 1 Hz, or else to 10⁻⁶."""
    values = cube[axis].values
    return values.round(0 if axis == "frequency" else 6) if values.dtype.kind == "f" else values


def _matched_cells(a: xr.Dataset, b: xr.Dataset, axis: str) -> Match:
    first, second = cell_keys(a, axis), cell_keys(b, axis)
    # Cells of another width are other quantities, even where two centres coincide.
    if axis == "range" and not np.allclose(np.diff(first[:2]), np.diff(second[:2]), atol=3e-6):
        return match([], [])
    return match(first, second)


class _Blocks:
    """One variable's blocks, and the manifest's entries of those that are stored shards."""

    def __init__(self, cube: xr.Dataset, name: str) -> None:
        data = cube[name].data
        layout = Layout.of_blocks(data.shape, block_chunks(cube, name), data.dtype)
        self.cube, self.angles = cube, layout.shard[-2]
        self._data = data
        self._stored = stored_blocks(data, layout)

    def at(self, draw: int, ship: int, block: int) -> tuple[Any, Any]:
        """A block's key, and its stored form or None."""
        index = (draw, ship, 0, block, 0)[-self._data.ndim :]
        task = self._data.name, *index
        if index not in self._stored:
            return task, None
        reader, key = self._stored[index]
        reader.checked_path(key)
        return task, (reader.shards[key], reader.layout.shard[-3:])


def _comparisons(a: _Blocks, b: _Blocks, cells: Match) -> Iterator[tuple[int, "_Tally | Job"]]:
    """For each pair of blocks with samples in common: the ship, and a tally or its job."""
    channels = match(a.cube["polarization"].values, b.cube["polarization"].values)
    draws, _ = matched_draws(a.cube, b.cube)
    for i, j, (looks_a, looks_b) in matched_looks(a.cube, b.cube) if channels[0].size else ():
        blocks = np.array([looks_a // a.angles, looks_b // b.angles])
        for block_a, block_b in np.unique(blocks, axis=1).T.tolist():
            here = (blocks[0] == block_a) & (blocks[1] == block_b)
            angles = looks_a[here] % a.angles, looks_b[here] % b.angles
            in_a, in_b = zip(channels, angles, cells, strict=True)
            aligned = all(map(np.array_equal, in_a, in_b))
            for draw_a, draw_b in draws:
                first, stored_a = a.at(draw_a, i, block_a)
                second, stored_b = b.at(draw_b, j, block_b)
                if aligned and stored_a and stored_a == stored_b:
                    yield i, _Tally(channels[0].size * angles[0].size)
                else:
                    yield i, (partial(_tally, in_a, in_b), [first, second])


@dataclass(frozen=True)
class _Tally:
    samples: int
    changed: int = 0
    max_abs: float = 0.0
    error: float = 0.0  # Σ|b − a|²
    energy: float = 0.0  # Σ|a|² over the changed samples


def _tally(
    in_a: tuple[Indices, ...], in_b: tuple[Indices, ...], first: np.ndarray, second: np.ndarray
) -> _Tally:
    a, b = (x.reshape(-1, x.shape[-1]) for x in (_picked(first, in_a), _picked(second, in_b)))
    rows = max(1, _VALUES_AT_ONCE // a.shape[1])
    return _sum([_tally_rows(a[i : i + rows], b[i : i + rows]) for i in range(0, len(a), rows)])


def _tally_rows(a: np.ndarray, b: np.ndarray) -> _Tally:
    finite = all(np.isfinite(x.ravel().view(np.float32)).all() for x in (a, b))
    unequal = a != b if finite else (a != b) & ~(np.isnan(a) & np.isnan(b))
    changed = unequal.any(axis=-1)
    a, b = a[changed], b[changed]
    if not finite:
        both = np.isfinite(a) & np.isfinite(b)
        a, b = a[both], b[both]
    wide = np.result_type(a, np.float64)
    a, b = a.ravel().astype(wide), b.ravel().astype(wide)
    gaps = np.abs(b - a)
    error, energy = float(gaps @ gaps), float(np.vdot(a, a).real)
    return _Tally(changed.size, int(changed.sum()), float(gaps.max(initial=0)), error, energy)


def _picked(block: np.ndarray, indices: tuple[Indices, ...]) -> np.ndarray:
    block = block.reshape(block.shape[-3:])
    for axis, wanted in enumerate(indices):
        if not np.array_equal(wanted, np.arange(block.shape[axis])):
            block = block.take(wanted, axis)
    return block


def _sum(parts: list[_Tally]) -> _Tally:
    return _Tally(
        samples=sum(part.samples for part in parts),
        changed=sum(part.changed for part in parts),
        max_abs=max(part.max_abs for part in parts),
        error=sum(part.error for part in parts),
        energy=sum(part.energy for part in parts),
    )


def _distance(ship: str, variable: str, total: _Tally) -> Distance:
    error, energy = total.error, total.energy
    relative_rms = math.sqrt(error / energy) if energy else None if error else 0.0
    return Distance(ship, variable, total.samples, total.changed, total.max_abs, relative_rms)
