"""Ships into one cube: on the union of their angles, or each on its own."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import dask.array as da
import numpy as np
import xarray as xr
from numpy.typing import NDArray

from emdata.cube import VARIABLES, conform, natural_key, variable
from emdata.looks import NO_LOOK, angle_keys, occurrences


@dataclass(frozen=True, eq=False)
class Ship:
    """One ship with the looks that it has.

    `angles` is (θ or φ, angle). Each of `data` is ([draw,] polarization, angle, last dimension).
    """

    name: str
    label: str
    polarizations: tuple[str, ...]
    angles: NDArray[np.float64]
    look_id: NDArray[np.uint64]
    data: Mapping[str, da.Array]


def look_slots(grids: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray, list[np.ndarray]]:
    """The union of grids of shape (θ or φ, angle), in order of first appearance.

    Returns its angles, their keys, and where each grid's looks stand in it. A grid's second look
    in a direction matches another grid's second look there.
    """
    keys = [angle_keys(*grid) for grid in grids]
    every_key = np.concatenate(keys)
    directions, direction = np.unique(every_key, return_inverse=True)
    looks = np.concatenate([occurrences(each) for each in keys]) * directions.size + direction
    _, first, slot = np.unique(looks, return_index=True, return_inverse=True)
    slot, first = np.argsort(np.argsort(first))[slot], np.sort(first)
    slots = np.split(slot, np.cumsum([each.size for each in keys])[:-1])
    return np.concatenate(grids, axis=1)[:, first], every_key[first], slots


def ships_of(cube: xr.Dataset) -> list[Ship]:
    """The ships of a cube that is `in_blocks`."""
    ids = cube["look_id"].values
    angles = np.array([np.broadcast_to(cube[name].values, ids.shape) for name in ("theta", "phi")])
    channels = tuple(cube["polarization"].values)
    ships = []
    for index, (name, label) in enumerate(
        zip(cube["ship"].values, cube["label"].values, strict=True)
    ):
        looks = np.flatnonzero(ids[index] != NO_LOOK)
        data = {
            key: _take(cube[key].data[..., index, :, :, :], looks, -2)
            for key in VARIABLES
            if key in cube
        }
        ships.append(Ship(name, label, channels, angles[:, index, looks], ids[index, looks], data))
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
    stacks: dict[str, list[da.Array]] = {name: [] for name in ships[0].data}
    for ship, slot, ship_ids in zip(ships, slots, ids, strict=True):
        ship_ids[slot] = ship.look_id
        looks = np.full(ship_ids.size, -1)
        looks[slot] = np.arange(slot.size)
        rows = [ship.polarizations.index(c) if c in ship.polarizations else -1 for c in channels]
        for name, stack in stacks.items():
            stack.append(_take(_take(ship.data[name], looks, -2), np.array(rows), -3))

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
    for name, stack in stacks.items():
        dims = ("draw", "ship", "polarization", "angle", VARIABLES[name][0])[-stack[0].ndim - 1 :]
        data[name] = variable(name, dims, da.stack(stack, axis=stack[0].ndim - 3))
    return conform(xr.Dataset(data, {**coords, **axes}))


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
    order = np.lexsort(union[::-1])
    rank = np.argsort(order)
    return union[:, order], [rank[slot] for slot in slots]


def _take(array: da.Array, indices: np.ndarray, axis: int) -> da.Array:
    """`array` at `indices` along `axis`, with NaN where an index is −1."""
    size, axis = array.shape[axis], axis % array.ndim
    if np.array_equal(indices, np.arange(size)):
        return array
    if (indices < 0).any():
        shape = (*array.shape[:axis], 1, *array.shape[axis + 1 :])
        chunks = (*array.chunks[:axis], (1,), *array.chunks[axis + 1 :])
        blank = da.full(shape, np.nan, dtype=array.dtype, chunks=chunks)
        array = da.concatenate([array, blank], axis)
    return da.take(array, np.where(indices < 0, size, indices), axis)
