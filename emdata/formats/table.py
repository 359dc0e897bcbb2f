"""Any delimited table: one sample a row under known or stated headings, or one profile a row."""

import re
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache

import numpy as np

from emdata.formats.base import File, Reading, Sweep
from emdata.formats.facts import Facts
from emdata.formats.foreign import kind_by_name, unreadable_kind
from emdata.formats.parsing.cells import Cells, read_cells
from emdata.formats.parsing.columns import (
    ANGLES,
    SKIP,
    TEXTS,
    VALUE,
    Column,
    cube_role,
    mapped,
    parse_heading,
    stated_column,
)
from emdata.formats.parsing.frames import Frame, frame, has_rows, with_first_row_as_headings
from emdata.formats.parsing.rows import by_role, sweeps_from_columns, sweeps_from_looks
from emdata.formats.parsing.signals import Data, in_degrees, profile_magnitudes
from emdata.wording import some

NAME = "table"
_NUMBERED = re.compile(r"(\D*)(\d{1,9})")
_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".log")
_TITLE_POLARIZATION = re.compile(r"(?i)\bpol(?:ari[sz]ation)?\s*[:=]\s*([hv][hvp]?)\s*(?:$|[,;\"])")
_ANTENNA = r"gain|directivity|dbi\b"
_OTHER_QUANTITIES = {
    _ANTENNA: "an antenna pattern",
    r"(?<![a-z])st?\(?\d,?\d(?!\d)": "S-parameters",
    "bistatic": "a bistatic RCS",
}


def recognizes(file: File) -> bool:
    if "\0" in file.head[:200] or file.path.suffix.lower() == ".json" or not has_rows(file.head):
        return False
    # A ship may be called "Grace Note". A real note fails to parse, and is skipped then.
    headed = file.path.suffix.lower() in _TABLE_SUFFIXES and file.mentions("freq", "hz")
    return not ((kind_by_name(file.path) and not headed) or unreadable_kind(file))


def read(file: File, facts: Facts) -> Reading:
    found = frame(file)
    if facts.options.profiles:
        return Reading((file.digest(),), tuple(_profiles(found, facts)))
    if "[pw]" in file.path.name and not found.headings and found.width == 8:
        raise file.error(
            "this is a CST far-field table without headings, which give its units and phase "
            "reference. Put its first line back, or export it again."
        )
    data = read_columns(found, facts)
    titled = {m[1].upper() for line in found.above for m in _TITLE_POLARIZATION.finditer(line)}
    if len(titled) == 1 and not any(column.role == "polarization" for column, _ in data):
        stated = np.full(len(data[0][1]), titled.pop(), object)
        data.append((Column("title", "polarization"), stated))
    observed = None
    if facts.named_bistatic() or "bistatic" in "".join(found.above).lower():
        observed = "its name or its title says that it is bistatic."
    else:
        facts.assume("Tables with one direction a row are monostatic.")
    return Reading((file.digest(),), tuple(sweeps_from_columns(file, facts, data, observed)))


def read_columns(
    found: Frame,
    facts: Facts,
    parse: Callable[[str], Column] = parse_heading,
    usual: Sequence[str] = (),
) -> list[Data]:
    """A table's columns with their meanings. `usual` names those of a known headerless layout."""
    columns = _meanings(found, facts, parse, usual)
    values = [column for column in columns if column.role == VALUE]
    # Fields beside a gain are an antenna's, unless the user names them.
    scatters = (
        facts.options.columns or facts.options.map or any(c.quantity == "rcs" for c in values)
    )
    if not values or (not scatters and re.search(_ANTENNA, " ".join(found.headings).lower())):
        _refuse(found, facts)
    cells = read_cells(found, [at for at, column in enumerate(columns) if column.role in TEXTS])
    return [
        (column, _content(cells, at, column))
        for at, column in enumerate(columns)
        if column.role != SKIP
    ]


def _content(cells: Cells, at: int, column: Column, may_lack: bool = False) -> np.ndarray:
    if column.role is None:
        return cells.values[:, at]
    if column.role in TEXTS:
        return cells.texts(at)
    values = cells.numbers(at, may_lack or column.role == VALUE)
    if column.role != VALUE and values.dtype.kind == "c":
        raise cells.error(int(np.iscomplex(values).argmax()), at, "is complex. Check the columns.")
    return values


def _names(found: Frame) -> tuple[str, ...]:
    return found.headings or tuple(str(number + 1) for number in range(found.width))


def _meanings(
    found: Frame, facts: Facts, parse: Callable[[str], Column], usual: Sequence[str] = ()
) -> list[Column]:
    """From --map, else --columns, else the headings."""
    headings = found.headings or [""] * found.width
    if names := facts.stated("columns") or usual:
        if len(names) != found.width:
            raise facts.error(
                f"it has {found.width} columns, but {len(names)} are named: {some(names)}. "
                "Give --columns a name for each, with _ for those to skip."
            )
        columns = [stated_column(*pair, facts) for pair in zip(names, headings, strict=True)]
    else:
        columns = list(map(parse, _names(found)))
    if not (stated := mapped(_names(found), "column", facts)):
        return columns
    taken = {cube_role(column.role) for column in stated.values()} - {VALUE}
    return [
        stated.get(at)
        or (Column(column.heading, SKIP) if cube_role(column.role) in taken else column)
        for at, column in enumerate(columns)
    ]


