"""Numbers from text tables, for every text format.

One compiled pass sorts a file's lines into blank ones, rows of numbers and text. It holds no
GIL, so files are read side by side on threads. A reader then looks at the few lines of text.
"""

import itertools
import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from emdata.errors import EmdataError
from emdata.formats.base import EXPORT_AGAIN, File
from emdata.jit import kernel

TEXT = -1
_POWERS = 10.0 ** np.arange(309)
_LF, _CR, _SPACE, _PLUS, _COMMA, _MINUS, _POINT, _ZERO, _D, _E = b"\n\r +,-.0de"
_ENDS_NUMBER = np.isin(np.arange(256), list(b' \t;,|"\r\n'))
_ONE = np.uint64(1)  # unsigned indices spare Numba its test for negative ones
_DECIMAL_COMMAS = re.compile(
    rb'(?m)(?:^|\r)(?=[-+\deE,;" \t]+(?:\r|$))(?=.*?\d,\d)(?:.*?\d"?[ \t;]+"?[-+\d]|.*?"-?\d+,\d)'
)


@dataclass(frozen=True, eq=False)
class Lines:
    """A text file's lines, numbered from zero.

    `counts` says how many numbers each line holds: 0 if it is blank, and `TEXT` if it holds
    anything else. `numbers` has those of all rows, end to end, and `point` is their decimal mark.
    """

    file: File
    text: bytes
    starts: NDArray[np.int64]
    counts: NDArray[np.int64]
    numbers: NDArray[np.float64]
    point: str

    def until(self, end: int) -> "Lines":
        """The lines before line `end`."""
        counts = self.counts[:end]
        numbers = self.numbers[: counts[counts > 0].sum()]
        return replace(self, starts=self.starts[: end + 1], counts=counts, numbers=numbers)

    def line(self, index: int) -> str:
        return (
            self.text[self.starts[index] : self.starts[index + 1]].decode(errors="replace").strip()
        )

    def error(self, index: int, problem: str) -> EmdataError:
        return self.file.error(problem, int(index) + 1)

    def not_a_row(self, index: int) -> EmdataError:
        """The error for a line of text where only numbers belong."""
        shown = " ".join(self.line(index).split())[:100]
        return self.error(index, f"{shown!r} is not a row of numbers. {EXPORT_AGAIN}")

    def distinct(self, at: NDArray[np.intp]) -> tuple[list[str], NDArray[np.intp]]:
        """The different lines among those `at`, and which of them each one is."""
        bounds = zip(self.starts[at].tolist(), self.starts[at + 1].tolist(), strict=True)
        text, codes = self.text, defaultdict[bytes, int](itertools.count().__next__)
        which = np.array([codes[text[start:end]] for start, end in bounds], np.intp)
        return [line.decode(errors="replace").strip() for line in codes], which

    def check_no_text(self, first: int) -> None:
        """From line `first` on, every line is blank or a row."""
        if (stray := np.flatnonzero(self.counts[first:] == TEXT)).size:
            raise self.not_a_row(first + stray[0])

    def rows(self, columns: int, first: int = 0) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
        """The rows from line `first` on, as (row, column), and the line of each."""
        at = np.flatnonzero(self.counts[first:] > 0) + first
        if not at.size:
            raise self.file.error(f"has headings but no rows, so it is cut short. {EXPORT_AGAIN}")
        if (wrong := self.counts[at] != columns).any():
            index = at[wrong][0]
            if self.counts[index] > columns and {",", "."} <= set(self.line(index)):
                raise self.error(
                    index,
                    f"the row has more than {columns} numbers, or mixes decimal points and commas. "
                    "Save it with one decimal mark and no thousands separator.",
                )
            raise self.error(
                index,
                f"the row has {self.counts[index]} numbers, not {columns}, so the file is cut "
                f"short or damaged. {EXPORT_AGAIN}",
            )
        self.check_last_number(at)
        return self.numbers[-at.size * columns :].reshape(-1, columns), at

    def check_last_number(self, at: NDArray[np.intp]) -> None:
        if self.starts[at[-1] + 1] == len(self.text):
            check_last_number(self.file, self.text, self.line, at)


def check_last_number(
    file: File, text: bytes, line: Callable[[int], str], rows: NDArray[np.intp]
) -> None:
    """Programs print a column in one format, which a number that was cut no longer has."""
    ended = file.data.rstrip(b"\0").endswith((b"\n", b"\r"))
    if ended or text[-2] not in b"0123456789.":
        return
    cells = [_cells(line(index))[-1] for index in rows[-20:]]
    if rows.size == 1:  # a lone row has only its neighbour to go by, if that is in full format
        cells = [c for c in _cells(line(rows[0]))[-2:-1] if re.search(r"\d{4}[eE]", c)] + cells
    *before, last = (re.sub(r"\d", "0", cell).lstrip("+-0").replace("-", "+") for cell in cells)
    if len(set(before)) == 1 and before[0] != last and before[0].startswith(last):
        raise file.error(
            f"the file is cut short in its last number. {EXPORT_AGAIN}", int(rows[-1]) + 1
        )


