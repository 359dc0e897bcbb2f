"""Where work runs, and how its progress is shown."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import dask
from dask.callbacks import Callback
from dask.system import CPU_COUNT
from rich import progress as bars
from rich.console import Console

from emdata.errors import EmdataError


def worker_count() -> int:
    """How many cores to use: `--workers`, Dask's `num_workers` setting, or all usable ones."""
    return dask.config.get("num_workers", None) or CPU_COUNT


@contextmanager
def running_on(workers: int | None = None, scheduler: str | None = None) -> Iterator[None]:
    """Compute on `workers` local threads or, given its address, on a Dask cluster."""
    with dask.config.set(num_workers=workers or worker_count()):
        if scheduler is None:
            yield
            return
        from distributed import Client

        try:
            client = Client(scheduler, timeout=10)
        except (OSError, ValueError) as error:
            raise EmdataError(f"No Dask scheduler answers at {scheduler}: {error}") from None
        with client:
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


def _bar() -> bars.Progress:
    console = Console(stderr=True)
    return bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeElapsedColumn(),
        bars.TimeRemainingColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
        refresh_per_second=4,
        disable=not console.is_terminal,
    )


@contextmanager
def progress(description: str, total: float) -> Iterator[Callable[[float], None]]:
    """A bar on standard error, if that is a terminal. Yields the function that advances it."""
    with _bar() as bar:
        task = bar.add_task(description, total=total)
        yield lambda amount: bar.advance(task, amount)


def compute(*collections: Any, description: str) -> tuple[Any, ...]:
    """`dask.compute` with a progress bar."""
    with _bar() as bar:
        task = bar.add_task(description, total=None)

        def after_task(key: Any, result: Any, graph: Any, state: Any, worker: Any) -> None:
            stages = ("waiting", "ready", "running", "finished")
            total = sum(len(state[stage]) for stage in stages)
            bar.update(task, total=total, completed=len(state["finished"]))

        with Callback(posttask=after_task):
            return dask.compute(*collections)