def _refuse(found: Frame, facts: Facts) -> None:
    for pattern, kind in _OTHER_QUANTITIES.items():
        for heading in found.headings:
            if re.search(pattern, heading.lower()):
                raise facts.error(
                    f"{heading!r} is {kind}, not monostatic scattering. Export the monostatic "
                    "RCS, or leave the file out with --exclude."
                )
    numbered = [heading for heading in found.headings if re.search(r"\d$", heading)]
    if len(numbered) >= 8 or (found.width >= 16 and not found.headings):
        stem = numbered[-1].rstrip("0123456789") if numbered else ""
        raise facts.lacking(
            f"this is a table of {found.width:,} columns, perhaps with a range profile on each "
            "row. If so, name the profile's columns; --map ship=COLUMN and --map phi=COLUMN say "
            "whose it is.",
            profiles=f"{stem}*",
        )
    what = f"with the headings {some(found.headings, 12)}" if found.headings else "without headings"
    raise facts.lacking(
        f"this is a table of numbers {what}, and nothing says which of its {found.width} columns "
        "holds what, or that it is monostatic. If it is, name them; if not, leave it out with "
        "--exclude.",
        columns=",".join(["frequency", "theta", "phi", "VV.re", "VV.im"])
        if found.width != 4
        else "frequency,theta,phi,VV.dbsm",
    )


def _profiles(found: Frame, facts: Facts) -> list[Sweep]:
    """One profile a row or, if --profiles names one column, one profile down that column."""
    if not found.headings and _has_numbered_headings(
        candidate := with_first_row_as_headings(found), facts
    ):
        found = candidate
    names, columns = _names(found), _meanings(found, facts, parse_heading)
    taken = {at for at, column in enumerate(columns) if column.role not in (None, VALUE)}
    chosen = [at for at in _matching(facts.stated("profiles"), names) if at not in taken]
    if not chosen:
        raise facts.error(f"no column matches --profiles. Its columns are {some(names, 12)}.")
    chosen, before_gap = _in_cell_order(tuple(chosen), names)
    if before_gap is not None:
        raise facts.error(
            f"the profile's columns skip or repeat a cell after {before_gap!r}. Restore it, or "
            "narrow --profiles."
        )
    cells = read_cells(found, [at for at, column in enumerate(columns) if column.role in TEXTS])
    data = [
        (columns[at], _content(cells, at, columns[at], may_lack=True))
        for at in sorted(taken)
        if columns[at].role != SKIP
    ]
    coordinates = by_role(data, facts)
    values = profile_magnitudes(cells.block(chosen), names[chosen[0]], facts)
    looks = in_degrees([each for each in data if each[0].role in ANGLES], facts)
    looks |= {role: coordinates[role][1] for role in TEXTS if role in coordinates}
    axis = None
    if len(chosen) == 1:
        if any((each != each[0]).any() for each in looks.values()):
            raise facts.error(
                f"--profiles matches only {names[chosen[0]]!r}, whose rows belong to several "
                "looks. Save one profile a row, or one a file."
            )
        values, looks = values.T, {role: each[:1] for role, each in looks.items()}
        axis = coordinates["range"][1] if "range" in coordinates else None
    for name in ("theta", "phi"):
        if name not in looks:
            looks[name] = facts.angle(name, len(values))
    if unused := [names[at] for at in sorted(set(range(len(names))) - taken - set(chosen))]:
        facts.assume(f"Not used: {some(unused)}.")
    return sweeps_from_looks(facts, "hrrp", axis, {"": values}, looks)


@lru_cache(maxsize=16)
def _in_cell_order(chosen: tuple[int, ...], names: tuple[str, ...]) -> tuple[list[int], str | None]:
    """Columns such as r0, r1, r10, r2 by their numbers, and the name before any uneven step."""
    parts = [found for at in chosen if (found := _NUMBERED.fullmatch(names[at]))]
    if len(parts) < len(chosen) or len({part[1].lower() for part in parts}) > 1:
        return list(chosen), None
    numbers = sorted((int(part[2]), at) for part, at in zip(parts, chosen, strict=True))
    steps = np.diff([number for number, _ in numbers])
    ordered = [at for _, at in numbers]
    if steps.size and (uneven := (steps != steps.min()) | (steps == 0)).any():
        return ordered, names[ordered[uneven.argmax()]]
    return ordered, None


def _has_numbered_headings(found: Frame, facts: Facts) -> bool:
    """Whether the first row counts the cells, or has a name that --map uses."""
    counted = [int(heading) for heading in found.headings if re.fullmatch(r"\d{1,9}", heading)]
    counts = len(counted) > max(3, found.width // 2) and set(np.diff(counted)) == {1}
    named = {name for name in facts.options.map.values() if not name.isdigit()}
    return counts or bool(named & set(found.headings))


@lru_cache(maxsize=16)
def _matching(patterns: tuple[str, ...], names: tuple[str, ...]) -> list[int]:
    """The columns that match a pattern such as r*, or lie in a span such as r0:r127."""
    folded, chosen = [name.casefold() for name in names], set()
    for pattern in map(str.casefold, patterns):
        first, _, last = pattern.partition(":")
        if first in folded and last in folded:
            chosen |= set(range(folded.index(first), folded.index(last) + 1))
            continue
        found = [
            at for at, name in enumerate(folded) if name == pattern or fnmatchcase(name, pattern)
        ]
        # r* means r0, r1 and so on, and not a column "run" beside them.
        numbered = [at for at in found if re.search(r"\d", folded[at])]
        chosen |= set(numbered if len(numbered) > len(found) / 2 else found)
    return sorted(chosen)
