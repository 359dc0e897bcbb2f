"""Which ship each piece belongs to."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

import numpy as np

from emdata.cube import canonical
from emdata.errors import EmdataError
from emdata.formats.names import (
    Name,
    parse_file_name,
    parse_name,
    twin_files,
    twins_among,
    without_polarization,
)
from emdata.formats.options import how_to_state
from emdata.ingest.bands import without_bands
from emdata.ingest.scan import Piece
from emdata.units import frequency_unit

_PART_WORDS = "part|cut|sector|seg|segment|chunk"
_PART = re.compile(rf"(?i)(?<=[^ _-])[ _-]+(?:{_PART_WORDS})[ _-]?\d+$")
# Words for a run, its settings or a part of its results. They name a ship only for want of better.
_ASIDE = re.compile(
    rf"(?i)(?:(?:(?:{_PART_WORDS}|run|rerun|batch|case|job|sim|simulation|meas|measurement|step"
    r"|scan|sweep|result|export|output|data|far[ _]?field|rcs|cst|feko|hfss)s?|old|new|final"
    r"|backup|raw|asymptotic|sbr|mlfmm|solver|(?:[lscxk]|k[ua]|[uv]hf)[ _-]?(?:band|波段)"
    r"|v(?=\d)|20\d\d-?\d\d-?\d\d|导出|结果|数据|仿真|远场|副本)[\d _.-]*+)+"
)
_FEKO = (".ffe", ".out")


@dataclass(frozen=True)
class _Folder:
    """A folder that could name a ship. `depth` counts outwards from the file's own, which is 1."""

    name: str
    path: Path
    depth: int
    is_aside: bool
    is_generic: bool


@dataclass(frozen=True, eq=False)
class _Group:
    """The pieces in one folder, and the folders around them, nearest first.

    `given` is the depth of the folder that the user gave, and `top` of the one that holds all.
    """

    pieces: list[Piece]
    folders: list[_Folder]
    given: int
    top: int

    @property
    def named(self) -> list[_Folder]:
        """The folders below the top one that have a name of their own."""
        return [each for each in self.folders if each.depth < self.top and not each.is_aside]

    @property
    def is_sorted_sweep(self) -> bool:
        """Whether it has a file for each frequency, in a folder such as HP below the given one."""
        place = self.pieces[0].named_at
        own, *folders = place.names()[: self.given]
        return own.frequency is not None and any(folder.polarizations for folder in folders)


def by_ship(pieces: Sequence[Piece]) -> tuple[dict[str, list[Piece]], list[str]]:
    """The pieces of each ship, and the assumptions made.

    A name is stated, or the model's in the file, or what is left of a folder's or the file's
    name without its frequency, polarization and angles.
    """
    models = _models(pieces)
    origins = {piece: (models.get(piece, piece.model), piece.named_by) for piece in pieces}
    if nameless := [piece for piece, (name, _) in origins.items() if not name]:
        plain = dict(zip(without_bands(nameless), nameless, strict=True))
        origins.update({plain[piece]: name for piece, name in _from_paths(list(plain)).items()})
    ships: dict[str, list[Piece]] = defaultdict(list)
    for piece, (name, _) in origins.items():
        if not name:
            raise EmdataError(
                f"{piece.place.path}: nothing names its ship. {how_to_state(ship='tug')}"
            )
        ships[canonical(name)].append(piece)
    sources = sorted({source for _, source in origins.values() if source})
    return ships, [f"Ships are named after {source}." for source in sources]


def _models(pieces: Sequence[Piece]) -> dict[Piece, str]:
    """Feko's models, which are often saved once for each polarization, without it."""
    models = {
        piece: piece.model
        for piece in pieces
        if piece.model and piece.named_by and piece.place.path.suffix.lower() in _FEKO
    }
    twins = twins_among(models.values())
    return models | _unpolarized(
        {p: name for p, name in models.items() if name in twins or not parse_name(name).embedded}
    )


