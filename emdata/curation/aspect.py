"""Blocks of azimuth, and which of them an aspect split holds out."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from emdata.cube import PARTS
from emdata.looks import TICKS_PER_DEGREE, direction_ticks, mix

_HALF_TURN = 180 * TICKS_PER_DEGREE


def off_bow_ticks(theta_deg: ArrayLike, phi_deg: ArrayLike) -> NDArray[np.int64]:
    """The angle from the bow, the same for a look and its mirror image. −1 where unknown."""
    _, phi = direction_ticks(theta_deg, phi_deg)
    return np.minimum(phi, 2 * _HALF_TURN - phi)


def block_numbers(off_bow: NDArray[np.int64], block_deg: float) -> NDArray[np.int64]:
    """Each angle's block, counted from the bow. Dead astern joins the last block."""
    return np.minimum(off_bow, _HALF_TURN - 1) // round(block_deg * TICKS_PER_DEGREE)


def block_parts(
    blocks: NDArray[np.int64], block_deg: float, test: float, validation: float, seed: int
) -> NDArray[np.int8]:
    """The part of each block from bow to stern. `blocks` has an entry for each look.

    The held-out blocks are spread over the half circle by the seed alone, so that more ships or
    angles move none. Only where that would serve a part badly, as in a narrow sector, are they
    picked among the blocks that have data.
    """
    n_blocks = int(block_numbers(np.array(_HALF_TURN), block_deg)) + 1
    weights = np.bincount(blocks, minlength=n_blocks) / blocks.size
    parts = np.full(n_blocks, PARTS["train"], np.int8)
    for part, share, rate, still_to_fill in (
        ("test", test, test, 1 + (validation > 0)),
        ("validation", validation, validation / (1 - test), 1),
    ):
        if share == 0:
            continue
        free = np.flatnonzero(parts == PARTS["train"])
        luck = mix(seed, PARTS[part], free)
        held = free[_one_in_each_run(luck, rate)]
        with_data = free[np.argsort(luck)]
        with_data = with_data[weights[with_data] > 0]
        most = with_data.size - still_to_fill
        if not (
            share / 2 <= weights[held].sum() <= share * 2 and (weights[held] > 0).sum() <= most
        ):
            held = _nearest_share(with_data, weights, share)[: max(most, 0)]
        parts[held] = PARTS[part]
    return parts


def _one_in_each_run(luck: NDArray[np.uint64], rate: float) -> NDArray[np.intp]:
    """The luckiest position in each run of 1/rate positions. A last, short run may get none."""
    size = luck.size
    luck = np.concatenate([luck, mix(luck[-1], np.arange(int(1 / rate) + 1))])
    runs = np.floor(np.arange(luck.size) * rate + 1e-9)
    order = np.lexsort((luck, runs))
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
    off_bow: NDArray[np.int64], held_out: NDArray[np.bool_], guard_deg: float
) -> NDArray[np.bool_]:
    """For one ship's looks, whether a held-out look lies within `guard_deg`."""
    guard, held = round(guard_deg * TICKS_PER_DEGREE), np.sort(off_bow[held_out])
    return np.searchsorted(held, off_bow + guard, "right") > np.searchsorted(held, off_bow - guard)
