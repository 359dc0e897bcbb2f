"""HDF5 files of plain arrays, and how every reader opens HDF5.

Nothing is unpickled, and nothing is read from another file.
"""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from emdata.errors import EmdataError
from emdata.formats.base import EXPORT_AGAIN, HDF5_MAGIC, MAX_FILE_BYTES, File, Reading
from emdata.formats.facts import Facts
from emdata.formats.parsing.signals import from_parts
from emdata.formats.parsing.variables import Variable, sweeps_from_variables

NAME = "HDF5 arrays"
_MOST_COMPRESSION = 1100  # deflate's limit, and a little more
_WORTH_A_VIEW = 1 << 18
_PAIRS = (("real", "imag"), ("re", "im"), ("r", "i"))


def recognizes(file: File) -> bool:
    return file.start.startswith(HDF5_MAGIC)


def read(file: File, facts: Facts) -> Reading:
    import h5py

    variables: dict[str, Variable] = {}

    def add(path: str, item: Any) -> None:
        if isinstance(item, h5py.Dataset) and item.shape is not None:
            name, fields = path.replace("/", "."), item.dtype.names or ()
            for field in [None] if not fields or _pair(fields) else fields:
                variables[name if field is None else f"{name}.{field}"] = variable(
                    file, item, field
                )

    with opened(file) as content:
        content.visititems(add)
        sweeps = sweeps_from_variables(facts, variables, "an HDF5 file in no known schema")
    return Reading((file.digest(),), tuple(sweeps))


@contextmanager
def opened(file: File) -> Iterator[Any]:
    """The file's bytes as an `h5py.File`. What the library raises becomes an error naming it."""
    import h5py

    try:
        with h5py.File(io.BytesIO(file.data)) as content:
            try:
                check_self_contained(content)
            except EmdataError as error:
                raise file.error(str(error)) from None
            yield content
    except EmdataError:
        raise
    except (OSError, KeyError, ValueError, TypeError, RuntimeError, OverflowError) as error:
        raise file.error(f"is cut short or damaged ({error}). {EXPORT_AGAIN}") from None


def check_self_contained(content: Any) -> None:
    """Refuse links and datasets that lead to other files, whose bytes would not be hashed."""
    import h5py

    names: list[bytes] = []
    content.id.links.visit(names.append)
    for name in names:
        kind = content.id.links.get_info(name).type
        item = h5py.h5o.open(content.id, name) if kind == h5py.h5l.TYPE_HARD else None
        outside = kind not in (h5py.h5l.TYPE_HARD, h5py.h5l.TYPE_SOFT)
        if isinstance(item, h5py.h5d.DatasetID):
            plan = item.get_create_plist()
            outside = plan.get_layout() == h5py.h5d.VIRTUAL or plan.get_external_count() > 0
        if outside:
            raise EmdataError(
                f"{name.decode(errors='replace')} refers to another file, which is not followed. "
                "Save the data itself in one file."
            )


def check_size(file: File, dataset: Any) -> None:
    """Refuse a shape that the stored bytes cannot fill."""
    size = dataset.size * dataset.dtype.itemsize
    stored = min(dataset.id.get_storage_size(), len(file.data))
    if not 0 <= size <= min(MAX_FILE_BYTES, stored * _MOST_COMPRESSION):
        raise file.error(
            f"{dataset.name} claims the shape {dataset.shape}, which is over "
            f"{MAX_FILE_BYTES >> 30} GiB or more than the file holds. {EXPORT_AGAIN}"
        )


def variable(file: File, dataset: Any, field: str | None = None) -> Variable:
    """A dataset or one field of it. A pair of real and imaginary fields is complex."""
    import h5py

    dtype = dataset.dtype if field is None else dataset.dtype[field]
    kind = "U" if h5py.check_string_dtype(dtype) else "c" if _pair(dtype.names) else dtype.base.kind
    unit = dataset.attrs["units"] if "units" in dataset.attrs else ""  # noqa: SIM401 (get is slow)
    unit = unit.decode(errors="replace") if isinstance(unit, bytes) else unit
    load = partial(_load, file, dataset, field)
    return Variable(dataset.shape + dtype.shape, kind, load, unit if isinstance(unit, str) else "")


def _pair(fields: tuple[str, ...] | None) -> tuple[str, ...] | None:
    return fields if fields and tuple(map(str.lower, fields)) in _PAIRS else None


def _load(file: File, dataset: Any, field: str | None) -> np.ndarray:
    if field is None:
        array = contents(file, dataset)
    else:
        check_size(file, dataset)
        array = np.asarray(dataset[field])
    if pair := _pair(array.dtype.names):
        return from_parts(array[pair[0]], array[pair[1]])
    return array


def contents(file: File, dataset: Any) -> np.ndarray:
    """A dataset's values. Many numbers that are stored as NumPy holds them are not copied."""
    import h5py

    check_size(file, dataset)
    if dataset.nbytes >= _WORTH_A_VIEW and not dataset.dtype.hasobject:
        start, stored = dataset.id.get_offset(), dataset.id.get_storage_size()
        plain = dataset.id.get_type() == h5py.h5t.py_create(dataset.dtype)
        if plain and start and stored == dataset.nbytes and not dataset.dtype.shape:
            view = np.frombuffer(file.data, dataset.dtype, dataset.size, start)
            return view.reshape(dataset.shape)
    return np.asarray(dataset[()])
