"""Each sample's part, for every kind of split.

A part follows from the seed and a look's identity, never from its position or its clutter level.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from emdata.cube import PARTS, POLARIZATIONS, SAMPLE_DIMS, natural_key
from emdata.curation.aspect import (
    block_numbers,
    block_parts,
    block_ticks,
    near_held_out,
    turn_in_run,
)
from emdata.errors import EmdataError
from emdata.looks import NO_LOOK, mix, text_key

TRAIN, VALIDATION, TEST, UNUSED = PARTS.values()
_FEW_LOOKS = 10

Options = Mapping[str, Any]


def assign_parts(cube: xr.Dataset, options: Options) -> xr.Variable:
    """The values of `split`, for the checked options of `emdata.split`."""
    looks, stream = cube["look_id"].values, mix(options["seed"])
    dims = ["ship", "angle"]
    if options["by"] == "random":
        channels = [POLARIZATIONS.index(name) for name in cube["polarization"].values]
        copies = cube["copy"].values[:, None, None, None] if "draw" in cube.dims else 0
        dims = [dim for dim in SAMPLE_DIMS if dim in cube.dims]
        looks, stream = looks[:, None, :], mix(stream, copies, np.array(channels)[:, None])
    luck = mix(stream, looks)
    present = np.broadcast_to(looks != NO_LOOK, luck.shape)
    turns = _turns(cube, options["seed"]).reshape(-1, *[1] * (looks.ndim - 1))
    if options["by"] == "ship":
        parts = np.where(present, _by_hull(cube, options)[:, None], UNUSED)
    elif "block" in options:
        parts = _by_blocks(cube, present, options)
    else:
        parts = _by_chance(_places(luck, present, turns), present, options)
    if "train" in options:
        kept = options["train"] / (1 - options["test"] - options["validation"])
        others = _turns(cube, options["seed"], stride=2**0.5).reshape(turns.shape)
        spare = _places(mix(luck, TRAIN), parts == TRAIN, others) > kept
        parts = np.where(spare & (parts == TRAIN), UNUSED, parts)
    return xr.Variable(dims, parts.astype(np.int8))


def _places(luck: np.ndarray, among: np.ndarray, turns: np.ndarray) -> np.ndarray:
    """Even places in (0, 1), in order of luck, for the chosen entries of each ship's row.

    Each row has an offset, which decides how its shares round. A row that is too short to hold
    its shares takes its offset from `turns`, so that its class holds them.
    """
    luck, count = np.where(among, luck, np.iinfo(np.uint64).max), among.sum(axis=-1, keepdims=True)
    own = ((mix(luck.min(axis=-1, keepdims=True)) >> np.uint64(44)) + 0.5) / 2**20
    offset = np.where(count < _FEW_LOOKS, turns, own)
    return (luck.argsort(axis=-1).argsort(axis=-1) + offset) / np.maximum(count, 1)


def _turns(cube: xr.Dataset, seed: int, stride: float = (5**0.5 - 1) / 2) -> np.ndarray:
    """For each ship, a place in (0, 1). A class's are evenly spread by an irrational stride."""
    turns = np.empty(cube.sizes["ship"])
    for label, hulls in _hulls(cube).items():
        start = mix(seed, text_key(label))[0] / 2**64
        turns[hulls] = (start + np.arange(len(hulls)) * stride) % 1
    return turns


def _hulls(cube: xr.Dataset) -> dict[str, list[int]]:
    """Each class's ships, in natural order."""
    ships, labels = cube["ship"].values, cube["label"].values
    hulls: dict[str, list[int]] = {}
    for index in sorted(range(ships.size), key=lambda i: natural_key(ships[i])):
        hulls.setdefault(labels[index], []).append(index)
    return hulls


def _by_chance(places: np.ndarray, present: np.ndarray, options: Options) -> np.ndarray:
    """Deal out each ship's looks in the asked shares. That stratifies by class too."""
    places = (places - options.get("fold", 0) * options["test"]) % 1
    limits = options["test"], options["test"] + options["validation"]
    parts = np.select(
        [~present, places < limits[0], places < limits[1]], [UNUSED, TEST, VALIDATION], TRAIN
    )
    # In a tiny cube, rounding can leave a part empty. It gets the nearest look that is spare.
    for part, asked in (
        (TEST, "folds" not in options and limits[0]),
        (VALIDATION, options["validation"]),
    ):
        spare = (parts == TRAIN) & ((parts == TRAIN).sum(axis=-1, keepdims=True) > 1)
        if asked and spare.any() and not (parts == part).any():
            parts.flat[np.where(spare, places, np.inf).argmin()] = part
    return parts


def _by_blocks(cube: xr.Dataset, present: np.ndarray, options: Options) -> np.ndarray:
    ticks = block_ticks(cube["theta"].values, cube["phi"].values, options)
    ticks = np.broadcast_to(ticks, present.shape)
    if (ticks[present] < 0).any():
        angle = "azimuth" if options["by"] == "aspect" else "elevation"
        raise EmdataError(f"A split by {options['by']} needs every look's {angle}. Use --by look.")
    blocks = block_numbers(ticks, options["block"])
    parts = np.where(present, block_parts(blocks[present], options)[blocks], UNUSED)
    for ship_parts, angles in zip(parts, ticks, strict=True):
        near = near_held_out(angles, ship_parts > TRAIN, options["guard"])
        ship_parts[near & (ship_parts == TRAIN)] = UNUSED
    return parts


def _by_hull(cube: xr.Dataset, options: Options) -> np.ndarray:
    """Each ship's part. A class's only hull trains."""
    parts = np.full(cube.sizes["ship"], TRAIN)
    for label, hulls in _hulls(cube).items():
        if len(hulls) > 1:
            parts[hulls] = _class_parts(len(hulls), mix(options["seed"], text_key(label)), options)
    return parts


def _class_parts(count: int, key: np.ndarray, options: Options) -> np.ndarray:
    """Parts for a class's hulls in natural order. Hulls added at the end move no earlier one."""
    if "folds" in options:
        parts = np.where(turn_in_run(count, options["folds"], key) == options["fold"], TEST, TRAIN)
        rest = np.flatnonzero(parts == TRAIN)
        share = options["validation"] / (1 - options["test"])
        parts[rest] = _in_turn(rest.size, {TRAIN: 1 - share, VALIDATION: share}, key)
        return parts
    held = {TEST: options["test"], VALIDATION: options["validation"]}
    return _in_turn(count, {TRAIN: 1 - sum(held.values()), **held}, key)


def _in_turn(count: int, shares: Mapping[int, float], key: np.ndarray) -> np.ndarray:
    """One hull for each part, and every further one for the part furthest behind its share."""
    dealt = {part: 1 for part, share in shares.items() if share > 0}
    order = list(dealt)
    if count > 1 and mix(key)[0] % 2:
        order[:2] = order[1::-1]
    while len(order) < count:
        order.append(max(dealt, key=lambda part: shares[part] * (len(order) + 1) - dealt[part]))
        dealt[order[-1]] += 1
    return np.array(order[:count], int)
