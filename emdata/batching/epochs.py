"""The order of an epoch, and its batches.

An epoch is a list of *loads*: runs of whole batches that are fetched at once. From RAM a load
is one batch. Otherwise it is a shuffle buffer, filled with pieces of every ship.
"""

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import accumulate, pairwise

import numpy as np

from emdata.batching.layout import Rows
from emdata.batching.ranks import Share
from emdata.batching.samples import Samples
from emdata.batching.scaling import Values

_BUFFER_BYTES = 128 << 20
_PIECES_PER_SHIP = 2  # in each buffer, where the pieces can be that small

Load = Sequence[Rows]
"""The positions of each of its batches."""


def plan(
    samples: Samples,
    batch_size: int,
    shuffle: np.random.Generator | None,
    drop_last: bool,
    share: Share,
) -> list[Load]:
    """A rank's loads. Every sample is in one of some rank, but those of a dropped last batch."""
    edges, run = share.edges(len(samples), batch_size, drop_last), share.run(len(samples))
    in_a_load = 1 if samples.held is not None else _buffer_batches(samples, batch_size, share)
    if shuffle is None:
        order = np.arange(len(samples))[run]
    elif samples.held is not None:
        order = shuffle.permutation(len(samples))[run]
    else:
        size = in_a_load * batch_size
        order = _by_pieces(samples, size, shuffle)[run]
        for start in range(0, order.size, size):
            shuffle.shuffle(order[start : start + size])
    cut = [order[start:stop] for start, stop in pairwise(edges)]
    return [cut[start : start + in_a_load] for start in range(0, len(cut), in_a_load)]


def batches(samples: Samples, loads: Sequence[Load]) -> Iterator[tuple[Rows, dict[str, Values]]]:
    """The positions and the inputs of each batch. A buffer is read while the last one is used."""
    if samples.held is not None or not loads:
        yield from ((batch, samples.fetch(batch)) for load in loads for batch in load)
        return
    with ThreadPoolExecutor(1) as ahead:
        coming = ahead.submit(samples.fetch, np.concatenate(loads[0]))
        for number, load in enumerate(loads, start=1):
            buffer = coming.result()
            if number < len(loads):
                coming = ahead.submit(samples.fetch, np.concatenate(loads[number]))
            for batch, stop in zip(load, accumulate(map(len, load)), strict=True):
                cut = slice(stop - batch.size, stop)
                # A copy, because a view that the caller keeps would keep the whole buffer.
                yield batch, {name: values[cut].copy() for name, values in buffer.items()}


def _buffer_batches(samples: Samples, batch_size: int, share: Share) -> int:
    """Batches in a buffer: two buffers to the budget, and the last not much smaller."""
    most = max(1, min(samples.memory / 2, _BUFFER_BYTES) // (samples.sample_bytes * batch_size))
    total = max(1, math.ceil(len(samples) / (share.world_size * batch_size)))
    return math.ceil(total / math.ceil(total / most))


def _by_pieces(samples: Samples, buffer_size: int, shuffle: np.random.Generator) -> Rows:
    """Positions, piece by piece. Each ship's pieces are shuffled and spread over the epoch."""
    layout, grain = samples.layout, samples.reader.grain
    ships = np.unravel_index(samples.rows, layout.shape)[1]
    slots = 1 if grain.slots_apart else len(layout.slots)
    longest = buffer_size // max(1, _PIECES_PER_SHIP * np.unique(ships).size * slots)
    while grain.angles > max(longest, 1):
        grain = replace(grain, angles=math.ceil(grain.angles / 2))
    numbers = layout.piece_numbers(samples.rows, grain)
    _, first, piece_of = np.unique(numbers, return_index=True, return_inverse=True)
    moment = np.empty(first.size)
    for ship in np.unique(ships[first]):
        own = np.flatnonzero(ships[first] == ship)
        moment[own] = (shuffle.permutation(own.size) + shuffle.random(own.size)) / own.size
    return np.argsort(moment[piece_of], kind="stable")
