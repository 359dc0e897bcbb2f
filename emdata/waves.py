"""Functions of a great many Dask blocks, handed to the scheduler a few thousand at a time.

A terabyte has 120,000 blocks. Its whole graph would take gigabytes in the client and again in the
scheduler, and minutes before the first task ran. A wave's graph has the same size for any cube.
"""

import itertools
import math
import uuid
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import dask
import dask.array as da
from dask.base import get_scheduler
from dask.blockwise import Blockwise
from dask.core import keys_in_tasks
from dask.task_spec import DataNode, Task, TaskRef

from emdata.cluster import Watch, active_client, releasing
from emdata.errors import EmdataError
from emdata.execution import tracking, worker_count
from emdata.progress import progress

WAVE = 2048  # jobs
_BYTES_PER_WORKER = 32 << 20  # of blocks in a wave whose results are as large as they
_MOST_WORKERS = 8
Job = tuple[Callable[..., Any], Sequence[Any]]  # a function, and the keys of the blocks it takes
Tasks = dict[Any, Any]


class Graph:
    """The tasks behind some arrays. Dask's own culling goes through all of them every time."""

    def __init__(self, arrays: Iterable[da.Array]) -> None:
        self._listed: Tasks = {}
        self._blockwise: dict[str, Blockwise] = {}
        layers = {name: layer for array in arrays for name, layer in array.dask.layers.items()}
        for layer in layers.values():
            if isinstance(layer, Blockwise):
                self._blockwise[layer.output] = layer
            else:
                self._listed.update(getattr(layer, "mapping", layer))

    def __contains__(self, key: Any) -> bool:
        return key in self._listed or (
            isinstance(key, tuple) and bool(key) and key[0] in self._blockwise
        )

    def behind(self, keys: Iterable[Any], known: Container[Any] = ()) -> tuple[Tasks, set[Any]]:
        """The tasks that make `keys` from what is `known`, and the known keys that they take."""
        tasks: Tasks = {}
        taken, wanted = set(), set(keys)
        while wanted:
            found, by_layer = {}, defaultdict(set)
            for key in wanted:
                if key in known:
                    taken.add(key)
                elif key in self._listed:
                    found[key] = self._listed[key]
                elif key in self:  # else it is a user's future
                    by_layer[key[0]].add(key)
            for name, some in by_layer.items():
                found.update(self._blockwise[name].cull(some, ())[0])
            tasks |= found
            needs = keys_in_tasks(self, found.values())  # type: ignore[arg-type]
            wanted = {key for key in needs if key not in tasks}
        return tasks, taken

    def compute(self, keys: list[Any]) -> Any:
        """Some blocks, in this thread, whatever scheduler is set."""
        tasks, _ = self.behind(keys)
        if any(isinstance(task, TaskRef) for task in tasks.values()):
            raise EmdataError(
                "This cube is persisted on a cluster, so it cannot be read piece by piece. Leave "
                "out persist(), or commit the cube and open that version."
            )
        return dask.get(tasks, keys)


def waves(
    graph: Graph, jobs: Iterable[Job], name: str, size: int | None = None
) -> Iterator[tuple[Tasks, list[Any], list[Any]]]:
    """Each wave's tasks, the keys of its jobs, and the keys that the next wave takes from it.

    So a mean that every block is divided by is computed once.
    """
    numbered, name = enumerate(jobs), f"{name}-{uuid.uuid4().hex}"
    tasks: Tasks = {}
    keys: list[Any] = []
    known: set[Any] = set()
    while some := list(itertools.islice(numbered, min(size or WAVE, WAVE))):
        following, taken = graph.behind((key for _, (_, blocks) in some for key in blocks), known)
        if keys:
            yield tasks, keys, list(taken)
        tasks, keys, known = following, [(name, n) for n, _ in some], following.keys() | taken
        for key, (_, (function, blocks)) in zip(keys, some, strict=True):
            tasks[key] = Task(key, function, *map(TaskRef, blocks))
    if keys:
        yield tasks, keys, []


def _send(client: Any, tasks: Tasks, wanted: list[Any]) -> list[Any]:
    """The futures of `wanted`, from a graph whose keys no other has.

    Two graphs can fuse the same task in different ways, and a scheduler that is given two meanings
    for one key warns that it may deadlock.
    """
    with dask.config.set({"optimization.fuse.active": True}):
        fused = da.optimize(tasks, wanted)
    mark = uuid.uuid4().hex[:12]
    marked = cache(lambda name: f"{name}-{mark}")
    own = {k: (marked(k[0]), *k[1:]) if isinstance(k, tuple) else marked(k) for k in fused}
    graph = {
        own[key]: task.substitute({k: own.get(k, k) for k in (key, *task.dependencies)}, own[key])
        for key, task in fused.items()
    }
    return client.get(graph, [own.get(key, key) for key in wanted], sync=False)


def _few_blocks(arrays: Sequence[da.Array]) -> int:
    block_bytes = sum(int(math.prod(array.chunksize)) * array.itemsize for array in arrays)
    return min(worker_count(), _MOST_WORKERS) * max(2, _BYTES_PER_WORKER // block_bytes)


def run_jobs(
    arrays: Sequence[da.Array],
    jobs: Iterable[Job],
    total: int,
    description: str,
    needs: Iterable[Path],
    *,
    bulky: bool = False,
) -> Iterator[Any]:
    """The results of `total` jobs on blocks of `arrays`, in order. Workers must see `needs`.

    Jobs that come from the same tasks belong side by side, or those tasks may run again. If their
    results are `bulky`, like the blocks themselves, only a few are in memory at a time.
    """
    size = _few_blocks(arrays) if bulky else None
    planned = waves(Graph(arrays), jobs, description.lower(), size)
    client = active_client()
    kept: Tasks = {}
    with progress(description, total) as advance:
        if client is None:
            get = get_scheduler(cls=da.Array)
            for tasks, keys, keep in planned:
                with tracking(advance, len(keys)):
                    values = get(da.optimize(tasks | kept, keys + keep), keys + keep)
                kept = {k: DataNode(k, v) for k, v in zip(keep, values[len(keys) :], strict=True)}
                yield from values[: len(keys)]
            return
        watch = Watch(client, needs)
        running: list[Any] = []
        with releasing(running):
            for tasks, keys, keep in planned:
                # It is sent before the last one is awaited, so that no worker idles between them.
                futures, last = _send(client, tasks | kept, keys + keep), len(running)
                kept = dict(zip(keep, futures[len(keys) :], strict=True))
                running += futures[: len(keys)]
                yield from watch.results(running[:last], advance)
                del running[:last]
            yield from watch.results(running, advance)
