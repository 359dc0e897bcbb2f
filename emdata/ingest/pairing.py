"""Complex values whose halves came apart: real with imaginary, and magnitude with phase."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from emdata.errors import EmdataError
from emdata.execution import spread
from emdata.formats.clues import Place
from emdata.ingest.scan import Piece
from emdata.ingest.spool import Spool, Spooled

_FIRST_HALF = {"im": "re", "phase": "rcs"}
_WORDS = {"re": "real part", "im": "imaginary part", "rcs": "magnitude", "phase": "phase"}
_PART = re.compile(
    r"(?i)(?<![a-z])(?:re|real|im|imag|imaginary|abs|amp|amplitude|mag|magnitude|db|ph|pha|phase"
    r"|arg|ang)(?:[ _]?part)?(?![a-z])"
)


def paired(pieces: Sequence[Piece], spool: Spool) -> tuple[list[Piece], list[str]]:
    """`pieces` with the halves joined, and the assumptions made. A magnitude may stay alone."""
    if not any(piece.variable in ("re", "im", "phase") for piece in pieces):
        return list(pieces), []
    alike: dict[tuple, list[Piece]] = defaultdict(list)
    for piece in pieces:
        alike[piece.variable, *_samples(piece)].append(piece)
    pairs, used = [], set()
    for second in (piece for piece in pieces if piece.variable in _FIRST_HALF):
        firsts = alike[_FIRST_HALF[second.variable], *_samples(second)]
        first = _partner(second, firsts, alike[second.variable, *_samples(second)])
        pairs.append((first, second))
        used |= {first, second}
    rest = [piece for piece in pieces if piece not in used]
    for piece in (piece for piece in rest if piece.variable == "re"):
        raise _alone(piece, "im")
    values = spread(partial(_complex, spool), pairs, "Pairing", needs=[spool.folder])
    joined = [_joined(*pair, held) for pair, held in zip(pairs, values, strict=True)]
    return joined + rest, ["Parts of complex values are paired by their runs, angles and names."]


def _samples(piece: Piece) -> tuple:
    return piece.run, piece.model, piece.polarizations, piece.axis.tobytes(), id(piece.angles)


def _partner(second: Piece, firsts: Sequence[Piece], seconds: Sequence[Piece]) -> Piece:
    """The only first half in the same file, else under a like name, else in the same folder."""
    for where in (str, lambda path: _PART.sub("", str(path)), lambda path: path.parent):
        home = where(second.place.path)
        found = [piece for piece in firsts if where(piece.place.path) == home]
        rivals = {piece.place.path for piece in seconds if where(piece.place.path) == home}
        if len({piece.place.path for piece in found}) == len(rivals) == 1:
            return found[0]
    raise _alone(second, _FIRST_HALF[second.variable])


def _alone(piece: Piece, lacking: str) -> EmdataError:
    return EmdataError(
        f"{piece.place.path} holds the {_WORDS[piece.variable]}, and no one file holds the "
        f"{_WORDS[lacking]} of the same runs, frequencies and angles. Give both files, named "
        "alike, as tug_real.txt and tug_imag.txt or tug_mag.txt and tug_phase.txt are."
    )


def _complex(spool: Spool, pair: tuple[Piece, Piece]) -> Spooled:
    first, second = pair
    one, other = first.values.load(), second.values.load()
    values = one + other if first.variable == "re" else 10 ** (one / np.float32(20)) * other
    return spool.put(values.astype(np.complex64))


def _joined(first: Piece, second: Piece, values: Spooled) -> Piece:
    return replace(
        first,
        variable="scattering",
        values=values,
        digests=tuple(dict.fromkeys(first.digests + second.digests)),
        named_at=_without_parts(first.place, second.place),
        used={**first.used, **second.used},
    )


def _without_parts(first: Place, second: Place) -> Place:
    """`first` without the words that tell it from `second`, so that they name no ship."""

    def plain(name: str) -> str:
        if name in second.path.parts:
            return name
        return re.sub(r"^[ _-]+|[ _-]+(?=[ _.-]|$)", "", _PART.sub("", name))

    path = first.path.parent / (plain(first.path.name) or first.path.name)
    return Place(path, tuple(map(plain, first.inner)), first.outer)
