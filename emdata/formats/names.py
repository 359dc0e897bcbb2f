"""What one file or folder name says: a frequency, a polarization, angles, and perhaps a ship."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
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
_POL = r"(?:pol(?:ari[sz](?:ation|ed))?|极化|偏振)"
_POL_WORD = rf"(?:{_POL}|horizontal|vertical|inc(?:iden(?:t|ce))?|水平|垂直|入射)"
_POLARIZATION = re.compile(
    rf"{_START}(?:{_POL_WORD}[ _=-]*){{0,2}}"
    rf"(?:(?P<solver>[hv])p|(?P<channel>[hv][hv])|(?P<before>[hv])[ _-]?{_POL}"
    rf"|{_POL}[ _=-]*(?P<after>[hv])|(?P<word>horizontal|vertical|水平|垂直)[ _-]?{_POL})"
    rf"(?:[ _-]*{_POL_WORD}|[ _]*\({_POL_WORD}\))*{_END}"
    r"|^(?P<alone>h(?:orizontal)?|v(?:ertical)?)$",
    re.I,
)
# HP or VP with a word after it, or a number as in VP-8.
_LEAD = re.compile(rf"{_START}[hv]p(?:[ _.-]+[^\W\d_]|-\d)", re.I)
_AFTER_LEAD = re.compile(r"[ _.-]+[^\W\d_]|-\d+[ _,(\[]*$")
_LETTER = re.compile(r"(?:[_-]([HV])|_(h|v(?!_\d)))(?![^_ (\0-]|[_ -](?i:plane))")
_AXIS = r"theta|phi|az|azimuth|aspect|ang|angle|rot|rotation|el|elev|elevation"
_DEGREES = r"(?:[ _]?deg(?:rees?|s)?|°)"
_DECIMAL = r"\d+(?:[.p]\d+)?"
_TO = r"(?:-|~|[ _]?to[ _]?)"
_ANGLE_END = rf"(?:{_END}|(?=(?:{_AXIS})[-+]?\d))"
_ANGLE = re.compile(
    rf"(?:{_START}|(?<=\d)(?=(?:az|el|phi|theta)[-+]?\d)|(?<=\ddeg))(?P<name>{_AXIS})"
    # Among other hyphens, as in tug-az-30-VV, a hyphen need not be a minus sign.
    r"(?P<gap>-(?=-?[\d.p]+(?:deg)?-)|(?<=-az)-|(?<=-el)-|(?<=-phi)-|(?<=-theta)-|[ _]*=?[ _]*)"
    rf"(?:\([^)]*\)|[-+]?{_DECIMAL}{_DEGREES}?{_TO}-?{_DECIMAL}{_DEGREES}?{_END}"
    rf"|(?P<named>[-+]?\d+(?:[.p]\d+|,\d+(?![\d,]))?){_DEGREES}?{_ANGLE_END})"
    rf"|(?<![^ _(]){_DECIMAL}{_TO}{_DECIMAL}{_DEGREES}{_END}"
    rf"|(?P<bare>(?:(?<![^ _(-])-|{_START}){_DECIMAL}){_DEGREES}{_ANGLE_END}",
    re.I,
)
# Two whole numbers around an underscore, which may be a decimal point.
_FIRST = r"(?<![a-z\d.])(?<!\d,)"
_SPLIT_FREQUENCY = re.compile(
    rf"{_START}(?:{_AXIS})[ _=]*[-+]?\d+"
    rf"|(?P<lead>{_START}(?:(?-i:f)|f(?= ?=)|freq(?:uency)?)[ _=-]*)?(?(lead)|{_FIRST})"
    r"(?P<split>\d{1,3}_\d+(?=[ _]?[gt]hz)|\d{1,5}_(?:0\d*|\d\d?)(?=[ _]?[km]hz)"
    r"|\d{3,5}_\d{3}(?=[ _]?mhz)"
    rf"|(?(lead)\d+_\d+{_WHOLE}(?!{_DEGREES})|(?!)))(?P<tail>[ _]?[kmgt]hz)?",
    re.I,
)
_SPLIT_ANGLE = re.compile(
    rf"{_START}f(?:req|requency)?[ _=]+\d+|"
    rf"(?P<lead>(?<![a-z])(?P<name>{_AXIS})[ _=]*)?(?(lead)[-+]{{0,2}}|{_FIRST})"
    rf"(?P<split>\d{{1,3}}_\d+)(?:(?P<tail>{_DEGREES})|(?(lead)(?![.,]\d)|(?!))){_ANGLE_END}",
    re.I,
)
# The parts of a label in CST's result tree, and what a file manager adds to a copy.
_LABEL = re.compile(
    rf"\[(?:pw|\d+(?:\(\d+\))?)\]|\((?:\d+|total|broadband)\)"
    rf"|{_START}(?:far[ _]?fields?\d*|rcs|pw|monostatic|copy|abs){_END}",
    re.I,
)
_GENERIC = re.compile(
    r"(?:(?:cst|feko|hfss|ascii|txt|exports?|results?|outputs?|data|tables?|sweeps?|ff"
    r"|far[ _]?fields?|rcs|monostatic)[ _-]*)*",
    re.I,
)
_CUT, _MARK = "\0", "\1"


@dataclass(frozen=True)
class Split:
    """`text`, such as 9_5, is one number or two. The `pattern` reads it as one, the `fact`."""

    fact: str
    text: str
    pattern: str


@dataclass(frozen=True)
class Hyphen:
    """A hyphen after `word` and before an angle, which is `degrees` if it is a minus sign."""

    word: str
    angle: str
    degrees: float


@dataclass(frozen=True)
class Name:
    """`frequency` is in `unit`, if the name has one. `polarizations` holds spellings such as
    "HP", "V" or "HV". `rest` is what remains to name a ship, and may be empty; `generic` is then
    what remains with words such as "export". `angles` pairs "theta" or "phi" with degrees.

    The other fields are doubts. `embedded` says that the polarization comes before the rest, as
    in "HP Endeavour", and `lead` is such an HP or VP at the start of a file's rest. `letter` is the
    H of "tug_H", which stays in `rest`. `joined` is the name with its `splits` read as decimals.
    """

    frequency: Decimal | None = None
    unit: str | None = None
    polarizations: frozenset[str] = frozenset()
    rest: str = ""
    angles: tuple[tuple[str, float], ...] = ()
    generic: str = ""
    embedded: bool = False
    lead: str = ""
    letter: str = ""
    hyphens: tuple[Hyphen, ...] = ()
    splits: tuple[Split, ...] = ()
    joined: "Name | None" = None


@lru_cache(maxsize=4096)
def parse_name(name: str, is_file: bool = False, polarized: bool = True, led: bool = True) -> Name:
    """Take a name apart. A folder's name that holds no fact stays as it is.

    Unless `polarized`, what looks like a polarization is part of the rest. Unless `led`, so
    is the `lead`.
    """
    text = stem_of(name) if is_file else name
    parsed = _parse(text, is_file, polarized, led)
    if not re.search(r"\d_\d", text):
        return parsed
    splits = []
    for pattern in (_SPLIT_FREQUENCY, _SPLIT_ANGLE):
        for found in pattern.finditer(text):
            if found["split"]:
                splits.append(_split(found, is_file))
                point = found.start("split") + found["split"].index("_")
                text = f"{text[:point]}p{text[point + 1 :]}"
    if not splits:
        return parsed
    return replace(parsed, splits=tuple(splits), joined=_parse(text, is_file, polarized, led))


def parse_file_name(file: str, twins: Collection[str]) -> Name:
    """The HP of "HP Endeavour.txt" is part of the ship's name, unless the file is among `twins`."""
    name = parse_name(file, True)
    return parse_name(file, True, led=False) if name.lead and file not in twins else name


