import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import xarray as xr
import xxhash

import emdata
from emdata import DamagedDataError, EmdataError
from emdata.store import writing
from tests.cubes import random_cube


def inodes(version, name):
    return {path.stat().st_ino for path in (version.path / name / "c").rglob("*") if path.is_file()}


def test_the_id_follows_the_recipe_and_nothing_else(store, tmp_path):
    clean = random_cube()
    direct = store.commit(emdata.split(emdata.augment(clean, scr=10)), "direct")
    other = emdata.Store(tmp_path / "elsewhere")
    opened = other.commit(clean.chunk(angle=5), "a").open().chunk(angle=7)
    noisy = other.commit(emdata.augment(opened, scr=[10.0], shape=2), "b")
    stepwise = other.commit(emdata.split(noisy.open()), "c")
    assert stepwise.id == direct.id
    assert stepwise.manifest["files"] == direct.manifest["files"]
    assert [step["step"] for step in direct.lineage()] == ["split", "augment", "external"]
    variants = [{"scr": 10}, {"scr": 11}, {"snr": 10}, {"scr": 10, "seed": 1}]
    assert len({store.commit(emdata.augment(clean, **options)).id for options in variants}) == 4


def test_a_step_already_done_is_reused_without_computing(store):
    clean = store.commit(random_cube(), "clean")
    first = store.commit(emdata.augment(clean.open(), scr=10))
    lazy = emdata.augment(clean.open(), scr=10)
    store.commit(random_cube(2), "other")
    shutil.rmtree(clean.path / "scattering" / "c")
    again = store.commit(lazy)
    assert (first.reused, again.reused) == (False, True)
    assert (again.id, again.name) == (first.id, "clean-scr10")
    assert store.resolve().id == first.id
    with pytest.raises(DamagedDataError):
        store.commit(random_cube())


def test_other_options_do_not_take_a_default_name(store):
    clean = store.commit(random_cube(), "clean").open()
    first, second = (store.commit(emdata.augment(clean, scr=10, shape=shape)) for shape in (2, 5))
    assert (store.resolve("clean-scr10").id, store.resolve(second.name).id) == (first.id, second.id)


def test_a_ref_is_a_names_latest_version_before_an_id_prefix(store):
    first, second = store.commit(random_cube(1), "fleet"), store.commit(random_cube(2), "fleet")
    assert store.resolve("fleet").id == second.id
    assert store.resolve(first.id[:6]).id == first.id
    store.commit(random_cube(2), first.id[:6])
    assert store.resolve(first.id[:6]).id == second.id
    with pytest.raises(EmdataError, match=r"no version 'flet'.*fleet"):
        store.resolve("flet")


@pytest.mark.parametrize("name", ["../../out", "C:\\x", "船 [1]", "NUL"])
def test_a_name_is_never_a_path(store, tmp_path, name):
    version = store.commit(random_cube(ship=[name, "b", "c"]), name)
    assert name in emdata.open(name).ship
    assert [path.name for path in tmp_path.iterdir()] == ["store"]
    assert version.path.is_relative_to(store.path)


def test_the_manifest_hashes_every_file(store):
    version = store.commit(emdata.augment(random_cube(), scr=10, seed=4))
    manifest = json.loads((version.folder / "manifest.json").read_text())
    on_disk = {
        path.relative_to(version.path).as_posix(): xxhash.xxh3_128_hexdigest(path.read_bytes())
        for path in version.path.rglob("*")
        if path.is_file()
    }
    assert {key: entry["xxh128"] for key, entry in manifest["files"].items()} == on_disk
    assert (manifest["seed"], manifest["software"]["numpy"]) == (4, np.__version__)


def test_unchanged_shards_are_shared(store):
    clean = store.commit(random_cube())
    derived = store.commit(emdata.derive(clean.open(), cells=128))
    parted = store.commit(emdata.split(derived.open()))
    assert inodes(clean, "scattering") == inodes(parted, "scattering")
    assert inodes(derived, "hrrp") == inodes(parted, "hrrp")
    rewindowed = store.commit(emdata.derive(derived.open(), window="hann", cells=128))
    assert not inodes(derived, "hrrp") & inodes(rewindowed, "hrrp")


def test_shards_are_copied_where_links_fail(store, monkeypatch):
    def refuse(*_):
        raise PermissionError

    clean = store.commit(random_cube())
    monkeypatch.setattr(os, "link", refuse)
    parted = store.commit(emdata.split(clean.open()))
    assert not inodes(clean, "scattering") & inodes(parted, "scattering")
    np.testing.assert_array_equal(parted.open().scattering, random_cube().scattering)


def test_a_failed_write_leaves_nothing(store, monkeypatch):
    clean = store.commit(random_cube(), "clean")
    before = set(store.path.rglob("*"))

    def fail(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr("emdata.store.manifest.write_json", fail)
    with pytest.raises(OSError, match="No space"):
        store.commit(emdata.derive(clean.open()))
    assert set(store.path.rglob("*")) == before


def test_a_job_too_large_for_the_disk_is_refused(store, monkeypatch):
    usage = shutil.disk_usage(".")._replace(free=1000)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    with pytest.raises(EmdataError, match="has 1 kB free"):
        store.commit(random_cube())


def test_the_first_publication_of_an_id_wins(store, monkeypatch):
    first = store.commit(random_cube(), "first")
    aside = first.folder.rename(store.path / "aside")
    write = writing.write_manifest

    def overtaken(*arguments):
        write(*arguments)
        aside.rename(first.folder)

    monkeypatch.setattr(writing, "write_manifest", overtaken)
    second = store.commit(random_cube(), "second")
    assert second.reused
    assert second.manifest["created"] == first.manifest["created"]


@pytest.mark.filterwarnings("ignore:Consolidated metadata")
def test_racing_writers_lose_nothing(store):
    with ThreadPoolExecutor(6) as pool:
        done = list(pool.map(lambda n: store.commit(random_cube(n % 3 + 1), "race"), range(6)))
    assert {v.id for v in store.versions()} == {v.id for v in done}
    assert sorted(v.open().compute().sizes["ship"] for v in store.versions()) == [1, 2, 3]


def test_a_moved_store_opens(store, tmp_path):
    store.commit(random_cube(), "fleet")
    store.path.rename(tmp_path / "moved")
    xr.testing.assert_identical(emdata.open("fleet", tmp_path / "moved"), random_cube())


def test_a_newer_format_is_refused(store):
    version = store.commit(random_cube())
    (version.folder / "manifest.json").write_text(json.dumps(version.manifest | {"format": 2}))
    with pytest.raises(EmdataError, match="Upgrade emdata"):
        emdata.open()
