"""An interrupted write goes on where it stopped."""

import pickle
import shutil
from dataclasses import replace

import dask
import pytest

import emdata
from emdata import EmdataError
from emdata.scattering import solver
from emdata.store.pieces import Pieces
from tests.cubes import random_cube
from tests.store.faults import finishes_a_shard, flip, leftovers, simulate_until_killed, watching

OPTIONS = {"phi": "0:30:10", "polarization": "VV", "bounces": 1, "edges": False}


@pytest.fixture
def traced(monkeypatch):
    """Gets the azimuth of every look that is traced."""
    looks, scatter = [], solver.scatter

    def counted(scene, theta, phi, frequency_hz):
        looks.extend(phi)
        return scatter(scene, theta, phi, frequency_hz)

    monkeypatch.setattr(solver, "scatter", counted)
    with dask.config.set(scheduler="synchronous"):
        yield looks


def ctrl_c_at(shard):
    seen = []

    def press(call):
        if finishes_a_shard(call):
            seen.append(call)
            if len(seen) == shard:
                raise KeyboardInterrupt

    return watching(press)


def kept(store):
    return sorted((store.path / "tmp").glob("*/*/scattering.*"))


def test_a_killed_simulation_resumes_to_the_same_bytes(store, tmp_path, processes, traced, cli):
    writer = processes.Process(target=simulate_until_killed, args=(store.path, OPTIONS, 3))
    writer.start()
    writer.join()
    assert writer.exitcode != 0
    assert (len(kept(store)), store.versions()) == (3, [])
    flip(kept(store)[0], 100)
    flags = "--phi 0:30:10 --polarization VV --bounces 1 --no-edges"
    assert cli("simulate", "demo", *flags.split()).code == 0
    assert len(traced) == 4 * 3  # the two ships that were left, and the damaged one
    assert leftovers(store) == []
    at_once = emdata.Store(tmp_path / "other").commit(emdata.simulate("demo", **OPTIONS))
    assert store.resolve().manifest["files"] == at_once.manifest["files"]
    assert store.verify().ok


def test_a_catalog_resumes_within_a_ship_time_after_time(store, tmp_path, traced, monkeypatch):
    monkeypatch.setattr("emdata.cube._BLOCK_BYTES", 3 * 8 * 64)
    catalog = tmp_path / "one.toml"
    catalog.write_text(
        '[simulate]\npoints = 64\nphi = "0:110:10"\npolarization = "VV"\nbounces = 1\n'
        '[[fleet.ships]]\ntype = "trawler"\nlength = 24\nbeam = 7\n'
    )
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt), ctrl_c_at(2):
            emdata.run(catalog, store)
    assert len(kept(store)) == 2
    traced.clear()
    emdata.run(catalog, store)
    assert len(traced) == 2 * 3
    assert leftovers(store) == []
    emdata.run(catalog, other := emdata.Store(tmp_path / "other"))
    assert store.resolve().manifest["files"] == other.resolve().manifest["files"]


@pytest.fixture
def interrupted(store):
    """Makes an augmented cube, of which three shards of six were written."""
    clean = store.commit(random_cube())
    with (
        dask.config.set(scheduler="synchronous"),
        pytest.raises(KeyboardInterrupt),
        ctrl_c_at(4),
    ):
        store.commit(emdata.augment(clean.open(), scr=[0, 10]))
    assert len(kept(store)) == 3
    return lambda **options: emdata.augment(clean.open(), scr=[0, 10], **options)


def test_only_the_same_work_takes_pieces_over(store, interrupted, tmp_path, caplog):
    store.commit(interrupted(seed=1))
    assert "Resuming" not in caplog.text
    inodes = {path.stat().st_ino for path in kept(store)}
    version = store.commit(interrupted())
    assert "Resuming" in caplog.text
    assert inodes < {path.stat().st_ino for path in version.path.rglob("*")}
    fresh = emdata.Store(tmp_path / "other").commit(interrupted())
    assert version.manifest["files"] == fresh.manifest["files"]


def test_other_software_starts_anew_and_gc_clears_the_rest(store, interrupted, monkeypatch):
    monkeypatch.setattr(emdata, "__version__", "99")
    store.commit(interrupted())
    assert len(kept(store)) == 3
    assert store.gc().freed_bytes > 0
    assert leftovers(store) == []


def test_resuming_needs_room_for_the_rest_alone(store, interrupted, monkeypatch):
    usage = shutil.disk_usage(".")
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=1000))
    with pytest.raises(EmdataError, match="1 kB free"):
        store.commit(interrupted())
    assert len(kept(store)) == 3
    too_little_for_all = usage._replace(free=int(0.8 * interrupted().nbytes))
    monkeypatch.setattr(shutil, "disk_usage", lambda _: too_little_for_all)
    assert store.verify(store.commit(interrupted())).ok


def test_a_worker_elsewhere_syncs_its_own_piece_and_cannot_outlive_its_job(tmp_path):
    pieces = pickle.loads(pickle.dumps(replace(Pieces(tmp_path / "pieces", {}), owner="another")))
    pieces.folder.mkdir()
    calls = []
    with watching(calls.append):
        entry = pieces.put("hrrp/c/0", [b"abc"])
    assert [call.name for call in calls][-2:] == ["fsync", "replace"]
    assert pieces.put("hrrp/c/0", [b"abc"]) == entry  # a task may run twice
    assert pieces.finished() == {"hrrp/c/0": entry}
    shutil.rmtree(pieces.folder)
    with pytest.raises(EmdataError, match="shared file system"):
        pieces.put("hrrp/c/0", [b"abc"])
    assert not pieces.folder.exists()
