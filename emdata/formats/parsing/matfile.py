"""MAT-files of level 5 (MATLAB's -v6 and -v7) and level 4, as named arrays.

SciPy's reader trusts the sizes and type codes in a file, and a damaged one can crash it. Here
every element is a checked slice of the bytes, and arrays are views of them.
"""

import math
import struct
import zlib
from collections.abc import Iterator

import numpy as np

from emdata.formats.base import MAX_FILE_BYTES

HEADER_BYTES = 128
_MATRIX, _COMPRESSED, _UTF8 = 14, 15, 16
_CELL, _STRUCT, _CHAR, _NUMERIC = 1, 2, 4, range(6, 16)
_COMPLEX = 0x800
_TYPES = {
    1: "i1",
    2: "u1",
    3: "i2",
    4: "u2",
    5: "i4",
    6: "u4",
    7: "f4",
    9: "f8",
    12: "i8",
    13: "u8",
}
_TYPES |= {16: "u1", 17: "u2", 18: "u4"}
_DEEPEST = 32


@np.errstate(invalid="ignore")
def arrays(data: bytes) -> dict[str, np.ndarray]:
    """Arrays under names such as `data.fp` and `cells{2}`. Raises ValueError if damaged."""
    if not data.startswith(b"MATLAB"):
        return _level_4(data)
    order = {b"IM": "<", b"MI": ">"}.get(data[HEADER_BYTES - 2 : HEADER_BYTES])
    if order is None:
        raise ValueError("no byte order mark")
    found: dict[str, np.ndarray] = {}
    room = MAX_FILE_BYTES
    for kind, body in _elements(memoryview(data)[HEADER_BYTES:], order):
        if kind == _COMPRESSED:
            kind, body = _inflated(body, order, room)
            room -= len(body)
        if kind != _MATRIX:
            raise ValueError(f"an element of type {kind}")
        found |= _matrix(body, order, None, 0)
    return found


def level_4_order(data: bytes) -> str | None:
    """The byte order of a level 4 matrix header, if `data` begins with one."""
    for machine, order in enumerate("<>" * (len(data) >= 20)):
        code, _, _, is_complex, letters = struct.unpack_from(order + "5I", data)
        known = code // 100 == 10 * machine and code // 10 % 10 < 6 and code % 10 < 2
        if known and is_complex < 2 and 1 < letters <= 64:
            return order
    return None


