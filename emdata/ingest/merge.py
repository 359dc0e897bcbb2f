"""One ship from its pieces: angles matched, repeats dropped, conflicts and gaps found."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
from numpy.typing import NDArray

from emdata.cube import block_angles
from emdata.errors import EmdataError
from emdata.formats.base import MAX_SHIP_VALUES
from emdata.ingest.frequencies import gigahertz, positions
from emdata.ingest.join import Ship, look_slots
from emdata.ingest.scan import Piece
from emdata.ingest.spool import Spool, Spooled
from emdata.looks import look_ids, occurrences

_SAME = 1e-5  # relative; covers single precision, and a phase printed as 0° or as 360°


@dataclass(frozen=True, eq=False)
class _Layout:
    """Where pieces go in a ship's array of shape (axis, polarization, look)."""

    name: str
    pieces: Sequence[Piece]
    axis: np.ndarray
    polarizations: list[str]
    angles: np.ndarray  # (θ or φ, look)
    looks: dict[int, NDArray[np.intp] | slice]  # by the id of a piece's angles

    def covering(self, step: int, channel: int, look: int | None = None) -> list[Piece]:
        """The pieces that hold a frequency and polarization and, if given, a look."""
        numbers = np.arange(self.angles.shape[1])
        return [
            piece
            for piece in self.pieces
            if self.polarizations[channel] in piece.polarizations
            and step in positions(self.axis, piece.axis)
            and (look is None or look in numbers[self.looks[id(piece.angles)]])
        ]

    def sample(self, step: int, channel: int, look: int) -> str:
        theta, phi = self.angles[:, look]
        where = f"{gigahertz(self.axis[step])}, θ = {theta:g}°, φ = {phi:g}°"
        return f"{self.name} {self.polarizations[channel]} at {where}"


def merge(
    name: str, pieces: Sequence[Piece], axis: np.ndarray, spool: Spool, allow_gaps: bool
) -> tuple[Ship, list[str], list[str]]:
    """The ship, the assumptions made, and its gaps. Holds this one ship in memory."""
    # An order that no path enters, so that the same files always give the same cube.
    pieces = sorted(pieces, key=lambda p: (p.axis[0], p.polarizations, p.digests[0].sha256))
    layout, keys = _lay_out(name, pieces, axis)
    values, notes = _filled(layout)
    kept = _without_repeats(values, keys)
    if not kept.all():
        notes.append(
            "A look that repeats another's angles and values, as 360° does 0°, is dropped."
        )
    if (occurrences(keys[kept]) > 0).any():
        notes.append("An angle that one file repeats with other values is another look.")
    gaps = _gaps(layout, np.isnan(values) & kept, allow_gaps)

    order = np.flatnonzero(kept)[np.lexsort(layout.angles[::-1, kept])]
    # Looks at one angle are numbered as their file lists them, however it spells the angle.
    ids = np.zeros(kept.size, np.uint64)
    ids[kept] = look_ids([name], *layout.angles[:, kept])[0]
    data = {pieces[0].variable: _lazy(spool.put(values), order)}
    ship = Ship(name, name, tuple(layout.polarizations), layout.angles[:, order], ids[order], data)
    return ship, notes, gaps


def _lay_out(name: str, pieces: Sequence[Piece], axis: np.ndarray) -> tuple[_Layout, np.ndarray]:
    grids = list({id(piece.angles): piece.angles for piece in pieces}.values())
    angles, keys, slots = look_slots(grids)
    looks: dict[int, Any] = {
        id(grid): slice(slot.size) if (slot == np.arange(slot.size)).all() else slot
        for grid, slot in zip(grids, slots, strict=True)
    }
    polarizations = sorted({channel for piece in pieces for channel in piece.polarizations})
    if axis.size * len(polarizations) * keys.size > MAX_SHIP_VALUES:
        raise EmdataError(
            f"{name} ({pieces[0].place.path.parent}) has {keys.size:,} angles and {axis.size:,} "
            f"frequencies: over {MAX_SHIP_VALUES:,} values. Ingest its angles in parts."
        )
    return _Layout(name, pieces, axis, polarizations, angles, looks), keys


def _same(first: np.ndarray, second: np.ndarray) -> NDArray[np.bool_]:
    """True where the values agree, or one of them is missing."""
    return ~(np.abs(first - second) > _SAME * np.abs(first))