def twin_files(files: Iterable[str]) -> frozenset[str]:
    """The files' names whose ship comes after HP in some and after VP in others."""
    names = {file: parse_name(file, True) for file in set(files) if _LEAD.search(file)}
    after = [{name.rest for name in names.values() if name.lead == lead} for lead in ("HP", "VP")]
    both = set.intersection(*after)
    return frozenset(file for file, name in names.items() if name.rest in both)


def stem_of(file: str) -> str:
    """A file's name without its extension. The dot in "f=3.01" starts none."""
    return re.sub(r"\.[A-Za-z][A-Za-z\d]{0,4}$", "", file)


def _parse(whole: str, is_file: bool, polarized: bool, led: bool) -> Name:
    text = whole
    frequency = unit = None
    for pattern in [*_FREQUENCIES, _BARE_FREQUENCY] if is_file else _FREQUENCIES:
        if found := pattern.search(text):
            frequency = written_number(found["number"])
            unit = found.groupdict().get("unit")
            text = pattern.sub(_CUT, text)
            break
    tokens = list(_POLARIZATION.finditer(text)) if polarized else []
    angles, hyphens = _angles(text)
    text = _ANGLE.sub(_CUT, _POLARIZATION.sub(_MARK, text) if tokens else text)
    uncut = text
    if is_file:
        text = _LABEL.sub(_CUT, text)
    lead = tokens[0][0] if is_file and tokens and _leads(tokens[0], text) else ""
    if lead and not led:
        tokens, text = tokens[1:], text.replace(_MARK, lead, 1)
    letters = [] if tokens else _LETTER.findall(uncut)
    explicit = any(len(token[0]) > 2 for token in tokens)
    embedded = bool(tokens) and not explicit and bool(_remains(text.rpartition(_MARK)[2])[0])
    rest, generic = _remains(text) if text != whole else (text, text)
    rest = "" if _GENERIC.fullmatch(rest) else rest
    return Name(
        frequency,
        unit,
        frozenset(map(_spelling, tokens)),
        rest,
        angles,
        generic="" if rest else generic,
        embedded=embedded,
        lead=lead.upper(),
        letter="".join(letters[0]).upper() if len(letters) == 1 else "",
        hyphens=hyphens,
    )


