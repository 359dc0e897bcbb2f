"""The CSV that `emdata export` writes: a sample a row, with its frequency or range in headings."""

import re
from collections.abc import Sequence

import numpy as np

from emdata.formats import table
from emdata.formats.base import AUGMENTED, EXPORT_AGAIN, File, Reading
from emdata.formats.facts import Facts
from emdata.formats.parsing.rows import sweeps_from_looks
from emdata.outputs import inert
from emdata.wording import some

NAME = "emdata table"
_NAMES = ("ship", "label", "polarization")
# A table's first variable is read. The others follow from it.
_VARIABLES = {"scattering_re": "scattering", "rcs_dbsm": "rcs", "hrrp": "hrrp"}
_ANGLES = ("theta_deg", "phi_deg")
_PLACE = r"_(-?\d+(?:\.\d+)?)(hz|m|)"
_HEADINGS = re.compile(r'(?im)^.*\blook_id"? *([,;\t]).*')
_VALUES = re.compile(rf"(?i)\b({'|'.join(_VARIABLES)}){_PLACE}\b")


def recognizes(file: File) -> bool:
    return _heading_line(file.head) is not None


def _heading_line(text: str) -> re.Match[str] | None:
    line = _HEADINGS.search(text) if "look_id" in text[:4000].lower() else None
    return line if line and _VALUES.search(line[0]) else None


def read(file: File, facts: Facts) -> Reading:
    if not recognizes(file) or facts.options.profiles or facts.options.columns or facts.options.map:
        return table.read(file, facts)
    headings, rows, delimiter = _lines(file)
    if "copy" in headings:
        raise file.error(AUGMENTED)
    prefix = next((p for p in _VARIABLES if any(h.startswith(p) for h in headings)), "hrrp")
    variable = _VARIABLES[prefix]
    places = [found for heading in headings if (found := re.fullmatch(prefix + _PLACE, heading))]
    places.sort(key=lambda place: float(place[1]))
    parts = ("_re_", "_im_") if variable == "scattering" else ("_re_",)
    used = [place[0].replace("_re_", part) for place in places for part in parts]
    if not used or sorted(used) != sorted(each for each in headings if each.startswith(variable)):
        raise file.error(f"its headings are damaged. {EXPORT_AGAIN}")
    if lacking := [name for name in (*_NAMES, *_ANGLES) if name not in headings]:
        raise file.error(f"has no column {some(lacking)}. {EXPORT_AGAIN}")
    known = {*_NAMES, *_ANGLES, *used, "look_id", ""}
    if unused := [heading for heading in headings if heading not in known]:
        facts.assume(f"Not used: {some(unused)}. A NetCDF export brings back everything.")

    numbers = {heading: number for number, heading in enumerate(headings)}

    def columns(lines: list[str], names: Sequence[str], kind: type) -> np.ndarray:
        chosen = [numbers[name] for name in names]
        try:
            return np.loadtxt(lines, kind, None, delimiter, usecols=chosen, ndmin=2, quotechar='"')
        except ValueError as error:
            cause = str(error).partition(";")[0].rstrip(".")
            raise file.error(f"is cut short or damaged ({cause}). {EXPORT_AGAIN}") from None

    pointed = rows if delimiter == "," else [row.replace(",", ".") for row in rows]
    values, angles = columns(pointed, used, np.float32), columns(pointed, _ANGLES, float)
    if np.isinf(angles).any():
        raise file.error(f"has an infinite angle. {EXPORT_AGAIN}")
    values = np.ascontiguousarray(values)
    values = values.view(np.complex64) if variable == "scattering" else values
    texts = zip(_NAMES, columns(rows, _NAMES, object).T, strict=True)
    looks = {role: np.array([*map(_name, cells)], object) for role, cells in texts}
    looks |= {"theta": angles[:, 0], "phi": angles[:, 1]}
    axis = np.array([float(place[1]) for place in places]) if places[0][2] else None
    sweeps = sweeps_from_looks(facts, variable, axis, {"": values}, looks)
    return Reading((file.digest(),), tuple(sweeps))


def _lines(file: File) -> tuple[list[str], list[str], str]:
    """The headings, the rows and the delimiter. No row is a comment: a ship may be called #1."""
    text = file.data.decode(file.encoding, "replace").replace("\r\n", "\n").replace("\r", "\n")
    line = _heading_line(text)
    if line is None or "\ufffd" in text:
        raise file.error("has damaged headings, or is not UTF-8. Save it as UTF-8.")
    *rows, last = text[line.end() :].split("\n")
    if last.strip(' \t,;"'):
        raise file.error(
            "its last row has no line end, so it may be cut short. If it is whole, add one."
        )
    rows = [row for row in rows if row.strip(' \t,;"') and row != line[0]]
    if not rows:
        raise file.error(f"has headings but no rows, so it is cut short. {EXPORT_AGAIN}")
    return [cell.strip(' "').lower() for cell in line[0].split(line[1])], rows, line[1]


def _name(cell: str) -> str:
    """A name without the mark that kept it from being run as a formula."""
    cell = cell.strip()
    return cell[1:] if inert(cell[1:]) == cell else cell
