"""Finding a delimited table's delimiter, decimal mark and headings from its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice

from emdata.formats.base import EXPORT_AGAIN, File
from emdata.formats.parsing.columns import SKIP, parse_heading
from emdata.formats.text import plain_text, with_line_feeds

_IS_NUMBER = re.compile(
    r"(?i)\(?[-+]?(?:(?:\d+[.,]?\d*|[.,]\d+)(?:[ed][-+]?\d+)?(?: ?[-+] ?[\d.e+-]+[ij])?|nan|inf)\)?"
).fullmatch
# A spreadsheet's #N/A in the first column begins as a comment does.
COMMENT = re.compile(r'\s*"?(?:#(?!N/A|[A-Z/0]+[!?]|#+[\s,;]+[-+\d])|[%!]|//)|[-=_+|:;," \t]*$')
_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)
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


def split_line(line: str, delimiter: str) -> list[str]:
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


def count_cells(cells: Sequence[str]) -> tuple[int, int]:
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
    lines = [line for line in text[-4000:].splitlines()[-12:] if not COMMENT.match(line)]
    for line in reversed(lines):
        words = re.split(r'[\s,;|"]+', line.strip())[-40:]
        numbers, others = count_cells(words)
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
    sample = list(islice((line for line in lines[::-1] if not COMMENT.match(line)), wanted))[::-1]
    delimiter, model = _delimiter(file, sample)
    numbers, words = count_cells(model)
    width = next(index for index in range(len(model), 0, -1) if model[index - 1])
    point = "."
    if any("," in "".join(split_line(line, delimiter)) for line in sample):
        seen = "".join(c for line in sample for c in split_line(line, delimiter) if _IS_NUMBER(c))
        point = "," if "," in seen and "." not in seen else "."

    start = 0
    for start, line in enumerate(lines):  # noqa: B007
        if not COMMENT.match(line) and len(cells := split_line(line, delimiter)) >= width:
            own_numbers, own_words = count_cells(cells)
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
            rows = [split_line(line, delimiter) for line in sample] or [[]]
            model = max(rows, key=lambda cells: count_cells(cells)[0])
            numbers, words = count_cells(model)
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
        elif cells and known >= best[0] and (known or not COMMENT.match(line) or "," in line):
            best = (known, cells, index + 1)
    if best[1]:
        return best[1], best[2]
    # A damaged row must not pass for a title.
    for index, line in enumerate(above):
        numbers, words = count_cells(split_line(line, delimiter))
        if numbers > 1 and 2 * numbers >= words and not COMMENT.match(line):
            return (), index
    return (), len(above)


def _are_units(cells: Sequence[str]) -> bool:
    unit = r"(?i)[\[(]?(?:[kmg]?hz|deg\w*\.?|°|rad\w*|db\w*|m\^?2?|m?v|-|)[\])]?"
    return all(re.fullmatch(unit, cell) for cell in cells)


def _heading_cells(line: str, delimiter: str, least: int, most: int) -> tuple[str, ...]:
    line = re.sub(r"^ *(?:[#%!]+|//) *", "", line)
    if COMMENT.match(line):
        return ()
    spaced = [cell.strip('"') for cell in _SPACED_HEADING.findall(line)]
    splits = [split_line(line, each) for each in dict.fromkeys(delimiter + "\t;,") if each != " "]
    splits += [re.split(r"\s\s+", line.strip()), spaced, line.split()] * (delimiter in " \t")
    for cells in splits:
        while cells and not cells[-1]:
            cells.pop()
        numbers, words = count_cells(cells)
        if least <= len(cells) <= most and words > numbers:
            return tuple(cells)
    return ()


def with_first_row_as_headings(found: Frame) -> Frame:
    """For headings that are themselves numbers, such as those of range cells."""
    lines = found.text.split(b"\n", found.first + 1)
    cells = tuple(split_line(lines[found.first].decode(errors="replace"), found.delimiter))
    above = (*found.above, lines[found.first].decode(errors="replace"))
    return Frame(
        found.file, found.text, found.delimiter, found.point, found.width,
        cells[: found.width], found.first + 1, above,
    )  # fmt: skip
