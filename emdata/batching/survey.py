"""One pass over a cube that finds the usable samples, takes statistics and may keep the data."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from emdata.batching.layout import Grain, Layout, Mask, Piece, Rows
from emdata.batching.scaling import STANDARDIZED, Moments, Values, condition
from emdata.batching.usability import examine
from emdata.cube import VARIABLES
from emdata.store.links import folders_read
from emdata.waves import Job, run_jobs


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
    arrays = [cube[name].data for name in names]
    run = arrays[0].chunksize[-2]

    def job(piece: Piece) -> Job:
        index = *map(int, piece.ship), 0, int(piece.angles.min()) // run, 0
        pick = piece.channels, piece.angles % run
        look = partial(_survey_block, names, inputs, pick, measure[piece.among], keep[piece.among])
        return look, [(array.name, *index) for array in arrays]

    channels = layout.slots.shape[1]
    found = Survey(
        missing=np.zeros(rows.size, bool),
        live=np.zeros((rows.size, channels), bool),
        moments={},
        values={n: np.empty((keep.sum(), channels, cube[n].shape[-1]), "f4") for n in inputs},
    )
    places, filled = np.full(rows.size, -1), 0
    pieces, needs = list(layout.pieces(rows, Grain(run))), folders_read(arrays)
    parts = run_jobs(arrays, map(job, pieces), len(pieces), "Reading samples", needs, bulky=True)
    for piece, part in zip(pieces, parts, strict=True):
        found.missing[piece.among], found.live[piece.among] = part.missing, part.live
        for name, moments in part.moments.items():
            earlier = found.moments.get(name)
            found.moments[name] = moments if earlier is None else earlier + moments
        kept = piece.among[keep[piece.among] & part.live.any(axis=1)]
        places[kept] = np.arange(filled, filled + kept.size)
        for name, values in part.values.items():
            found.values[name][filled : filled + kept.size] = values
        filled += kept.size
    found.values.update({name: values[:filled] for name, values in found.values.items()})
    return found, places


def _survey_block(
    names: Sequence[str],
    inputs: Sequence[str],
    pick: tuple[Rows, Rows],
    measure: Mask,
    keep: Mask,
    *held: np.ndarray,
) -> Survey:
    """`held` has a block of each of `names`, of which the first is the source of the others."""
    block = {n: values.reshape(values.shape[-3:]) for n, values in zip(names, held, strict=True)}
    complete, live = (mask[pick] for mask in examine(names[0], block[names[0]]))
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