def _leads(token: re.Match[str], text: str) -> bool:
    """Whether the first mark in `text` is a bare HP or VP at the very start of a ship's name."""
    before, after, *_ = text.split(_MARK)
    after = after.partition(_CUT)[0]
    bare = token["solver"] and len(token[0]) == 2
    return bool(
        bare and _AFTER_LEAD.match(after) and _remains(after)[0] and not _remains(before)[0]
    )


def _remains(text: str) -> tuple[str, str]:
    """What lies between the cuts, without generic words and with them."""
    text = re.sub(r"[(\[][\0 _,]*[)\]]", _CUT, text.replace(_MARK, _CUT))
    pieces = [word for piece in text.split(_CUT) if (word := piece.strip(" _,.-")).strip(")]")]
    return "_".join(piece for piece in pieces if not _GENERIC.fullmatch(piece)), "_".join(pieces)


def _split(found: re.Match[str], is_file: bool) -> Split:
    fact = field = "frequency"
    if found.re is _SPLIT_ANGLE:
        word = (found["name"] or "").lower()
        fact = cube_angle(word, 0)[0]
        field = "elevation" if word.startswith("el") else fact
    # As in tug-30deg, a hyphen between a word and a bare number is no minus sign.
    lead = found["lead"] or ("-" if re.search(r"[^\W_]-$", found.string[: found.start()]) else "")
    pattern = f"*{lead}{{{field}:_}}{found['tail'] or ''}*"
    return Split(fact, found["split"], pattern if is_file else f"{pattern}/**")


def written_number(text: str) -> Decimal:
    """A number in a name, where 3p5, 3,5 and 3_5 are 3.5."""
    return Decimal(re.sub("[,pP_]", ".", text))


def number_as_frequency(file: str) -> str:
    """The pattern that takes a number in a file's name for the frequency, as a sentence."""
    numbers = list(re.finditer(r"\d+([.,p]\d+)?", stem_of(file)))
    if not numbers:
        return ""
    number = max(numbers, key=lambda each: (bool(each[1]), len(each[0]), each.start()))
    pattern = f"{'*' * bool(number.start())}{{frequency}}{file[number.end() :]}"
    return f' If {number[0]} is the frequency, pass --pattern "{pattern}".'


def cube_angle(name: str, degrees: float) -> tuple[str, float]:
    """An angle that a name calls theta, elevation, azimuth or the like, as the cube's."""
    if name.lower().startswith("el"):
        return "theta", 90 - degrees
    return "theta" if name.lower() == "theta" else "phi", degrees


