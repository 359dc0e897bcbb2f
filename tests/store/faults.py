"""Watching and breaking the file system under a store, and writers in other processes."""

import io
import os
import signal
import sys
import threading
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import dask
import pytest

import emdata
from tests.cubes import random_cube

MOVES = ("rename", "replace", "link")


class Call(NamedTuple):
    """A change to the file system. `site` tells the lines of emdata that led to it."""

    name: str
    paths: tuple
    site: tuple


@contextmanager
def watching(before=lambda call: None, after=lambda call: None):
    """Calls `before` and `after` around each change to the file system, one change at a time."""
    turn, busy, opened = threading.RLock(), [], {}

    def wrap(name, real):
        def watched(*arguments, **keywords):
            with turn:
                if busy:
                    return real(*arguments, **keywords)
                busy.append(name)
                try:
                    given = [opened[arguments[0]]] if name == "fsync" else arguments
                    paths = tuple(Path(a) for a in given[: 2 if name in MOVES else 1] if _path(a))
                    call = Call(name, paths, _site())
                    changes = name != "open" or _for_writing(*arguments[1:2], **keywords)
                    if changes:
                        before(call)
                    result = real(*arguments, **keywords)
                    if isinstance(result, int):
                        opened[result] = arguments[0]
                    if changes:
                        after(call)
                    return result
                finally:
                    busy.clear()

        return watched

    with pytest.MonkeyPatch.context() as patch:
        for name in ("open", "mkdir", "unlink", "rmdir", "fsync", *MOVES):
            patch.setattr(os, name, wrap(name, getattr(os, name)))
        patch.setattr(io, "open", wrap("open", io.open))
        yield


def _path(argument):
    return isinstance(argument, str | os.PathLike)


def _for_writing(mode="r", **_):
    return mode & (os.O_WRONLY | os.O_RDWR) if isinstance(mode, int) else "r" not in mode


def _site():
    frame, site = sys._getframe(), []
    while frame:
        if frame.f_globals.get("__name__", "").startswith("emdata"):
            site.append((frame.f_code.co_name, frame.f_lineno))
        frame = frame.f_back
    return tuple(site)


def refusal(code, call):
    return OSError(code, os.strerror(code), str(call.paths[-1]))


def finishes_a_shard(call):
    return [path.name.startswith("scattering.") for path in call.paths] == [False, True]


def leftovers(store):
    return list((store.path / "tmp").rglob("*"))


def flip(path, at, bit=0):
    data = bytearray(path.read_bytes())
    data[at] ^= 1 << bit
    path.write_bytes(data)


def race(path, number, start):
    """Writes the id that all write, and one of its own under the name that all use."""
    store, cubes = emdata.Store(path), (random_cube(1), random_cube([number + 2]))
    start.wait()
    return store.commit(cubes[0], f"same{number}"), store.commit(cubes[1], "contested")


def simulate_until_killed(path, options, shards):
    """Dies without any clearing up when it is about to write one more than `shards` shards."""
    written = []

    def die(call):
        if finishes_a_shard(call):
            written.append(call)
            if len(written) > shards:
                os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))

    with dask.config.set(num_workers=1), watching(die):
        emdata.Store(path).commit(emdata.simulate("demo", **options))
