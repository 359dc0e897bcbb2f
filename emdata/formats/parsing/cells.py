"""Delimited tables whose cells may be text or empty, as spreadsheets and scripts save them.

`frame` finds the delimiter and the headings from the first lines. One compiled pass then reads
every cell, and each line that is not a row, a comment or the headings again is an error.
"""

import csv
import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from emdata.errors import EmdataError
from emdata.formats.base import EXPORT_AGAIN, File
from emdata.formats.parsing.columns import SKIP, parse_heading
from emdata.formats.text import check_last_number, plain_text, scan_number, with_line_feeds
from emdata.jit import kernel

_NUMBER, _EMPTY, _WORD = 0, 1, 2
_LF, _SPACE, _TAB, _QUOTE, _POINT = b'\n \t".'
_LONGEST = 1 << 16  # a word is kept as its offset times this, plus its length
_IS_NUMBER = re.compile(
    r"(?i)\(?[-+]?(?:(?:\d+[.,]?\d*|[.,]\d+)(?:[ed][-+]?\d+)?(?: ?[-+] ?[\d.e+-]+[ij])?|nan|inf)\)?"
).fullmatch
# A spreadsheet's #N/A in the first column begins as a comment does.
_COMMENT = re.compile(r'\s*"?(?:#(?!N/A|[A-Z/0]+[!?]|#+[\s,;]+[-+\d])|[%!]|//)|[-=_+|:;," \t]*$')
_MARKS = np.isin(np.arange(256), list(b"#%!/"))
_SUMMARIES = ("total", "sum", "mean", "average")
_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)
_MISSING = {"nan": np.nan, "-nan": np.nan, "na": np.nan, "n/a": np.nan, "-inf": -np.inf}
_SPACED_HEADING = re.compile(
    r'"[^"]*"|[^\s(\[]+(?:\s*(?:\((?:[^()]|\([^)]*\))*\)|\[[^\]]*\]|/\s*\w+))*'
)


@dataclass(frozen=True, eq=False)
class Frame:
    """A table's layout. `headings` is empty if it has none. Its rows begin at line `first`."""

    file: File
    text: bytes
    delimiter: str
    point: str
    width: int
    headings: tuple[str, ...]
    first: int
    above: tuple[str, ...]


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


def _split(line: str, delimiter: str) -> list[str]:
    if '"' in line:
        if delimiter == " ":
            return [cell.strip('"') for cell in re.findall(r'"[^"]*"|\S+', line)]
        try:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
        except csv.Error:
            return [line]
    else:
        cells = line.split(None if delimiter == " " else delimiter)
    return list(map(str.strip, cells))


def _count(cells: Sequence[str]) -> tuple[int, int]:
    """How many cells are numbers, and how many are words."""
    return _count_shapes("\n".join(cells).encode().translate(_ZEROS))


@lru_cache(maxsize=256)
def _count_shapes(shapes: bytes) -> tuple[int, int]:
    """With every digit a zero, the cells of an export have few shapes."""
    cells = Counter(shapes.decode().split("\n"))
    numbers = sum(count for cell, count in cells.items() if _IS_NUMBER(cell))
    return numbers, cells.total() - numbers - cells[""]


def has_rows(text: str) -> bool:
    """Whether `text` ends in lines that are mostly numbers, as prose is not."""
    lines = [line for line in text[-4000:].splitlines()[-12:] if not _COMMENT.match(line)]
    for line in reversed(lines):
        words = re.split(r'[\s,;|"]+', line.strip())[-40:]
        numbers, others = _count(words)
        delimited = re.search(r"\S[,;\t|]\S", line) is not None
        if numbers and (not others or (numbers > 1 and others <= numbers * (1 + delimited))):
            return True
    return False