def _cells(row: str) -> list[str]:
    return re.split(r"[\s;,|]+" if "." in row else r"[\s;|]+", row)


def plain_text(file: File) -> bytes:
    """The file as UTF-8, with a line feed at its end."""
    text = file.data
    if file.encoding != "utf-8" or not text.isascii():
        text = file.decode(text).encode()
    return text if text.endswith(b"\n") else text + b"\n"


def with_line_feeds(text: bytes) -> bytes:
    """`text` with a line feed for every kind of line end."""
    return text.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in text else text


def split_lines(file: File, text: bytes | None = None) -> Lines:
    """Parse numbers that are set apart by spaces, tabs, semicolons or commas.

    `text` is `plain_text(file)` after any change that keeps its lines.
    """
    text = plain_text(file) if text is None else text
    point = _COMMA if b"," in text and _DECIMAL_COMMAS.search(text, 0, 1 << 14) else _POINT
    for bytes_per_number in (12, 1):
        room = len(text) // bytes_per_number + 2
        numbers = np.empty(room)
        starts, counts = np.empty((2, room), np.int64)
        lines, found = _scan(np.frombuffer(text, np.uint8), point, numbers, starts, counts)
        if lines >= 0:
            break
    return Lines(file, text, starts[: lines + 1], counts[:lines], numbers[:found], chr(point))


@kernel()
def _scan(
    text: np.ndarray, point: int, numbers: np.ndarray, starts: np.ndarray, counts: np.ndarray
) -> tuple[int, int]:
    """Fill the last three arrays. Returns the counts of lines and numbers, or −1 if out of room.

    `text` ends with a line feed, which stops every inner loop.
    """
    at, lines, found = np.uint64(0), 0, 0
    while at < np.uint64(text.size):
        if lines + 1 >= starts.size:
            return -1, -1
        starts[lines], count = at, 0
        while True:
            while text[at] == _SPACE:
                at += _ONE
            byte = text[at]
            if byte == _LF or byte == _CR:  # noqa: SIM109
                break
            if _ENDS_NUMBER[byte]:
                at += _ONE
                continue
            value, at, valid = scan_number(text, at, point)
            if not valid:
                count = TEXT
                while text[at] != _LF and text[at] != _CR:
                    at += _ONE
                break
            if found + count >= numbers.size:
                return -1, -1
            numbers[np.uint64(found + count)] = value
            count += 1
        if text[at] == _CR and text[at + _ONE] == _LF:
            at += _ONE
        at += _ONE
        counts[lines] = count
        found += max(count, 0)
        lines += 1
    starts[lines] = at
    return lines, found


@kernel()
def numbers_at(text: np.ndarray, offsets: np.ndarray) -> NDArray[np.float64]:
    """The numbers that are known to begin at `offsets` of a text that ends with a line feed."""
    numbers = np.empty(offsets.size)
    for index, at in enumerate(offsets.flat):
        numbers[index] = scan_number(text, np.uint64(at), _POINT)[0]
    return numbers.reshape(offsets.shape)


@kernel(inline="always")
def _digits(text: np.ndarray, at: np.uint64, value: float) -> tuple[float, np.uint64]:
    while np.uint64(text[at] - _ZERO) < np.uint64(10):
        value = value * 10.0 + (text[at] - _ZERO)
        at += _ONE
    return value, at


@kernel(inline="always")
def _sign(text: np.ndarray, at: np.uint64) -> tuple[float, np.uint64]:
    minus = text[at] == _MINUS
    return 1.0 - 2.0 * minus, at + np.uint64(minus | (text[at] == _PLUS))


@kernel(inline="always")
def scan_number(text: np.ndarray, at: np.uint64, point: int) -> tuple[float, np.uint64, bool]:
    """The finite number at `at`, where it ends, and whether there is one.

    Correctly rounded up to 15 digits and 10^±22, and good to a few last bits beyond.
    """
    sign, begin = _sign(text, at)
    value, at = _digits(text, begin, 0.0)
    valid, exponent = at > begin, 0.0
    if text[at] == point:
        begin = at + _ONE
        value, at = _digits(text, begin, value)
        valid, exponent = valid | (at > begin), -float(at - begin)
    if text[at] | 0x21 == _E | _D:  # e, or Fortran's d, in either case
        exponent_sign, begin = _sign(text, at + _ONE)
        power, at = _digits(text, begin, 0.0)
        valid, exponent = valid & (at > begin), exponent + exponent_sign * power
    scale = _POWERS[np.uint64(min(abs(exponent), 308.0))]
    value = value / scale if exponent < 0 else value * scale
    return sign * value, at, valid & _ENDS_NUMBER[text[at]] & (value < 1e300)
