"""Blocks of azimuth or elevation, and which of them a split holds out."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from emdata.cube import PARTS
from emdata.looks import TICKS_PER_DEGREE, direction_ticks, mix

_HALF_TURN = 180 * TICKS_PER_DEGREE
# With this one, seed 0 comes nearest to the default shares on the usual sectors of azimuth.
_SALT = 1


def off_bow_ticks(theta_deg: ArrayLike, phi_deg: ArrayLike) -> NDArray[np.int64]:
    """The angle from the bow, the same for a look and its mirror image. −1 where unknown."""
    _, phi = direction_ticks(theta_deg, phi_deg)
    return np.minimum(phi, 2 * _HALF_TURN - phi)


def block_ticks(
    theta_deg: ArrayLike, phi_deg: ArrayLike, options: Mapping[str, Any]
) -> NDArray[np.int64]:
    """The angle along which a split by aspect or elevation cuts its blocks. −1 where unknown."""
    if options["by"] == "aspect":
        return off_bow_ticks(theta_deg, phi_deg)
    # Blocks of elevation are centred on round values, about which measured angles scatter.
    theta, _ = direction_ticks(theta_deg, phi_deg)
    return np.where(theta < 0, -1, theta + round(options["block"] * TICKS_PER_DEGREE / 2))


def block_numbers(ticks: NDArray[np.int64], block_deg: float) -> NDArray[np.int64]:
    """Each angle's block, counted from 0°. 180° joins the last block."""
    return np.minimum(ticks, _HALF_TURN - 1) // round(block_deg * TICKS_PER_DEGREE)


def block_parts(blocks: NDArray[np.int64], options: Mapping[str, Any]) -> NDArray[np.int8]:
    """The part of each block of the half circle. `blocks` has an entry for each look.

    The held-out blocks are spread over the half circle by the seed alone, so that more ships or
    angles move none. Only where that would serve a part badly, as in a narrow sector, are they
    picked among the blocks that have data.
    """
    seed, test, validation = (options[name] for name in ("seed", "test", "validation"))
    n_blocks = int(block_numbers(np.array(_HALF_TURN), options["block"])) + 1
    weights = np.bincount(blocks, minlength=n_blocks) / blocks.size
    parts = np.full(n_blocks, PARTS["train"], np.int8)

    def pick(part: str, share: float, rate: float, still_to_fill: int) -> NDArray[np.intp]:
        free = np.flatnonzero(parts == PARTS["train"])
        luck = mix(seed, _SALT, PARTS[part], free)
        # Validation keeps to the front of its long runs, so that a sector at the bow has some.
        held = free[_one_in_each_run(luck, rate, 1 if part == "test" else 0.5)]
        with_data = free[np.argsort(luck)]
        with_data = with_data[weights[with_data] > 0]
        most = with_data.size - still_to_fill
        if share / 2 <= weights[held].sum() <= share * 2 and (weights[held] > 0).sum() <= most:
            return held
        return _nearest_share(with_data, weights, share)[: max(most, 0)]

    if "folds" in options:
        with_data = np.flatnonzero(weights)
        turns = turn_in_run(with_data.size, options["folds"], seed)
        parts[with_data[turns == options["fold"]]] = PARTS["test"]
    elif test:
        parts[pick("test", test, test, 1 + (validation > 0))] = PARTS["test"]
    if validation and (parts == PARTS["train"]).any():
        parts[pick("validation", validation, validation / (1 - test), 1)] = PARTS["validation"]
    return parts


def turn_in_run(count: int, length: int, key: ArrayLike) -> NDArray[np.intp]:
    """For `count` items in a row: 0 to `length` − 1 in each run of `length`, shuffled by `key`."""
    runs = -(-count // length)
    return mix(key, np.arange(runs * length)).reshape(runs, length).argsort().ravel()[:count]


def _one_in_each_run(luck: NDArray[np.uint64], rate: float, front: float) -> NDArray[np.intp]:
    """The luckiest position in the `front` share of each run of 1/rate positions.

    A last, short run may get none.
    """
    size = luck.size
    luck = np.concatenate([luck, mix(luck[-1], np.arange(int(1 / rate) + 1))])
    runs, within = np.divmod(np.arange(luck.size) * rate + 1e-9, 1)
    order = np.lexsort((luck, within >= front, runs))
    firsts = order[np.unique(runs[order], return_index=True)[1]]
    return firsts[firsts < size]


def _nearest_share(
    candidates: NDArray[np.intp], weights: NDArray[np.float64], share: float
) -> NDArray[np.intp]:
    """The first few candidates, at least one, whose weights sum nearest to `share`."""
    # A sliver, such as the one azimuth at the end of a sector, comes last.
    candidates = candidates[np.argsort(weights[candidates] < weights.max() / 2, kind="stable")]
    misses = np.abs(np.cumsum(weights[candidates]) - share)
    return candidates[: int(misses.argmin()) + 1] if misses.size else candidates


def near_held_out(
    ticks: NDArray[np.int64], held_out: NDArray[np.bool_], guard_deg: float
) -> NDArray[np.bool_]:
    """For one ship's looks, whether a held-out look lies within `guard_deg`."""
    guard, held = round(guard_deg * TICKS_PER_DEGREE), np.sort(ticks[held_out])
    return np.searchsorted(held, ticks + guard, "right") > np.searchsorted(held, ticks - guard)