def _filled(layout: _Layout) -> tuple[np.ndarray, list[str]]:
    shape = (layout.axis.size, len(layout.polarizations), layout.angles.shape[1])
    values = np.full(shape, np.nan, layout.pieces[0].values.dtype)
    touched: set[tuple[int, int]] = set()
    duplicates = False
    for piece in layout.pieces:
        looks = layout.looks[id(piece.angles)]
        channels = [layout.polarizations.index(channel) for channel in piece.polarizations]
        for step, rows in zip(positions(layout.axis, piece.axis), piece.values.load(), strict=True):
            for channel, new in zip(channels, rows, strict=True):
                if (step, channel) in touched:
                    old = values[step, channel, looks]
                    if not (same := _same(old, new)).all():
                        look = np.arange(shape[2])[looks][same.argmin()]
                        raise _conflict(layout, piece, step, channel, look)
                    duplicates |= not np.isnan(old + new).all()
                    new = np.where(np.isnan(old), new, old)
                touched.add((step, channel))
                values[step, channel, looks] = new
    return values, ["Samples that several files hold with equal values count once."] * duplicates


def _conflict(layout: _Layout, piece: Piece, step: int, channel: int, look: int) -> EmdataError:
    other = layout.covering(step, channel, look)[0]
    return EmdataError(
        f"{other.place.path} and {piece.place.path} conflict: both hold "
        f"{layout.sample(step, channel, look)}, with different values. Leave one out with "
        "--exclude or, if they are different ships, give each a folder with its name."
    )


def _without_repeats(values: np.ndarray, keys: np.ndarray) -> NDArray[np.bool_]:
    """False for each look that adds nothing to an earlier one in the same direction."""
    kept = np.ones(keys.size, bool)
    firsts: dict[tuple[int, bytes], int] = {}
    for look in np.flatnonzero(np.isin(keys, keys[occurrences(keys) > 0])).tolist():
        # An exact repeat is found by its bytes, and a near one among the first few.
        exact = firsts.setdefault((keys[look], values[..., look].tobytes()), look) != look
        earlier = np.flatnonzero(keys[:look] == keys[look])[:8]
        if exact or any(_same(values[..., each], values[..., look]).all() for each in earlier):
            kept[look] = False
    return kept


def _gaps(layout: _Layout, missing: NDArray[np.bool_], allow_gaps: bool) -> list[str]:
    """Describe what is missing. A sweep that has only some of its frequencies is an error."""
    if not missing.any():
        return []
    absent = missing.all(axis=0)
    gaps = [
        f"{layout.name} has no {channel} at {count:,} of its angles."
        for channel, count in zip(layout.polarizations, absent.sum(axis=1), strict=True)
        if count
    ]
    holes = missing & ~absent
    for channel, name in enumerate(layout.polarizations):
        steps = np.flatnonzero(holes[:, channel].any(axis=1))
        if not steps.size:
            continue
        shown = ", ".join(gigahertz(layout.axis[step]) for step in steps[:5])
        shown += f" and {steps.size - 5:,} more" * (steps.size > 5)
        looks = holes[:, channel].any(axis=0).sum()
        gaps.append(f"{layout.name} {name} is missing {shown} at {looks:,} of its angles.")
        if not allow_gaps:
            raise _gap_error(layout, holes[steps[0], channel], steps[0], channel, shown)
    return gaps


def _gap_error(
    layout: _Layout, holes: np.ndarray, step: int, channel: int, shown: str
) -> EmdataError:
    remedy = "or pass --allow-gaps to keep the gap as NaN. A sweep with a gap has no range profile."
    if short := layout.covering(step, channel):
        return EmdataError(
            f"{short[0].place.path} is cut short, or has other angles than the rest: "
            f"{layout.sample(step, channel, int(holes.argmax()))} is missing ({holes.sum():,} "
            f"angles in all), which other frequencies have. Export it again, {remedy}"
        )
    name = layout.polarizations[channel]
    nearest = min(
        (piece for piece in layout.pieces if name in piece.polarizations),
        key=lambda piece: np.abs(piece.axis - layout.axis[step]).min(),
    )
    return EmdataError(
        f"A frequency is missing: {layout.name} {name} has no {shown}. The nearest is in "
        f"{nearest.place.path}. Export what is missing, {remedy}"
    )


def _lazy(values: Spooled, order: NDArray[np.intp]) -> da.Array:
    """The looks in `order`, as (polarization, angle, axis)."""
    steps, channels, _ = values.shape
    size = block_angles(order.size, steps * channels * values.dtype.itemsize)
    chunks = da.core.normalize_chunks((-1, size, -1), (channels, order.size, steps))
    name = f"read-{values.spool.token}-{values.offset}"
    graph = {
        (name, 0, block, 0): (partial(_block, values, order[start : start + size]),)
        for block, start in enumerate(range(0, order.size, size))
    }
    return da.Array(graph, name, chunks, meta=np.empty((0, 0, 0), values.dtype))


def _block(values: Spooled, looks: NDArray[np.intp]) -> np.ndarray:
    return np.ascontiguousarray(values.mapped().take(looks, axis=2).transpose(1, 2, 0))