def _level_4(data: bytes) -> dict[str, np.ndarray]:
    found, at = {}, 0
    while at < len(data):
        if (order := level_4_order(data[at : at + 20])) is None:
            raise ValueError("a matrix has no header")
        code, rows, columns, is_complex, letters = struct.unpack_from(order + "5I", data, at)
        dtype = np.dtype(order + ("f8", "f4", "i4", "i2", "u2", "u1")[code // 10 % 10])
        name, start = data[at + 20 : at + 19 + letters].decode(), at + 20 + letters
        count = (1 + is_complex) * rows * columns
        if (at := start + count * dtype.itemsize) > len(data):
            raise ValueError(f"{name} claims {rows:,} × {columns:,} values")
        if count:
            parts = np.frombuffer(data, dtype, count, start).reshape(-1, columns, rows)
            values = (parts[0] + 1j * parts[1] if is_complex else parts[0]).T
            found[name] = text_rows(values.real) if code % 10 else values
    return found


def _inflated(body: memoryview, order: str, room: int) -> tuple[int, memoryview]:
    stream = zlib.decompressobj()
    try:
        kind, size = struct.unpack(order + "II", stream.decompress(body, 8))
        if size > room:
            raise ValueError(f"an array claims {size:,} bytes")
        content = stream.decompress(stream.unconsumed_tail, size + 8)
    except (zlib.error, struct.error) as error:
        raise ValueError(str(error)) from None
    if not stream.eof or len(content) < size:
        raise ValueError("a compressed array ends early")
    return kind, memoryview(content)[:size]


def _elements(data: memoryview, order: str) -> Iterator[tuple[int, memoryview]]:
    at = 0
    while at < len(data):
        if at + 8 > len(data):
            raise ValueError("an element ends early")
        kind, size = struct.unpack_from(order + "II", data, at)
        if kind >> 16:  # up to four bytes share the tag
            kind, size, start, at = kind & 0xFFFF, min(kind >> 16, 4), at + 4, at + 8
        else:
            start, at = at + 8, at + 8 + size + (0 if kind == _COMPRESSED else -size % 8)
        if start + size > len(data):
            raise ValueError(f"an element claims {size:,} bytes")
        yield kind, data[start : start + size]


def _numbers(element: tuple[int, memoryview], order: str) -> np.ndarray:
    if element[0] not in _TYPES:
        raise ValueError(f"numbers of type {element[0]}")
    return np.frombuffer(element[1], order + _TYPES[element[0]])


def _matrix(body: memoryview, order: str, name: str | None, depth: int) -> dict[str, np.ndarray]:
    parts = list(_elements(body, order))
    if not parts:
        return {}
    if len(parts) < 3 or depth > _DEEPEST or len(parts[0][1]) != 8:
        raise ValueError("an array has no header, or is nested too deeply")
    flags = struct.unpack_from(order + "I", parts[0][1])[0]
    kind, rest = flags & 0xFF, parts[3:]
    if kind not in (_CELL, _STRUCT, _CHAR, *_NUMERIC):
        return {}  # objects, function handles and sparse matrices
    shape = tuple(int(size) for size in _numbers((5, parts[1][1]), order))
    name = name or bytes(parts[2][1]).decode("ascii")
    if min(shape, default=0) <= 0 or not name:
        return {}
    if kind in (_CELL, _STRUCT):
        return _members(rest, kind, math.prod(shape), order, name, depth)
    if len(rest) != 1 + bool(flags & _COMPLEX):
        raise ValueError(f"{name} lacks its values")
    values = _numbers(rest[0], order)
    if kind == _CHAR:
        if rest[0][0] == _UTF8:
            values = np.frombuffer(
                values.tobytes().decode(errors="replace").encode("utf-32-le"), "<u4"
            )
        whole = values.size == math.prod(shape)
        return {name: text_rows(values.reshape(shape if whole else (1, -1), order="F"))}
    if flags & _COMPLEX:
        real, imaginary = values, _numbers(rest[1], order)
        values = np.empty(real.size, np.complex64 if real.dtype.char == "f" else np.complex128)
        values.real, values.imag = real, imaginary.reshape(real.shape)
    return {name: values.reshape(shape, order="F")}


def _members(
    parts: list[tuple[int, memoryview]], kind: int, count: int, order: str, name: str, depth: int
) -> dict[str, np.ndarray]:
    fields = [""]
    if kind == _STRUCT:
        if len(parts) < 2:
            raise ValueError(f"{name} lacks its fields")
        (length,) = _numbers((5, parts[0][1]), order).tolist()
        text, parts = bytes(parts[1][1]), parts[2:]
        fields = [
            text[at : at + length].split(b"\0")[0].decode() for at in range(0, len(text), length)
        ]
    if len(parts) != count * len(fields):
        raise ValueError(f"{name} claims {count:,} members")
    found: dict[str, np.ndarray] = {}
    for index, (_, body) in enumerate(parts):
        number, field = index // len(fields) + 1, fields[index % len(fields)]
        member = f"{name}{f'({number})' * (count > 1)}.{field}" if field else f"{name}{{{number}}}"
        found |= _matrix(body, order, member, depth + 1)
    return gathered(name, found, count) if kind == _CELL else found


def text_rows(codes: np.ndarray) -> np.ndarray:
    """A matrix of character codes as one text a row."""
    rows = codes.reshape(len(codes), -1).astype(np.uint32).tolist()
    return np.array(["".join(chr(min(code, 0x10FFFF)) for code in row).rstrip() for row in rows])


def gathered(name: str, cells: dict[str, np.ndarray], count: int) -> dict[str, np.ndarray]:
    """A cell array of texts as one array of names, and any other as it is."""
    if len(cells) == count and all(c.dtype.kind == "U" and c.size == 1 for c in cells.values()):
        return {name: np.concatenate(list(cells.values()))}
    return cells
