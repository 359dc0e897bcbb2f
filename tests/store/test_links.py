"""What a step leaves alone is linked, and not even read."""

import numpy as np
import pytest

import emdata
from emdata.store.shards import ShardReader
from tests.cubes import random_cube
from tests.formats.exports import cst_tree


@pytest.fixture(autouse=True)
def _several_shards_a_ship(monkeypatch):
    monkeypatch.setattr("emdata.cube._BLOCK_BYTES", 8000)


def inodes(version):
    shards = [key for key in version.manifest["files"] if key.count("/") > 4]
    return {(version.path / key).stat().st_ino for key in shards}


@pytest.mark.parametrize(
    "step",
    [
        lambda cube: emdata.select(cube, ship=["ship1", "ship3"], snr=10),
        lambda cube: emdata.relabel(cube, {"ship1": "tug"}),
        lambda cube: emdata.merge([emdata.select(cube, ship=s) for s in ("ship3", "ship1")]),
        lambda cube: emdata.merge([emdata.select(cube, snr=level) for level in (10, 0)]),
    ],
)
def test_no_shard_is_read_or_written(step, monkeypatch):
    store = emdata.Store()
    parent = store.commit(emdata.augment(random_cube(), snr=[0, 10]))
    with monkeypatch.context() as patch:
        patch.delattr(ShardReader, "_read_shard")
        child = store.commit(step(parent.open()))
    assert inodes(child) <= inodes(parent)
    assert child.open().drop_attrs().identical(step(parent.open()).compute().drop_attrs())


def test_adding_a_ship_writes_that_ship_alone(tmp_path, monkeypatch):
    store = emdata.Store()
    old = store.commit(emdata.derive(emdata.read(cst_tree(tmp_path / "old", ["a", "c"]))))
    with monkeypatch.context() as patch:
        patch.delattr(ShardReader, "_read_shard")
        new = store.commit(emdata.read(cst_tree(tmp_path / "new", ["b"]), into=old))
    assert len(inodes(new) - inodes(old)) == len(inodes(old)) // 2
    at_once = emdata.derive(emdata.read([tmp_path / "old", tmp_path / "new"]))
    assert new.manifest["files"] == store.commit(at_once).manifest["files"]


@pytest.mark.parametrize(
    "cut",
    [
        {"polarization": slice(None, None, -1)},
        {"angle": slice(None, None, -1)},
        {"angle": slice(0, 30)},
        {"angle": slice(12, None)},
        {"angle": slice(1, 25)},
        {"ship": slice(None, None, -1)},
    ],
)
def test_a_block_is_linked_only_if_its_bytes_would_be_the_same(cut, tmp_path):
    store = emdata.Store()
    linked = store.commit(store.commit(random_cube()).open().isel(cut))
    written = emdata.Store(tmp_path / "other").commit(random_cube().isel(cut))
    assert linked.manifest["files"] == written.manifest["files"]
    np.testing.assert_array_equal(linked.open().scattering, random_cube().scattering.isel(cut))
