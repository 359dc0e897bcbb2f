"""Files to a cube: discover, scan, pair, name, merge, join."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from emdata.cube import VARIABLES, canonical, in_blocks, natural_key, variable
from emdata.errors import EmdataError
from emdata.execution import spread
from emdata.formats.base import Digest
from emdata.formats.clues import Place
from emdata.formats.options import LAYOUT_FILE, flag
from emdata.ingest.cubes import combine, snapshot, uncalibrated
from emdata.ingest.discovery import Skipped, discover
from emdata.ingest.frequencies import common_axis, common_ranges
from emdata.ingest.join import join
from emdata.ingest.layout import Layouts
from emdata.ingest.merge import merge, unplaced
from emdata.ingest.naming import by_ship
from emdata.ingest.pairing import paired
from emdata.ingest.scan import Piece, Scanned, scan
from emdata.ingest.spool import Spool
from emdata.paths import expand
from emdata.provenance import Source, Step, edited_variables, stamp, step_of
from emdata.units import uniform_step
from emdata.wording import some

REVISION = 1
# What these options decide is in a source's labels, as its polarizations and frequencies.
_RESOLVED = ("polarization", "frequency_unit", "center", "bandwidth")
_UNSAID = [*_RESOLVED[1:], "theta", "phi", "angle_unit", "amplitude", "distance", "columns"]
_UNSAID += ["variable", "dims", "profiles", "map", "scale"]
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
    options: Mapping[str, Any],
    *,
    into: xr.Dataset | None,
    replace: bool,
    scratch: Callable[[], Path] | None = None,
) -> Ingested:
    """Read and check every file. `options` are keywords of `emdata.read`, which see.

    The samples wait in the folder that `scratch` makes, or else in the system's temporary one.
    """
    if not paths or "" in paths:
        raise EmdataError("Give a file or a folder to read.")
    layouts = Layouts(options)
    labels = layouts.passed.get("label", {})
    if replace and into is None:
        raise EmdataError("--replace needs --into, the version whose ships are replaced.")
    if into is not None and "draw" in (into := in_blocks(into)).dims:
        raise EmdataError(
            "The --into version is augmented, and the new ships are clean. Add them to its clean "
            "parent (`emdata log` shows it), then augment again."
        )
    places, skipped = discover([Path(path) for path in paths], layouts.excludes)
    spool = Spool.create(scratch() if scratch and places else None)
    scanned = _read_files(places, layouts, spool, skipped)
    if not scanned:
        passed = "".join(f" Skipped {each.path.name}: {each.reason}." for each in skipped[:5])
        raise EmdataError(
            f"No data in {', '.join(str(Path(path)) for path in paths)}.{passed} Give solver "
            "exports, tables, arrays, Touchstone files or cubes."
        )
    found = _Findings([note for each in scanned for note in each.assumptions])
    found.assumptions += [
        f"{flag(key)} is not used: no file needs it."
        for key in _UNSAID
        if key in layouts.passed and not any(key in each.used for each in scanned)
    ]
    cubes = _whole_cubes(scanned, spool, found)
    if pieces := [piece for each in scanned for piece in each.pieces]:
        others = [cube for cube in (into, *cubes.values()) if cube is not None]
        known = next((cube["frequency"].values for cube in others if "frequency" in cube), None)
        cubes["the exports"] = _from_pieces(pieces, known, spool, found)
    new_ships = _distinct_ships(cubes)
    labels = {**_layout_labels(scanned, new_ships, found), **labels}
    # Under the keywords of `emdata.read`, so that a recipe can repeat the call.
    given: dict[str, Any] = {"paths": [str(root) for path in paths for root in expand(Path(path))]}
    given |= {
        key: options[key] if isinstance(options[key], str) else value
        for key, value in json.loads(json.dumps(layouts.passed)).items()
    } | {"replace": replace}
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
    places: Sequence[Place], layouts: Layouts, spool: Spool, skipped: list[Skipped]
) -> list[Scanned]:
    """What the files hold. Those that hold no data are added to `skipped`."""
    scanned: dict[tuple[Digest, ...], Scanned] = {}
    for result in scan(places, layouts, spool):
        if isinstance(result, Skipped):
            skipped.append(result)
        elif result.digests:  # files that belong together lead to one reading
            scanned.setdefault(result.digests, result)
    return list(scanned.values())


def _layout_labels(scanned: Sequence[Scanned], ships: set[str], found: _Findings) -> dict[str, str]:
    """The classes that layout files give. They may also name ships that were not asked for."""
    labels: dict[str, str] = {}
    for layout in dict.fromkeys(each.plan.layout for each in scanned if each.plan.layout.path):
        found.assumptions.append(f"Options come from {layout.path}.")
        own = {canonical(ship): label for ship, label in layout.top.get("label", {}).items()}
        labels |= {ship: label for ship, label in own.items() if ship in ships}
        if absent := [ship for ship in own if ship not in ships]:
            found.gaps.append(f"{layout.path} labels ships that were not read: {some(absent)}.")
    return labels


def _whole_cubes(
    scanned: Sequence[Scanned], spool: Spool, found: _Findings
) -> dict[str, xr.Dataset]:
    cubes = {}
    opened = {each.digests[0]: each.cube for each in scanned if each.cube is not None}
    plans = {each.digests[0]: each.plan for each in scanned}
    with ExitStack() as files:
        for cube in opened.values():
            files.enter_context(cube)
        for digest in sorted(opened, key=lambda digest: digest.sha256):
            ships, options = opened[digest]["ship"].values.tolist(), plans[digest].options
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
    spool: Spool,
    found: _Findings,
) -> xr.Dataset:
    pieces, notes = paired(pieces, spool)
    found.assumptions += notes
    kinds = {piece.variable: piece.place.path for piece in pieces}
    if len(kinds) > 1:
        told = ", but ".join(f"{path} gives {kind}" for kind, path in kinds.items())
        raise EmdataError(
            f"Sweeps with and without phase, and profiles, cannot share a cube: {told}. Export "
            "them alike, or leave some out with --exclude."
        )
    groups, notes = by_ship(pieces)
    found.assumptions += notes
    axis_name = VARIABLES[pieces[0].variable][0]
    axis = _axis(axis_name, groups, known, found)
    ships, names, values = [], sorted(groups, key=natural_key), axis.values
    merged = spread(
        lambda ship: merge(*ship, values, spool),
        [(name, groups[name]) for name in names],
        "Merging",
        needs=[spool.folder],
    )
    for name, (ship, notes, gaps) in zip(names, merged, strict=True):
        ships.append(ship)
        found.assumptions += notes
        found.gaps += gaps
        firsts = unplaced(groups[name])
        for piece in groups[name]:
            use = _use(name, piece, firsts.get(piece))
            for digest in piece.digests:
                found.labels[digest].append(use)
    cube = join(ships, {axis_name: axis})
    if not all(piece.calibrated for piece in pieces):
        cube = uncalibrated(cube)
    channels, shared = set(cube["polarization"].values), cube["phi"].ndim == 1
    for ship in ships:
        if absent := sorted(channels - set(ship.polarizations)):
            found.gaps.append(f"{ship.name} has no {' or '.join(absent)}.")
        if shared and (fewer := cube.sizes["angle"] - ship.look_id.size):
            found.gaps.append(f"{ship.name} lacks {fewer:,} of the {cube.sizes['angle']:,} angles.")
    return cube


def _axis(
    name: str, groups: Mapping[str, Sequence[Piece]], known: np.ndarray | None, found: _Findings
) -> xr.Variable:
    if name == "range":
        pieces = [piece for group in groups.values() for piece in group]
        cells = {"units": "1", "long_name": "number of the range cell"}
        return variable(name, name, common_ranges(pieces), **(cells if pieces[0].in_cells else {}))
    axis = common_axis(groups, known)
    if axis.size > 1 and uniform_step(axis) is None:
        found.assumptions.append("The frequencies are unevenly spaced, so they give no profiles.")
    elif axis.size > 2 and np.ptp(np.diff(axis)) > 1e-4 * np.diff(axis).min():
        found.assumptions.append("The frequency steps are even, apart from rounding in print.")
    return variable(name, name, axis)


def _use(ship: str, piece: Piece, first_look: int | None) -> dict[str, Any]:
    """What a piece was taken to be, which goes into the version's id."""
    use: dict[str, Any] = {"ship": ship, "polarizations": sorted(piece.polarizations)}
    if piece.variable != "hrrp":
        use["frequency_hz"] = sorted({piece.axis.item(0), piece.axis.item(-1)})
    if first_look:
        use["first_look"] = first_look
    return use | {key: value for key, value in piece.used.items() if key not in _RESOLVED}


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
        raise EmdataError(f"--label names {unknown[0]!r}, but the ships are {some(ships, 30)}.")
    classes = [labels.get(*own) for own in zip(ships, cube["label"].values, strict=True)]
    return cube.assign_coords(label=variable("label", "ship", np.array(classes, object)))


def _title(paths: Sequence[str | PathLike[str]]) -> str:
    """The name of the one file or folder that was given, or of the folder that holds them all."""
    first, *others = sorted({found for path in paths for found in expand(Path(path))})
    common = next(
        (p for p in (first, *first.parents) if all(o.is_relative_to(p) for o in others)), first
    )
    common = common.parent if common.name == LAYOUT_FILE else common
    name = re.sub(r"\.[A-Za-z]\w{1,4}$", "", common.name)
    return "".join(filter(str.isprintable, name)).strip()[:100] or "ingest"


def _source(digest: Digest, uses: list[dict[str, Any]]) -> Source:
    uses = list({repr(use): use for use in uses}.values()) if len(uses) > 1 else uses
    labels = uses[0] if len(uses) == 1 else {"parts": uses}
    return Source(str(digest.path), digest.sha256, digest.size, labels)
