"""Cubes as folders of CST far-field tables, which `emdata.formats.cst` reads."""

import math
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from functools import partial
from os import PathLike
from pathlib import Path

import numpy as np
import xarray as xr

from emdata.cube import conform
from emdata.errors import EmdataError
from emdata.execution import worker_count
from emdata.formats.cst import reference_phase_deg
from emdata.jit import kernel
from emdata.paths import file_name
from emdata.progress import progress
from emdata.units import RCS_FLOOR_DBSM

_HEADINGS = (
    b"Theta [deg.]  Phi   [deg.]  Abs(RCS )[dB(m^2)]   Abs(Theta)[dB(m^2)]  Phase(Theta)[deg.]  "
    b"Abs(Phi  )[dB(m^2)]  Phase(Phi  )[deg.]  Ax.Ratio[dB    ]    \n" + b"-" * 153 + b"\n"
)
_COLUMN_ENDS = np.array([13, 27, 45, 65, 85, 105, 125, 145])
_SCIENTIFIC = np.array([False, False, True, True, False, True, False, True])
_ROW_BYTES = 151
_MOST_AXIAL_RATIO_DB = 40
_SPACE, _LF, _PLUS, _MINUS, _POINT, _ZERO, _E = b" \n+-.0e"


def write_cst(cube: xr.Dataset, folder: str | PathLike[str], *, digits: int = 7) -> list[Path]:
    """Write `<folder>/<ship>/<HP or VP>/farfield (f=<GHz>) [pw].txt`, one ship at a time.

    `digits` is the number of significant digits, 4 (as CST prints) to 9. Missing samples get no
    row. A received component that the cube lacks is written at the floor of −200 dBsm.
    Returns the files, and overwrites none.
    """
    cube = conform(cube)
    if "scattering" not in cube:
        raise EmdataError("CST tables need `scattering`, which this cube does not have.")
    if cube.sizes.get("draw", 1) > 1:
        raise EmdataError("CST tables hold one draw. Select one, as in cube.isel(draw=0).")
    if not 4 <= digits <= 9:
        raise EmdataError(f"`digits` must be from 4 to 9, not {digits}.")
    cube = cube.isel(draw=0, missing_dims="ignore")
    folders = _ship_folders(Path(folder), cube["ship"].values.tolist())
    channels = cube["polarization"].values.tolist()
    written: list[Path | None] = []
    with progress("Writing", len(folders)) as advance, ThreadPoolExecutor(worker_count()) as pool:
        for index, ship_folder in enumerate(folders):
            ship = cube.isel(ship=index)
            values = ship["scattering"].values
            angles = np.stack([ship["theta"].values, ship["phi"].values])
            if (np.isnan(angles).any(axis=0) & ~np.isnan(values).all(axis=(0, 2))).any():
                raise EmdataError("CST tables need θ and φ, which this cube does not have.")
            for incident in sorted({channel[1] for channel in channels}):
                fields = np.full((values.shape[2], 2, values.shape[1]), np.nan, np.complex64)
                for row, channel in enumerate(("V" + incident, "H" + incident)):
                    if channel in channels:
                        fields[:, row] = values[channels.index(channel)].T
                write = partial(_write_table, ship_folder / f"{incident}P", angles, digits)
                written += pool.map(write, cube["frequency"].values.tolist(), fields)
            advance(1)
    return [path for path in written if path]


def _ship_folders(root: Path, ships: list[str]) -> list[Path]:
    """A new folder for each ship, with a name that every file system takes."""
    taken: dict[str, str] = {}
    folders = []
    for ship in ships:
        folder = root / file_name(ship)
        if (other := taken.setdefault(folder.name.casefold(), ship)) != ship:
            raise EmdataError(f"The ships {other!r} and {ship!r} would share {folder}. Rename one.")
        if folder.exists():
            raise EmdataError(f"{folder} exists already. Write to another folder.")
        folders.append(folder)
    return folders


def _write_table(
    folder: Path, angles: np.ndarray, digits: int, frequency_hz: float, fields: np.ndarray
) -> Path | None:
    present = ~np.isnan(fields).all(axis=0)
    if not present.any():
        return None
    fields = np.nan_to_num(fields[:, present]).astype(np.complex128)
    power = fields.real**2 + fields.imag**2
    floor = 10 ** (RCS_FLOOR_DBSM / 10)
    total, *rcs = 10 * np.log10(np.maximum([power.sum(axis=0), *power], floor))
    phase = (np.angle(fields, deg=True) - reference_phase_deg(frequency_hz)) % 360
    left, right = np.abs(fields[0] - 1j * fields[1]), np.abs(fields[0] + 1j * fields[1])
    ratio = 20 * np.log10((left + right + floor) / (np.abs(left - right) + floor))
    ratio = np.minimum(ratio, _MOST_AXIAL_RATIO_DB)
    rows = np.column_stack([*angles[:, present], total, rcs[0], phase[0], rcs[1], phase[1], ratio])
    gigahertz = Decimal(f"{frequency_hz:.12g}").scaleb(-9).normalize()
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"farfield (f={gigahertz:f}) [pw].txt"
    path.write_bytes(_HEADINGS + _print_rows(rows, digits - 1).tobytes())
    return path


@kernel()
def _print_rows(rows: np.ndarray, decimals: int) -> np.ndarray:
    text = np.full((rows.shape[0], _ROW_BYTES), _SPACE, np.uint8)
    text[:, -1] = _LF
    for row in range(rows.shape[0]):
        for column, end in enumerate(_COLUMN_ENDS):
            value = rows[row, column]
            if _SCIENTIFIC[column]:
                value, end = _print_exponent(text[row], end, value, decimals), end - 4
            _print_fixed(text[row], end, value, decimals)
    return text


@kernel(inline="always")
def _print_exponent(line: np.ndarray, end: int, value: float, decimals: int) -> float:
    """Print "e+01" before `end`, and return the mantissa that goes with it."""
    exponent = math.floor(math.log10(abs(value))) if abs(value) > 1e-99 else 0
    if abs(value) / 10.0**exponent >= 10 - 0.5 / 10**decimals:
        exponent += 1
    line[end - 4], line[end - 3] = _E, _MINUS if exponent < 0 else _PLUS
    line[end - 2], line[end - 1] = _ZERO + abs(exponent) // 10, _ZERO + abs(exponent) % 10
    return value / 10.0**exponent


@kernel(inline="always")
def _print_fixed(line: np.ndarray, end: int, value: float, decimals: int) -> None:
    rest, at = int(abs(value) * 10**decimals + 0.5), end - 1
    while at > 0 and (rest or at >= end - decimals - 2):
        if at == end - decimals - 1:
            line[at] = _POINT
        else:
            line[at], rest = _ZERO + rest % 10, rest // 10
        at -= 1
    if value < 0:
        line[at] = _MINUS
