"""What a reader is given and what it returns."""

import hashlib
import json
import math
import os
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from emdata.errors import EmdataError
from emdata.looks import angle_keys, occurrences

MAX_FILE_BYTES = 2 << 30
MAX_SHIP_VALUES = 1 << 29
HDF5_MAGIC = b"\x89HDF\r\n\x1a\n"
AUGMENTED = (
    "this is an export of an augmented version, whose draws only NetCDF brings back. Export that "
    "version as .nc, or export its clean parent."
)
EXPORT_AGAIN = "Export it again, or leave it out with --exclude."
_FIRST_READ = 1 << 20
_HEAD = 1 << 14
_IN_ROWS = b"0123456789.,+- "


class File:
    """A file (or a Zarr folder). Its bytes are read once, so what is hashed is what is parsed."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            with path.open("rb") as stream:
                # Asking for more than there is would cost a fresh megabyte of memory each time.
                self.start = stream.read(min(os.fstat(stream.fileno()).st_size, _FIRST_READ))
        except OSError as error:
            if not path.is_dir():
                raise self.error(
                    f"cannot be read ({error.strerror}). Mend that, or leave it out with --exclude."
                ) from None
            self.start = b""
        self.encoding = json.detect_encoding(self.start)
        # The beginning as text, by which formats are recognized.
        binary = self.encoding == "utf-8" and b"\0" in self.start[:_HEAD]
        head = self.start[:_HEAD].decode("latin-1") if binary else self.decode(self.start[:_HEAD])
        self.head = head.replace("\r\n", "\n").replace("\r", "\n") if "\r" in head else head

    @cached_property
    def _words(self) -> str:
        return self.head[:4000].lower().encode().translate(None, _IN_ROWS).decode()

    def mentions(self, *words: str) -> bool:
        """Whether a word may be near the start: a quick test before a pattern.

        Words are in lower case, and have no digit, space, sign or decimal mark.
        """
        return any(map(self._words.__contains__, words))

    def may_hold(self, *marks: bytes) -> bool:
        """False if the file is short and has none of these, so that no library need open it."""
        return len(self.start) >= _FIRST_READ or any(mark in self.start for mark in marks)

    def decode(self, data: bytes) -> str:
        """Text with full-width characters, odd spaces and minus signs in their plain forms."""
        text = unicodedata.normalize("NFKC", data.decode(self.encoding, "replace"))
        # Joined files keep each one's byte-order mark.
        return text.replace("\N{MINUS SIGN}", "-").replace("\ufeff", "")

    @cached_property
    def _long_data(self) -> bytes:
        if self.path.stat().st_size > MAX_FILE_BYTES:
            raise self.error(f"is over {MAX_FILE_BYTES >> 30} GiB. Export it in several parts.")
        return self.path.read_bytes()

    @property
    def data(self) -> bytes:
        """Every byte."""
        return self.start if len(self.start) < _FIRST_READ else self._long_data

    def digest(self) -> "Digest":
        return Digest(self.path, hashlib.sha256(self.data).hexdigest(), len(self.data))

    def error(self, problem: str, line: int | None = None) -> EmdataError:
        """An error that names this file and, counted from one, the line."""
        return EmdataError(f"{self.path}{'' if line is None else f', line {line}'}: {problem}")


@dataclass(frozen=True)
class Digest:
    """The identity of the bytes that were read from `path`."""

    path: Path
    sha256: str
    size: int


@dataclass(frozen=True, eq=False)
class Sweep:
    """Samples of one ship, in the cube's units and conventions. NaN marks what is absent.

    `values` has the shape (axis, polarization, angle) and belongs to the cube's `variable`.
    `axis` is that variable's last dimension, rising. Angles come in any order, may repeat, and
    are NaN where unknown. `model` and `label` are the ship's name and class, if the file has them.
    `in_cells` says that the axis counts range cells, not metres.

    A file with half of each complex value has the `variable` re, im (times j) or phase (as a unit
    phasor). It joins the sweep of the same `run` that holds the other half, or the `rcs`.
    """

    variable: str
    axis: NDArray[np.float64]
    polarizations: tuple[str, ...]
    theta: NDArray[np.float64]
    phi: NDArray[np.float64]
    values: NDArray[Any]
    model: str | None = None
    label: str | None = None
    calibrated: bool = True
    in_cells: bool = False
    run: str = ""


@dataclass(frozen=True, eq=False)
class Reading:
    """What a reader found: sweeps or a whole cube, and every file that went into them."""

    digests: tuple[Digest, ...]
    sweeps: tuple[Sweep, ...] = ()
    cube: xr.Dataset | None = None


def sweep_from_rows(
    file: File,
    frequency: NDArray[np.float64],
    theta: NDArray[np.float64],
    phi: NDArray[np.float64],
    columns: dict[str, NDArray[Any]],
    model: str | None = None,
    variable: str = "scattering",
) -> Sweep:
    """A sweep from rows in any order, with a column for each polarization."""
    if not (frequency > 0).all():
        raise file.error(f"holds the frequency {frequency.min():g} Hz. {EXPORT_AGAIN}")
    kind = np.float32 if variable == "rcs" else np.complex64
    with np.errstate(over="ignore"):
        if grid := _whole_grid(frequency, theta, phi):
            axis, theta, phi = grid(frequency)[:, 0].copy(), grid(theta)[0], grid(phi)[0]
            first = _look_order(theta, phi)
            values = stacked([grid(column) for column in columns.values()], kind)[..., first]
        else:
            axis, at_frequency = _distinct(frequency)
            first, at_look = _looks(at_frequency, axis.size, theta, phi)
            if axis.size * first.size > max(1 << 20, 16 * frequency.size):
                raise file.error(
                    f"its {frequency.size:,} rows are scattered over {axis.size:,} frequencies and "
                    f"{first.size:,} angles. A sweep needs the same frequencies at every angle."
                )
            values = np.full((axis.size, len(columns), first.size), np.nan, kind)
            for index, column in enumerate(columns.values()):
                values[at_frequency, index, at_look] = column
    if not all_finite(values) and np.isinf(values).any():
        raise file.error(f"holds values too large to be scattering amplitudes. {EXPORT_AGAIN}")
    theta, phi = theta[first].copy(), phi[first].copy()
    return Sweep(variable, axis, tuple(columns), theta, phi, values, model)


def stacked(channels: Sequence[np.ndarray], kind: type[np.generic]) -> np.ndarray:
    """Arrays of shape (axis, look) as `Sweep.values`. A lone one is copied only to convert it."""
    if len(channels) == 1:
        return channels[0].astype(kind, copy=False)[:, None]
    return np.stack(channels, axis=1, dtype=kind, casting="unsafe")


def all_finite(values: np.ndarray) -> bool:
    """Whether no value is NaN or infinite. Quicker than `np.isfinite`, and it needs no mask."""
    flat = values.ravel("K")
    parts = flat.view(flat.real.dtype)
    return math.isfinite(parts.min()) and math.isfinite(parts.max())


def _whole_grid(
    frequency: np.ndarray, theta: np.ndarray, phi: np.ndarray
) -> Callable[[np.ndarray], np.ndarray] | None:
    """If the rows are as nested loops print them, what views a column as (frequency, look)."""
    # Bits are compared, so that an unknown angle equals itself.
    thetas, phis = (np.asarray(each, np.float64).view(np.int64) for each in (theta, phi))
    frequency_outside = frequency[0] == frequency[:2][-1]
    turns = (
        frequency != frequency[0]
        if frequency_outside
        else (thetas != thetas[0]) | (phis != phis[0])
    )
    inner = int(turns.argmax()) or frequency.size
    if frequency.size % inner:
        return None

    def grid(column: np.ndarray) -> np.ndarray:
        return column.reshape(-1, inner) if frequency_outside else column.reshape(-1, inner).T

    axis = grid(frequency)[:, :1]
    regular = (axis[1:] > axis[:-1]).all() and (
        inner == frequency.size
        or (
            (grid(frequency) == axis).all()
            and all((each == each[0]).all() for each in (grid(thetas), grid(phis)))
        )
    )
    return grid if regular else None


def _look_order(theta: np.ndarray, phi: np.ndarray) -> NDArray[np.intp] | slice:
    """The order that `_looks` gives to the looks of a whole grid."""
    if theta.size == 1:
        return slice(None)
    first, _ = _looks(np.zeros(theta.size, np.intp), 1, theta, phi)
    return slice(None) if (first[1:] > first[:-1]).all() else first


def _distinct(values: np.ndarray) -> tuple[np.ndarray, NDArray[np.intp]]:
    """`np.unique` with its inverse, quick for the few values that a grid has."""
    distinct = np.unique(values)
    return distinct, np.searchsorted(distinct, values)


def _looks(
    at_frequency: NDArray[np.intp], frequencies: int, theta: np.ndarray, phi: np.ndarray
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """A row of each look, and each row's look. A frequency's second row there is another look."""
    (thetas, at_theta), (phis, at_phi) = _distinct(theta), _distinct(phi)
    pairs, at_look = _distinct(at_theta * phis.size + at_phi)
    # 0° and 360° stay apart if each has its own whole sweep, in whatever order the rows come.
    if pairs.size * frequencies != theta.size:
        keys = angle_keys(thetas[pairs // phis.size], phis[pairs % phis.size])
        at_look = _distinct(keys)[1][at_look]
    samples = at_look * frequencies + at_frequency
    if pairs.size * frequencies > 2 * theta.size or np.bincount(samples).max() > 1:
        at_look = _distinct(occurrences(samples) * pairs.size + at_look)[1]
    first = np.empty(at_look.max() + 1, np.intp)
    first[at_look[::-1]] = np.arange(theta.size)[::-1]
    return first, at_look
