"""Where work runs, and how its progress is shown."""

import itertools
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import dask
from dask.callbacks import Callback
from dask.core import flatten
from dask.local import nested_get
from dask.system import CPU_COUNT

from emdata.cluster import Watch, active_client, connect
from emdata.progress import progress

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_BATCHES = 4096
_BATCH = 16


def worker_count() -> int:
    """How many cores to use: `--workers`, Dask's `num_workers` setting, or all usable ones."""
    return dask.config.get("num_workers", None) or CPU_COUNT


@contextmanager
def running_on(workers: int | None = None, scheduler: str | None = None) -> Iterator[None]:
    """Compute on `workers` local threads or, given its address, on a Dask cluster."""
    with (
        dask.config.set(num_workers=workers or worker_count()),
        nullcontext() if scheduler is None else connect(scheduler),
    ):
        yield


@contextmanager
def torch_threads() -> Iterator[None]:
    """Hold PyTorch to `worker_count`, and to half of the cores."""
    import torch

    threads = torch.get_num_threads()
    # Its threads wait for each other after every small operation. With one on every core, any
    # other busy process slows training several times over, and the other half gains little.
    torch.set_num_threads(min(worker_count(), threads, max(1, CPU_COUNT // 2)))
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def tracking(advance: Callable[[float], None], amount: float) -> Callback:
    """Within this, a local computation advances a bar by `amount`, task by task."""

    def after_task(key: Any, result: Any, graph: Any, state: Any, worker: Any) -> None:
        stages = ("waiting", "ready", "running", "finished")
        advance(amount / sum(len(state[stage]) for stage in stages))

    return Callback(posttask=after_task)


def compute(*collections: Any, description: str) -> tuple[Any, ...]:
    """`dask.compute` with a progress bar."""
    client = active_client()
    with progress(description, 1) as advance:
        if client is None:
            with tracking(advance, 1):
                return dask.compute(*collections)

        def get(graph: Any, keys: list[Any], **_: Any) -> Any:
            watch, flat = Watch(client), list(dict.fromkeys(flatten(keys)))
            futures = client.get(graph, flat, sync=False)
            values = watch.results(futures, lambda done: advance(done / len(flat)))
            return nested_get(keys, dict(zip(flat, values, strict=True)))

        return dask.compute(*collections, scheduler=get)


def spread(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    description: str,
    *,
    threads: int = 1,
    needs: Iterable[Path] = (),
) -> list[Result]:
    """`function` of each item, on a cluster's workers if there is one, else on `threads`.

    Workers must see `needs`, and may be given an item twice. Of several errors, the first item's
    is raised.
    """
    client = active_client() if items else None
    if client is not None:
        watch, threads = Watch(client, needs), max(1, sum(client.nthreads().values()))
    batches = batched(items, threads)
    results: list[Result] = []
    with progress(description, len(batches)) as advance:
        if client is not None:
            # The function may hold much, so it is sent once. Unlike data that is scattered, a
            # task's result is made again if its worker dies.
            name = f"{description.split()[0].lower()}-{uuid.uuid4().hex}"
            shared = client.submit(partial(_same, function), key=f"function-{name}")
            futures = [
                client.submit(partial(_each, batch), shared, key=(name, number))
                for number, batch in enumerate(batches)
            ]
            return list(itertools.chain(*watch.results(futures, advance, in_order=True)))
        with ThreadPoolExecutor(threads) as pool:
            each = pool.map if threads > 1 else map
            for done in each(partial(_each, function=function), batches):
                results += done
                advance(1)
    return results


def batched(items: Sequence[Item], threads: int) -> list[Sequence[Item]]:
    """Enough runs of `items` to keep `threads` busy, and few enough for any scheduler."""
    size = max(min(_BATCH, 1 + len(items) // (8 * threads)), -(-len(items) // _MOST_BATCHES))
    return [items[start : start + size] for start in range(0, len(items), size)]


def _same(value: Item) -> Item:
    return value


def _each(items: Sequence[Item], function: Callable[[Item], Result]) -> list[Result]:
    return list(map(function, items))
