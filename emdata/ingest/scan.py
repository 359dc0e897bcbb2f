"""Read every file once, side by side: recognize it, parse it, hash it, spool its samples."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from emdata.cluster import active_client
from emdata.errors import EmdataError
from emdata.execution import spread, worker_count
from emdata.formats import FORMATS, table
from emdata.formats.base import Digest, File, Reading, Sweep
from emdata.formats.clues import Place, Selection
from emdata.formats.facts import Facts
from emdata.formats.foreign import kind_by_content, kind_by_name
from emdata.ingest.discovery import Skipped, excluded
from emdata.ingest.layout import Layouts, Plan
from emdata.ingest.spool import Spool, Spooled

_SMALL_FILE_BYTES = 1 << 16


@dataclass(frozen=True, eq=False)
class Piece:
    """A `Sweep` whose values are spooled.

    `angles` is (θ or φ, angle). Pieces with equal angles share one array, so `is` compares them.
    `model` is the ship's name if anything states it, and `named_at` the path that may
    suggest one.
    `used` holds the options that shaped the piece.
    """

    place: Place
    digests: tuple[Digest, ...]
    variable: str
    axis: NDArray[np.float64]
    polarizations: tuple[str, ...]
    angles: NDArray[np.float64]
    values: Spooled
    model: str | None
    named_by: str
    named_at: Place
    label: str | None
    calibrated: bool
    in_cells: bool
    run: str
    allow_gaps: bool
    used: Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class Scanned:
    """What one file held: pieces, or a cube that still reads from the file."""

    place: Place
    plan: Plan
    format: str
    digests: tuple[Digest, ...]
    pieces: tuple[Piece, ...]
    cube: xr.Dataset | None
    assumptions: tuple[str, ...]
    used: Mapping[str, Any]


def scan(places: Sequence[Place], layouts: Layouts, spool: Spool) -> list[Scanned | Skipped]:
    """A result for each place, in order. Of several bad files, the first one is reported."""
    selection = Selection(
        [place.path for place in places],
        lambda path: excluded(path, 1, layouts.excludes(path.parent)),
    )
    read = partial(_scan_file, layouts=layouts, selection=selection, spool=spool, grids={})
    threads = 1 if _are_small(places) else worker_count()
    needs = [*(place.path for place in _sample(places) if place.path.exists()), spool.folder]
    results = spread(read, places, "Reading", threads=threads, needs=needs)
    if active_client() is None:
        return results
    grids: dict[bytes, np.ndarray] = {}
    return [_rejoined(each, layouts, grids) for each in results]


def _rejoined(
    result: Scanned | Skipped, layouts: Layouts, grids: dict[bytes, np.ndarray]
) -> Scanned | Skipped:
    """A worker's result, sharing its layout and its angles with the others again."""
    if isinstance(result, Skipped):
        return result
    pieces = (
        replace(piece, angles=grids.setdefault(piece.angles.tobytes(), piece.angles))
        for piece in result.pieces
    )
    return replace(result, plan=layouts.plan(result.place.path), pieces=tuple(pieces))


def _sample(places: Sequence[Place]) -> Sequence[Place]:
    return places[:: 1 + len(places) // 31]


def _are_small(places: Sequence[Place]) -> bool:
    """Judged from a sample. Threads that read small files only wait for each other's GIL."""
    try:
        return all(place.path.stat().st_size < _SMALL_FILE_BYTES for place in _sample(places))
    except OSError:  # reading the file will report it
        return False


def _scan_file(
    place: Place,
    layouts: Layouts,
    selection: Selection,
    spool: Spool,
    grids: dict[bytes, np.ndarray],
) -> Scanned | Skipped:
    plan = layouts.plan(place.path)
    facts = Facts(place, plan.options, plan.found.name if plan.found else None, selection)
    try:
        found = _read(File(place.path), plan, facts)
    except EmdataError:
        # A README or a script may quote a format's headings.
        if kind := kind_by_name(place.path):
            return Skipped(place.path, kind)
        raise
    if isinstance(found, Skipped):
        return found
    name, reading = found
    pieces = []
    for sweep in reading.sweeps:
        angles = np.array([sweep.theta, sweep.phi])
        piece = Piece(
            place,
            reading.digests,
            sweep.variable,
            sweep.axis,
            sweep.polarizations,
            grids.setdefault(angles.tobytes(), angles),
            spool.put(sweep.values),
            *_ship(sweep, plan),
            named_at=place,
            label=(plan.found and plan.found.label) or sweep.label,
            calibrated=sweep.calibrated,
            in_cells=sweep.in_cells,
            run=sweep.run,
            allow_gaps=plan.options.allow_gaps,
            used=facts.used,
        )
        pieces.append(piece)
    notes = tuple(dict.fromkeys(facts.assumptions))
    return Scanned(
        place, plan, name, reading.digests, tuple(pieces), reading.cube, notes, facts.used
    )


def _read(file: File, plan: Plan, facts: Facts) -> tuple[str, Reading] | Skipped:
    """The name of the file's format, and what it holds."""
    reader = next((each for each in FORMATS if each.recognizes(file)), None)
    # A table with more words than numbers is known only by what the user says of it.
    described = plan.options.columns or plan.options.profiles or plan.options.map
    if reader is None and described and file.path.suffix.lower() in (".csv", ".tsv"):
        reader = table
    if reader is None:
        return Skipped(file.path, kind_by_name(file.path) or kind_by_content(file))
    if plan.found is None:
        raise file.error(
            f"its path does not fit the pattern {plan.options.pattern!r}. Rename it, change the "
            "pattern, or leave it out with --exclude."
        )
    return reader.NAME, reader.read(file, facts)


def _ship(sweep: Sweep, plan: Plan) -> tuple[str | None, str]:
    """A sweep's ship, and where the name is from unless the user gave it."""
    found = plan.found
    if stated := plan.options.ship or (found and found.ship):
        return stated, ""
    if sweep.model:
        return sweep.model, "the names in their files"
    return (found.label if found else None), ""
