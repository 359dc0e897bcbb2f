"""CST's far-field table of an RCS or a field: one frequency and one incident polarization a file.

Its columns are two angles, the total, magnitude and phase of each component, and the axial ratio.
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
from emdata.formats.parsing import bases
from emdata.formats.text import TEXT, Lines, split_lines
from emdata.units import RCS_FLOOR_DBSM, SPEED_OF_LIGHT

NAME = "CST far-field table"
_FIRST_HEADING = re.compile(r"(?i)\]\W*abs\s*\([^)]*\)\s*\[.*phase\s*\(")
_HEADING = re.compile(r"([a-z][a-z.]*(?:\([^)]*\))?)\[([^\]]*)\]")
_COMMENT = re.compile(r'"?(?:[#%!]|//)|[-=_;," \t]*$')
# A spreadsheet's #N/A in the first column begins as a comment does.
_ENDS_AS_A_ROW = re.compile(r'(?:[\s;,"]+[-+]?\d[-+\d.eE]*){7}[\s;,"]*$')
_PORT = re.compile(r"\[\d+(?:\(\d+\))?\]")
_RCS_DECIBELS = dict.fromkeys(("db(m^2)", "db(m2)", "dbm^2", "dbm2", "dbsm"), True)
# For each quantity, whether a unit is in decibels. Abs(V) is rE; Abs(E) is E at a distance.
_DECIBELS = {
    "rcs": _RCS_DECIBELS | dict.fromkeys(("m^2", "m2", "sm"), False),
    "v": {"v": False, "dbv": True, "db(v)": True},
    "e": {"v/m": False, "dbv/m": True, "db(v/m)": True},
}
_FLOOR = 1.0001 * 10 ** (RCS_FLOOR_DBSM / 10)
_UNSTATED = {
    "rcs": "this table may be bistatic: an ordinary plane-wave run lists observation angles for "
    "one incident direction, and the file does not say which kind it is.",
    "field": "this table holds a field: an antenna pattern or a bistatic field, not monostatic "
    "scattering, unless a plane wave excited it.",
}


@dataclass(frozen=True, eq=False)
class Table:
    """A table as printed. `power` and `phase_deg` have the shape (component, row).

    Powers are in m² for the `quantity` rcs, in V² for v, and in (V/m)² for e.
    """

    quantity: str
    basis: bases.Basis
    angles: NDArray[np.float64]
    total: NDArray[np.float32]
    power: NDArray[np.float32]
    phase_deg: NDArray[np.float32]
    lines: NDArray[np.intp]


@dataclass(frozen=True)
class _Layout:
    width: int
    columns: tuple[int, ...]  # two angles, the total, two magnitudes, two phases
    quantity: str
    basis: bases.Basis
    decibels: bool


def reference_phase_deg(frequency_hz: float) -> float:
    """By how much a table lags the true phase: RCS mode keeps exp(−jk·1 m)."""
    return 360 * frequency_hz / SPEED_OF_LIGHT % 360


def recognizes(file: File) -> bool:
    return "]" in file.head and bool(_FIRST_HEADING.search(file.head))


def read(file: File, facts: Facts) -> Reading:
    table = parse(file)
    if table.quantity != "rcs" and _PORT.search(file.path.name):
        raise file.error(
            "its name says that a port excited it, so it is an antenna pattern, not monostatic "
            "scattering. Leave it out with --exclude."
        )
    theta, phi = bases.directions(table.basis, table.angles)
    kept = facts.backscatter(theta, phi, _UNSTATED["rcs" if table.quantity == "rcs" else "field"])
    channels, frequency = facts.channels(), facts.frequency()
    if not facts.options.allow_gaps:
        _check_grid(file, table)
    facts.assume("CST's phase origin, by default the centre of a model's bounding box, is range 0.")
    if table.basis.assumption:
        facts.assume(table.basis.assumption)
    if table.angles[0].min() < 0 and table.basis.angles == bases.SPHERICAL.angles:
        facts.assume(
            "A CST row with θ < 0° is the direction (−θ, φ + 180°), with its sign changed."
        )

    gain, lag_deg = _to_metres(table.quantity, frequency, facts)
    silent = table.power <= _FLOOR
    if table.phase_deg.any() or silent.all():
        _check_total(file, table, facts)
        if silent.any():
            facts.assume(f"Values at CST's floor of {RCS_FLOOR_DBSM:g} dB are zero.")
        variable, values = "scattering", spherical_field(table, lag_deg)
        if gain != 1:
            values *= np.float32(gain)
    else:
        variable, channels = "rcs", _phaseless_channels(file, table, channels, facts)
        values = 10 * np.log10(np.maximum(table.power * np.float32(gain**2), _FLOOR / 1.0001))
    if table.basis.angles != bases.SPHERICAL.angles:
        kept = kept & bases.first_in_each_direction(theta, phi)
    values = values[None, list(channels.values())]
    if not kept.all():
        theta, phi, values = theta[kept], phi[kept], values[..., kept]
    sweep = Sweep(variable, np.array([frequency]), tuple(channels), theta, phi, values)
    return Reading((file.digest(),), (sweep,))


def _to_metres(quantity: str, frequency_hz: float, facts: Facts) -> tuple[float, float]:
    """The factor, and the phase in degrees, that turn a printed value into an amplitude."""
    if quantity == "rcs":
        facts.assume("CST's RCS phase refers to a distance of 1 m. That lag is removed.")
        return math.copysign(1, facts.stated("amplitude") or 1), reference_phase_deg(frequency_hz)
    if quantity == "v":
        return facts.metres_per_volt(), 0
    metres = facts.stated("distance") or 1.0
    facts.assume(f"E-field tables are taken at {metres:g} m. --distance states another.")
    return facts.metres_per_volt() * metres, reference_phase_deg(frequency_hz * metres)


def _phaseless_channels(
    file: File, table: Table, channels: dict[str, int], facts: Facts
) -> dict[str, int]:
    facts.assume("Tables whose phases are all zero have no phase: they give rcs, not profiles.")
    if (table.power == table.total).all():
        facts.assume("Where both components repeat the total, that is taken as co-polar.")
        channels = {name: row for name, row in channels.items() if name[0] == name[1]}
        if not channels:
            raise file.error("holds only the total RCS, and no cross-polar channel.")
    elif table.basis is not bases.SPHERICAL:
        raise file.error(
            "has no phase, so its components cannot become V and H. Export Theta and Phi."
        )
    else:
        _check_total(file, table, facts)
    return channels


def parse(file: File) -> Table:
    """The numbers of a table, monostatic or not."""
    lines = split_lines(file)
    layout, first = _headings(lines)
    rows, at = lines.rows(layout.width, first)
    with np.errstate(over="ignore"):
        columns = rows.T[list(layout.columns[2:])].astype(np.float32)
        power, phase = columns[:3], columns[3:]
        if layout.decibels:
            power = np.exp(power * np.float32(math.log(10) / 10))
        elif layout.quantity != "rcs":
            power = power * np.abs(power)
    angles = rows.T[list(layout.columns[:2])]
    for values, low, high, what in (
        (power, 0, 1e30, "a magnitude"),
        (phase, -1e6, 1e6, "a phase"),
        (angles, -720, 720, "an angle"),
    ):
        if values.min() < low or values.max() > high:
            row = ((values < low) | (values > high)).any(axis=0).argmax()
            raise lines.error(
                at[row],
                f"the row has {what} that is impossible in its heading's unit. {EXPORT_AGAIN}",
            )
    return Table(layout.quantity, layout.basis, angles, power[0], power[1:], phase, at + 1)


def spherical_field(table: Table, lag_deg: float = 0) -> NDArray[np.complex64]:
    """The θ and φ components in the table's `bases.directions`, advanced by `lag_deg`."""
    phase = table.phase_deg + np.float32(lag_deg)
    phase *= np.float32(math.pi / 180)
    magnitude = np.sqrt(table.power)
    magnitude[table.power <= _FLOOR] = 0
    values = np.empty(phase.shape, np.complex64)
    values.real, values.imag = magnitude * np.cos(phase), magnitude * np.sin(phase)
    return bases.to_spherical(table.basis, table.angles, values)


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
    quantity = next((name[4:-1] for name in names if name.startswith("abs(")), "")
    if quantity not in _DECIBELS:
        printed = re.findall(r"(?i)abs\s*\(\s*([^)]*?)\s*\)", headings)[0]
        raise EmdataError(
            f"this table holds Abs({printed}), an antenna pattern, not monostatic RCS. Export the "
            "result of a plane wave with the plot mode RCS, or leave it out with --exclude."
        )
    for basis in bases.BASES:
        magnitudes = [f"abs({name})" for name in (quantity, *basis.components)]
        angles = [*basis.angles, *(f"phase({name})" for name in basis.components)]
        if all(names.count(name) == 1 for name in magnitudes + angles):
            break
    else:
        raise EmdataError(
            f"the headings are {', '.join(names)}, which is no basis that the file defines. Export "
            "the table in spherical coordinates with linear Theta and Phi components."
        )
    scales = {_DECIBELS[quantity].get(units[name]) for name in magnitudes}
    if scales not in ({True}, {False}):
        shown = ", ".join(f"[{units[name]}]" for name in magnitudes)
        raise EmdataError(
            f"the magnitudes are in {shown}, which is not an absolute unit throughout. Export "
            "them in dB(m^2), m^2 or V, without normalizing."
        )
    for name in angles:
        if units[name].rstrip(".") not in ("deg", "°", "degrees"):
            raise EmdataError(f"{name} is in [{units[name]}]. Export it in degrees.")
    columns = tuple(map(names.index, angles[:2] + magnitudes + angles[2:]))
    return _Layout(len(names), columns, quantity, basis, scales == {True})


def _check_total(file: File, table: Table, facts: Facts) -> None:
    """The total is the sum of the components, to within the rounding of four digits of dB."""
    excess = np.abs(table.power[0] + table.power[1] - table.total)
    wrong = np.flatnonzero(excess > 0.03 * table.total + 2 * _FLOOR)
    if wrong.size > max(1, excess.size // 200):
        facts.assume("The total is not the sum of the components in some tables. It is ignored.")
    elif wrong.size:
        raise file.error(
            f"the components do not add up to the total, so the row is damaged. {EXPORT_AGAIN}",
            table.lines[wrong[0]],
        )


def _check_grid(file: File, table: Table) -> None:
    """Notice a file that ends at a row's end, but in the middle of a run of the faster angle."""
    for fast, slow in (table.angles, table.angles[::-1]):
        run = int((slow != slow[0]).argmax())
        if run > 1 and fast.size % run and (fast[run:] == fast[:-run]).all():
            raise file.error(
                f"the table is cut short: its last cut has {fast.size % run} of {run} angles. "
                "Export it again or, if it is meant to end here, pass --allow-gaps.",
                table.lines[-1],
            )
