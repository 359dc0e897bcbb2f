"""Which samples a cube holds, and where each one lies in it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike, NDArray

from emdata.cube import PARTS, SAMPLE_DIMS, draw_key
from emdata.errors import EmdataError
from emdata.looks import NO_LOOK
from emdata.units import one_or_several

Rows = NDArray[np.intp]
Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Filter:
    """Keeps these polarizations and levels (dB), each one value or several. None keeps all."""

    polarization: str | Sequence[str] | None = None
    scr: ArrayLike | None = None
    snr: ArrayLike | None = None


@dataclass(frozen=True)
class Grain:
    """How to cut a ship's samples into pieces: by runs of `angles`, and perhaps by slot too."""

    angles: int
    slots_apart: bool = False


@dataclass(frozen=True, eq=False)
class Piece:
    """Some samples of one draw and ship, and their indices in a data variable."""

    among: Rows  # their places among the rows that were asked for
    ship: tuple[int, ...]  # (draw, ship), or (ship,) in a clean cube
    channels: Rows  # of shape (sample, channel)
    angles: Rows  # of shape (sample, 1)


@dataclass(frozen=True, eq=False)
class Layout:
    """Numbers a cube's samples as the *rows* of a (draw, ship, slot, angle) grid.

    `slots`, of shape (slot, channel), holds indices of the cube's polarizations: one in each
    slot when they are pooled, and all in a single slot when they are stacked.
    """

    cube: xr.Dataset
    slots: Rows

    @property
    def shape(self) -> tuple[int, int, int, int]:
        sizes = self.cube.sizes
        return sizes.get("draw", 1), sizes["ship"], len(self.slots), sizes["angle"]

    @property
    def polarizations(self) -> tuple[str, ...]:
        return tuple(self.cube["polarization"].values[self.slots.ravel()].tolist())

    def at(self, values: xr.DataArray, rows: Rows) -> np.ndarray:
        """A coordinate's value for each row. A stack takes that of its first polarization."""
        draw, ship, slot, angle = np.unravel_index(rows, self.shape)
        index = dict(zip(SAMPLE_DIMS, (draw, ship, self.slots[slot, 0], angle), strict=True))
        return values.values[tuple(index[str(dim)] for dim in values.dims)]

    def parts(self, rows: Rows) -> NDArray[np.int8]:
        """Each row's code in `PARTS`. A cube without a split is all training data."""
        if "split" not in self.cube.variables:
            return np.full(rows.size, PARTS["train"], np.int8)
        split = self.cube["split"]
        if "polarization" in split.dims and self.slots.shape[1] > 1:
            stacked = split.isel(polarization=self.slots[0])
            if (stacked.min("polarization") != stacked.max("polarization")).any():
                raise EmdataError(
                    "This split puts the polarizations of one look in different parts, so they "
                    "cannot be stacked. Split by aspect or by look."
                )
        if not split.dims:
            return np.full(rows.size, split.item(), np.int8)
        return self.at(split, rows)

    def labels(self, rows: Rows, classes: Sequence[str]) -> NDArray[np.int64]:
        """Each row's class as an index into `classes`, or −1 if it is not there."""
        numbers = {name: number for number, name in enumerate(classes)}
        by_ship = [numbers.get(str(label), -1) for label in self.cube["label"].values]
        return self.at(xr.DataArray(np.array(by_ship, np.int64), dims="ship"), rows)

    def identities(self, rows: Rows) -> dict[str, np.ndarray]:
        """What names each row, as columns. The levels of clean data are NaN."""
        cube = self.cube
        columns = {n: self.at(cube[n], rows) for n in ("ship", "label", "theta", "phi", "look_id")}
        names = np.array(["+".join(slot) for slot in cube["polarization"].values[self.slots]], "O")
        columns["polarization"] = names[np.unravel_index(rows, self.shape)[2]]
        for name, clean in (("scr", np.nan), ("snr", np.nan), ("copy", 0)):
            drawn = "draw" in cube.dims
            columns[name] = self.at(cube[name], rows) if drawn else np.full(rows.size, clean)
        return columns

    def piece_numbers(self, rows: Rows, grain: Grain) -> Rows:
        """Equal for the rows that lie in one piece."""
        draw, ship, slot, angle = np.unravel_index(rows, self.shape)
        corner = draw, ship, slot * grain.slots_apart, angle // grain.angles
        return np.ravel_multi_index(corner, self.shape)

    def pieces(self, rows: Rows, grain: Grain) -> Iterator[Piece]:
        """`rows`, grouped by `piece_numbers`."""
        if not rows.size:
            return
        draw, ship, slot, angle = np.unravel_index(rows, self.shape)
        numbers = self.piece_numbers(rows, grain)
        order = np.argsort(numbers, kind="stable")
        for among in np.split(order, np.flatnonzero(np.diff(numbers[order])) + 1):
            ship_index: tuple[int, ...] = int(draw[among[0]]), int(ship[among[0]])
            ship_index = ship_index if "draw" in self.cube.dims else ship_index[1:]
            yield Piece(among, ship_index, self.slots[slot[among]], angle[among, None])


def select(cube: xr.Dataset, keep: Filter, stack: bool) -> tuple[Layout, Rows]:
    """A conforming cube's layout, and the rows of the looks that exist and pass `keep`."""
    held = cube["polarization"].values.tolist()
    asked = [str(name).upper() for name in one_or_several(keep.polarization)] or held
    for name in asked:
        if name not in held:
            raise EmdataError(f"The data has no polarization {name}. It has {', '.join(held)}.")
    # A stack's order must not depend on the order in the cube.
    chosen = [held.index(name) for name in (sorted(held) if stack else held) if name in asked]
    layout = Layout(cube, np.array(chosen).reshape((1, -1) if stack else (-1, 1)))
    draws = _draws(cube, "scr", keep.scr) & _draws(cube, "snr", keep.snr)
    if not draws.any():
        raise EmdataError("No draw has both that SCR and that SNR. Filter by one of them.")
    exists = cube["look_id"].values != NO_LOOK
    wanted = np.broadcast_to(draws[:, None, None, None] & exists[:, None, :], layout.shape)
    return layout, np.flatnonzero(wanted)


def _draws(cube: xr.Dataset, name: str, levels_db: ArrayLike | None) -> Mask:
    held = cube[name].values if "draw" in cube.dims else np.array([np.nan])
    asked = one_or_several(levels_db)
    for level in asked:
        if not isinstance(level, int | float) or draw_key(level) not in draw_key(held):
            levels = ", ".join(f"{value:g}" for value in np.unique(held[np.isfinite(held)]))
            remedy = f"It has {levels} dB." if levels else f"Add it with `emdata augment --{name}`."
            raise EmdataError(f"The data has no {name.upper()} of {level!r} dB. {remedy}")
    return np.isin(draw_key(held), draw_key(asked)) if asked else np.ones(held.size, bool)
