"""An HFSS report saved as CSV: long, or wide with `- Freq='10GHz' IWavePhi='0deg'` in headings."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from emdata.formats.base import EXPORT_AGAIN, File, Reading
from emdata.formats.facts import Facts
from emdata.formats.parsing.columns import VALUE, Column, parse_heading
from emdata.formats.parsing.frames import frame
from emdata.formats.parsing.rows import sweeps_from_columns
from emdata.formats.parsing.signals import Data
from emdata.formats.table import read_columns
from emdata.units import FREQUENCY_UNITS

NAME = "HFSS report"
_HEADING = re.compile(
    r"(?i)iwave(?:theta|phi)\s*[\[=]|\(re(?:theta|phi|total)\)\s*\[|staticrcs\w*\)?\s*\["
    r"|rcs(?:theta|phi|total)\)? \[\]"
)
_VARIATION = re.compile(r"([$\w]+)\s*=\s*'([^']*)'")
_QUANTITY = re.compile(r"([-+]?[\d.]*\d\.?(?:e[-+]?\d+)?)\s*([a-z]*)", re.I)


def recognizes(file: File) -> bool:
    return file.mentions("iwave", "(re", "staticrcs", "[]") and bool(
        _HEADING.search(file.head[:2000])
    )


def read(file: File, facts: Facts) -> Reading:
    data = _long(read_columns(frame(file, _parse), facts, _parse), facts)
    values = [column.heading.lower() for column, _ in data if column.role == VALUE]
    observed = None
    if not all("monostatic" in heading for heading in values):
        observed = "this HFSS report holds a far field: an antenna pattern or a bistatic field."
    elif any(column.role in ("incident_theta", "incident_phi") for column, _ in data):
        # Observation angles may be listed, and do not enter a monostatic quantity.
        data = [each for each in data if each[0].role not in ("theta", "phi")]
    return Reading((file.digest(),), tuple(sweeps_from_columns(file, facts, data, observed)))


@lru_cache(maxsize=4096)
def _parse(heading: str) -> Column:
    column = parse_heading(re.split(r"\s+-\s+", heading)[0])
    return replace(column, heading=heading)


def _long(data: Sequence[Data], facts: Facts) -> list[Data]:
    """`data` with the variations in its headings as columns, and the rows repeated for each."""
    traces: dict[Column, dict[tuple[tuple[str, str], ...], np.ndarray]] = defaultdict(dict)
    shared = []
    for column, values in data:
        variation = tuple(sorted(_VARIATION.findall(column.heading)))
        if column.role == VALUE:
            base = replace(column, heading=re.split(r"\s+-\s+", column.heading)[0])
            if traces[base].setdefault(variation, values) is not values:
                raise facts.error(f"it has the trace {column.heading!r} twice. {EXPORT_AGAIN}")
        elif not variation:
            shared.append((column, values))
    variations = list(next(iter(traces.values())))
    if variations == [()] and all(list(trace) == [()] for trace in traces.values()):
        return list(data)
    names = [name for name, _ in variations[0]]
    if any(set(trace) != set(variations) for trace in traces.values()) or any(
        [name for name, _ in variation] != names for variation in variations
    ):
        raise facts.error(f"its traces do not all cover the same variations. {EXPORT_AGAIN}")
    rows = len(data[0][1])
    long = [(column, np.tile(values, len(variations))) for column, values in shared]
    for index, name in enumerate(names):
        column, values = _swept(name, [variation[index][1] for variation in variations], facts)
        long.append((column, np.repeat(values, rows)))
    for column, trace in traces.items():
        long.append((column, np.concatenate([trace[variation] for variation in variations])))
    return long


def _swept(name: str, texts: Sequence[str], facts: Facts) -> Data:
    """A variable's values, such as '900MHz' and '1GHz', in one unit."""
    column = parse_heading(name)
    if column.role not in ("frequency", "theta", "phi", "incident_theta", "incident_phi"):
        return Column(name), np.zeros(len(texts))
    unit, factors = "hz", {key: float(factor) for key, factor in FREQUENCY_UNITS.items()}
    if column.role != "frequency":
        unit, factors = "deg", {"deg": 1.0, "rad": 180 / np.pi}
    values = []
    for text in texts:
        found = _QUANTITY.fullmatch(text.replace(",", "."))
        if not found or found[1].count(".") > 1 or found[2].lower() not in factors:
            raise facts.error(f"a heading has {name}={text!r}, with no known unit. {EXPORT_AGAIN}")
        values.append(float(found[1]) * factors[found[2].lower()])
    return replace(column, unit=unit), np.array(values)
