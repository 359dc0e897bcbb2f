"""Commands on a real `dask scheduler` and `dask worker` processes, on the loopback address."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import dask
import dask.array as da
import numpy as np
import pytest
from distributed import Client

import emdata
from emdata import EmdataError, progress, waves
from emdata.cluster import Watch, build
from emdata.store import pieces
from tests.clusters import in_process
from tests.cubes import random_cube
from tests.formats.exports import cst_tree
from tests.store.faults import flip, leftovers

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
SIMULATE = ["simulate", "demo", "--phi", "0:50:10", "--bounces", 1, "--no-edges"]
# Whatever parses, computes, reads or writes samples goes through one of these.
BULK = [
    "emdata.ingest.scan._read",
    "emdata.ingest.spool.Spool.put",
    "emdata.ingest.spool.Spooled._opened",
    "emdata.scattering.solver.scatter",
    "emdata.store.pieces.Pieces.put",
    "emdata.store.shards.ShardReader._read_shard",
    "emdata.store.verifying.entry_at",
]


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@contextmanager
def dask_process(folder, *words, **environment):
    """In a working folder of its own, so that a relative path would not do."""
    command = [sys.executable, "-m", "dask", *map(str, words), *LOOPBACK]
    environment = {"PYTHONPATH": str(folder / "site"), **environment}
    with (folder / "log").open("a") as log:
        process = subprocess.Popen(
            command, cwd=folder, env=os.environ | environment, stdout=log, stderr=log
        )
    try:
        yield process
    finally:
        process.kill()
        process.wait()


class Cluster:
    def __init__(self, folder, client, stack):
        self.folder, self.client, self.stack = folder, client, stack
        self.address = client.scheduler.address

    def grow(self):
        self.stack.enter_context(self.worker())

    @contextmanager
    def worker(self, **environment):
        """Gives a new worker's address."""
        before = self.client.nthreads().keys()
        options = ["--no-nanny", "--nthreads", 1, "--local-directory", self.folder]
        with dask_process(self.folder, "worker", self.address, *options, **environment):
            until(lambda: self.client.nthreads().keys() - before)
            (address,) = self.client.nthreads().keys() - before
            yield address
        until(lambda: address not in self.client.nthreads())


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    # Installed elsewhere, as on other machines.
    shutil.copytree(Path(emdata.__file__).parent, folder / "site" / "emdata")
    build.cache_clear()
    build()
    card = folder / "scheduler.json"
    with ExitStack() as stack:
        stack.enter_context(
            dask_process(folder, "scheduler", "--port", 0, "--scheduler-file", card)
        )
        until(lambda: card.exists() and card.read_text().endswith("}"))
        client = Client(json.loads(card.read_text())["address"], set_as_default=False)
        cluster = Cluster(folder, stack.enter_context(client), stack)
        cluster.grow()
        cluster.grow()
        yield cluster


@contextmanager
def not_here():
    """This process may not touch samples."""
    with pytest.MonkeyPatch.context() as patch:
        for name in BULK:
            patch.setattr(name, lambda *_, name=name: pytest.fail(f"The client called {name}."))
        yield


@pytest.fixture
def both(cli, cluster, tmp_path, monkeypatch):
    """Runs a command here and on the cluster, each in its own store, and compares all."""
    monkeypatch.chdir(tmp_path)

    def run(*words):
        local = cli(*words, "--store", "local", "--json")
        with not_here():
            remote = cli(*words, "--store", "remote", "--json", "--scheduler", cluster.address)
        assert remote.code == local.code
        assert remote.out == local.out.replace("local", "remote") or "path" in local.json
        if "path" in local.json:
            here, there = (emdata.Store(name).resolve() for name in ("local", "remote"))
            for key in ("id", "files", "assumptions", "sources"):
                assert there.manifest[key] == here.manifest[key]
            assert emdata.Store("remote").verify().ok
            assert leftovers(emdata.Store("remote")) == []
        return remote

    return run


def test_every_command_gives_what_it_gives_locally(both, monkeypatch):
    monkeypatch.setattr("emdata.waves.WAVE", 5)
    cst_tree(Path("export"), ["ferry", "tug"])
    assert both("ingest", "export").code == 0
    assert both(*SIMULATE).code == 0
    assert both("augment", "--scr", 5, "--copies", 2, "--reference", "dataset").code == 0
    assert both("audit").json["findings"]
    assert both("verify", "--all").json["ok"]
    for store in ("local", "remote"):
        flip(emdata.Store(store).resolve().path / "hrrp/c/1/2/0/0/0", 9)
    assert [finding["check"] for finding in both("verify").json["findings"]] == ["hash"]
    assert "fails its checksum" in both("audit").json["error"]


