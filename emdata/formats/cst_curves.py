"""CST's 1D results and probes, in the older layout and the newer one with `#Parameters`.

Each curve is one part (magnitude, phase, real or imaginary) of one run's sweep. The parts are
put together after all files are read, since they are often exported apart.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from emdata.formats.base import EXPORT_AGAIN, File, Reading, Sweep
from emdata.formats.facts import Facts
from emdata.formats.parsing.columns import (
    ANGLES,
    TEXTS,
    VALUE,
    Column,
    cube_role,
    mapped,
    parse_heading,
)
from emdata.formats.parsing.rows import sweeps_from_columns
from emdata.formats.text import TEXT, Lines, split_lines
from emdata.units import SPEED_OF_LIGHT
from emdata.wording import some

NAME = "CST 1D result"
_SIGN = re.compile(
    r'(?im)^"?#parameters\s*=|^#"[^"\n]*"[ \t,;]+"[^"\n]*\[(?:magn|phase|re|im)'
    r"|[ \t,;]\S[^\n]{0,200}/(?:abs|arg|phase|real|imag\w*)(?:,\w+)?[ \t\"]*\r?$"
)
_PART = re.compile(
    r"(?i)\s*(?:\[(?P<new>(?:magn|phase|re|im|abs)[^\]]*)\]|/(?P<old>(?:abs|arg|phase|re|im)[\w,]*))$"
)
_PARTS = {
    "ma": "magnitude",
    "ab": "magnitude",
    "ph": "phase",
    "ar": "phase",
    "re": "re",
    "im": "im",
}
_NETWORK = re.compile(r"(?i)[szyf]\d+(?:\(\d+\))?,\d|s[xyz]m(?:ax|in)|vswr")
_PROBE = re.compile(
    r"(?i)\((?P<frame>cartesian|spherical)\)\s*\((?P<place>[^()]*)\)\s*\((?P<component>\w+)\)"
)
_COMPONENTS = {"theta": "V", "phi": "H", "abs": "total"}


@dataclass(frozen=True, eq=False)
class Curve:
    """One curve as printed. `line` is that of its headings, counted from one."""

    parameters: Mapping[str, str]
    x_heading: str
    label: str
    x: np.ndarray
    y: np.ndarray
    line: int


def recognizes(file: File) -> bool:
    return file.mentions('#"', "#param", "/abs", "/arg", "/phase", "/real", "/imag") and bool(
        _SIGN.search(file.head[:4000])
    )


def read(file: File, facts: Facts) -> Reading:
    curves = parse(file)
    columns = [_column(file, curve) for curve in curves]
    # [Magnitude] can hold dB without saying so.
    unnamed = [each for each in columns if each.part == "magnitude" and not each.unit]
    if unnamed and not facts.options.scale:
        raise facts.lacking(
            f"{unnamed[0].heading!r} does not say whether it is in dB or linear.", scale="db"
        )
    pairs = list(zip(curves, columns, strict=True))
    _check_runs(file, pairs, facts)
    sweeps = [sweep for run in _runs(pairs) for sweep in _sweeps(file, run, facts)]
    if not sweeps:
        raise file.error("it holds no channel that --polarization asks for. Leave the option out.")
    return Reading((file.digest(),), tuple(sweeps))


def parse(file: File) -> list[Curve]:
    lines = split_lines(file)
    offsets = np.concatenate([[0], np.cumsum(np.maximum(lines.counts, 0))])
    heads = list(_heads(lines))
    if not heads:
        raise file.error(f"has no curve, so it is cut short. {EXPORT_AGAIN}")
    curves = []
    ends = [start for start, _, _ in heads[1:]] + [lines.counts.size]
    for (start, parameters, headings), end in zip(heads, ends, strict=True):
        at = np.flatnonzero(lines.counts[start:end] > 0) + start
        if not at.size:
            raise lines.error(start, f"this curve has no rows, so it is cut short. {EXPORT_AGAIN}")
        if (wrong := lines.counts[at] != len(headings)).any():
            raise lines.not_a_row(at[wrong][0])
        x, *ys = lines.numbers[offsets[start] : offsets[end]].reshape(at.size, -1).T
        for label, y in zip(headings[1:], ys, strict=True):
            curves.append(Curve(parameters, headings[0], label, x, y, start + 1))
    lines.check_last_number(at)
    return curves


def _heads(lines: Lines) -> Iterator[tuple[int, dict[str, str], list[str]]]:
    """The line, the parameters and the headings of each block of curves."""
    parameters: dict[str, str] = {}
    begun, pending = False, None
    for index in np.flatnonzero(lines.counts == TEXT).tolist():
        text = lines.line(index)
        if found := re.match(r'(?i)"?#parameters\s*=\s*\{(.*)\}[\s",;]*$', text):
            pairs = (pair.partition("=") for pair in found[1].split(";"))
            parameters = {name.strip(): value.strip() for name, _, value in pairs if value}
            pending = index
        elif len(headings := _headings(text)) > 1 and all(map(_PART.search, headings[1:])):
            if not begun and (lines.counts[:index] > 1).any():
                raise lines.error(
                    index, f"the rows above this line have no headings. {EXPORT_AGAIN}"
                )
            yield index, parameters, headings
            begun, pending, parameters = True, None, {}
        elif (begun or text.startswith("#P")) and not re.fullmatch(r'["#\s]*-+["\s,;]*', text):
            raise lines.not_a_row(index)
    if pending is not None:
        raise lines.error(pending, f"these parameters have no curve. {EXPORT_AGAIN}")


def _headings(text: str) -> list[str]:
    if text.startswith('"#""'):  # as a spreadsheet saves it again
        text = text[1:].replace('"""', '"', 1).replace('""', '"', 1)
    quoted = re.findall(r'"([^"]+)"', text)
    if len(quoted) > 1:
        return quoted
    cells = re.split(r'\s*[\t;]\s*|(?<=\S)\s{2,}|(?<=[zZ"]),', text.lstrip("#"))
    return [cell.strip('"') for cell in cells if cell]


