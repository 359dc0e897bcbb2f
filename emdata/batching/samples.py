"""A cube's usable samples, scaled: held in RAM if they fit, else read when they are asked for."""

import logging
import math
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import xarray as xr

from emdata.batching.inputs import Preprocessing, Reader, profile_settings
from emdata.batching.layout import Filter, Layout, Mask, Piece, Rows
from emdata.batching.scaling import STANDARDIZED, Statistics, Values, condition
from emdata.batching.survey import survey
from emdata.errors import EmdataError
from emdata.execution import worker_count

DEFAULT_MEMORY = 2e9

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Samples:
    """Usable samples, in the cube's order. A sample's *position* is its index in `rows`."""

    layout: Layout
    preprocessing: Preprocessing
    left_out: Mapping[str, int]  # how many were "missing", and had "no_signal"
    memory: float
    rows: Rows
    live: Mask  # (position, channel)
    reader: Reader
    held: Mapping[str, Values] | None
    places: Rows  # of each position in `held`

    def __len__(self) -> int:
        return self.rows.size

    @property
    def shapes(self) -> dict[str, tuple[int, int]]:
        """Each input's (channels, length)."""
        return _shapes(self.layout, self.preprocessing.inputs)

    @property
    def sample_bytes(self) -> int:
        return _sample_bytes(self.layout, self.preprocessing.inputs)

    def where(self, mask: Mask) -> Self:
        """Some of the samples. They share what is in RAM."""
        return replace(self, rows=self.rows[mask], live=self.live[mask], places=self.places[mask])

    def redrawn(self, cube: xr.Dataset, needed: Rows) -> Self:
        """The same samples, scaled alike, from a cube that differs only in its random draws.

        Only those at the `needed` positions may be fetched from the result.
        """
        layout, _ = self.preprocessing.select(cube, Filter(self.layout.polarizations))
        fresh = replace(
            self, layout=layout, reader=Reader(layout.cube, self.preprocessing.inputs), held=None
        )
        if self.held is None:
            return fresh
        places = np.full(len(self), needed.size)
        places[needed] = np.arange(needed.size)
        return replace(fresh, held=fresh.fetch(needed), places=places)

    def labels(self, classes: Sequence[str]) -> np.ndarray:
        """Each sample's class as an index into `classes`, or −1 if it is not there."""
        return self.layout.labels(self.rows, classes)

    def fetch(self, positions: Rows) -> dict[str, Values]:
        """The inputs at `positions`, in new (sample, channel, length) arrays."""
        if self.held is not None:
            places = self.places[positions]
            return {name: values.take(places, axis=0) for name, values in self.held.items()}
        inputs = {n: np.empty((positions.size, *shape), "f4") for n, shape in self.shapes.items()}

        def fill(piece: Piece) -> None:
            values = {name: condition(name, x) for name, x in self.reader.read(piece).items()}
            _finish(values, self.live[positions[piece.among]], self.preprocessing.statistics)
            for name, array in values.items():
                inputs[name][piece.among] = array

        with ThreadPoolExecutor(worker_count()) as threads:
            list(threads.map(fill, self.layout.pieces(self.rows[positions], self.reader.grain)))
        return inputs


def gather(
    layout: Layout,
    rows: Rows,
    inputs: tuple[str, ...],
    *,
    training: Rows | None = None,
    statistics: Mapping[str, Statistics] | None = None,
    memory: float = DEFAULT_MEMORY,
) -> Samples:
    """The usable samples among `rows`, in RAM if their inputs fit in `memory` bytes.

    They are standardized with `statistics` or, without them, with those of the `training` rows.
    """
    if not isinstance(memory, int | float | np.number) or not memory >= 0:
        raise EmdataError(f"`memory` is a number of bytes, such as 2e9, not {memory!r}.")
    to_measure = [name for name in inputs if name in STANDARDIZED and statistics is None]
    measured = training if to_measure and training is not None else rows[:0]
    fits = rows.size * _sample_bytes(layout, inputs) <= memory
    visited = np.union1d(rows, measured)
    wanted = np.isin(visited, rows)
    found, places = survey(
        layout, inputs, visited, measure=np.isin(visited, measured), keep=wanted & fits
    )
    if statistics is None:
        if any(
            name not in found.moments or not found.moments[name].count.any() for name in to_measure
        ):
            raise EmdataError(
                f"Standardizing {' and '.join(to_measure)} needs a usable training sample, and "
                "there is none. Use the whole cube, or pass the training data's `preprocessing`."
            )
        statistics = {name: found.moments[name].statistics() for name in to_measure}

    usable = wanted & found.live.any(axis=1)
    missing = int((wanted & found.missing).sum())
    left_out = {"missing": missing, "no_signal": rows.size - int(usable.sum()) - missing}
    if any(left_out.values()):
        log.warning(
            f"Left out {sum(left_out.values()):,} of {rows.size:,} samples: "
            f"{missing:,} missing, {left_out['no_signal']:,} with no signal."
        )
    live, places = found.live[usable], places[usable]
    if fits:
        _finish(found.values, live[np.argsort(places)], statistics)
    profiles = (None, None, None) if inputs == ("rcs",) else profile_settings(layout.cube)
    stack = layout.slots.shape[1] > 1
    return Samples(
        layout=layout,
        preprocessing=Preprocessing(inputs, layout.polarizations, stack, *profiles, statistics),
        left_out=left_out,
        memory=memory,
        rows=visited[usable],
        live=live,
        reader=Reader(layout.cube, inputs),
        held=found.values if fits else None,
        places=places,
    )


def _finish(
    conditioned: Mapping[str, Values], live: Mask, statistics: Mapping[str, Statistics]
) -> None:
    """Standardize in place, and zero the channels of a stack that have no signal."""
    for name, values in conditioned.items():
        if name in STANDARDIZED:
            statistics[name].standardize(values)
        values[~live] = 0


def _shapes(layout: Layout, inputs: Sequence[str]) -> dict[str, tuple[int, int]]:
    return {name: (layout.slots.shape[1], layout.cube[name].shape[-1]) for name in inputs}


def _sample_bytes(layout: Layout, inputs: Sequence[str]) -> int:
    return 4 * sum(map(math.prod, _shapes(layout, inputs).values()))
