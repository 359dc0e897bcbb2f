"""What a heading says: `f[GHz]`, `Freq (MHz)`, `azimuth_deg`, `RCS(dBsm)`, `Re(VV)`, `VV.im`.

A heading is understood only if every word in it is known, so `RCS_error` is never an RCS.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from emdata.formats.facts import Facts
from emdata.wording import some

_DIRECTIONS = ("theta", "phi", "azimuth", "elevation")
ANGLES = (*_DIRECTIONS, *(f"incident_{name}" for name in _DIRECTIONS))
TEXTS = ("ship", "label", "polarization")
VALUE, SKIP = "value", "skip"

_SPELLINGS = {
    "frequency": "f freq freqs frequency frequencies",
    "theta": "theta thetas",
    "phi": "phi phis",
    "azimuth": "az azi azim azimuth azimuths aspect",
    "elevation": "el elev elevation elevations grazing depression",
    "range": "range ranges",
    "ship": "ship ships target vessel",
    "label": "label labels class",
    "polarization": "pol polarization polarisation polarizations channel",
    "incident": "inc incident incidence iwave tx transmit transmitter 0",
    "angle": "ang cang angle angles",
    "re": "re real",
    "im": "im imag imaginary",
    "magnitude": "abs mag magnitude amp amplitude",
    "phase": "phase pha arg",
    "rcs": "rcs sigma",
    "field": "e es field",
    "complex": "complex scattering",
    "deg": "deg degs degree degrees",
    "rad": "rad rads radian radians",
    "db": "db",
    "dbsm": "dbsm dbm2",
    "m2": "m2 sm sqm",
    "": "part in value name monostatic obs rx scat scattered linear lin",
}
_WORDS = {word: meaning for meaning, words in _SPELLINGS.items() for word in words.split()}
_FREQUENCY_UNITS = ("hz", "khz", "mhz", "ghz", "thz")
_CHANNELS = {"hh": "HH", "hv": "HV", "vh": "VH", "vv": "VV", "total": "total"}
_CHANNELS |= {"theta": "V", "phi": "H", "v": "V", "h": "H"}
_WORDS |= {word: word for word in (*_FREQUENCY_UNITS, *_CHANNELS, "i", "q", "s", "db10", "db20")}
_UNITS = (*_FREQUENCY_UNITS, "deg", "rad", "dbsm", "db", "m2")
_COORDINATES = ("frequency", "range", *_DIRECTIONS, *TEXTS)
_SYMBOLS = str.maketrans({"θ": "theta", "φ": "phi", "σ": "sigma", "°": "deg", "μ": "u", "^": ""})
_LENGTH_OR_VOLTS = re.compile(r"\[\s*(v)\s*\]$|(?:[(\[/_]\s*)(m|meters?|metres?|[mu]v)\s*[)\]]?$")


@dataclass(frozen=True)
class Column:
    """The meaning of a column or an array. `role` is None if it is not understood.

    A value's `channel` is a pair such as "HV", a received "V" or "H", "total", or empty. Its
    `part` is re, im, magnitude, phase or empty, and its `quantity` rcs, field, amplitude or empty.
    """

    heading: str
    role: str | None = None
    unit: str = ""
    channel: str = ""
    part: str = ""
    quantity: str = ""


@lru_cache(maxsize=4096)
def parse_heading(heading: str) -> Column:
    text = heading.strip().lower().translate(_SYMBOLS)
    if text in ("", "_", "-", "skip", "ignore", "index", "unnamed: 0"):
        return Column(heading, SKIP)
    text = re.sub(r"\(\s*re(?=theta|phi|total)", "(e", text)  # HFSS calls the far field rE
    text = re.sub(r"^(.*\be.*)\(\s*v\s*\)$", r"\1[v]", text)
    unit = ""
    if found := _LENGTH_OR_VOLTS.search(text):
        unit, text = found[1] or found[2], text[: found.start()]
        unit = "m" if unit.startswith("met") else unit
    pieces = [_words(run) for run in re.findall(r"[^\W_]+", text)]
    words = {word for piece in pieces for word in piece or () if word}
    units = [name for name in _UNITS if name in words]
    if units == ["db", "m2"] or units == ["dbsm", "db"]:
        units = ["dbsm"]
    unknown = Column(heading, None, unit or "".join(units[:1]))
    if None in pieces or len(units) > 1 or (units and unit):
        return unknown
    words -= set(_UNITS)
    return _coordinate(unknown, words) or _value(unknown, words) or unknown


@lru_cache(maxsize=4096)
def _words(run: str) -> tuple[str, ...] | None:
    """The meanings of the known words that `run` consists of, as in "rcsvv"."""
    if not run:
        return ()
    for length in range(len(run) if len(run) <= 48 else 0, 0, -1):
        if run[:length] in _WORDS and (rest := _words(run[length:])) is not None:
            return (_WORDS[run[:length]], *rest)
    return None


def _coordinate(column: Column, words: set[str]) -> Column | None:
    roles = [role for role in _COORDINATES if role in words]
    if not words and column.unit in _FREQUENCY_UNITS:
        return replace(column, role="frequency")
    if len(roles) != 1:
        return None
    role, rest = roles[0], words - set(roles)
    if role in ANGLES:
        rest -= {"angle", "s"}
        if rest in ({"i"}, {"incident"}):
            role, rest = f"incident_{role}", set()
    units = {"frequency": _FREQUENCY_UNITS, "range": ("m",)}.get(role, ("deg", "rad"))
    return None if rest or column.unit not in ("", *units) else replace(column, role=role)


def _value(column: Column, words: set[str]) -> Column | None:
    channels = words & set(_CHANNELS)
    unit, rest = column.unit, words - channels
    if "angle" in rest and words != {"angle"}:
        rest = rest - {"angle"} | {"phase"}
    rest = {{"i": "re", "q": "im"}.get(word, word) for word in rest}
    parts = rest & {"re", "im", "magnitude", "phase"}
    known = {"rcs", "field", "complex", "s", "db10", "db20", *parts}
    if len(channels) > 1 or len(parts) > 1 or rest - known or unit in _FREQUENCY_UNITS:
        return None
    if not words and unit not in ("dbsm", "m2"):
        return None
    part = "".join(parts) or "phase" * (unit in ("deg", "rad"))
    quantity = "amplitude" * bool(rest & {"complex", "s"})
    quantity = quantity or "rcs" * ("rcs" in rest or unit in ("dbsm", "m2"))
    quantity = quantity or "field" * ("field" in rest or unit.endswith("v"))
    if decibels := rest & {"db10", "db20"}:
        if decibels != {"db10" if quantity == "rcs" else "db20"}:
            return None
        unit = "db"
    wrong = {"phase": ("db", "dbsm", "m2", "m"), "magnitude": ("deg", "rad")}
    if part and unit in wrong.get(part, ("deg", "rad", "db", "dbsm", "m2")):
        return None
    return Column(
        column.heading, VALUE, unit, "".join(_CHANNELS[c] for c in channels), part, quantity
    )


def stated_column(name: str, heading: str, facts: Facts) -> Column:
    """The column that the user calls `name`, in the unit of its `heading` unless `name` has one."""
    column = parse_heading(name)
    if column.role is None:
        raise facts.error(
            f"{name!r} is not a name for data. Use frequency, theta, phi, azimuth, elevation, "
            "ship, label, polarization, a value such as VV.re, VV.im, VV.dbsm or VV.phase, or _ "
            "to skip. A unit may follow, as in frequency[GHz]."
        )
    if not column.unit and (unit := parse_heading(heading).unit):
        with_unit = parse_heading(f"{name}[{unit}]")
        column = with_unit if with_unit.role == column.role else column
    return replace(column, heading=heading or name)


def find_name(wanted: str, names: Sequence[str], kind: str, facts: Facts) -> int:
    """Where `wanted` stands among the names of a file's columns, variables or parameters."""
    for spell in (str, _plain, lambda name: _plain(re.sub(r"\[.*\]\s*$", "", name))):
        found = [index for index, name in enumerate(names) if spell(name) == spell(wanted)]
        if len(found) == 1:
            return found[0]
    shown = some(names, 12) or "none"
    raise facts.error(f"it has no single {kind} {wanted!r}. Its {kind}s are {shown}.")


def _plain(name: str) -> str:
    return re.sub(r"\s", "", name.casefold()).replace("/", ".").strip(".")


def mapped(names: Sequence[str], kind: str, facts: Facts) -> dict[int, Column]:
    """The meanings that --map gives, by position in `names`."""
    stated: Mapping[str, str] = facts.stated("map")
    columns: dict[int, Column] = {}
    for meaning, name in stated.items():
        index = find_name(name, names, kind, facts)
        column = stated_column(meaning, names[index], facts)
        # A ship is its own class anyway, so one column may be named as both.
        if index not in columns or column.role == "ship":
            columns[index] = column
    return columns


def cube_role(role: str | None) -> str | None:
    """The cube's coordinate that a column gives."""
    return role and role.replace("azimuth", "phi").replace("elevation", "theta")
