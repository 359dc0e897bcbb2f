"""Finding the blocks of a lazy array that are stored shards, unchanged, without reading any."""

import itertools
import operator
from collections.abc import Container, Iterable, Iterator
from pathlib import Path
from typing import Any

import dask.array as da
from dask.array.chunk import getitem
from dask.task_spec import Alias, Task, TaskRef

from emdata.store.shards import READERS, Layout, ShardReader, shard_key

Index = tuple[int, ...]


def stored_blocks(array: Any, layout: Layout) -> dict[Index, tuple[ShardReader, str]]:
    """The blocks that `layout` would write exactly as a stored shard, with its reader and key."""
    readers = {name: reader for name in array.dask.layers if (reader := READERS.get(name))}
    found = {}
    for index, name, origin in origins(array, readers):
        held = readers[name].layout
        if _form(held, origin) == _form(layout, index):
            found[index] = readers[name], shard_key(origin)
    return found


def origins(array: da.Array, names: Container[str]) -> Iterator[tuple[Index, str, Index]]:
    """Each block that is cut from one block of an array in `names`: its index, and that one's.

    Only aliases and forward slices are followed. They keep the order of values, so a block that
    has as many values as its origin is a copy of it.
    """
    layers = array.dask.layers
    if not any(name in names for name in layers):
        return
    for index in itertools.product(*map(range, array.numblocks)):
        key: Any = (array.name, *index)
        while key is not None and key[0] not in names:
            layer = layers.get(key[0])
            plain = layer is not None and layer.is_materialized()
            key = _cut_from(layer.get(key)) if plain else None
        if key is not None:
            yield index, key[0], key[1:]


def versions_read(array: Any) -> set[str]:
    """The ids of the stored versions that computing `array` may read."""
    readers = (READERS.get(name) for name in array.dask.layers)
    return {reader.folder.parents[1].name for reader in readers if reader}


def folders_read(arrays: Iterable[Any]) -> set[Path]:
    """The stored variables' folders that computing `arrays` may read."""
    readers = (READERS.get(name) for array in arrays for name in array.dask.layers)
    return {reader.folder for reader in readers if reader and isinstance(reader.folder, Path)}


def _form(layout: Layout, index: Index) -> tuple[Any, ...]:
    """All that a shard's bytes depend on, other than its values."""
    angles = min(layout.shard[-2], layout.shape[-2] - index[-2] * layout.shard[-2])
    return layout.shard[-3:], layout.chunk_angles, layout.dtype, angles


def _cut_from(task: Any) -> Any:
    """The key of the block that `task` passes on or slices. None for any other task."""
    if isinstance(task, Alias):
        task = task.target
    elif isinstance(task, Task):
        task = (task.func, *task.args)
    if not isinstance(task, tuple):
        return None
    if isinstance(task[0], str):
        return task
    if len(task) == 3 and task[0] in (getitem, operator.getitem) and _is_forward(task[2]):
        return _cut_from(task[1].key if isinstance(task[1], TaskRef) else task[1])
    return None


def _is_forward(index: Any) -> bool:
    return isinstance(index, tuple) and all(
        item.step in (None, 1) if isinstance(item, slice) else isinstance(item, int | None)
        for item in index
    )
