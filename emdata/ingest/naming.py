"""Which ship each piece belongs to."""

from collections import defaultdict
from collections.abc import Sequence

from emdata.cube import canonical
from emdata.errors import EmdataError
from emdata.formats.facts import Place
from emdata.formats.options import how_to_state
from emdata.ingest.scan import Piece


def by_ship(pieces: Sequence[Piece]) -> tuple[dict[str, list[Piece]], list[str]]:
    """The pieces of each ship, and the assumptions made.

    A name is stated, or the model's in the file, or what is left of a folder's or the file's
    name without its frequency, polarization and angles.
    """
    nameless = [piece for piece in pieces if not piece.model]
    in_folder: dict[tuple[str, bool], list[Piece]] = defaultdict(list)
    for piece in nameless:
        in_folder[_folder(piece.named_at)].append(piece)
    stems = {piece: piece.named_at.names[0].rest for piece in nameless}
    homes: dict[str, set[str]] = defaultdict(set)
    for (folder, _), members in in_folder.items():
        for piece in members:
            homes[stems[piece]].add(folder)

    origins = {piece: (piece.model, piece.named_by) for piece in pieces}
    for (folder, is_given), members in in_folder.items():
        names = {stems[piece] for piece in members}
        one_each = len(names) == len({piece.axis[0] for piece in members}) > 1
        numbered = one_each and len({(stems[p], p.axis[0]) for p in members}) == len(names)
        shared = any(len(homes[name]) > 1 for name in names)
        from_stems = all(names) and not numbered and not shared and (is_given or len(names) > 1)
        for piece in members:
            if from_stems or not folder:
                origins[piece] = stems[piece], "their files"
            else:
                origins[piece] = folder, "their folders"

    ships: dict[str, list[Piece]] = defaultdict(list)
    for piece, (name, _) in origins.items():
        if not name:
            raise EmdataError(
                f"{piece.place.path}: nothing names its ship. {how_to_state(ship='tug')}"
            )
        ships[canonical(name)].append(piece)
    sources = sorted({source for _, source in origins.values() if source})
    return ships, [f"Ships are named after {source}." for source in sources]


def _folder(place: Place) -> tuple[str, bool]:
    """The nearest folder name that could be a ship's, and whether it is the given one or above."""
    for depth, name in enumerate(place.names[1:], 1):
        if name.rest:
            return name.rest, depth >= len(place.inner)
    return "", True