def test_cubes_and_halves_are_read_on_the_workers(both):
    emdata.export(random_cube(), "fleet.nc")
    assert both("ingest", "fleet.nc").code == 0
    assert both("ingest", emdata.Store("local").resolve().path).code == 0
    Path("halves").mkdir()
    for part, value in (("real", 3), ("imag", 4)):
        rows = "".join(f"{f},90,0,{value}\n" for f in (1, 2, 3))
        Path(f"halves/tug_{part}.csv").write_text(f"f[GHz],theta,phi,VV.{part[:2]}\n{rows}")
    assert both("ingest", "halves").code == 0
    assert (emdata.open(store="remote").scattering == 3 + 4j).all()


def test_the_first_bad_file_is_reported(both):
    for path in cst_tree(Path("export"), ["ferry", "tug"]).rglob("*.txt"):
        path.write_text(path.read_text()[:-30])
    assert "ferry" in both("ingest", "export").json["error"]
    assert leftovers(emdata.Store("remote")) == []


def test_an_active_client_is_used_and_shows_progress(cluster, tmp_path, monkeypatch):
    export, bars = cst_tree(tmp_path / "export", ["ferry", "tug"]), {}

    def steps(store):
        version = emdata.Store(store).commit(emdata.augment(emdata.read(export), scr=10))
        found = emdata.audit(version.open()).findings
        return version.id, version.manifest["files"], found, emdata.Store(store).verify()

    local, bar = steps(tmp_path / "local"), progress._bar
    monkeypatch.setattr(progress, "_bar", lambda: bars.setdefault(len(bars), bar()))
    with Client(cluster.address), not_here():
        assert steps(tmp_path / "remote") == local
    full = {task.description for each in bars.values() for task in each.tasks if task.finished}
    assert full >= {"Reading", "Merging", "Writing", "Auditing", "Verifying"}


@pytest.mark.parametrize(
    ("words", "module", "name"),
    [
        (SIMULATE, "emdata.store.pieces", "move"),
        (["ingest", "export"], "emdata.ingest.spool", "Spooled"),
    ],
)
def test_a_worker_that_is_killed_changes_nothing(both, cluster, words, module, name):
    """The first to have a shard or a file's samples written dies, before it can report them."""
    cst_tree(Path("export"), ["ferry", "tug", "yacht"])

    def doom(marker):
        __import__("emdata.ingest")
        home = __import__(module, fromlist=[name])
        real = getattr(home, name)

        def fatal(*arguments):
            setattr(home, name, real)
            with suppress(FileExistsError):
                marker.mkdir()
                os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
            return real(*arguments)

        setattr(home, name, fatal)

    cluster.client.run(doom, Path("killed").absolute())
    assert both(*words).code == 0
    assert len(cluster.client.nthreads()) == 1
    cluster.grow()


def test_a_first_copy_that_is_still_writing_does_no_harm(tmp_path, monkeypatch):
    halfway, published, write, put = (
        threading.Event(),
        threading.Event(),
        pieces._write,
        pieces.Pieces.put,
    )
    late = []

    def stall(path, parts):
        if threading.current_thread() not in late:
            return write(path, parts)
        with path.open("wb") as file:
            file.write(b"half")
            halfway.set()
            published.wait()
            return file.write(b"the rest")

    def first_copy(*arguments):
        with pytest.raises(FileNotFoundError):
            put(*arguments)

    def twice(*arguments):
        if not late:
            late.append(threading.Thread(target=first_copy, args=arguments, daemon=True))
            late[0].start()
            halfway.wait()
        return put(*arguments)

    monkeypatch.setattr(pieces, "_write", stall)
    monkeypatch.setattr(pieces.Pieces, "put", twice)
    with dask.config.set(num_workers=1):
        (store := emdata.Store()).commit(random_cube())
    published.set()
    late[0].join()
    assert store.verify().findings == []


@pytest.mark.parametrize("hidden", ["export", "remote"])
def test_a_worker_that_cannot_see_a_folder_is_named(cli, cluster, tmp_path, hidden):
    export, store = cst_tree(tmp_path / "export"), emdata.Store(tmp_path / "remote")
    version, blind = store.commit(random_cube()), min(cluster.client.nthreads())

    def hide(folder):
        class Elsewhere(type(Path())):
            def exists(self):
                return not self.is_relative_to(folder) and super().exists()

        __import__("emdata.cluster").cluster.Path = Elsewhere if folder else Path

    others = [SIMULATE, ["augment", "--scr", 1], ["audit"], ["verify"]] * (hidden == "remote")
    cluster.client.run(hide, tmp_path / hidden, workers=[blind])
    try:
        for words in (["ingest", export], *others):
            result = cli(*words, "--store", store.path, "--scheduler", cluster.address)
            assert result.code == 2
            assert f"{blind} cannot see {tmp_path / hidden}" in result.err
    finally:
        cluster.client.run(hide, None, workers=[blind])
    assert [each.id for each in store.versions()] == [version.id]