def frame(file: File, parse: Callable[[str], object] = parse_heading) -> Frame:
    """Find the delimiter, the decimal mark and the headings."""
    text = with_line_feeds(plain_text(file))
    end = min(len(text), 1 << 14)
    for _ in range(8):  # a few whole lines more, however long they are
        end = text.find(b"\n", end) + 1 or len(text)
    lines = text[:end].decode(errors="replace").split("\n")
    # Four rows, or fewer if they are long.
    wanted = max(2, 4 - len(lines[-2]) // 200)
    sample = list(islice((line for line in lines[::-1] if not _COMMENT.match(line)), wanted))[::-1]
    delimiter, model = _delimiter(file, sample)
    numbers, words = _count(model)
    width = next(index for index in range(len(model), 0, -1) if model[index - 1])
    point = "."
    if any("," in "".join(_split(line, delimiter)) for line in sample):
        seen = "".join(c for line in sample for c in _split(line, delimiter) if _IS_NUMBER(c))
        point = "," if "," in seen and "." not in seen else "."

    start = 0
    for start, line in enumerate(lines):  # noqa: B007
        if not _COMMENT.match(line) and len(cells := _split(line, delimiter)) >= width:
            own_numbers, own_words = _count(cells)
            if own_words <= words and 2 * own_numbers >= numbers:
                break
    headings, first = _headings(tuple(lines[:start]), delimiter, width, len(model), parse)
    return Frame(
        file, text, delimiter, point, len(headings) or width, headings, first, tuple(lines[:first])
    )


def _delimiter(file: File, sample: Sequence[str]) -> tuple[str, list[str]]:
    """The delimiter that leaves the greatest share of numbers, and the fullest row's cells."""
    best: tuple[float, str, list[str]] = (0, "", [])
    for delimiter in "\t;,| ":
        if delimiter == " " or any(delimiter in line for line in sample):
            rows = [_split(line, delimiter) for line in sample] or [[]]
            model = max(rows, key=lambda cells: _count(cells)[0])
            numbers, words = _count(model)
            if (share := numbers / max(1, numbers + words)) > best[0]:
                best = (share, delimiter, model)
            if share == 1:
                break
    if not best[0]:
        raise file.error(f"has no rows of numbers, so it is cut short or damaged. {EXPORT_AGAIN}")
    return best[1], best[2]


@lru_cache(maxsize=64)
def _headings(
    above: tuple[str, ...], delimiter: str, least: int, most: int, parse: Callable
) -> tuple[tuple[str, ...], int]:
    """The best headings in the lines above the first whole row, and the line after them."""
    best: tuple[int, tuple[str, ...], int] = (-1, (), len(above))
    for index, line in enumerate(above):
        cells = _heading_cells(line, delimiter, least, most)
        known = sum(parse(cell).role not in (None, SKIP) for cell in cells)
        if cells and index == best[2] and best[1] and _are_units(cells):
            pairs = zip(best[1], (*cells, *[""] * most), strict=False)
            merged = (f"{name} [{unit.strip('[]()')}]" if unit else name for name, unit in pairs)
            best = (best[0], tuple(merged), index + 1)
        elif cells and known >= best[0] and (known or not _COMMENT.match(line) or "," in line):
            best = (known, cells, index + 1)
    if best[1]:
        return best[1], best[2]
    # A damaged row must not pass for a title.
    for index, line in enumerate(above):
        numbers, words = _count(_split(line, delimiter))
        if numbers > 1 and 2 * numbers >= words and not _COMMENT.match(line):
            return (), index
    return (), len(above)


def _are_units(cells: Sequence[str]) -> bool:
    unit = r"(?i)[\[(]?(?:[kmg]?hz|deg\w*\.?|°|rad\w*|db\w*|m\^?2?|m?v|-|)[\])]?"
    return all(re.fullmatch(unit, cell) for cell in cells)


def _heading_cells(line: str, delimiter: str, least: int, most: int) -> tuple[str, ...]:
    line = re.sub(r"^ *(?:[#%!]+|//) *", "", line)
    if _COMMENT.match(line):
        return ()
    spaced = [cell.strip('"') for cell in _SPACED_HEADING.findall(line)]
    splits = [_split(line, each) for each in dict.fromkeys(delimiter + "\t;,") if each != " "]
    splits += [re.split(r"\s\s+", line.strip()), spaced, line.split()] * (delimiter in " \t")
    for cells in splits:
        while cells and not cells[-1]:
            cells.pop()
        numbers, words = _count(cells)
        if least <= len(cells) <= most and words > numbers:
            return tuple(cells)
    return ()


def with_first_row_as_headings(found: Frame) -> Frame:
    """For headings that are themselves numbers, such as those of range cells."""
    lines = found.text.split(b"\n", found.first + 1)
    cells = tuple(_split(lines[found.first].decode(errors="replace"), found.delimiter))
    above = (*found.above, lines[found.first].decode(errors="replace"))
    return Frame(
        found.file, found.text, found.delimiter, found.point, found.width,
        cells[: found.width], found.first + 1, above,
    )  # fmt: skip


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

    repeated = {"".join(each.split()) for each in found.above}
    for index in np.flatnonzero(status > 0).tolist():
        if not _COMMENT.match(words := line(index)) and "".join(words.split()) not in repeated:
            shown = " ".join(words.split())[:80]
            raise found.file.error(
                f"{shown!r} is not a row of {width} values. The file may be cut short or damaged, "
                f"or have commas within its numbers. {EXPORT_AGAIN}",
                index + 1,
            )
    rows = np.flatnonzero(status < 0)
    if not rows.size:
        raise found.file.error(f"has headings but no rows, so it is cut short. {EXPORT_AGAIN}")
    if rows[-1] == count - 1 and kinds[rows.size - 1, -1] == _NUMBER:
        check_last_number(found.file, text, line, rows)
    rows += 1
    return Cells(found, values[: rows.size], kinds[: rows.size], rows)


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
