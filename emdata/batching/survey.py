"""One pass over a cube that finds the usable samples, takes statistics and may keep the data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import dask
import numpy as np

from emdata.batching.layout import Grain, Layout, Mask, Piece, Rows
from emdata.batching.scaling import STANDARDIZED, Moments, Values, condition
from emdata.batching.usability import examine
from emdata.cube import VARIABLES
from emdata.execution import progress, worker_count

# Blocks are computed a few at a time, so that the data is never in memory twice.
_BLOCKS_PER_WORKER = 4


@dataclass(frozen=True, eq=False)
class Survey:
    """What was found for each row. `values` has the kept rows that are usable, conditioned."""

    missing: Mask
    live: Mask  # (row, channel); none is live in a missing row
    moments: dict[str, Moments]
    values: dict[str, Values]


def survey(
    layout: Layout, inputs: Sequence[str], rows: Rows, *, measure: Mask, keep: Mask
) -> tuple[Survey, Rows]:
    """Look at `rows`, taking moments of those in `measure` and values of those in `keep`.

    Also returns where in the survey's `values` each row lies, or −1.
    """
    cube = layout.cube
    source = next(name for name in VARIABLES if name in cube)
    names = list(dict.fromkeys([source, *inputs]))
    # Not optimized one by one, so that the variables share the blocks from which they derive.
    blocks = {name: cube[name].data.to_delayed(optimize_graph=False) for name in names}
    run = cube[source].data.chunksize[-2]

    def task(piece: Piece) -> Any:
        block = {name: blocks[name][*piece.ship, 0, piece.angles.min() // run, 0] for name in names}
        pick = piece.channels, piece.angles % run
        return dask.delayed(_survey_block)(
            block, source, inputs, pick, measure[piece.among], keep[piece.among]
        )

    channels = layout.slots.shape[1]
    found = Survey(
        missing=np.zeros(rows.size, bool),
        live=np.zeros((rows.size, channels), bool),
        moments={},
        values={n: np.empty((keep.sum(), channels, cube[n].shape[-1]), "f4") for n in inputs},
    )
    places, filled = np.full(rows.size, -1), 0
    pieces, wave = list(layout.pieces(rows, Grain(run))), _BLOCKS_PER_WORKER * worker_count()
    with progress("Reading samples", len(pieces)) as advance:
        for first in range(0, len(pieces), wave):
            some = pieces[first : first + wave]
            for piece, part in zip(some, dask.compute(*map(task, some)), strict=True):
                found.missing[piece.among], found.live[piece.among] = part.missing, part.live
                for name, moments in part.moments.items():
                    earlier = found.moments.get(name)
                    found.moments[name] = moments if earlier is None else earlier + moments
                kept = piece.among[keep[piece.among] & part.live.any(axis=1)]
                places[kept] = np.arange(filled, filled + kept.size)
                for name, values in part.values.items():
                    found.values[name][filled : filled + kept.size] = values
                filled += kept.size
            advance(len(some))
    found.values.update({name: values[:filled] for name, values in found.values.items()})
    return found, places


def _survey_block(
    block: Mapping[str, np.ndarray],
    source: str,
    inputs: Sequence[str],
    pick: tuple[Rows, Rows],
    measure: Mask,
    keep: Mask,
) -> Survey:
    block = {name: values.reshape(values.shape[-3:]) for name, values in block.items()}
    complete, live = (mask[pick] for mask in examine(source, block[source]))
    values = {name: condition(name, block[name][pick]) for name in inputs}
    missing: Mask = np.asarray(~complete.all(axis=1))
    for array in values.values():
        missing |= ~np.isfinite(array).all(axis=(1, 2))
    live[missing] = False
    moments = {
        name: Moments.of(values[name][measure], live[measure])
        for name in inputs
        if name in STANDARDIZED
    }
    kept = keep & live.any(axis=1)
    return Survey(missing, live, moments, {name: array[kept] for name, array in values.items()})