def _unpolarized(names: Mapping[Piece, str]) -> dict[Piece, str]:
    """Names without their polarization, where all the pieces that bear one do have it."""
    waves: dict[str, set[str]] = defaultdict(set)
    for piece, name in names.items():
        waves[name].update(channel[-1] for channel in piece.polarizations)
    plain = {}
    for name, held in waves.items():
        rest, wave = without_polarization(name)
        plain[name] = rest if held == {wave} else name
    return {piece: plain[name] for piece, name in names.items()}


def _from_paths(pieces: Sequence[Piece]) -> dict[Piece, tuple[str, str]]:
    twins = twin_files(piece.named_at.path.name for piece in pieces)
    names = {piece: parse_file_name(piece.named_at.path.name, twins) for piece in pieces}
    stems = {piece: _reading(name, piece).rest for piece, name in names.items()}
    # The underscore lets a letter be found that has become the start of its stem.
    lettered = {piece: f"_{stems[piece]}" for piece, name in names.items() if name.letter}
    stems |= {p: stem for p, stem in _unpolarized(lettered).items() if stem != lettered[p]}
    stems = {piece: _PART.sub("", stem) for piece, stem in stems.items()}

    in_folder: dict[tuple[str, bool, bool], list[Piece]] = defaultdict(list)
    for group, folder in _ship_folders(_groups(names, twins)).items():
        if folder is None:
            in_folder["", True, False] += group.pieces
            continue
        nearest = folder is group.folders[0]
        is_sorted = nearest and folder.depth == group.given and group.is_sorted_sweep
        is_loose = folder.is_aside or (folder.depth >= group.given and not is_sorted)
        in_folder[folder.name, is_loose, nearest or folder.depth <= group.given] += group.pieces
    homes: dict[str, set[str]] = defaultdict(set)
    for (home, _, _), members in in_folder.items():
        for piece in members:
            homes[stems[piece]].add(home)

    origins = {}
    for (home, is_loose, is_near), members in in_folder.items():
        own = {stems[piece] for piece in members}
        one_each = len(own) == len({piece.axis[0] for piece in members}) > 1
        numbered = one_each and len({(stems[p], p.axis[0]) for p in members}) == len(own)
        shared = any(len(homes[stem]) > 1 for stem in own)
        asides = is_near and len(members) > 1 and all(_is_aside(stem, home) for stem in own)
        from_stems = all(own) and not (numbered or shared or asides) and (is_loose or len(own) > 1)
        for piece in members:
            if from_stems or not home:
                origins[piece] = stems[piece], "their files"
            else:
                origins[piece] = home, "their folders"
    return origins


def _is_aside(stem: str, folder: str) -> bool:
    """Whether a stem is no more than its folder's name and words such as run2."""
    rest = stem.casefold().removeprefix(folder.casefold()).strip(" _-")
    return not rest or bool(_ASIDE.fullmatch(rest))


def _reading(name: Name, piece: Piece) -> Name:
    """The name with 9_5 read as 9.5, if the piece's frequency or angle bears that out."""

    def in_band(reading: Name) -> bool:
        hertz = float((reading.frequency or 0) * frequency_unit(reading.unit or "GHz"))
        return bool(piece.axis[0] * (1 - 1e-9) <= hertz <= piece.axis[-1] * (1 + 1e-9))

    def fits(joined: Name, fact: str) -> bool:
        if fact == "frequency":
            return in_band(joined) and not (piece.axis.size > 1 and in_band(name))
        degrees = dict(joined.angles).get(fact, np.nan)
        return bool(np.allclose(piece.angles[int(fact == "phi")], degrees))

    if name.joined and all(fits(name.joined, split.fact) for split in name.splits):
        return name.joined
    return name


