"""Files to a cube: discover, scan, name, merge, join."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from emdata.cube import VARIABLES, in_blocks, natural_key, variable
from emdata.errors import EmdataError
from emdata.formats.base import Digest
from emdata.formats.facts import Options
from emdata.ingest.cubes import combine, snapshot
from emdata.ingest.discovery import Skipped, discover, expand
from emdata.ingest.frequencies import common_axis
from emdata.ingest.join import join
from emdata.ingest.merge import merge
from emdata.ingest.naming import by_ship, canonical
from emdata.ingest.scan import Piece, Scanned, scan
from emdata.ingest.spool import Spool
from emdata.provenance import Source, Step, edited_variables, stamp, step_of
from emdata.units import uniform_step

REVISION = 1
_PARENT = "the --into version"


@dataclass(frozen=True, eq=False)
class Ingested:
    """A lazy cube, and what to tell the user about it. `files` counts those read, by format."""

    cube: xr.Dataset
    files: dict[str, int]
    skipped: list[Skipped]
    gaps: list[str]
    assumptions: list[str]


@dataclass
class _Findings:
    assumptions: list[str]
    gaps: list[str] = field(default_factory=list)
    labels: dict[Digest, list[dict[str, Any]]] = field(default_factory=lambda: defaultdict(list))


def ingest(
    paths: Sequence[str | PathLike[str]],
    options: Options,
    *,
    labels: Mapping[str, str],
    exclude: Sequence[str],
    into: xr.Dataset | None,
    replace: bool,
) -> Ingested:
    """Read and check every file. See `emdata.read`, which returns the cube alone."""
    if not paths or "" in paths:
        raise EmdataError("Give a file or a folder to read.")
    if not isinstance(labels, Mapping) or not all(
        isinstance(x, str) and x for x in labels.values()
    ):
        raise EmdataError('Labels give ships their classes by name, as in {"tug 2": "tug"}.')
    if replace and into is None:
        raise EmdataError("--replace needs --into, the version whose ships are replaced.")
    if into is not None and "draw" in (into := in_blocks(into)).dims:
        raise EmdataError(
            "The --into version is augmented, and the new ships are clean. Add them to its clean "
            "parent (`emdata log` shows it), then augment again."
        )
    spool = Spool()
    scanned, skipped = _read_files([Path(path) for path in paths], exclude, options, spool)
    found = _Findings([note for each in scanned for note in each.assumptions])
    cubes = _whole_cubes(scanned, options, spool, found)
    if pieces := [piece for each in scanned for piece in each.pieces]:
        others = [cube for cube in (into, *cubes.values()) if cube is not None]
        known = next((cube["frequency"].values for cube in others if "frequency" in cube), None)
        cubes["the exports"] = _from_pieces(pieces, known, options, spool, found)
    new_ships = _distinct_ships(cubes)
    # Under the keywords of `emdata.read`, so that a recipe can repeat the call.
    given: dict[str, Any] = {"paths": [str(root) for path in paths for root in expand(Path(path))]}
    given |= asdict(options) | {"label": labels, "exclude": exclude, "replace": replace}
    if into is not None:
        cubes, old_labels = _with_parent(cubes, new_ships, into, replace, found)
        labels, given["replaced"] = {**old_labels, **labels}, list(old_labels)
    cube, notes = combine(cubes)
    cube = _labelled(cube, labels)

    assumptions = list(dict.fromkeys(found.assumptions + notes))
    step = Step(
        "ingest",
        REVISION,
        {"labels": dict(zip(cube["ship"].values, cube["label"].values, strict=True))},
        parents=() if into is None else (step_of(into),),
        title=_title(paths),
        sources=tuple(_source(digest, uses) for digest, uses in found.labels.items()),
        assumptions=(*assumptions, *found.gaps),
        given=given,
    )
    files = Counter(each.format for each in scanned for _ in each.digests)
    return Ingested(stamp(cube, step), dict(files), skipped, found.gaps, assumptions)


def _read_files(
    paths: Sequence[Path], exclude: Sequence[str], options: Options, spool: Spool
) -> tuple[list[Scanned], list[Skipped]]:
    places, skipped = discover(paths, exclude)
    scanned: dict[tuple[Digest, ...], Scanned] = {}
    for result in scan(places, options, spool):
        if isinstance(result, Skipped):
            skipped.append(result)
        else:  # files that belong together each lead to the same reading
            scanned.setdefault(result.digests, result)
    if not scanned:
        passed = "".join(f" Skipped {each.path.name}: {each.reason}." for each in skipped[:5])
        raise EmdataError(
            f"No data in {', '.join(map(str, paths))}.{passed} Give CST RCS tables, Feko .ffe "
            "files, HFSS SBR+ exports, or Zarr or NetCDF cubes."
        )
    return list(scanned.values()), skipped


def _whole_cubes(
    scanned: Iterable[Scanned], options: Options, spool: Spool, found: _Findings
) -> dict[str, xr.Dataset]:
    cubes = {}
    opened = {each.digests[0]: each.cube for each in scanned if each.cube is not None}
    with ExitStack() as files:
        for cube in opened.values():
            files.enter_context(cube)
        for digest in sorted(opened, key=lambda digest: digest.sha256):
            ships = opened[digest]["ship"].values.tolist()
            if options.ship is not None and ships != [options.ship]:
                raise EmdataError(
                    f"{digest.path} names its own ships, and their look ids depend on the names. "
                    "Leave out --ship; --label gives a ship another class."
                )
            cubes[str(digest.path)], gaps = snapshot(
                opened[digest], digest, spool, options.allow_gaps
            )
            found.gaps += gaps
            found.labels[digest].append({"ships": ships})
    return cubes


def _from_pieces(
    pieces: Sequence[Piece],
    known: np.ndarray | None,
    options: Options,
    spool: Spool,
    found: _Findings,
) -> xr.Dataset:
    kinds = {piece.variable: piece.place.path for piece in pieces}
    if len(kinds) > 1:
        told = ", but ".join(f"{path} gives {kind}" for kind, path in kinds.items())
        raise EmdataError(
            f"Files with and without phase cannot share a cube: {told}. Export them alike, or "
            "leave some out with --exclude."
        )
    groups, notes = by_ship(pieces, options.ship)
    found.assumptions += notes
    axis = common_axis(groups, known)
    if axis.size > 1 and uniform_step(axis) is None:
        found.assumptions.append("The frequencies are unevenly spaced, so they give no profiles.")
    elif axis.size > 2 and np.ptp(np.diff(axis)) > 1e-4 * np.diff(axis).min():
        found.assumptions.append("The frequency steps are even, apart from rounding in print.")

    ships = []
    for name in sorted(groups, key=natural_key):
        ship, notes, gaps = merge(name, groups[name], axis, spool, options.allow_gaps)
        ships.append(ship)
        found.assumptions += notes
        found.gaps += gaps
        for piece in groups[name]:
            use: dict[str, Any] = {"ship": name, "polarizations": sorted(piece.polarizations)}
            use["frequency_hz"] = sorted({piece.axis.item(0), piece.axis.item(-1)})
            for digest in piece.digests:
                found.labels[digest].append(use)
    axis_name = VARIABLES[pieces[0].variable][0]
    cube = join(ships, {axis_name: variable(axis_name, axis_name, axis)})
    for ship in ships:
        if absent := sorted(set(cube["polarization"].values) - set(ship.polarizations)):
            found.gaps.append(f"{ship.name} has no {' or '.join(absent)}.")
        if cube["phi"].ndim == 1 and (fewer := cube.sizes["angle"] - ship.look_id.size):
            found.gaps.append(f"{ship.name} lacks {fewer:,} of the {cube.sizes['angle']:,} angles.")
    return cube


def _distinct_ships(cubes: Mapping[str, xr.Dataset]) -> set[str]:
    homes: dict[str, str] = {}
    for source, cube in cubes.items():
        for ship in cube["ship"].values:
            if homes.setdefault(ship, source) != source:
                raise EmdataError(
                    f"{homes[ship]} and {source} conflict: both hold the ship {ship}. Leave one "
                    "out with --exclude."
                )
    return set(homes)


def _with_parent(
    cubes: dict[str, xr.Dataset], new: set[str], into: xr.Dataset, replace: bool, found: _Findings
) -> tuple[dict[str, xr.Dataset], dict[str, str]]:
    """`cubes` after the parent, and the classes of the ships that they replace."""
    labels = dict(zip(into["ship"].values, into["label"].values, strict=True))
    clashing = sorted(new & set(labels), key=natural_key)
    if clashing and not replace:
        raise EmdataError(
            f"The --into version already has {', '.join(clashing)}. Pass --replace to take the "
            "new files instead, or --ship to give them another name."
        )
    if clashing:
        found.assumptions.append(f"Replaced whole, with every polarization: {', '.join(clashing)}.")
    if edited_variables(into):
        from emdata.signal.refresh import refresh

        into = refresh(into)
    return {_PARENT: into, **cubes}, {ship: labels[ship] for ship in clashing}


def _labelled(cube: xr.Dataset, labels: Mapping[str, str]) -> xr.Dataset:
    ships = cube["ship"].values.tolist()
    labels = {canonical(ship): label for ship, label in labels.items()}
    if unknown := [ship for ship in labels if ship not in ships]:
        raise EmdataError(f"--label names {unknown[0]!r}, but the ships are {', '.join(ships)}.")
    classes = [labels.get(*own) for own in zip(ships, cube["label"].values, strict=True)]
    return cube.assign_coords(label=variable("label", "ship", np.array(classes, object)))


def _title(paths: Sequence[str | PathLike[str]]) -> str:
    """The name of the one file or folder that was given, or of the folder that holds them all."""
    first, *others = sorted({found for path in paths for found in expand(Path(path))})
    common = next(
        (p for p in (first, *first.parents) if all(o.is_relative_to(p) for o in others)), first
    )
    name = re.sub(r"\.[A-Za-z]\w{1,4}$", "", common.name)
    return "".join(filter(str.isprintable, name)).strip()[:100] or "ingest"


def _source(digest: Digest, uses: list[dict[str, Any]]) -> Source:
    labels = uses[0] if len(uses) == 1 else {"parts": uses}
    return Source(str(digest.path), digest.sha256, digest.size, labels)
