"""A band in a name, as in tug_8-12GHz, which is no part of the ship's name."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from emdata.formats.clues import Place
from emdata.formats.names import written_number
from emdata.ingest.scan import Piece
from emdata.units import frequency_unit

_NUMBER = r"\d+(?:[.p]\d+)?"
_BAND = re.compile(
    r"[ _,(\[-]*(?:(?<![a-z\d])(?:(?-i:f)|f(?= ?=)|freq(?:uency)?)[ _=]*)?"
    rf"(?<![\d.])(?P<low>{_NUMBER})(?:[ _]?(?P<low_unit>[kmgt]?hz))?"
    rf"(?P<gap> ?[-–~] ?|[ _-]?to[ _-]?|_)(?P<high>{_NUMBER})"
    r"[ _]?(?P<unit>[kmgt]?hz)(?![a-z])[)\]]?",
    re.I,
)


def without_bands(pieces: Sequence[Piece]) -> list[Piece]:
    """`pieces`, with the bands taken out of the paths that name their ships."""
    bearers: dict[str, list[Piece]] = defaultdict(list)
    for piece in pieces:
        for name in (piece.named_at.path.name, *piece.named_at.inner, *piece.named_at.outer):
            bearers[name].append(piece)
    plain = {
        name: name[: found.start()] + name[found.end() :].lstrip(" _,-" * (found.start() == 0))
        for name, held in bearers.items()
        if "hz" in name.lower() and (found := _BAND.search(name)) and _is_band(found, held)
    }
    if not plain:
        return list(pieces)

    def cut(names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(plain.get(name, name) for name in names)

    def place(old: Place) -> Place:
        file = plain.get(old.path.name, old.path.name) or "_"
        return Place(old.path.parent / file, cut(old.inner), cut(old.outer))

    return [replace(piece, named_at=place(piece.named_at)) for piece in pieces]


def _is_band(found: re.Match[str], pieces: Sequence[Piece]) -> bool:
    """Whether it is a band, and not a ship's number and then a frequency. The data decide."""
    low = float(written_number(found["low"]) * frequency_unit(found["low_unit"] or found["unit"]))
    high = float(written_number(found["high"]) * frequency_unit(found["unit"]))
    if not 0 < low < high:
        return False
    first, last = min(p.axis[0] for p in pieces), max(p.axis[-1] for p in pieces)
    if found["low_unit"] or max(abs(first - low), abs(last - high)) < 0.05 * (high - low):
        return True
    joined = re.search(
        r"[^\W_]$", found.string[: found.start()] + found[0].partition(found["low"])[0]
    )
    around_high = (low + high) / 2 < first <= high * (1 + 1e-9) and last >= high * (1 - 1e-9)
    return not (joined or found["gap"] == "_" or around_high)
