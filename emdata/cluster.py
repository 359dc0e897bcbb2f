"""Waiting for a Dask cluster, without trusting it to be fit for the work or to stay so."""

from __future__ import annotations

import hashlib
import logging
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import emdata
from emdata.errors import EmdataError

if TYPE_CHECKING:
    from distributed import Client, Future

_CONNECT_S = 10
_POLL_S = 0.25
_WORKER_WAIT_S = 30

log = logging.getLogger(__name__)


def active_client() -> Client | None:
    """The client that Dask would compute on. Imports nothing where there can be none."""
    if "distributed" not in sys.modules:
        return None
    from dask.base import get_scheduler
    from distributed import Client

    owner = getattr(get_scheduler(), "__self__", None)
    return owner if isinstance(owner, Client) else None


@contextmanager
def connect(address: str) -> Iterator[None]:
    """Within this, Dask computes on the scheduler at `address`."""
    import dask
    from distributed import Client

    try:
        # One that is made the default stays so if it fails to connect.
        client = Client(address, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise EmdataError(
            f"No Dask scheduler answers at {address} ({error}). Give the address that `dask "
            "scheduler` prints, such as tcp://head:8786."
        ) from None
    with client, dask.config.set(scheduler=client):
        yield


@cache
def build() -> str:
    """This emdata's version and a hash of its code, since two commits can share a version."""
    digest = hashlib.sha256()
    for path in sorted(Path(emdata.__file__).parent.rglob("*.py"), key=Path.as_posix):
        digest.update(path.read_bytes().replace(b"\r\n", b"\n"))
    return f"emdata {emdata.__version__} (code {digest.hexdigest()[:8]})"


def _inspect(paths: Sequence[str]) -> tuple[str, list[str]]:
    return build(), [path for path in paths if not Path(path).exists()]


class Watch:
    """One job on a cluster. Every worker must have this emdata and see the paths in `needs`."""

    def __init__(self, client: Client, needs: Iterable[Path] = ()) -> None:
        self.client, self.needs = client, sorted(set(map(str, needs)))
        self._checked: set[str] = set()
        self._deserted_since: float | None = None
        with self._explained():
            try:
                found = client.run_on_scheduler(_inspect, [])
            except OSError:
                raise
            except Exception as error:  # Dask does not always keep its type
                found = error
            _judge("The scheduler", found)
            self._check_workers()

    def results(
        self, futures: Sequence[Future], advance: Callable[[float], None], in_order: bool = False
    ) -> list[Any]:
        """What `futures` give. With `in_order`, an error waits for any that comes before it.

        Each is fetched and released when it is done, so a worker's death undoes none of them.
        """
        results, pending = {}, dict(enumerate(futures))
        with self._explained(), releasing(futures):
            while pending:
                with suppress(TimeoutError):
                    waiting = (each for each in reversed(pending.values()) if not each.done())
                    next(waiting, pending[min(pending)]).exception(timeout=_POLL_S)
                states = {number: future.status for number, future in pending.items()}
                self._check_workers()  # after the states, so that it covers whoever did the work
                done = [number for number, state in states.items() if state == "finished"]
                results.update(self.client.gather({number: pending[number] for number in done}))
                for number in done:
                    pending.pop(number).release()
                advance(len(done))
                failed = [n for n, state in states.items() if state in ("error", "cancelled")]
                if failed and (not in_order or failed[0] == min(pending)):
                    pending[failed[0]].result()
                if failed:
                    pending = {n: future for n, future in pending.items() if n <= failed[0]}
        return [results[number] for number in range(len(futures))]

    def _check_workers(self) -> None:
        """Look at those that have joined since the last time."""
        workers = set(self.client.nthreads())
        if new := sorted(workers - self._checked):
            answers = self.client.run(_inspect, self.needs, workers=new, on_error="return")
            for address, found in answers.items():
                if not isinstance(found, OSError) or found.filename:  # else it has just left
                    _judge(f"The worker {address}", found)
                    self._checked.add(address)
        if workers:
            self._deserted_since = None
        else:
            self._be_patient()

    def _be_patient(self) -> None:
        import dask

        seconds = float(dask.config.get("emdata.worker-wait", _WORKER_WAIT_S))
        if self._deserted_since is None:
            self._deserted_since = time.monotonic()
            log.warning(f"The scheduler has no workers. Waiting up to {seconds:g} s for one.")
        elif time.monotonic() - self._deserted_since > seconds:
            address = self.client.scheduler.address
            raise EmdataError(
                f"The scheduler at {address} has no workers. Start some with `dask worker "
                f"{address}` or, if they are queued, set DASK_EMDATA__WORKER_WAIT to more seconds."
            )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        from distributed import KilledWorker
        from distributed.comm import CommClosedError

        try:
            yield
        except KilledWorker as error:
            raise EmdataError(
                f"Workers keep dying on one task, {error.last_worker.address} last of all. Look "
                "in their logs: they may need more memory for each thread, or more time."
            ) from None
        except EmdataError:
            raise
        except Exception as error:
            # A call that the scheduler's end cuts short fails in one of several ways.
            lost = isinstance(error, CancelledError | CommClosedError)
            if not lost and self.client.status == "running":
                raise
            raise EmdataError(
                f"The scheduler has gone, or has cancelled the work ({error}). Run the command "
                "again when the cluster is back."
            ) from None


@contextmanager
def releasing(futures: Iterable[Future]) -> Iterator[None]:
    """Call off what is left of `futures` at the end. A traceback would keep them running."""
    try:
        yield
    finally:
        for future in futures:
            future.release()


def _judge(who: str, found: tuple[str, list[str]] | Exception) -> None:
    remedy = f"Install the same {build()} for the scheduler and every worker, and restart them."
    if isinstance(found, OSError):
        raise EmdataError(f"{who} cannot read {found.filename}: {found.strerror}.")
    if isinstance(found, Exception):
        raise EmdataError(f"{who} has no emdata, or another version ({found}). {remedy}")
    theirs, unseen = found
    if theirs != build():
        raise EmdataError(f"{who} has another version, {theirs}. {remedy}")
    if unseen:
        raise EmdataError(
            f"{who} cannot see {unseen[0]}. Every worker must see the store, the sources and "
            "their temporary copy (TMPDIR) under the same paths, on a shared file system."
        )
