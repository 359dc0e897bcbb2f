"""NumPy's .npy and .npz files. Arrays of objects are pickles, and are never loaded."""

import io
import math
import zipfile
from collections.abc import Callable
from functools import lru_cache, partial
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from emdata.errors import EmdataError
from emdata.formats.base import EXPORT_AGAIN, MAX_FILE_BYTES, File, Reading
from emdata.formats.facts import Facts
from emdata.formats.parsing.variables import Variable, sweeps_from_variables

NAME = "NumPy arrays"
_ZIP = b"PK\x03\x04"
_LONGEST_HEADER = 1 << 20  # far more than NumPy accepts


def recognizes(file: File) -> bool:
    zipped = file.start.startswith(_ZIP) and b".npy" in file.start[:300]
    return zipped or file.start.startswith(npy.MAGIC_PREFIX)


def read(file: File, facts: Facts) -> Reading:
    variables: dict[str, Variable] = {}
    if file.start.startswith(_ZIP):
        archive = _guarded(file, zipfile.ZipFile, io.BytesIO(file.data))
        for member in archive.infolist():
            if member.filename.endswith(".npy"):
                opener = partial(archive.open, member)
                name = member.filename.removesuffix(".npy").replace("/", ".")
                variables |= _guarded(file, _variables, file, name, opener, member.file_size)
    else:
        opener = partial(io.BytesIO, file.data)
        variables = _guarded(file, _variables, file, "array", opener, len(file.data))
        # The file's one array answers to any name, so that one --variable serves a folder.
        for stated in (*facts.options.variable, *facts.options.profiles)[: "array" in variables]:
            variables = {stated.rpartition("=")[2]: variables["array"]}
    only = {"value": "array"} if list(variables) == ["array"] else None
    sweeps = sweeps_from_variables(facts, variables, "a NumPy file", only)
    return Reading((file.digest(),), tuple(sweeps))


def _guarded(file: File, function: Callable, *arguments: object) -> Any:
    try:
        return function(*arguments)
    except EmdataError:
        raise
    except Exception as error:  # zipfile, zlib and NumPy's header parser share no error class
        raise file.error(f"is cut short or damaged ({error}). {EXPORT_AGAIN}") from None


@lru_cache(maxsize=16)
def _described(header: bytes) -> tuple[tuple[int, ...], bool, np.dtype]:
    """The shape, whether the order is Fortran's, and the type. An export's files share them."""
    stream = io.BytesIO(header)
    old = npy.read_magic(stream) == (1, 0)
    return (npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(stream)


def _variables(
    file: File, name: str, opener: Callable[[], IO[bytes]], size: int
) -> dict[str, Variable]:
    """An array, or each field of a structured one, from its header alone."""
    with opener() as stream:
        lead = stream.read(npy.MAGIC_LEN)
        length = stream.read(2 if lead.endswith(b"\1\0") else 4)
        header = lead + length + stream.read(min(int.from_bytes(length, "little"), _LONGEST_HEADER))
    (shape, fortran, dtype), start = _described(header), len(header)
    claimed = math.prod(shape) * dtype.itemsize
    if not dtype.hasobject and (start + claimed != size or not dtype.itemsize):
        raise file.error(
            f"{name} claims the shape {shape}, but has {size - start:,} bytes, so the file is cut "
            f"short or damaged. {EXPORT_AGAIN}"
        )

    def load(field: str | None) -> np.ndarray:
        if dtype.hasobject:
            raise file.error(
                f"{name} is an array of pickled objects, which could run code. Save it as a plain "
                "array of numbers or of text."
            )
        if claimed > MAX_FILE_BYTES:
            raise file.error(
                f"{name} is over {MAX_FILE_BYTES >> 30} GiB. Save it in several parts."
            )
        with opener() as stream:
            array = np.frombuffer(stream.read(size), dtype, offset=start)
        array = array.reshape(shape, order="F" if fortran else "C")
        return array if field is None else array[field]

    fields = {f"{name}.{field}" if field else name: field for field in dtype.names or [None]}
    found = {}
    for key, field in fields.items():
        own = dtype if field is None else dtype[field]
        kind = own.base.kind.replace("S", "U")
        found[key] = Variable(shape + own.shape, kind, partial(_guarded, file, load, field))
    return found
