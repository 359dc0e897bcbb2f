"""One last axis for all pieces, with a place for every frequency that is missing."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from emdata.errors import EmdataError
from emdata.ingest.scan import Piece
from emdata.units import uniform_step

# Frequencies this close are one. Nine printed digits, or a change of unit, stay within it.
TOLERANCE = 1e-8
_MOST_MISSING = 4  # for each frequency that is there; beyond that they are spot frequencies


def common_axis(ships: Mapping[str, Sequence[Piece]], known: np.ndarray | None) -> np.ndarray:
    """The sweep that all pieces are part of. `known` is that of a cube which they will join."""
    parts: dict[str, list[Piece]] = defaultdict(list)
    for ship, pieces in ships.items():
        for piece in pieces:
            parts[f"{ship} {'/'.join(sorted(piece.polarizations))}"].append(piece)
    grids = {
        f"{part} ({pieces[0].place.path.parent})": _distinct([piece.axis for piece in pieces])
        for part, pieces in parts.items()
    }
    if known is not None:
        grids = {"the existing cube": known, **grids}
    union = _distinct(list(grids.values()))
    widest = max(grids, key=lambda part: (np.ptp(grids[part]), grids[part].size))
    for part, grid in grids.items():
        exact = part == widest or (known is not None and part == "the existing cube")
        if not _is_part_of(grid, union) or (exact and not _spans(grid, union)):
            other = widest if part != widest else max(grids, key=lambda p: _extra(grids[p], grid))
            raise mixed_grids({part: grid, other: grids[other]})
    if known is not None and known.size != union.size:
        raise mixed_grids({"the existing cube": known, "the new files": union})
    return completed(union) if known is None else known


def common_ranges(pieces: Sequence[Piece]) -> np.ndarray:
    """The range axis of profiles, which must all have the same one."""
    first = pieces[0]
    for piece in pieces:
        alike = (piece.in_cells, piece.axis.size) == (first.in_cells, first.axis.size)
        if not alike or np.abs(piece.axis - first.axis).max() > 1e-6 * np.abs(first.axis).max():
            told = (
                f"{each.place.path} has {each.axis.size:,} cells from {each.axis[0]:g} to "
                f"{each.axis[-1]:g}"
                for each in (first, piece)
            )
            raise EmdataError(
                f"The profiles' ranges differ: {'; '.join(told)}. Ingest them apart, or leave "
                "some out with --exclude."
            )
    return first.axis


def positions(axis: np.ndarray, values: np.ndarray) -> NDArray[np.intp]:
    """Where each of `values` stands on an axis that holds them all."""
    return np.searchsorted(axis, values - 2 * TOLERANCE * np.abs(values))


def mixed_grids(grids: Mapping[str, np.ndarray]) -> EmdataError:
    told = "; ".join(f"{part} has {describe(grid)}" for part, grid in grids.items())
    return EmdataError(
        f"The frequency grids differ: {told}. One cube has one grid. Export what is missing, "
        "ingest them apart, or leave some out with --exclude."
    )


def describe(grid: np.ndarray) -> str:
    if grid.size == 1:
        return gigahertz(grid[0])
    return f"{grid.size:,} frequencies from {gigahertz(grid[0])} to {gigahertz(grid[-1])}"


def gigahertz(hertz: float) -> str:
    return f"{hertz / 1e9:.9g} GHz"


def _distinct(axes: list[np.ndarray]) -> np.ndarray:
    values = np.unique(np.concatenate(axes))
    return values[np.diff(values, prepend=-np.inf) > TOLERANCE * np.abs(values)]


def _extra(grid: np.ndarray, other: np.ndarray) -> int:
    return _distinct([grid, other]).size - other.size


def _spans(grid: np.ndarray, union: np.ndarray) -> bool:
    return positions(union, grid[[0, -1]]).tolist() == [0, union.size - 1]


def _is_part_of(grid: np.ndarray, union: np.ndarray) -> bool:
    """Whether `grid` is the sweep `union` with gaps, and not a coarser or much shorter one."""
    steps = np.diff(positions(union, grid))
    coarser = steps.size > 1 and steps.min() > 1
    return 2 * grid.size >= union.size and not coarser


def completed(values: np.ndarray) -> np.ndarray:
    """`values` with the frequencies that an even sweep would have between them."""
    if values.size < 3 or uniform_step(values):
        return values
    steps = np.diff(values)
    single = steps[steps < 1.6 * steps.min()].mean()
    places = np.concatenate([[0], np.cumsum(np.rint(steps / single))])
    step = (values[-1] - values[0]) / places[-1]
    fits = np.abs(values - values[0] - step * places).max() <= 0.45 * step
    regular = np.abs(steps - step * np.diff(places)).max() <= 0.01 * step
    # Rounded values fit loosely, which means something only if most steps are single ones.
    if not (regular or (fits and np.median(np.diff(places)) == 1)):
        return values
    if places[-1] > (1 + _MOST_MISSING) * values.size:
        return values
    return np.interp(np.arange(places[-1] + 1), places, values)
