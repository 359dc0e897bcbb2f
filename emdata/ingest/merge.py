"""One ship from its pieces: angles matched, repeats dropped, conflicts and gaps found."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import dask.array as da
import numpy as np
from numpy.typing import NDArray

from emdata.cube import block_angles, natural_key
from emdata.errors import EmdataError
from emdata.formats.base import MAX_SHIP_VALUES, all_finite
from emdata.formats.options import how_to_state
from emdata.ingest.frequencies import gigahertz, positions
from emdata.ingest.join import Ship, look_order, look_slots
from emdata.ingest.scan import Piece
from emdata.ingest.spool import Spool, Spooled, slabs
from emdata.looks import look_ids, occurrences

_NEAR_REPEATS = 8
_SAME = 1e-5  # relative; covers single precision, and a phase printed as 0° or as 360°


@dataclass(frozen=True, eq=False)
class _Layout:
    """Where pieces go in a ship's array of shape (axis, polarization, look)."""

    name: str
    pieces: Sequence[Piece]
    axis: np.ndarray
    polarizations: list[str]
    angles: np.ndarray  # (θ or φ, look)
    looks: dict[Piece, NDArray[np.intp]]

    @property
    def of_profiles(self) -> bool:
        return self.pieces[0].variable == "hrrp"

    def steps(self, piece: Piece) -> NDArray[np.intp]:
        return np.arange(self.axis.size) if self.of_profiles else positions(self.axis, piece.axis)

    def describe(self, step: int) -> str:
        return f"cell {step + 1}" if self.of_profiles else gigahertz(self.axis[step])

    def covering(self, step: int, channel: int, look: int | None = None) -> list[Piece]:
        """The pieces that hold a frequency and polarization and, if given, a look."""
        return [
            piece
            for piece in self.pieces
            if self.polarizations[channel] in piece.polarizations
            and step in self.steps(piece)
            and (look is None or look in self.looks[piece])
        ]

    def sample(self, step: int, channel: int, look: int) -> str:
        theta, phi = self.angles[:, look]
        where = f"{self.describe(step)}, θ = {theta:g}°, φ = {phi:g}°"
        return f"{self.name} {self.polarizations[channel]} at {where}"