def _angles(text: str) -> tuple[tuple[tuple[str, float], ...], tuple[Hyphen, ...]]:
    """An angle with no name, as in 30deg, is a turntable's azimuth. One given twice is unknown."""
    found, hyphens = set(), []
    for each in _ANGLE.finditer(text):
        if number := each["named"] or each["bare"]:
            word, degrees = each["name"] or "", float(written_number(number))
            found.add(cube_angle(word, degrees))
            before = text[: each.start("named" if word else "bare") + number.startswith("-")]
            if degrees and re.search(r"[^\W_]-$", before):
                hyphens.append(Hyphen(word.lower(), *cube_angle(word, -abs(degrees))))
    names = [name for name, _ in found]
    return tuple(sorted(pair for pair in found if names.count(pair[0]) == 1)), tuple(hyphens)


def words_before_digits(names: Iterable[str]) -> set[str]:
    """The angles' words that a number follows at once, as in az30. A hyphen there is a sign."""
    return set(re.findall(rf"(?<![a-z])({_AXIS})\+?\d", "/".join(names).lower()))


def polarization_in(text: str) -> str | None:
    """The spelling, such as "HP", "V" or "HV", of text that is a polarization and no more."""
    found = _POLARIZATION.fullmatch(text.strip())
    return _spelling(found) if found else None


def without_polarization(name: str) -> tuple[str, str]:
    """A name without its one polarization or letter, and the incident V or H that this means."""
    if len(found := list(_POLARIZATION.finditer(name))) == 1:
        wave = incident_of(_spelling(found[0]))
    elif not found and len(found := list(_LETTER.finditer(name))) == 1:
        wave = found[0][0][-1].upper()
    else:
        return name, ""
    sides = name[: found[0].start()].rstrip("(["), name[found[0].end() :].lstrip(")]")
    return "_".join(filter(None, (side.strip(" _,.-") for side in sides))), wave


def twins_among(names: Iterable[str]) -> frozenset[str]:
    """The names that differ from another only in their polarization, as HP_tug and VP_tug do."""
    alike: dict[str, list[str]] = defaultdict(list)
    for name in set(names):
        rest, wave = without_polarization(name)
        if rest and wave:
            alike[rest].append(name)
    return frozenset(name for group in alike.values() if len(group) > 1 for name in group)


def parse_path(
    file: str, folders: Sequence[str], given: int, twins: Collection[str] = ()
) -> list[Name]:
    """A file's name, then its folders', of which the first `given` are the user's choice."""
    own = parse_file_name(file, twins)
    twinned = tuple(folder for folder in folders if folder in twins) if twins else ()
    return [own, *_parse_folders(tuple(folders), given, bool(own.polarizations), twinned)]


@lru_cache(maxsize=1024)
def _parse_folders(
    folders: tuple[str, ...], given: int, in_file: bool, twins: tuple[str, ...]
) -> list[Name]:
    """A polarization in a longer name is part of it, unless it has a twin, or it ends the name
    and no folder is only a polarization. Beside a clearer polarization, a folder H is a ship.
    """
    names = [parse_name(folder) for folder in folders]
    plain = any(
        name.polarizations and not name.rest and len(folder) > 1
        for folder, name in zip(folders[:given], names, strict=False)
    )
    for depth, (folder, name) in enumerate(zip(folders, names, strict=True)):
        if name.polarizations and name.rest and folder not in twins and (plain or name.embedded):
            names[depth] = parse_name(folder, polarized=False)
    clear = in_file or any(
        name.polarizations and len(folder) > 1 and (depth < given or not name.rest)
        for depth, (folder, name) in enumerate(zip(folders, names, strict=True))
    )
    for depth, folder in enumerate(folders):
        if clear and len(folder) == 1:
            names[depth] = Name(rest=folder)
        elif names[depth].letter and folder not in twins:
            names[depth] = replace(names[depth], letter="")
    return names


def incident_of(spelling: str) -> str:
    """V or H, from a spelling such as "HP", "V" or "HV"."""
    return spelling.removesuffix("P")[-1]


def _spelling(found: re.Match[str]) -> str:
    letters = found[found.lastgroup or 0].upper()
    letter = {"水": "H", "垂": "V"}.get(letters[0], letters[0])
    return {"solver": letters + "P", "channel": letters}.get(found.lastgroup or "", letter)
