"""Delimited tables whose cells may be text or empty, as spreadsheets and scripts save them.

One compiled pass reads every cell. Each line that is not a row, a comment or the headings again is
an error.
"""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from emdata.errors import EmdataError
from emdata.formats.base import EXPORT_AGAIN
from emdata.formats.parsing.frames import COMMENT, Frame, count_cells, split_line
from emdata.formats.text import check_last_number, scan_number
from emdata.jit import kernel

_NUMBER, _EMPTY, _WORD = 0, 1, 2
_LF, _SPACE, _TAB, _QUOTE, _POINT = b'\n \t".'
_LONGEST = 1 << 16  # a word is kept as its offset times this, plus its length
_MARKS = np.isin(np.arange(256), list(b"#%!/"))
_SUMMARIES = ("total", "sum", "mean", "average")
_MISSING = {"nan": np.nan, "-nan": np.nan, "na": np.nan, "n/a": np.nan, "-inf": -np.inf}


@dataclass(frozen=True, eq=False)
class Cells:
    """A table's rows. `values` and `kinds` are (row, column); `lines` count from one."""

    frame: Frame
    values: NDArray[np.float64]
    kinds: NDArray[np.uint8]
    lines: NDArray[np.int64]

    def error(self, row: int, column: int, problem: str) -> EmdataError:
        name = repr(self.frame.headings[column]) if self.frame.headings else column + 1
        return self.frame.file.error(f"column {name} {problem}", int(self.lines[row]))

    def _words(self, column: int, rows: np.ndarray | slice) -> list[bytes]:
        starts, lengths = np.divmod(self.values[rows, column].astype(np.int64), _LONGEST)
        text = self.frame.text
        return [
            text[a:b] for a, b in zip(starts.tolist(), (starts + lengths).tolist(), strict=True)
        ]

    def texts(self, column: int) -> NDArray[np.object_]:
        """A column that `read_cells` was told holds names."""
        if (empty := self.kinds[:, column] == _EMPTY).any():
            raise self.error(int(empty.argmax()), column, "is empty. Fill it in on every row.")
        words = self._words(column, slice(None))
        names = {word: word.decode().strip().replace('""', '"') for word in set(words)}
        for word, name in names.items():
            if re.search(r"[\x00-\x1f\ufffd]", name):
                problem = "has a control character, or is not UTF-8. Save plain names as UTF-8."
                raise self.error(words.index(word), column, problem)
        if names[words[-1]].lower().rstrip(":s") in _SUMMARIES and words.count(words[-1]) == 1:
            raise self.error(len(words) - 1, column, "begins a row of totals. Delete that row.")
        return np.array([names[word] for word in words], object)

    def numbers(self, column: int, may_lack: bool = False) -> np.ndarray:
        """A column of numbers. One that `may_lack` some has NaN there, and may be complex."""
        values, kinds = self.values[:, column], self.kinds[:, column]
        if not kinds.any():
            return values
        if not may_lack and (empty := kinds == _EMPTY).any():
            raise self.error(int(empty.argmax()), column, "is empty. Fill it in on every row.")
        if (kinds == _EMPTY).all() and kinds.size > 1:
            raise self.error(0, column, "is empty on every row. Fill it in, or delete it.")
        rows, others = np.flatnonzero(kinds == _WORD), []
        for row, word in zip(rows.tolist(), self._words(column, rows), strict=True):
            text = word.decode().strip()
            if (value := _unusual_number(text) if may_lack else None) is None:
                raise self.error(
                    row,
                    column,
                    f"holds {text[:40]!r}, which is not a number. Write numbers with one decimal "
                    "mark, and no unit or thousands separator.",
                )
            others.append(value)
        values = values.astype(np.array(others or [0.0]).dtype)
        values[rows] = others
        return values

    def block(self, columns: Sequence[int]) -> np.ndarray:
        """Several columns that may lack numbers, as (row, column)."""
        if not (self.kinds.any() and self.kinds[:, columns].any()):
            return self.values.take(columns, axis=1)
        return np.column_stack([self.numbers(column, True) for column in columns])


def _unusual_number(text: str) -> float | complex | None:
    if text.lower() in _MISSING:
        return _MISSING[text.lower()]
    if not re.search(r"(?i)\d[ij]\)?$", text):
        return None
    try:
        return complex(re.sub("[iI]", "j", text).replace(" ", "").replace("+-", "-"))
    except ValueError:
        return None


