"""CST's far-field table in RCS mode: one frequency and one incident polarization a file.

Its columns are θ, φ, the total, magnitude and phase of each component, and the axial ratio.
"""

import math
import re
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from emdata.errors import EmdataError
from emdata.formats.base import EXPORT_AGAIN, File, Reading, Sweep
from emdata.formats.facts import Facts
from emdata.formats.text import TEXT, Lines, split_lines
from emdata.units import RCS_FLOOR_DBSM, SPEED_OF_LIGHT

NAME = "CST far-field table"
_FIRST_HEADING = re.compile(r"(?i)\]\W*abs\s*\([^)]*\)\s*\[.*phase\s*\(")
_HEADING = re.compile(r"([a-z][a-z.]*(?:\([^)]*\))?)\[([^\]]*)\]")
_COMMENT = re.compile(r'"?(?:[#%!]|//)|[-=_;," \t]*$')
# A spreadsheet's #N/A in the first column begins as a comment does.
_ENDS_AS_A_ROW = re.compile(r'(?:[\s;,"]+[-+]?\d[-+\d.eE]*){7}[\s;,"]*$')
_COLUMNS = ("theta", "phi", "abs(rcs)", "abs(theta)", "phase(theta)", "abs(phi)", "phase(phi)")
_DECIBELS = {"db(m^2)": True, "db(m2)": True, "dbm^2": True, "dbm2": True}
_DECIBELS |= {"dbsm": True, "m^2": False, "m2": False, "sm": False}
_FLOOR_M2 = 1.0001 * 10 ** (RCS_FLOOR_DBSM / 10)


@dataclass(frozen=True, eq=False)
class Table:
    """A table as printed. `rcs_m2` and `phase_deg` have the shape (component, row), θ first."""

    theta: NDArray[np.float64]
    phi: NDArray[np.float64]
    total_m2: NDArray[np.float32]
    rcs_m2: NDArray[np.float32]
    phase_deg: NDArray[np.float32]
    lines: NDArray[np.intp]


@dataclass(frozen=True)
class _Layout:
    width: int
    columns: tuple[int, ...]  # where each of _COLUMNS stands
    decibels: bool


def reference_phase_deg(frequency_hz: float) -> float:
    """By how much a table lags the true phase: RCS mode keeps exp(−jk·1 m)."""
    return 360 * frequency_hz / SPEED_OF_LIGHT % 360


def recognizes(file: File) -> bool:
    return _FIRST_HEADING.search(file.head) is not None


def read(file: File, facts: Facts) -> Reading:
    table = parse(file)
    facts.require_monostatic()
    channels, frequency = facts.channels(), facts.frequency()
    if not facts.options.allow_gaps:
        _check_grid(file, table)
    facts.assume("CST's phase origin, by default the centre of a model's bounding box, is range 0.")

    theta, phi, mirrored = _directions(table, facts)
    silent = table.rcs_m2 <= _FLOOR_M2
    if table.phase_deg.any() or silent.all():
        _check_total(file, table, facts)
        variable, values = "scattering", _amplitudes(table, frequency, mirrored)
        facts.assume("CST's RCS phase refers to a distance of 1 m. That lag is removed.")
        if silent.any():
            values[silent] = 0
            facts.assume(f"Values at CST's floor of {RCS_FLOOR_DBSM:g} dBsm are zero.")
    else:
        variable, values = "rcs", 10 * np.log10(np.maximum(table.rcs_m2, _FLOOR_M2 / 1.0001))
        facts.assume("Tables whose phases are all zero have no phase: they give rcs, not profiles.")
        if (table.rcs_m2 == table.total_m2).all():
            facts.assume("Where both components repeat the total, that is taken as co-polar.")
            channels = {name: row for name, row in channels.items() if name[0] == name[1]}
            if not channels:
                raise file.error("holds only the total RCS, and no cross-polar channel.")
        else:
            _check_total(file, table, facts)
    values = values[None, list(channels.values())]
    sweep = Sweep(variable, np.array([frequency]), tuple(channels), theta, phi, values)
    return Reading((file.digest(),), (sweep,))


def parse(file: File) -> Table:
    """The numbers of an RCS table, monostatic or not."""
    lines = split_lines(file)
    layout, first = _headings(lines)
    rows, at = lines.rows(layout.width, first)
    theta, phi, total, rcs_theta, phase_theta, rcs_phi, phase_phi = layout.columns
    with np.errstate(over="ignore"):
        columns = rows.T[[total, rcs_theta, rcs_phi, phase_theta, phase_phi]].astype(np.float32)
        rcs, phase = columns[:3], columns[3:]
        if layout.decibels:
            rcs = np.exp(rcs * np.float32(math.log(10) / 10))
    angles = rows.T[[theta, phi]]
    for values, low, high, what in (
        (rcs, 0, 1e30, "an RCS"),
        (phase, -1e6, 1e6, "a phase"),
        (angles, -720, 720, "an angle"),
    ):
        if values.min() < low or values.max() > high:
            row = ((values < low) | (values > high)).any(axis=0).argmax()
            raise lines.error(
                at[row],
                f"the row has {what} that is impossible in its heading's unit. {EXPORT_AGAIN}",
            )
    return Table(angles[0], angles[1], rcs[0], rcs[1:], phase, at + 1)


