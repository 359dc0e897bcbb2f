"""Path patterns, such as `{ship}/az{phi}_{polarization}.s1p`, which say what a path means."""

import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from emdata.errors import EmdataError
from emdata.formats.names import Name, cube_angle, polarization_in, written_number

_NUMBER = r"\d+(?:[.,p]\d+)?"
_SPLIT_NUMBER = r"\d+(?:[.,p_]\d+)?"
_FIELDS = {
    "ship": r"[^/]+?",
    "label": r"[^/]+?",
    "polarization": r"[hv][hvp]?|horizontal|vertical",
    "frequency": rf"{_NUMBER}(?:e\+?\d\d?)?(?: ?[kmgt]?hz)?",
    **dict.fromkeys(("theta", "phi", "azimuth", "elevation"), rf"[-+m]?{_NUMBER}"),
}
_WILDCARDS = {"**/": "(?:[^/]+/)*", "**": ".*", "*": "[^/]*?", "?": "[^/]"}


@dataclass(frozen=True)
class Match:
    """What a pattern found in a path."""

    name: Name
    ship: str | None
    label: str | None


@lru_cache(maxsize=64)
def compiled(pattern: str, underscores: bool = False) -> re.Pattern[str]:
    """A pattern fits the end of a path, in any letter case. Brackets stand for themselves.

    An underscore is a decimal point in a field such as {phi:_}, and with `underscores` in all.
    """
    pieces, seen = [], set()
    text = pattern.replace("\\", "/").removeprefix("./")
    for piece in re.split(r"(\{[^{}]*\}|\*\*/|\*\*|\*|\?)", text):
        if not piece.startswith("{"):
            pieces.append(_WILDCARDS.get(piece) or re.escape(piece))
        elif (field := piece[1:-1].strip().lower().removesuffix(":_")) not in _FIELDS:
            raise EmdataError(
                f"The pattern {pattern!r} has the field {piece}. Use * for any text, or "
                f"{', '.join(f'{{{name}}}' for name in _FIELDS)}."
            )
        else:
            fits = _FIELDS[field]
            if underscores or ":_" in piece:
                fits = fits.replace(_NUMBER, _SPLIT_NUMBER)
            pieces.append(f"(?P={field})" if field in seen else f"(?P<{field}>{fits})")
            seen.add(field)
    return re.compile(rf"(?:^|/){''.join(pieces)}$", re.I)


def match(pattern: str, path: Path) -> Match | None:
    """What `pattern` finds in `path`, or None if it does not fit."""
    text = path.as_posix()
    if not (found := compiled(pattern).search(text) or compiled(pattern, True).search(text)):
        return None
    fields = found.groupdict()
    frequency = unit = None
    if "frequency" in fields:
        # The unit may be the pattern's own text, as in {frequency}MHz.
        number = re.sub(r"(?i) ?[kmgt]?hz", "", fields["frequency"])
        named = re.match(r"(?i)[ _]?([kmgt]?hz)", text[found.start("frequency") + len(number) :])
        frequency, unit = written_number(number), named[1] if named else None
    angles = tuple(
        cube_angle(name, float(written_number(fields[name].lower().replace("m", "-"))))
        for name in ("theta", "phi", "azimuth", "elevation")
        if name in fields
    )
    spellings = frozenset(filter(None, [polarization_in(fields.get("polarization", ""))]))
    name = Name(frequency, unit, spellings, angles=angles)
    return Match(name, fields.get("ship"), fields.get("label"))