def _column(file: File, curve: Curve) -> Column:
    """What a curve's label says of its values."""
    if _NETWORK.match(curve.label):
        raise file.error(
            f"this CST 1D result holds {curve.label!r}: S-parameters of ports or of a unit cell, "
            "not monostatic scattering. Leave it out with --exclude.",
            curve.line,
        )
    found = _PART.search(curve.label)
    assert found
    suffix, name = (found["new"] or found["old"]).lower(), curve.label[: found.start()]
    part, probe = _PARTS[suffix[:2]], _PROBE.search(name)
    if re.search(r"\[\d+(?:\(\d+\))?\]|(?i:gain|directivity)", name):
        raise file.error(
            f"{curve.label!r} is an antenna's result, not monostatic scattering. Leave it out with "
            "--exclude.",
            curve.line,
        )
    words = [word.lower() for word in re.findall(r"[A-Za-z]+", name)]
    quantity = "rcs" if "rcs" in words else "field" if {"e", "field"} & set(words) else ""
    if "h" in words[:1] or (probe and "farfield" not in words and quantity != "rcs"):
        raise file.error(f"{curve.label!r} is no far electric field. Use an RCS probe.", curve.line)
    named = (
        [probe["component"].lower()]
        if probe
        else re.findall(r"\((theta|phi|abs)\s*\)", name.lower())
    )
    if named and named[-1] not in _COMPONENTS:
        raise file.error(
            f"{curve.label!r} is a Cartesian component. Export a spherical probe's Theta and Phi.",
            curve.line,
        )
    pairs = [word.upper() for word in words if re.fullmatch("[hv]{2}", word)]
    channel = pairs[0] if pairs else _COMPONENTS[named[-1]] if named else ""
    unit = ""
    if part == "phase":
        unit = "rad" if "rad" in suffix else "deg"
    elif part == "magnitude" and "db" in suffix:
        unit = "db"
    elif part == "magnitude" and re.search(r"linear|m\^?2|v/m", suffix):
        unit = "m2" if quantity == "rcs" or "2" in suffix else "m"
    return Column(curve.label, VALUE, unit, channel, part, quantity)


def _runs(curves: list[tuple[Curve, Column]]) -> list[list[tuple[Curve, Column]]]:
    """The curves of one label and part, whatever their run: they are read as one long table."""
    groups = defaultdict(list)
    for curve, column in curves:
        key = _name(curve), curve.x_heading, tuple(curve.parameters), column.part, column.unit
        groups[key].append((curve, column))
    return list(groups.values())


def _name(curve: Curve) -> str:
    """A label without the run's number and the part's name."""
    return re.sub(r"\s*\(\d+\)\s*$", "", _PART.sub("", curve.label))