def merge(
    name: str, pieces: Sequence[Piece], axis: np.ndarray, spool: Spool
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
    if ((occurrences(keys[kept]) > 0) & ~np.isnan(layout.angles[1, kept])).any():
        notes.append("An angle that one file repeats with other values is another look.")
    allow_gaps = all(piece.allow_gaps for piece in pieces)
    gaps = [] if all_finite(values) else _gaps(layout, np.isnan(values) & kept, allow_gaps)

    order = np.flatnonzero(kept)[look_order(layout.angles[:, kept])]
    # Looks at one angle are numbered as their file lists them, however it spells the angle.
    ids = np.zeros(kept.size, np.uint64)
    ids[kept] = look_ids([name], *layout.angles[:, kept])[0]
    data = {pieces[0].variable: _lazy(spool.put(values), order)}
    channels, angles = tuple(layout.polarizations), layout.angles[:, order]
    ship = Ship(
        name, _label(name, pieces), channels, angles, ids[order], data, 0, np.arange(order.size)
    )
    return ship, notes, gaps


def _label(name: str, pieces: Sequence[Piece]) -> str:
    labels = {piece.label: piece.place.path for piece in pieces if piece.label}
    if len(labels) > 1:
        told = " and ".join(f"{label} in {path}" for label, path in list(labels.items())[:2])
        raise EmdataError(f"The ship {name} has two classes: {told}. Give each ship its own name.")
    return next(iter(labels), name)


def unplaced(pieces: Sequence[Piece]) -> dict[Piece, int]:
    """Profiles without an azimuth cannot be matched, so files follow each other in name order.

    Gives the number of each such piece's first look, among its polarization's.
    """
    firsts, counts = {}, Counter[tuple[str, ...]]()
    loose = [p for p in pieces if p.variable == "hrrp" and np.isnan(p.angles[1]).all()]
    for piece in sorted(loose, key=lambda piece: natural_key(str(piece.place.path))):
        firsts[piece] = counts[piece.polarizations]
        counts[piece.polarizations] += piece.angles.shape[1]
    return firsts


def _lay_out(name: str, pieces: Sequence[Piece], axis: np.ndarray) -> tuple[_Layout, np.ndarray]:
    firsts, runs = unplaced(pieces), defaultdict(list)
    for piece in firsts:
        runs[piece.polarizations].append(piece.angles)
    joined = {channels: np.concatenate(run, axis=1) for channels, run in runs.items()}
    own = {p: joined[p.polarizations] if p in firsts else p.angles for p in pieces}
    grids = {id(grid): grid for grid in own.values()}
    angles, keys, slots = look_slots(list(grids.values()))
    slot = dict(zip(grids, slots, strict=True))
    looks = {p: slot[id(grid)][firsts.get(p, 0) :][: p.angles.shape[1]] for p, grid in own.items()}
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
    # A piece can meet another only if both a step and a look of its channel were seen before.
    seen_steps, seen_looks = np.zeros((shape[1], shape[0]), bool), np.zeros(shape[1:], bool)
    duplicates = False
    for piece in layout.pieces:
        steps, looks = layout.steps(piece), layout.looks[piece]
        if (close := steps[1:] == steps[:-1]).any():
            raise EmdataError(
                f"{piece.place.path} spells {layout.describe(steps[close.argmax()])} in two ways. "
                "Print each frequency with the same digits on every row."
            )
        channels = list(map(layout.polarizations.index, piece.polarizations))
        meets = [seen_looks[c][looks].any() and seen_steps[c][steps].any() for c in channels]
        columns = _sliced(looks)
        for slab in slabs(piece.values.shape, piece.values.dtype):
            rows = _sliced(steps[slab])
            sliced = isinstance(rows, slice) or isinstance(columns, slice)
            at = (rows, columns) if sliced else np.ix_(steps[slab], looks)
            loaded = piece.values.load(slab).swapaxes(0, 1)
            for channel, new, overlaps in zip(channels, loaded, meets, strict=True):
                if overlaps:
                    old = values[:, channel][at]
                    if not (same := _same(old, new)).all():
                        step, look = np.unravel_index(same.argmin(), same.shape)
                        raise _conflict(layout, piece, steps[slab][step], channel, looks[look])
                    duplicates |= not np.isnan(old + new).all()
                    new = np.where(np.isnan(old), new, old)
                values[:, channel][at] = new
        for channel in channels:
            seen_steps[channel][steps] = seen_looks[channel][columns] = True
    return values, ["Samples that several files hold with equal values count once."] * duplicates


def _sliced(indices: NDArray[np.intp]) -> NDArray[np.intp] | slice:
    """Consecutive indices as a slice, which NumPy copies much faster."""
    first, size = int(indices[0]), indices.size
    consecutive = size == 1 or (indices == np.arange(first, first + size)).all()
    return slice(first, first + size) if consecutive else indices


def _conflict(layout: _Layout, piece: Piece, step: int, channel: int, look: int) -> EmdataError:
    other = layout.covering(step, channel, look)[0]
    remedy = ""
    if np.isnan(layout.angles[:, look]).any():
        pattern = "{ship}/look{phi}" + piece.place.path.suffix
        remedy = (
            f" If they are different looks, state their angles. {how_to_state(pattern=pattern)}"
        )
    return EmdataError(
        f"{other.place.path} and {piece.place.path} conflict: both hold "
        f"{layout.sample(step, channel, look)}, with different values. Leave one out with "
        "--exclude or, if they are different ships, give each a folder with its name, or say "
        'where the name is, as --pattern "{ship}/{polarization}/*" does.' + remedy
    )


def _without_repeats(values: np.ndarray, keys: np.ndarray) -> NDArray[np.bool_]:
    """False for each look that agrees with an earlier one in its direction, and completes it."""
    kept = np.ones(keys.size, bool)
    turn = occurrences(keys)
    if not turn.any():
        return kept
    # An exact repeat is found by its bytes, and a near one by comparing with the first look.
    firsts: dict[int, int] = {}
    seen = set()
    _, lead, alike = np.unique(values[0, 0], return_inverse=True, return_counts=True)
    suspect = np.isin(keys, keys[turn > 0]) & ((turn <= _NEAR_REPEATS) | (alike[lead] > 1))
    for look in np.flatnonzero(suspect).tolist():
        key, own = int(keys[look]), values[..., look]
        first = firsts.setdefault(key, look)
        mark = (key, hashlib.sha1(own.tobytes(), usedforsecurity=False).digest())
        if mark in seen:
            kept[look] = False
        elif 0 < turn[look] <= _NEAR_REPEATS and _same(values[..., first], own).all():
            values[..., first] = np.where(np.isnan(values[..., first]), own, values[..., first])
            kept[look] = False
        seen.add(mark)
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
        shown = ", ".join(layout.describe(step) for step in steps[:5])
        shown += f" and {steps.size - 5:,} more" * (steps.size > 5)
        looks = holes[:, channel].any(axis=0).sum()
        gaps.append(f"{layout.name} {name} is missing {shown} at {looks:,} of its angles.")
        if not allow_gaps:
            raise _gap_error(layout, holes[steps[0], channel], steps[0], channel, shown)
    return gaps


def _gap_error(
    layout: _Layout, holes: np.ndarray, step: int, channel: int, shown: str
) -> EmdataError:
    remedy = "or pass --allow-gaps (allow_gaps = true) to keep the gap as NaN."
    if layout.of_profiles:
        look = int(holes.argmax())
        return EmdataError(
            f"{layout.covering(step, channel, look)[0].place.path} has no value for "
            f"{layout.sample(step, channel, look)}. Fill it in, {remedy}"
        )
    remedy += " A sweep with a gap has no range profile."
    if short := layout.covering(step, channel, int(holes.argmax())) or _in_step(
        layout, step, channel, int(holes.argmax())
    ):
        return EmdataError(
            f"{short[0].place.path} is cut short, or lacks samples that the rest have: "
            f"{layout.sample(step, channel, int(holes.argmax()))} is missing ({holes.sum():,} "
            f"angles in all). Export it again, {remedy}"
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


def _in_step(layout: _Layout, step: int, channel: int, look: int) -> list[Piece]:
    """What should hold a missing sample: the file of its frequency, or the sweep of its look."""
    pieces = layout.covering(step, channel)
    name = layout.polarizations[channel]
    sweeps = [p for p in layout.pieces if name in p.polarizations and look in layout.looks[p]]
    return sweeps if pieces and all(piece.axis.size > 1 for piece in sweeps) else pieces


def _lazy(values: Spooled, order: NDArray[np.intp]) -> da.Array:
    """The looks in `order`, as (ship, polarization, angle, axis)."""
    steps, channels, _ = values.shape
    size = block_angles(order.size, steps * channels * values.dtype.itemsize)
    chunks = da.core.normalize_chunks((1, -1, size, -1), (1, channels, order.size, steps))
    name = f"read-{values.token}"
    graph = {
        (name, 0, 0, block, 0): (partial(_block, values, order[start : start + size]),)
        for block, start in enumerate(range(0, order.size, size))
    }
    return da.Array(graph, name, chunks, meta=np.empty((0, 0, 0, 0), values.dtype))


def _block(values: Spooled, looks: NDArray[np.intp]) -> np.ndarray:
    steps, channels, _ = values.shape
    block = np.empty((1, channels, looks.size, steps), values.dtype)
    # A block's looks lie on every row. Mapping anew for each slab lets go of the last one's pages.
    for slab in slabs(values.shape, values.dtype):
        block[0, ..., slab] = values.mapped()[slab].take(looks, axis=2).transpose(1, 2, 0)
    return block