def _headings(lines: Lines) -> tuple[_Layout, int]:
    """The layout, and the line of the first headings. Checks every line that is not a row."""
    layout, first, others = None, 0, []
    for index in np.flatnonzero(lines.counts == TEXT).tolist():
        text = lines.line(index)
        if not _FIRST_HEADING.search(text):
            if not _COMMENT.match(text) or _ENDS_AS_A_ROW.search(text[-200:]):
                others.append(index)
            continue
        try:
            found = _layout(text)
        except EmdataError as error:
            raise lines.error(index, str(error)) from None
        if layout is None:
            layout, first = found, index
        elif found != layout:
            raise lines.error(index, "these headings differ from the first. Export the cuts alike.")
    if layout is None:
        raise lines.file.error(f"has no line of CST's headings. {EXPORT_AGAIN}")
    if (above := np.flatnonzero(lines.counts[:first] == layout.width)).size:
        raise lines.error(above[0], "this row comes before the headings. Move them to the top.")
    if stray := [index for index in others if index > first]:
        raise lines.not_a_row(stray[0])
    return layout, first


@lru_cache(maxsize=64)
def _layout(headings: str) -> _Layout:
    found = _HEADING.findall(re.sub(r"\s", "", headings.lower()))
    names, units = [name for name, _ in found], dict(found)
    if "abs(rcs)" not in names:
        quantity = re.findall(r"(?i)abs\s*\(\s*([^)]*?)\s*\)", headings)[0]
        field = quantity.lower() in ("v", "e", "h")
        kind = "a field or antenna pattern" if field else "an antenna pattern"
        raise EmdataError(
            f"this table holds Abs({quantity}), {kind}, not monostatic RCS. Export the result of "
            "a plane wave with the plot mode RCS, or leave it out with --exclude."
        )
    if absent := [name for name in _COLUMNS if names.count(name) != 1]:
        raise EmdataError(
            f"the headings are {', '.join(names)}, and need one {absent[0]}. Export the table in "
            "spherical coordinates with linear Theta and Phi components."
        )
    scales = {_DECIBELS.get(units[name]) for name in _COLUMNS if name.startswith("abs")}
    if scales not in ({True}, {False}):
        shown = ", ".join(f"[{units[name]}]" for name in _COLUMNS if name.startswith("abs"))
        raise EmdataError(
            f"the RCS is in {shown}, which is not an absolute unit throughout. Export it in "
            "dB(m^2) or m^2, without normalizing."
        )
    for name in _COLUMNS:
        if not name.startswith("abs") and units[name].rstrip(".") not in ("deg", "°", "degrees"):
            raise EmdataError(f"{name} is in [{units[name]}]. Export it in degrees.")
    return _Layout(len(names), tuple(map(names.index, _COLUMNS)), scales == {True})


def _directions(table: Table, facts: Facts) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """θ in [0°, 180°], φ, and the rows that lay beyond a pole, where θ̂ and φ̂ are reversed."""
    if table.theta.min() >= 0 and table.theta.max() <= 180:
        return table.theta, table.phi, np.zeros(table.theta.size, bool)
    facts.assume("A CST row with θ < 0° is the direction (−θ, φ + 180°), with its sign changed.")
    signed = np.round(180 - (180 - table.theta) % 360, 9)
    mirrored = signed < 0
    return np.abs(signed), np.where(mirrored, (table.phi + 180) % 360, table.phi), mirrored


def _amplitudes(table: Table, frequency_hz: float, mirrored: np.ndarray) -> NDArray[np.complex64]:
    phase = table.phase_deg + np.float32(reference_phase_deg(frequency_hz))
    phase *= np.float32(math.pi / 180)
    magnitude = np.sqrt(table.rcs_m2)
    np.negative(magnitude, out=magnitude, where=mirrored)
    values = np.empty(phase.shape, np.complex64)
    values.real, values.imag = magnitude * np.cos(phase), magnitude * np.sin(phase)
    return values


def _check_total(file: File, table: Table, facts: Facts) -> None:
    """The total is the sum of the components, to within the rounding of four digits of dB."""
    excess = np.abs(table.rcs_m2[0] + table.rcs_m2[1] - table.total_m2)
    wrong = np.flatnonzero(excess > 0.03 * table.total_m2 + 2 * _FLOOR_M2)
    if wrong.size > max(1, excess.size // 10):
        facts.assume("Abs(RCS) is not the sum of the components in some tables. It is ignored.")
    elif wrong.size:
        raise file.error(
            f"the components do not add up to Abs(RCS), so the row is damaged. {EXPORT_AGAIN}",
            table.lines[wrong[0]],
        )


def _check_grid(file: File, table: Table) -> None:
    """Notice a file that ends at a row's end, but in the middle of a run of the faster angle."""
    for fast, slow in ((table.theta, table.phi), (table.phi, table.theta)):
        run = int((slow != slow[0]).argmax())
        if run > 1 and fast.size % run and (fast[run:] == fast[:-run]).all():
            raise file.error(
                f"the table is cut short: its last cut has {fast.size % run} of {run} angles. "
                "Export it again or, if it is meant to end here, pass --allow-gaps.",
                table.lines[-1],
            )