@pytest.mark.parametrize("problem", ["has no emdata", "has another version"])
def test_a_worker_with_other_software_is_refused_even_if_it_joins_late(
    cli, cluster, tmp_path, problem
):
    (package := tmp_path / "site" / "emdata").mkdir(parents=True)
    (package / "__init__.py").write_text("raise ModuleNotFoundError(__name__)")
    for name in ["__init__.py", "cluster.py", "errors.py"] * ("version" in problem):
        shutil.copy(Path(emdata.__file__).with_name(name), package)
    emdata.Store().commit(random_cube())
    watch = Watch(cluster.client)
    with cluster.worker(PYTHONPATH=str(package.parent)) as address:
        result = cli("augment", "--scr", 10, "--scheduler", cluster.address)
        with pytest.raises(EmdataError, match=problem):
            watch.results([cluster.client.submit(abs, -1)], lambda done: None)
    assert (result.code, len(emdata.Store().versions())) == (2, 1)
    assert f"{address} {problem}" in result.err


def test_a_dead_address_is_an_error(cli, monkeypatch):
    monkeypatch.setattr("emdata.cluster._CONNECT_S", 0.2)
    emdata.Store().commit(random_cube())
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        for given in (address, f"nonsense://{address}"):
            result = cli("audit", "--scheduler", given)
            assert (result.code, f"No Dask scheduler answers at {given}" in result.err) == (2, True)


def test_a_scheduler_without_workers_or_that_ends_is_an_error(cli):
    emdata.Store().commit(random_cube())
    with in_process(workers=0) as empty:
        command = ["augment", "--scr", 10, "--scheduler", empty.scheduler_address]
        with dask.config.set({"emdata.worker-wait": 0.1}):
            result = cli(*command)
        assert (result.code, "has no workers. Start some" in result.err) == (2, True)
        until(lambda: not empty.scheduler.tasks)
        ending = threading.Thread(
            target=lambda: (until(lambda: empty.scheduler.tasks), empty.close())
        )
        ending.start()
        result = cli(*command)
        ending.join()
    assert (result.code, "The scheduler has gone" in result.err) == (2, True), result.err
    assert len(emdata.Store().versions()) == 1


def test_no_two_waves_give_the_scheduler_the_same_key(nearby, monkeypatch, tmp_path):
    sent, get, peaks = [], Client.get, tmp_path / "peak"

    def recorded(client, graph, *keys, **options):
        sent.extend(graph)
        return get(client, graph, *keys, **options)

    monkeypatch.setattr(Client, "get", recorded)
    monkeypatch.setattr(waves, "WAVE", 2)
    values = np.arange(1.0, 25).reshape(8, 3)
    rows = da.from_array(values, (3, 2)).rechunk((1, 3))
    # The folder can be made once only, and so can this.
    peak = dask.delayed(lambda whole: peaks.mkdir() or whole.max())(rows)
    scaled = rows / da.from_delayed(peak, (), float)
    jobs = [(np.sum, [(scaled.name, row, 0)]) for row in range(8)]
    sums = list(waves.run_jobs([scaled], jobs, 8, "Summing", ()))
    np.testing.assert_allclose(sums, values.sum(axis=1) / 24)
    assert len(set(sent)) == len(sent) > 8


def test_a_persisted_cube_commits_and_is_not_streamed(nearby, monkeypatch):
    monkeypatch.setattr(waves, "WAVE", 2)
    cube = emdata.derive(random_cube())
    held = cube.persist()
    assert (emdata.Store().commit(held).open().hrrp == cube.hrrp).all()
    with pytest.raises(EmdataError, match="Leave out persist"):
        waves.Graph([held.hrrp.data]).compute([(held.hrrp.data.name, 0, 0, 0, 0)])


def test_an_error_waits_quietly_for_the_tasks_before_it(nearby, tmp_path):
    gate, polls = tmp_path / "open", []
    slow = nearby.submit(lambda: until(gate.exists))
    failed = nearby.submit(divmod, 1, 0)
    failed.exception()

    def poll(done):
        polls.append(done)
        if len(polls) == 2:
            gate.touch()

    # Asking the failed task would come back at once, over and over.
    failed.exception = lambda timeout: slow.done() or pytest.fail("It did not wait.")
    with pytest.raises(ZeroDivisionError):
        Watch(nearby).results([slow, failed], poll, in_order=True)
    assert gate.exists()
