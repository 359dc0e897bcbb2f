"""OpenRCS results: a preamble, then bracketed arrays as NumPy prints them. One frequency a file."""

import re

import numpy as np

from emdata.formats.base import EXPORT_AGAIN, File, Reading, sweep_from_rows
from emdata.formats.facts import Facts
from emdata.units import RCS_FLOOR_DBSM

NAME = "OpenRCS result"
_ARRAYS = ("Theta (deg)", "Phi (deg)", "RCS Theta (dBsm)", "RCS Phi (dBsm)")
_INCIDENT = {"tm-z": "V", "te-z": "H"}


def recognizes(file: File) -> bool:
    return "RCS SIMULATOR RESULTS" in file.head[:500].upper()


def read(file: File, facts: Facts) -> Reading:
    text = "\n".join(file.decode(file.data).splitlines())
    if (mode := _setting(file, text, "Mode")).lower() != "monostatic":
        raise file.error(f"this is an OpenRCS result in the mode {mode}. Run it as Monostatic.")
    wave = _INCIDENT.get(_setting(file, text, "Incident wave polarization").lower())
    if wave is None:
        raise file.error(f"its polarization is neither TM-z nor TE-z. {EXPORT_AGAIN}")
    gigahertz = _numbers(file, "frequency", _setting(file, text, "Radar Frequency (GHz)"))
    theta, phi, *rcs = arrays = [_array(file, text, name) for name in _ARRAYS]
    if len({array.size for array in arrays}) > 1 or gigahertz.size > 1:
        raise file.error(f"its arrays differ in length, so it is damaged. {EXPORT_AGAIN}")
    facts.assume("OpenRCS's TM-z is V incident, and TE-z is H.")
    columns = {
        name: np.maximum(rcs[row], RCS_FLOOR_DBSM) for name, row in facts.channels(wave).items()
    }
    frequency = np.full(theta.size, facts.hertz(gigahertz, "GHz")[0])
    sweep = sweep_from_rows(file, frequency, theta, phi, columns, variable="rcs")
    return Reading((file.digest(),), (sweep,))


def _setting(file: File, text: str, name: str) -> str:
    if found := re.search(rf"(?im)^[ \t]*{re.escape(name)}:[ \t]*(\S.*?)[ \t]*$", text):
        return found[1]
    raise file.error(f"has no line '{name}:', so it is cut short or damaged. {EXPORT_AGAIN}")


def _array(file: File, text: str, name: str) -> np.ndarray:
    found = re.search(rf"(?im)^[ \t]*{re.escape(name)}:\s*(\[[^:]*\])[ \t]*$", text)
    if not found:
        raise file.error(f"has no whole array '{name}', so it is cut short. {EXPORT_AGAIN}")
    if "..." in found[1]:
        raise file.error(
            f"'{name}' was shortened with '...' when it was printed. Run fewer angles at a time.",
            text.count("\n", 0, found.start(1)) + 1,
        )
    return _numbers(file, name, re.sub(r"[\[\]]", " ", found[1]))


def _numbers(file: File, name: str, text: str) -> np.ndarray:
    try:
        values = np.array(text.replace(",", ".").split(), np.float64)
    except ValueError as error:
        raise file.error(f"'{name}' is damaged ({error}). {EXPORT_AGAIN}") from None
    if not values.size or not (np.abs(values) < 1e6).all():
        raise file.error(f"'{name}' is empty, or holds impossible numbers. {EXPORT_AGAIN}")
    return values