def _groups(names: Mapping[Piece, Name], twins: frozenset[str]) -> list[_Group]:
    alike: dict[tuple, list[Piece]] = defaultdict(list)
    for piece, own in names.items():
        alike[piece.named_at.inner, piece.named_at.outer, bool(own.polarizations)].append(piece)
    twins |= twins_among(name for inner, outer, _ in alike for name in inner + outer)
    levels = zip(*(reversed(inner + outer) for inner, outer, _ in alike), strict=False)
    common = len(list(takewhile(lambda level: len(set(level)) == 1, levels)))
    groups = []
    for (inner, outer, _), members in alike.items():
        first, folders = members[0], []
        for depth, name in enumerate(first.named_at.names(twins)[1:], 1):
            name = _reading(name, first)
            rest = name.rest
            if name.letter and {each[-1] for each in first.polarizations} == {name.letter}:
                rest = without_polarization(rest)[0]
            if text := _PART.sub("", rest) or name.generic:
                is_aside = not rest or bool(_ASIDE.fullmatch(text))
                path = first.named_at.path.parents[depth - 1]
                folders.append(_Folder(text, path, depth, is_aside, not rest))
        top = max(len(inner), len(inner + outer) - common + 1)
        groups.append(_Group(members, folders, len(inner), top))
    return groups


def _ship_folders(groups: Sequence[_Group]) -> dict[_Group, _Folder | None]:
    """The folder that names each group's ship: the nearest one that tells ships apart."""
    named = {group: group.named for group in groups}
    while _pass_over_shared(named):
        pass
    homes = {folders[0].path.parent for folders in named.values() if folders}
    chosen = {}
    for group, folders in named.items():
        below = [each for each in group.folders if each.depth < group.top]
        nearer = [each for each in below if not folders or each.depth < folders[0].depth]
        above = [each for each in group.folders if each.depth >= group.top]
        choices = [
            # Beside ships, even a folder called FF or "case 3" is one.
            *(each for each in nearer if each.path.parent in homes),
            *folders,
            *(each for each in above if each.depth == group.top and not each.is_aside),
            *(each for each in below if not each.is_generic),
            *(each for each in above if not each.is_aside),
            *(each for each in above if not each.is_generic),
        ]
        chosen[group] = choices[0] if choices else None
    return chosen


def _pass_over_shared(named: dict[_Group, list[_Folder]]) -> bool:
    """Drop a nearest folder whose name recurs in several ships, as in tug/fine and ferry/fine."""
    bearers: dict[str, dict[str, list[_Group]]] = defaultdict(lambda: defaultdict(list))
    children: dict[str, dict[str, list[_Group]]] = defaultdict(lambda: defaultdict(list))
    for group, folders in named.items():
        if len(folders) > 1:
            parent = "/".join(folder.name for folder in folders[:0:-1])
            bearers[folders[0].name][parent].append(group)
            children[parent][folders[0].name].append(group)
    ships: set[str] = set()
    for name, parents in bearers.items():
        if len(parents) == 1:
            continue
        if _overlap(parents.values()):
            if not any(_overlap(children[parent].values()) for parent in parents):
                ships.update(parents)
        elif all(len(children[parent]) == 1 for parent in parents):
            one, other, *_ = parents
            group = parents[one][0]
            raise EmdataError(
                f"{named[group][0].path}: {one} and {other} both hold a folder {name}, so either "
                f"they are ships or {name} is. Put {{ship}} where the ship's folder is. "
                + how_to_state(pattern=f"{{ship}}/{named[group][0].path.name}/**")
            )
    levels = {parent.rpartition("/")[0] for parent in ships}
    for parent, inside in children.items():
        if parent.rpartition("/")[0] in levels and not _overlap(inside.values()):
            for group in (group for groups in inside.values() for group in groups):
                named[group] = named[group][1:]
    return bool(ships)


def _overlap(sides: Iterable[Sequence[_Group]]) -> bool:
    """Whether two sides start at the same sample, and so cannot be parts of one ship."""
    seen: set[tuple] = set()
    for groups in sides:
        own = {
            (channel, piece.axis.item(0), piece.angles[:, :1].tobytes())
            for group in groups
            for piece in group.pieces
            for channel in piece.polarizations
        }
        if own & seen:
            return True
        seen |= own
    return False
