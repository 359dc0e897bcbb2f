"""Ships into one cube: on the union of their angles, or each on its own."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import dask.array as da
import numpy as np
import xarray as xr
from dask.base import tokenize
from dask.highlevelgraph import HighLevelGraph
from numpy.typing import NDArray

from emdata.cube import VARIABLES, block_chunks, conform, natural_key, variable
from emdata.looks import NO_LOOK, angle_keys, occurrences


@dataclass(frozen=True, eq=False)
class Ship:
    """One ship with the looks that it has.

    `angles` is (θ or φ, angle). Each of `data` is ([draw,] ship, polarization, angle, last
    dimension), in a cube's blocks. This ship is their `row`, and has their `looks`.
    """

    name: str
    label: str
    polarizations: tuple[str, ...]
    angles: NDArray[np.float64]
    look_id: NDArray[np.uint64]
    data: Mapping[str, da.Array]
    row: int
    looks: NDArray[np.intp]


def look_slots(grids: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray, list[np.ndarray]]:
    """The union of grids of shape (θ or φ, angle), in order of first appearance.

    Returns its angles, their keys, and where each grid's looks stand in it. A grid's second look
    in a direction matches another grid's second look there.
    """
    sizes = [grid.shape[1] for grid in grids]
    every_key = angle_keys(*np.concatenate(grids, axis=1))
    directions, direction = np.unique(every_key, return_inverse=True)
    turn = occurrences(np.repeat(np.arange(len(grids)), sizes) * directions.size + direction)
    looks = turn * directions.size + direction
    _, first, slot = np.unique(looks, return_index=True, return_inverse=True)
    slot, first = np.argsort(np.argsort(first))[slot], np.sort(first)
    slots = np.split(slot, np.cumsum(sizes)[:-1])
    return np.concatenate(grids, axis=1)[:, first], every_key[first], slots


def look_order(angles: np.ndarray) -> NDArray[np.intp]:
    """By θ and then φ. On a measured path, where θ only wanders, by φ."""
    thetas, phis = (np.unique(each).size for each in angles)
    on_a_path = phis >= thetas and thetas * phis > 8 * angles.shape[1]
    return np.lexsort(angles if on_a_path else angles[::-1])


def ships_of(cube: xr.Dataset) -> list[Ship]:
    """The ships of a cube that is `in_blocks`."""
    ids = cube["look_id"].values
    angles = np.array([np.broadcast_to(cube[name].values, ids.shape) for name in ("theta", "phi")])
    channels = tuple(cube["polarization"].values)
    data = {key: cube[key].data for key in VARIABLES if key in cube}
    ships = []
    for index, (name, label) in enumerate(
        zip(cube["ship"].values, cube["label"].values, strict=True)
    ):
        looks = np.flatnonzero(ids[index] != NO_LOOK)
        own = angles[:, index, looks], ids[index, looks]
        ships.append(Ship(name, label, channels, *own, data, index, looks))
    return ships


def join(ships: Sequence[Ship], axes: Mapping[str, xr.Variable]) -> xr.Dataset:
    """A cube of ships that have the same variables. `axes` are the coordinates that they share.

    Where ships spell a direction differently, as −10° and 350°, the first of the longest prevails.
    """
    channels = sorted({channel for ship in ships for channel in ship.polarizations})
    angles, slots = _angle_axis(ships)
    order = sorted(range(len(ships)), key=lambda index: natural_key(ships[index].name))
    ships, slots = [ships[index] for index in order], [slots[index] for index in order]
    angles = angles[:, order] if angles.ndim == 3 else angles
    ids = np.full((len(ships), angles.shape[-1]), NO_LOOK, np.uint64)
    sources = np.full(ids.shape, -1)
    for ship, slot, ship_ids, looks in zip(ships, slots, ids, sources, strict=True):
        ship_ids[slot], looks[slot] = ship.look_id, ship.looks

    angle_dims = ("ship", "angle")[1 - angles.ndim :]
    coords = {
        "ship": variable("ship", "ship", np.array([ship.name for ship in ships], object)),
        "label": variable("label", "ship", np.array([ship.label for ship in ships], object)),
        "polarization": variable("polarization", "polarization", np.array(channels, object)),
        "theta": variable("theta", angle_dims, angles[0]),
        "phi": variable("phi", angle_dims, angles[1]),
        "look_id": variable("look_id", ("ship", "angle"), ids),
    }
    data = {}
    for name, model in ships[0].data.items():
        dims = ("draw", "ship", "polarization", "angle", VARIABLES[name][0])[-model.ndim :]
        shape = (*model.shape[:-4], len(ships), len(channels), ids.shape[1], model.shape[-1])
        data[name] = variable(name, dims, da.empty(shape, dtype=model.dtype, chunks=-1))
    cube = conform(xr.Dataset(data, {**coords, **axes}))
    for name in data:
        chunks = da.core.normalize_chunks(block_chunks(cube, name), cube[name].shape)
        cube.variables[name].data = _gathered(name, ships, channels, sources, chunks)
    return cube


def _gathered(
    name: str, ships: Sequence[Ship], channels: Sequence[str], sources: np.ndarray, chunks: tuple
) -> da.Array:
    """One variable, each block of it one task. `sources` is (ship, angle), and −1 for no look."""
    arrays = [ship.data[name] for ship in ships]
    rows = [
        [ship.polarizations.index(c) if c in ship.polarizations else -1 for c in channels]
        for ship in ships
    ]
    origins = [(array.name, ship.row) for array, ship in zip(arrays, ships, strict=True)]
    key = f"join-{tokenize(repr((origins, rows, chunks)), sources)}"
    graph = {}
    draws = list(np.ndindex(*map(len, chunks[:-4])))
    for index, (ship, array) in enumerate(zip(ships, arrays, strict=True)):
        starts = np.cumsum([0, *array.chunks[-2]])
        for block, looks in enumerate(np.split(sources[index], np.cumsum(chunks[-2])[:-1])):
            home = np.searchsorted(starts, looks, "right") - 1
            needed = sorted(set(home.tolist()) - {-1})
            picks = [(np.flatnonzero(home == n), looks[home == n] - starts[n]) for n in needed]
            shape = (*(1,) * (array.ndim - 3), len(channels), looks.size, array.shape[-1])
            gather = partial(_gather, shape, array.dtype, rows[index], picks)
            whole = (
                len(needed) == 1
                and tuple(channels) == ship.polarizations
                and np.array_equal(looks, np.arange(*starts[needed[0] : needed[0] + 2]))
            )
            for draw in draws:
                inputs = [(array.name, *draw, ship.row, 0, n, 0) for n in needed]
                # A block that is passed on under another key is one that the store can link.
                graph[(key, *draw, index, 0, block, 0)] = inputs[0] if whole else (gather, *inputs)
    distinct = list({array.name: array for array in arrays}.values())
    layers = HighLevelGraph.from_collections(key, graph, distinct)  # type: ignore[arg-type]
    return da.Array(layers, key, chunks, meta=np.empty((0,) * len(chunks), arrays[0].dtype))


def _gather(
    shape: tuple[int, ...],
    dtype: np.dtype,
    rows: list[int],
    picks: list[tuple[np.ndarray, np.ndarray]],
    *blocks: np.ndarray,
) -> np.ndarray:
    """A block from the channels `rows` of others. Each pick is where its looks go, and which."""
    joined = np.full(shape, np.nan, dtype)
    for block, (slots, looks) in zip(blocks, picks, strict=True):
        for channel, row in enumerate(rows):
            if row >= 0:
                joined[..., channel, slots, :] = block[..., row, looks, :]
    return joined


def _angle_axis(ships: Sequence[Ship]) -> tuple[np.ndarray, list[np.ndarray]]:
    """Angles as (θ or φ, [ship,] angle), and where each ship's looks stand among them."""
    sizes = [ship.look_id.size for ship in ships]
    longest = ships[int(np.argmax(sizes))].angles
    union, _, (_, *slots) = look_slots([longest, *(ship.angles for ship in ships)])
    if 2 * sum(sizes) < len(ships) * union.shape[1]:
        ragged = np.full((2, len(ships), max(sizes)), np.nan)
        for index, ship in enumerate(ships):
            ragged[:, index, : sizes[index]] = ship.angles
        return ragged, [np.arange(size) for size in sizes]
    if union.shape == longest.shape:
        return union, slots
    order = look_order(union)
    rank = np.argsort(order)
    return union[:, order], [rank[slot] for slot in slots]