def _sweeps(file: File, group: list[tuple[Curve, Column]], facts: Facts) -> list[Sweep]:
    (curve, column), curves = group[0], [curve for curve, _ in group]
    sizes = [each.x.size for each in curves]
    count = sum(sizes)
    if column.channel == "total" and column.part != "magnitude":
        raise file.error(f"{curve.label!r} has no usable phase. Export Theta and Phi.", curve.line)
    if len(column.channel) == 1 and not any(name[0] == column.channel for name in facts.channels()):
        return []
    names = list(curve.parameters)
    stated = mapped([*names, curve.x_heading], "parameter", facts)
    x = stated.pop(len(names), None) or parse_heading(curve.x_heading)
    if x.role not in ("frequency", *ANGLES):
        raise facts.lacking(
            f"its curves run over {curve.x_heading!r}, which is no known frequency or angle.",
            map={"phi": curve.x_heading},
        )
    data = [(x, np.concatenate([each.x for each in curves]))]
    data.append((column, np.concatenate([each.y for each in curves])))
    for at, meaning in stated.items():
        values = [_parameter(meaning, each.parameters[names[at]], facts) for each in curves]
        kind = object if meaning.role in TEXTS else float
        data.append((meaning, np.repeat(np.array(values, kind), sizes)))
    given = {cube_role(each.role) for each, _ in data}
    observed = None
    if probe := _PROBE.search(curve.label):
        observed = (
            "this is a CST probe, which is bistatic unless it faces the source, and the file does "
            "not say where that is."
        )
        for name, angle in _probe_direction(probe).items():
            if name not in given:
                data.append((Column(name, name, "deg"), np.full(count, angle)))
        if column.quantity == "rcs" and column.part != "magnitude":
            _check_complex_rcs(column, facts)
    elif not (facts.options.monostatic or "monostatic" in curve.label.lower()):
        raise facts.lacking(
            f"this CST 1D result does not say that {curve.label!r} is monostatic scattering. If it "
            "is, state that.",
            monostatic=True,
        )
    run = repr((_name(curve), sorted(repr(each.parameters) for each in curves)))
    sweeps = sweeps_from_columns(file, facts, data, observed)
    if probe and column.quantity == "field":
        sweeps = [_at_origin(sweep, facts) for sweep in sweeps]
    return [replace(sweep, run=run) for sweep in sweeps]


def _parameter(column: Column, value: str, facts: Facts) -> str | float:
    if column.role in TEXTS:
        return value
    try:
        number = float(value.replace(",", "."))
    except ValueError:
        number = np.nan
    if not np.isfinite(number):
        raise facts.error(f"the parameter {column.heading} is {value!r}, which is not a number.")
    return number


def _probe_direction(probe: re.Match[str]) -> dict[str, float]:
    try:
        first, second, third = map(float, re.split(r"[\s;]+", probe["place"].strip()))
    except ValueError:
        return {}  # a place given by parameters
    if probe["frame"].lower() == "spherical":
        return {"theta": first, "phi": second}
    theta, phi = np.degrees([np.arctan2(np.hypot(first, second), third), np.arctan2(second, first)])
    return {"theta": round(theta, 9), "phi": round(phi, 9) % 360}


def _check_complex_rcs(column: Column, facts: Facts) -> None:
    facts.assume("An RCS probe's phase is kept as printed, so range 0 may not be the origin.")
    if column.part != "phase" and facts.stated("scale") not in ("amplitude", "linear"):
        raise facts.lacking(
            "CST does not say whether a complex RCS probe holds σ or its square root. Export "
            "magnitude and phase or, if it is the square root, state that.",
            scale="amplitude",
        )


def _at_origin(sweep: Sweep, facts: Facts) -> Sweep:
    """A far-field probe holds E at its own distance r. The far field is r·E·exp(+jkr)."""
    if not (metres := facts.stated("distance")):
        raise facts.lacking(
            "a field probe's distance is in the project's unit, which the file omits. State it in "
            "metres.",
            distance=1000,
        )
    if sweep.variable == "rcs":
        return replace(sweep, values=sweep.values + np.float32(20 * np.log10(metres)))
    factor = np.exp(2j * np.pi * sweep.axis * metres / SPEED_OF_LIGHT)[:, None, None]
    factor *= 1 if sweep.variable == "phase" else metres
    return replace(sweep, values=(sweep.values * factor).astype(np.complex64))


def _check_runs(file: File, curves: list[tuple[Curve, Column]], facts: Facts) -> None:
    """Runs must differ in a parameter that --map names, or they would pass for one look."""
    used = {name.casefold() for name in facts.options.map.values()}
    seen: dict[tuple, Curve] = {}
    for curve, column in curves:
        place = _PROBE.search(curve.label)
        named = [value for name, value in curve.parameters.items() if name.casefold() in used]
        other = seen.setdefault(
            (column.channel, column.part, place and place["place"], *named), curve
        )
        if other is curve or (
            other.parameters == curve.parameters and np.array_equal(other.y, curve.y)
        ):
            continue
        differing = [n for n, value in curve.parameters.items() if other.parameters.get(n) != value]
        if not differing:
            raise file.error(
                f"this curve and that of line {other.line} have the same angles, and no parameter "
                "tells them apart. Export them with their parameters, or one a file.",
                curve.line,
            )
        raise facts.lacking(
            f"its runs differ in {some(differing)}. Say which parameter is phi, theta or ship.",
            map={"phi": differing[0]},
        )
