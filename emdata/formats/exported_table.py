"""The CSV that `emdata export` writes: a sample a row, with its frequency or range in headings."""

import io
import re

import numpy as np

from emdata.formats import table
from emdata.formats.base import EXPORT_AGAIN, File, Reading
from emdata.formats.facts import Facts
from emdata.formats.parsing.rows import sweeps_from_looks
from emdata.outputs import inert
from emdata.wording import some

NAME = "emdata table"
_NAMES = ("ship", "label", "polarization")
# A table's first variable is read. The others follow from it.
_VARIABLES = {"scattering_re": "scattering", "rcs_dbsm": "rcs", "hrrp": "hrrp"}
_PLACE = r"_(-?\d+(?:\.\d+)?)(Hz|m|)\b"
_START = re.compile(
    r"ship,label,polarization,theta_deg,phi_deg,look_id,(?P<draws>scr_db,snr_db,copy,)?"
    rf"(?P<split>split,)?(?P<prefix>{'|'.join(_VARIABLES)}){_PLACE}"
)


def recognizes(file: File) -> bool:
    return bool(_START.match(file.head))


def read(file: File, facts: Facts) -> Reading:
    start = _START.match(file.head)
    if not start or facts.options.profiles or facts.options.columns or facts.options.map:
        return table.read(file, facts)
    if start["draws"]:
        raise file.error(
            "this table is of an augmented version, whose draws only NetCDF brings back. Export "
            "that version as .nc, or its clean parent as .csv."
        )
    headings, rows = _rows(file, texts=2 if start["split"] else 1)
    variable, pattern = _VARIABLES[start["prefix"]], re.compile(start["prefix"] + _PLACE)
    places = [found for heading in headings if (found := pattern.fullmatch(heading))]
    parts = ("_re_", "_im_") if variable == "scattering" else ("_re_",)
    used = [place[0].replace("_re_", part) for place in places for part in parts]
    if not used or used != headings[: sum(each.startswith(variable) for each in headings)]:
        raise file.error(f"its headings are damaged or out of order. {EXPORT_AGAIN}")
    if unused := ["split"] * bool(start["split"]) + headings[len(used) :]:
        facts.assume(f"Not used: {some(unused)}. A NetCDF export brings back everything.")

    values = np.ascontiguousarray(rows["values"][:, : len(used)])
    values = values.view(np.complex64) if variable == "scattering" else values
    looks = {role: np.array([*map(_name, rows[role])], object) for role in _NAMES}
    looks |= {angle: rows[angle] for angle in ("theta", "phi")}
    axis = np.array([float(place[1]) for place in places]) if places[0][2] else None
    sweeps = sweeps_from_looks(facts, variable, axis, {"": values}, looks)
    return Reading((file.digest(),), tuple(sweeps))


def _rows(file: File, texts: int) -> tuple[list[str], np.ndarray]:
    """The values' headings, and every row. None is a comment, since a ship may be called #1."""
    try:
        first, _, body = file.data.decode(file.encoding).partition("\n")
        if not (body.strip() and body.endswith("\n")):
            raise ValueError("its last row is not whole")
        headings = first.strip().split(",")[len(_NAMES) + 2 + texts :]
        fields: list[tuple] = [(role, object) for role in _NAMES]
        fields += [("theta", float), ("phi", float), ("texts", object, (texts,))]
        fields += [("values", np.float32, (len(headings),))]
        lines = io.StringIO(body)
        rows = np.loadtxt(lines, fields, delimiter=",", quotechar='"', comments=None, ndmin=1)
    except ValueError as error:
        cause = str(error).partition(";")[0].rstrip(".")
        raise file.error(f"is cut short or damaged ({cause}). {EXPORT_AGAIN}") from None
    return headings, rows


def _name(cell: str) -> str:
    """A name without the mark that kept it from being run as a formula."""
    return cell[1:] if inert(cell[1:]) == cell else cell
