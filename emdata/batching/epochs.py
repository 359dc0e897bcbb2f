"""The order of an epoch, and its batches.

An epoch is a list of *loads*: runs of whole batches that are fetched at once. From RAM a load
is one batch. Otherwise it is a shuffle buffer, filled with pieces of every ship.
"""

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from emdata.batching.layout import Rows
from emdata.batching.samples import Samples
from emdata.batching.scaling import Values

_BUFFER_BYTES = 128 << 20
_PIECES_PER_SHIP = 2  # in each buffer, where the pieces can be that small


def plan(
    samples: Samples, batch_size: int, shuffle: np.random.Generator | None, drop_last: bool
) -> list[Rows]:
    """The positions in each load. Every sample is in one, but those of a dropped last batch."""
    size = batch_size if samples.held is not None else _buffer_size(samples, batch_size)
    if shuffle is None:
        order = np.arange(len(samples))
    elif samples.held is not None:
        order = shuffle.permutation(len(samples))
    else:
        order = _by_pieces(samples, size, shuffle)
        for start in range(0, order.size, size):
            shuffle.shuffle(order[start : start + size])
    if drop_last:
        order = order[: order.size - order.size % batch_size]
    return [order[start : start + size] for start in range(0, order.size, size)]


def batches(
    samples: Samples, loads: Sequence[Rows], batch_size: int
) -> Iterator[tuple[Rows, dict[str, Values]]]:
    """The positions and the inputs of each batch. A buffer is read while the last one is used."""
    if samples.held is not None or not loads:
        yield from ((load, samples.fetch(load)) for load in loads)
        return
    with ThreadPoolExecutor(1) as ahead:
        coming = ahead.submit(samples.fetch, loads[0])
        for number, load in enumerate(loads, start=1):
            buffer = coming.result()
            if number < len(loads):
                coming = ahead.submit(samples.fetch, loads[number])
            for start in range(0, load.size, batch_size):
                cut = slice(start, start + batch_size)
                # A copy, because a view that the caller keeps would keep the whole buffer.
                yield load[cut], {name: values[cut].copy() for name, values in buffer.items()}


def _buffer_size(samples: Samples, batch_size: int) -> int:
    """Samples in a buffer: whole batches, two buffers to the budget, the last not much smaller."""
    most = max(1, min(samples.memory / 2, _BUFFER_BYTES) // (samples.sample_bytes * batch_size))
    total = max(1, math.ceil(len(samples) / batch_size))
    return math.ceil(total / math.ceil(total / most)) * batch_size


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