def read_cells(found: Frame, names: Collection[int] = ()) -> Cells:
    """Every row. The columns in `names` are kept as text, even where they look like numbers."""
    text, width = found.text, found.width
    count = text.count(b"\n")
    room = min(count, len(text) // width) + 1
    values, kinds = np.empty((room, width)), np.empty((room, width), np.uint8)
    starts, status = np.empty(count + 1, np.int64), np.zeros(count, np.int8)
    as_text = np.zeros(width, bool)
    as_text[list(names)] = True
    marks = ord(found.delimiter), ord(found.point)
    _scan(
        np.frombuffer(text, np.uint8), found.first, *marks, as_text, values, kinds, starts, status
    )

    def line(index: int) -> str:
        return text[starts[index] : starts[index + 1]].decode(errors="replace").strip()

    rows = np.flatnonzero(status < 0)

    @cache
    def known() -> set[str]:
        return {split_line(line(row), found.delimiter)[0] for row in rows.tolist()}

    repeated = {"".join(each.split()) for each in found.above}
    for index in np.flatnonzero(status > 0).tolist():
        if not COMMENT.match(words := line(index)) and "".join(words.split()) not in repeated:
            shown = " ".join(words.split())[:80]
            raise found.file.error(
                f"{shown!r} is not a row of {width} values. The file may be cut short or damaged, "
                f"or have commas within its numbers. {EXPORT_AGAIN}",
                index + 1,
            )
        if 0 in names and (name := _name_like_a_comment(found, words, known)):
            raise found.file.error(
                f"{name!r} may be a name, or begin a comment. Put a name in double quotes, or a "
                "space after a comment's mark.",
                index + 1,
            )
    if not rows.size:
        raise found.file.error(f"has headings but no rows, so it is cut short. {EXPORT_AGAIN}")
    if rows[-1] == count - 1 and kinds[rows.size - 1, -1] == _NUMBER:
        check_last_number(found.file, text, line, rows)
    rows += 1
    return Cells(found, values[: rows.size], kinds[: rows.size], rows)


def _name_like_a_comment(found: Frame, line: str, known: Callable[[], set[str]]) -> str | None:
    """The first cell of a whole row such as `#1,3.0,0.5`, unless other rows have the name `1`."""
    cells = split_line(line, found.delimiter)
    marked = re.fullmatch(r"[#%!/]+([^#%!/\s].*)", cells[0]) if cells else None
    if not marked or len(cells) < found.width or not count_cells(cells[1:])[0]:
        return None
    return cells[0] if marked[1] not in known() else None


@kernel()
def _scan(
    text: np.ndarray,
    first: int,
    delimiter: int,
    point: int,
    as_text: np.ndarray,
    values: np.ndarray,
    kinds: np.ndarray,
    starts: np.ndarray,
    status: np.ndarray,
) -> None:
    """Fill the last four arrays. A line's status is −1 for a row, 0 if blank, and else 1."""
    at, row, width = 0, 0, as_text.size
    for line in range(status.size):
        starts[line] = at
        column, filled, numbers = 0, 0, 0
        comment = _MARKS[text[_past_blanks(text, at, delimiter)]]
        while line >= first:
            named = column < width and as_text[column]
            value, kind, at = _cell(text, at, delimiter, point, named)
            if column < width:
                values[row, column], kinds[row, column] = value, kind
            column += 1
            filled = filled if kind == _EMPTY else column
            numbers += kind == _NUMBER
            if text[at] == _LF:
                break
            at += delimiter != _SPACE
        while text[at] != _LF:
            at += 1
        at += 1
        if filled:
            is_row = filled <= width <= column and numbers > 0 and not comment
            status[line] = -1 if is_row else 1
            row += is_row
    starts[status.size] = at


@kernel(inline="always")
def _past_blanks(text: np.ndarray, at: int, delimiter: int) -> int:
    while text[at] == _SPACE or (text[at] == _TAB and delimiter != _TAB):
        at += 1
    return at


@kernel(inline="always")
def _cell(text: np.ndarray, at: int, delimiter: int, point: int, named: bool) -> tuple:
    """A cell's value and kind, and the place of the delimiter or line end after it."""
    at = _past_blanks(text, at, delimiter)
    quoted = text[at] == _QUOTE
    begin = at + quoted
    mark = point if quoted or point != delimiter else _POINT
    value, stop, valid = scan_number(text, np.uint64(begin), mark)
    end = np.int64(stop)
    at = _past_blanks(text, end + (quoted and text[end] == _QUOTE), delimiter)
    ended = text[at] == delimiter or text[at] == _LF or (delimiter == _SPACE and at > end)
    if valid and ended and not named:
        return value, _NUMBER, at
    end = begin
    while text[end] != _LF:
        if quoted and text[end] == _QUOTE:
            if text[end + 1] != _QUOTE:
                break
            end += 1
        elif not quoted and (text[end] == delimiter or (delimiter == _SPACE and text[end] == _TAB)):
            break
        end += 1
    at = _past_blanks(text, end + (text[end] == _QUOTE), delimiter)
    while delimiter != _SPACE and text[at] != delimiter and text[at] != _LF:
        at += 1
    if end == begin:
        return np.nan, _EMPTY, at
    return float(begin * _LONGEST + min(end - begin, _LONGEST - 1)), _WORD, at
