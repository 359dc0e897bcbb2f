"""What differs between two cubes: how they were made, what they cover, and their values."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import xarray as xr

from emdata.cube import SAMPLE_DIMS, VARIABLES, in_blocks
from emdata.curation.distances import (
    Distance,
    cell_keys,
    distances,
    match,
    matched_draws,
    matched_looks,
)
from emdata.identity import sha256_of
from emdata.looks import NO_LOOK
from emdata.provenance import Step, step_of

Pairs = dict[str, dict[str, Any]]


@dataclass(frozen=True)
class Difference:
    """Only what differs is listed, but for `values`, which has every ship that both hold.

    `parameters` and `labels` map a name to {"a": ..., "b": ...}. `coverage` maps "ships",
    "polarizations", "frequencies" and the like to what only "a" and only "b" has. `looks` counts
    that for each ship. `moved` counts the samples that are in another part of the split.
    """

    parameters: Pairs
    coverage: Pairs
    looks: Pairs
    labels: Pairs
    moved: int
    values: list[Distance]
    notes: list[str]

    @property
    def same_data(self) -> bool:
        """Whether they hold the same samples, labels and split, however they were made."""
        told = (self.coverage, self.looks, self.labels, self.moved)
        return not any(told) and not any(distance.changed for distance in self.values)

    def summary(self) -> dict[str, Any]:
        """Ready for JSON."""
        return {"same_data": self.same_data, **asdict(self)}


def diff(a: xr.Dataset, b: xr.Dataset) -> Difference:
    """Compare two cubes. Ships match by name and looks by `look_id`, wherever they stand.

    Blocks are read a few at a time, and stored shards with equal hashes are not read at all.
    """
    parameters = _unequal(_parameters(step_of(a)), _parameters(step_of(b)))
    a, b = in_blocks(a), in_blocks(b)
    values, unmatched = distances(a, b)
    notes = [f"`{name}` is not compared: the two have no cell in common." for name in unmatched]
    if "draw" in a.dims or "draw" in b.dims:
        notes.append(f"Draws are compared {matched_draws(a, b)[1]}.")
    labels = [dict(zip(cube["ship"].values, cube["label"].values, strict=True)) for cube in (a, b)]
    both = labels[0].keys() & labels[1].keys()
    relabelled = {ship: pair for ship, pair in _unequal(*labels).items() if ship in both}
    return Difference(
        parameters, _coverage(a, b), _looks(a, b), relabelled, _moved(a, b), values, notes
    )


def _unequal(a: Mapping[str, Any], b: Mapping[str, Any]) -> Pairs:
    return {
        key: {"a": a.get(key), "b": b.get(key)} for key in {**a, **b} if a.get(key) != b.get(key)
    }


def _parameters(step: Step) -> dict[str, Any]:
    """A whole lineage's parameters, under keys such as "augment.scr" and "split#2.seed"."""
    steps = [*step.ancestors()[::-1], step]
    found: dict[str, Any] = {}
    seen: Counter[str] = Counter()
    for each in steps:
        seen[each.name] += 1
        key = each.name + (f"#{seen[each.name]}" if seen[each.name] > 1 else "")
        found[key] = f"revision {each.revision}"
        found |= _flat(key, {"data": each.record()["data"], **each.parameters})
        if each.sources:
            hashes = sorted(source.sha256 for source in each.sources)
            found[f"{key}.sources"] = f"{len(hashes):,} files ({sha256_of(hashes)[:12]})"
    return found


def _flat(key: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
        value = {item.get("name", number): item for number, item in enumerate(value, 1)}
    if isinstance(value, Mapping):
        for name, item in value.items():
            yield from _flat(f"{key}.{name}", item)
    elif value != []:
        yield key, list(value) if isinstance(value, tuple) else value


def _coverage(a: xr.Dataset, b: xr.Dataset) -> Pairs:
    first, second = _held(a), _held(b)
    found = {}
    for key in first:
        both = set(first[key]) & set(second[key])
        only = [[item for item in own[key] if item not in both] for own in (first, second)]
        if any(only):
            found[key] = dict(zip("ab", only, strict=True))
    return found


def _held(cube: xr.Dataset) -> dict[str, list[Any]]:
    def axis(name: str) -> list[Any]:
        return cell_keys(cube, name).tolist() if name in cube.coords else []

    def draw(scr: float, snr: float, copy: int) -> str:
        levels = [f"{n} {db:g} dB, " for n, db in (("SCR", scr), ("SNR", snr)) if np.isfinite(db)]
        return f"{''.join(levels)}copy {copy}"

    return {
        "ships": axis("ship"),
        "polarizations": axis("polarization"),
        "variables": [name for name in (*VARIABLES, "split") if name in cube.variables],
        "frequencies": axis("frequency"),
        "ranges": axis("range"),
        "features": axis("feature"),
        "draws": list(map(draw, axis("scr"), axis("snr"), axis("copy"))),
    }


def _looks(a: xr.Dataset, b: xr.Dataset) -> Pairs:
    held = [(cube["look_id"].values != NO_LOOK).sum(axis=1) for cube in (a, b)]
    only = {
        a["ship"].values[i]: {"a": int(held[0][i]) - both.size, "b": int(held[1][j]) - both.size}
        for i, j, (both, _) in matched_looks(a, b)
    }
    return {ship: counts for ship, counts in only.items() if any(counts.values())}


def _moved(a: xr.Dataset, b: xr.Dataset) -> int:
    if "split" not in a.coords or "split" not in b.coords:
        return 0
    first, second = _parts(a), _parts(b)
    rows_a, rows_b = match(a["polarization"].values, b["polarization"].values)
    return sum(
        int((first[m, i][np.ix_(rows_a, in_a)] != second[n, j][np.ix_(rows_b, in_b)]).sum())
        for i, j, (in_a, in_b) in matched_looks(a, b)
        for m, n in matched_draws(a, b)[0]
    )


def _parts(cube: xr.Dataset) -> np.ndarray:
    """Every sample's part, as a view of shape (draw, ship, polarization, angle)."""
    return cube.variables["split"].set_dims({d: cube.sizes.get(d, 1) for d in SAMPLE_DIMS}).values
