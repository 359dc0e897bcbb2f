"""Graphs reach the scheduler in waves, whose size does not depend on the cube's."""

import shutil

import cloudpickle
import dask
import dask.array as da
import numpy as np
import pytest
import trimesh

import emdata
from emdata import waves
from emdata.cube import block_chunks
from emdata.execution import batched
from emdata.provenance import stamp, step_of
from emdata.store.shards import Layout, ShardReader, shard_key
from tests.cubes import random_cube, watched


class SentError(Exception):
    pass


@pytest.fixture(scope="module")
def simulated():
    """0.94 TB, in 112,500 shards."""
    ships = {f"ship{n}": trimesh.creation.box((20, 5, 5)) for n in range(25)}
    return emdata.simulate(ships, theta="81:90:1", phi="0:359.8:0.2", points=65536)


@pytest.fixture(scope="module")
def stored(simulated, tmp_path_factory):
    sweeps = simulated.scattering
    layout = Layout.of_blocks(sweeps.shape, block_chunks(simulated, "scattering"), sweeps.dtype)
    shards = {shard_key(index): {"size": 1} for index in layout.indices()}
    data = ShardReader(tmp_path_factory.mktemp("unread") / "a/b", layout, shards).lazy()
    cube = simulated.drop_vars("dropped_power").assign(scattering=sweeps.variable.copy(data=data))
    return stamp(cube, step_of(simulated))


@pytest.mark.parametrize("work", ["simulate", "augment", "audit"])
def test_a_terabyte_is_sent_in_small_graphs(work, simulated, stored, monkeypatch):
    def get(graph, keys):
        raise SentError(len(graph), len(cloudpickle.dumps(graph)))

    room = shutil.disk_usage(".")._replace(free=10**13)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: room)
    monkeypatch.setattr("emdata.store.drafting.Draft._make_folders", lambda *_: None)
    assert simulated.nbytes > 0.9e12
    with dask.config.set(scheduler=get), pytest.raises(SentError) as sent:
        if work == "audit":
            emdata.audit(stored)
        elif work == "simulate":
            emdata.Store().commit(simulated)
        else:
            emdata.Store().commit(emdata.split(emdata.augment(stored, scr=10)))
    tasks, size = sent.value.args
    assert tasks < 12_000
    assert size < 4e6


def test_a_simulation_lists_no_task_for_each_shard(simulated):
    assert len(cloudpickle.dumps(simulated.scattering.data.dask)) < 4e6


def test_any_number_of_files_makes_few_tasks():
    batches = batched(range(1_000_000), threads=100)
    assert len(batches) <= 4096
    assert [item for batch in batches for item in batch] == list(range(1_000_000))


@pytest.mark.parametrize("size", [3, 4, 5])
def test_waves_change_nothing_and_compute_no_block_twice(tmp_path, monkeypatch, size):
    whole = emdata.Store(tmp_path / "a").commit(emdata.augment(random_cube(), scr=[0, 10]))
    monkeypatch.setattr(waves, "WAVE", size)
    cube, seen = watched(random_cube())
    noisy = emdata.augment(cube, scr=[0, 10])
    assert step_of(noisy).id == whole.id
    seen.clear()
    assert emdata.Store(tmp_path / "b").commit(noisy).manifest["files"] == whole.manifest["files"]
    assert sorted(seen) == [0, 1, 2]


def test_what_every_block_needs_is_computed_once(monkeypatch):
    monkeypatch.setattr(waves, "WAVE", 2)
    values, peaks = np.arange(1.0, 25).reshape(8, 3), []
    rows = da.from_array(values, (3, 2)).rechunk((1, 3))
    peak = dask.delayed(lambda whole: peaks.append(1) or whole.max())(rows)
    scaled = rows / da.from_delayed(peak, (), float)
    jobs = [(np.sum, [(scaled.name, row, 0)]) for row in range(8)]
    sums = list(waves.run_jobs([scaled], jobs, 8, "Summing", ()))
    np.testing.assert_allclose(sums, values.sum(axis=1) / 24)
    assert peaks == [1]


@pytest.mark.parametrize("work", ["export", "loader"])
def test_bulky_results_come_in_small_graphs_without_the_other_blocks(work, tmp_path, monkeypatch):
    sizes = []

    def get(graph, keys, **_):
        sizes.append(len(graph))
        return dask.get(graph, keys)

    cube = emdata.Store().commit(emdata.derive(random_cube(ships=40))).open()
    monkeypatch.setattr(waves, "_BYTES_PER_WORKER", 1)
    with dask.config.set(scheduler=get, num_workers=1):
        if work == "export":
            emdata.export(cube, tmp_path / "cube.npz")
        else:
            emdata.torch.loader(cube, inputs=["hrrp"])
    assert len(sizes) == 20
    assert max(sizes) < 20
