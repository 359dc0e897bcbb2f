"""The inputs that batches can hold: deriving those that a cube lacks, and reading them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import xarray as xr

from emdata.batching.layout import Filter, Grain, Layout, Piece, Rows, select
from emdata.batching.scaling import Statistics
from emdata.cube import in_blocks
from emdata.errors import EmdataError
from emdata.signal.derivation import profile_options, rcs, with_derived
from emdata.signal.features import FEATURES
from emdata.signal.profiles import rcs_dbsm
from emdata.signal.refresh import refresh
from emdata.store.shards import reader_of
from emdata.waves import Graph

INPUTS = ("hrrp", "rcs", "features")

Profiles = tuple[str | None, int | None, str | None]
"""The window, cells and alignment of range profiles."""


@dataclass(frozen=True, eq=False)
class Preprocessing:
    """All that turns a cube's samples into a recognizer's inputs.

    `window` is None for profiles that were imported as such. It, `cells` and `align` are None
    where no input comes from a profile.
    """

    inputs: tuple[str, ...]
    polarizations: tuple[str, ...]
    stack: bool
    window: str | None
    cells: int | None
    align: str | None
    statistics: Mapping[str, Statistics]

    def select(self, cube: xr.Dataset, keep: Filter) -> tuple[Layout, Rows]:
        """As `layout.select`, on a cube that is given these inputs, profiles and stack."""
        cube = with_inputs(cube, self.inputs, (self.window, self.cells, self.align))
        if self.stack and keep.polarization is None:
            keep = replace(keep, polarization=self.polarizations)
        layout, rows = select(cube, keep, self.stack)
        if self.stack and layout.polarizations != self.polarizations:
            raise EmdataError(
                f"The channels were {', '.join(self.polarizations)} in training, so all of them "
                "are needed. Do not filter by polarization."
            )
        for name, statistics in self.statistics.items():
            if (length := statistics.mean.shape[-1]) != cube[name].shape[-1]:
                raise EmdataError(
                    f"`{name}` had {length} values in training, and has {cube[name].shape[-1]} "
                    "here. Use data on the same frequency grid."
                )
        return layout, rows


def input_names(inputs: str | Sequence[str]) -> tuple[str, ...]:
    """The inputs that were asked for, checked, and once each."""
    names = tuple(dict.fromkeys([inputs] if isinstance(inputs, str) else inputs))
    if not names or not set(names) <= set(INPUTS):
        raise EmdataError(f"`inputs` takes one or more of {', '.join(INPUTS)}, not {inputs!r}.")
    return names


def profile_settings(cube: xr.Dataset) -> Profiles:
    """How a cube's profiles were made."""
    if "hrrp" not in cube:
        return None, None, None
    made = cube["range"].attrs
    return made.get("window"), cube.sizes["range"], made.get("align")


def with_inputs(
    cube: xr.Dataset, inputs: Sequence[str], profiles: Profiles | None = None
) -> xr.Dataset:
    """`in_blocks(cube)` with every one of `inputs`, lazily.

    Given `profiles`, the cube's are made that way as far as it can be done, whatever they were.
    """
    cube = refresh(cube)
    if set(inputs) != {"rcs"}:
        own = profile_settings(cube)
        window, cells, align = profiles or own
        if cells and cells < cube.sizes.get("frequency", 0):  # cropped profiles cannot be derived
            cells = None
        asked = window or own[0], cells or own[1], align
        if "hrrp" not in cube or ("scattering" in cube and asked != own):
            cube = with_derived(cube, **profile_options(cube, *asked))
        elif align not in (None, own[2]):
            cube = with_derived(cube, align=align)
        elif "features" in inputs and _feature_names(cube) != FEATURES:
            cube = with_derived(cube)
    if "rcs" in inputs:
        cube = cube.assign(rcs=rcs(cube))
    return in_blocks(cube)


def _feature_names(cube: xr.Dataset) -> tuple[str, ...]:
    return tuple(cube["feature"].values) if "features" in cube else ()


class Reader:
    """Reads pieces of a cube's inputs: straight from their shards if all are stored.

    `grain` is the finest that it reads without waste: a chunk of a shard, or a Dask block.
    """

    def __init__(self, cube: xr.Dataset, inputs: Sequence[str]) -> None:
        self._lazy = {name: cube[name].data for name in inputs}
        self._graph = Graph(self._lazy.values())
        sources = {n: "scattering" if n == "rcs" and "scattering" in cube else n for n in inputs}
        self._stored = {n: reader for n in inputs if (reader := reader_of(cube[sources[n]].data))}
        widest = max(inputs, key=lambda name: cube[name].shape[-1])
        if self._stored.keys() == self._lazy.keys():
            self.grain = Grain(self._stored[widest].layout.chunk_angles, slots_apart=True)
        else:
            self.grain = Grain(self._lazy[widest].chunksize[-2])

    def read(self, piece: Piece) -> dict[str, np.ndarray]:
        """Each input of a piece, unscaled, in a new (sample, channel, length) array."""
        channels, angles = (
            slice(int(x.min()), int(x.max()) + 1) for x in (piece.channels, piece.angles)
        )
        if self._stored.keys() == self._lazy.keys():
            cut = {n: reader[*piece.ship, channels, angles] for n, reader in self._stored.items()}
        else:
            block, start = divmod(angles.start, self.grain.angles)
            keys = [(array.name, *piece.ship, 0, block, 0) for array in self._lazy.values()]
            blocks = zip(self._lazy, self._graph.compute(keys), strict=True)
            cut = {name: x.reshape(x.shape[-3:])[channels, start:] for name, x in blocks}
        pick = piece.channels - channels.start, piece.angles - angles.start
        picked = {name: values[pick] for name, values in cut.items()}
        return {name: rcs_dbsm(x) if x.dtype.kind == "c" else x for name, x in picked.items()}
