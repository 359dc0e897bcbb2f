"""What one file or folder name says: a frequency, a polarization, angles, and perhaps a ship."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache

_START, _END = r"(?<![a-z\d])", r"(?![a-z\d])"
_NUMBER = r"(?P<number>\d+(?:[.,p]\d+)?(?:e[-+]?\d{1,2})?)"
_UNIT = r"[ _]?(?P<unit>[kmgt]?hz)(?![a-z])"
_WHOLE = r"(?![a-z\d]|[.,]\d)"
# The most explicit spelling first. A bare "f3" must be lower case: F100 is a frigate.
_FREQUENCIES = [
    re.compile(pattern, re.I)
    for pattern in (
        rf"(?<![a-z])(?:f|freq|frequency)[ _]*=[ _]*{_NUMBER}(?:{_UNIT}|{_WHOLE})",
        rf"(?:{_START}f(?:req|requency)?[ _]?)?(?<![\d.]){_NUMBER}{_UNIT}",
        rf"{_START}freq(?:uency)?[ _-]?{_NUMBER}{_WHOLE}",
    )
]
_BARE_FREQUENCY = re.compile(rf"{_START}(?-i:f)[ _]?{_NUMBER}{_WHOLE}", re.I)
_POLARIZATION = re.compile(
    rf"{_START}(?:(?P<solver>[hv])p|(?P<channel>[hv][hv])|(?P<before>[hv])[ _-]?pol"
    rf"|pol(?:ari[sz]ation)?[ _=-]*(?P<after>[hv])){_END}"
    r"|^(?P<alone>h(?:orizontal)?|v(?:ertical)?)$",
    re.I,
)
_ANGLE = re.compile(
    rf"{_START}(?P<name>theta|phi|az|azimuth|aspect|angle|el|elev|elevation)"
    # Among other hyphens, as in tug-az-30-VV, a hyphen is no minus sign.
    r"(?:-(?=-?[\d.p]+(?:deg)?-)|(?<=-az)-|(?<=-el)-|(?<=-phi)-|(?<=-theta)-|[ _]*=?[ _]*)"
    rf"(?:\([^)]*\)|(?P<named>[-+]?\d+(?:[.p]\d+|,\d+(?![\d,]))?)(?: ?deg|°)?{_END})"
    rf"|(?:(?<![^ _(])-|{_START})(?P<bare>\d+(?:[.p]\d+)?)(?:deg|°){_END}",
    re.I,
)
# The parts of a label in CST's result tree, and what a file manager adds to a copy.
_LABEL = re.compile(
    rf"\[(?:pw|\d+(?:\(\d+\))?)\]|\((?:\d+|total|broadband)\)"
    rf"|{_START}(?:far[ _]?fields?\d*|rcs|pw|monostatic|copy){_END}",
    re.I,
)
_GENERIC = re.compile(
    r"(?:(?:cst|feko|hfss|ascii|txt|exports?|results?|outputs?|data|tables?|sweeps?|ff"
    r"|far[ _]?fields?|rcs|monostatic)[ _-]*)*",
    re.I,
)
_CUT = "\0"


@dataclass(frozen=True)
class Name:
    """`frequency` is in `unit`, if the name has one. `polarizations` holds spellings such as
    "HP", "V" or "HV". `rest` is what remains to name a ship, and may be empty. `angles` pairs
    "theta" or "phi" with degrees.
    """

    frequency: Decimal | None = None
    unit: str | None = None
    polarizations: frozenset[str] = frozenset()
    rest: str = ""
    angles: tuple[tuple[str, float], ...] = ()


@lru_cache(maxsize=4096)
def parse_name(name: str, is_file: bool = False) -> Name:
    """Take a name apart. A folder's name that holds no fact stays as it is."""
    # The dot in "f=3.01" starts no extension.
    text = re.sub(r"\.[A-Za-z][A-Za-z\d]{0,4}$", "", name) if is_file else name
    whole = text
    frequency = unit = None
    for pattern in [*_FREQUENCIES, _BARE_FREQUENCY] if is_file else _FREQUENCIES:
        if found := pattern.search(text):
            frequency = written_number(found["number"])
            unit = found.groupdict().get("unit")
            text = pattern.sub(_CUT, text)
            break
    polarizations = frozenset(map(_spelling, _POLARIZATION.finditer(text)))
    angles = _angles(text)
    text = _ANGLE.sub(_CUT, _POLARIZATION.sub(_CUT, text))
    if is_file:
        text = _LABEL.sub(_CUT, text)
    if text != whole:
        text = re.sub(r"[(\[][\0 _,]*[)\]]", _CUT, text)
        pieces = (piece.strip(" _,.-") for piece in text.split(_CUT))
        text = "_".join(piece for piece in pieces if not _GENERIC.fullmatch(piece))
    return Name(frequency, unit, polarizations, "" if _GENERIC.fullmatch(text) else text, angles)


def written_number(text: str) -> Decimal:
    """A number in a name, where 3p5 and 3,5 are 3.5."""
    return Decimal(re.sub("[,pP]", ".", text))


def cube_angle(name: str, degrees: float) -> tuple[str, float]:
    """An angle that a name calls theta, elevation, azimuth or the like, as the cube's."""
    if name.lower().startswith("el"):
        return "theta", 90 - degrees
    return "theta" if name.lower() == "theta" else "phi", degrees


def _angles(text: str) -> tuple[tuple[str, float], ...]:
    """An angle with no name, as in 30deg, is a turntable's azimuth. One given twice is unknown."""
    found = {
        cube_angle(
            each["name"] or "", float(written_number(each["named"] or each[0].rstrip("degDEG°")))
        )
        for each in _ANGLE.finditer(text)
        if each["named"] or each["bare"]
    }
    names = [name for name, _ in found]
    return tuple(sorted(pair for pair in found if names.count(pair[0]) == 1))


def polarization_in(text: str) -> str | None:
    """The spelling, such as "HP", "V" or "HV", of text that is a polarization and no more."""
    found = _POLARIZATION.fullmatch(text.strip())
    return _spelling(found) if found else None


def parse_path(file: str, folders: Sequence[str]) -> list[Name]:
    """A file's name, then its folders'. Beside a clearer polarization, a folder H is a ship."""
    raw = [file, *folders]
    names = [parse_name(file, True), *map(parse_name, folders)]
    if any(name.polarizations and len(text) > 1 for text, name in zip(raw, names, strict=True)):
        for depth, text in enumerate(raw):
            if len(text) == 1:
                names[depth] = Name(rest=text)
    return names


def _spelling(found: re.Match[str]) -> str:
    letters = found[found.lastgroup or 0].upper()
    return {"solver": letters + "P", "channel": letters}.get(found.lastgroup or "", letters[0])
