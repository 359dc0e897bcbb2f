"""Read every file once, side by side: recognize it, parse it, hash it, spool its samples."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from emdata.errors import EmdataError
from emdata.execution import progress, worker_count
from emdata.formats import FORMATS
from emdata.formats.base import Digest, File
from emdata.formats.facts import Facts, Options, Place
from emdata.formats.foreign import kind_by_content, kind_by_name
from emdata.ingest.discovery import Skipped
from emdata.ingest.spool import Spool, Spooled

_FILES_A_TASK = 16


@dataclass(frozen=True, eq=False)
class Piece:
    """A `Sweep` whose values are spooled.

    `angles` is (θ or φ, angle). Pieces with equal angles share one array, so `is` compares them.
    """

    place: Place
    digests: tuple[Digest, ...]
    variable: str
    axis: NDArray[np.float64]
    polarizations: tuple[str, ...]
    angles: NDArray[np.float64]
    values: Spooled
    model: str | None


@dataclass(frozen=True, eq=False)
class Scanned:
    """What one file held: pieces, or a cube that still reads from the file."""

    place: Place
    format: str
    digests: tuple[Digest, ...]
    pieces: tuple[Piece, ...]
    cube: xr.Dataset | None
    assumptions: tuple[str, ...]


def scan(places: Sequence[Place], options: Options, spool: Spool) -> list[Scanned | Skipped]:
    """A result for each place, in order. Of several bad files, the first one is reported."""
    read = partial(_scan_file, options=options, spool=spool, grids={})
    size = min(_FILES_A_TASK, 1 + len(places) // (8 * worker_count()))
    batches = [places[start : start + size] for start in range(0, len(places), size)]
    results: list[Scanned | Skipped] = []
    with progress("Reading", len(places)) as advance, ThreadPoolExecutor(worker_count()) as pool:
        for done in pool.map(lambda batch: list(map(read, batch)), batches):
            results += done
            advance(len(done))
    return results


def _scan_file(
    place: Place, options: Options, spool: Spool, grids: dict[bytes, NDArray[np.float64]]
) -> Scanned | Skipped:
    facts = Facts(place, options)
    try:
        file = File(place.path)
        reader = next((each for each in FORMATS if each.recognizes(file)), None)
        if reader is None:
            return Skipped(place.path, kind_by_name(place.path) or kind_by_content(file))
        reading = reader.read(file, facts)
    except EmdataError:
        # A README or a script may quote a format's headings.
        if kind := kind_by_name(place.path):
            return Skipped(place.path, kind)
        raise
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
            sweep.model,
        )
        pieces.append(piece)
    assumptions = tuple(facts.assumptions)
    return Scanned(place, reader.NAME, reading.digests, tuple(pieces), reading.cube, assumptions)
