"""verify, remove and gc."""

import json
import os
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import xarray as xr

import emdata
from emdata import EmdataError
from emdata.store import manifest, writing
from emdata.store.leases import new_scratch
from tests.cubes import random_cube
from tests.store.faults import flip


def forge(version):
    """Another seed in a manifest whose checksum is right."""
    told = {key: value for key, value in version.manifest.items() if key != "checksum"}
    manifest.write_manifest(version.folder, told | {"parameters": {"seed": 1}})


def reword(path):
    path.write_text(path.read_text().replace("ship2", "ship3"))


def disk_use(folder):
    files = [path.stat() for path in folder.rglob("*") if path.is_file()]
    return sum({status.st_ino: status.st_size for status in files}.values())


@pytest.mark.parametrize(
    ("harm", "check"),
    [
        (lambda v: flip(v.path / "scattering/c/1/0/0/0", 999), "hash"),
        (lambda v: flip(v.path / "zarr.json", 40), "hash"),
        (lambda v: os.truncate(v.path / "scattering/c/2/0/0/0", 10), "hash"),
        (lambda v: (v.path / "phi/c/0").unlink(), "missing-file"),
        (lambda v: (v.path / "phi/c/1").write_text("x"), "extra-file"),
        (lambda v: reword(v.folder / "manifest.json"), "manifest"),
        (lambda v: (v.folder / "manifest.json").write_text("[]"), "manifest"),
        (lambda v: (v.folder / "manifest.json").unlink(), "manifest"),
        (forge, "id"),
    ],
)
def test_damage_is_found_and_the_version_can_be_made_again(cli, store, clean, harm, check):
    harm(clean)
    for words in ([], ["clean"], ["--all", "--workers", 1]):
        result = cli("verify", *words, "--json")
        assert result.code == 1
        assert [(f["check"], f["severity"]) for f in result.json["findings"]] == [(check, "error")]
    assert cli("list").code == cli("remove", "clean").code == 0
    assert not store.commit(random_cube()).reused
    assert cli("verify", "--all", "--json").json["findings"] == []


def test_a_shared_shard_is_read_once_and_blamed_on_every_version(store, clean):
    parted = store.commit(emdata.split(clean.open()), "parted")
    assert store.verify(all=True).bytes == sum(map(disk_use, [clean.path, parted.path])) - disk_use(
        clean.path / "scattering" / "c"
    )
    flip(clean.path / "scattering/c/0/0/0/0", 5)
    assert sorted(f.message[:5] for f in store.verify(all=True).findings) == ["clean", "parte"]


def test_lesser_troubles_are_warnings(cli, store, clean):
    shutil.rmtree(store.commit(random_cube(1), "lost").folder)
    (clean.path / ".DS_Store").touch()
    (clean.folder / "summary.json").write_text("{")
    result = cli("verify", "--all", "--json")
    assert result.code == 0
    assert [f["check"] for f in result.json["findings"]] == [
        "lost-version",
        "summary",
        "extra-file",
    ]
    assert [version["name"] for version in store.listing()] == ["clean"]


def test_a_damaged_journal_never_gives_an_older_version(cli, store, clean):
    store.commit(random_cube(1), "clean")
    max((store.path / "journal").iterdir()).write_text('{"name": "cle')
    assert cli("show", "clean").code == 2
    assert cli("verify", "--all").code == 1


def test_remove_frees_what_it_says_and_spares_children(cli, store, clean):
    derived = store.commit(emdata.derive(clean.open()), "derived")
    parted = store.commit(emdata.split(derived.open()), "parted")
    for refs in (["derived"], ["parted", "clean"]):
        before = disk_use(store.path / "versions")
        foreseen = cli("remove", *refs, "--dry-run", "--json").json
        assert disk_use(store.path / "versions") == before
        xr.testing.assert_identical(parted.open(), emdata.split(emdata.derive(random_cube())))
        done = cli("remove", *refs, "--json").json
        assert done == foreseen | {"dry_run": False}
        assert done["freed_bytes"] == before - disk_use(store.path / "versions")
    assert list((store.path / "tmp").iterdir()) == store.versions() == []


def test_a_tag_keeps_its_version_and_a_removed_name_stays_gone(cli, store, clean):
    second = store.commit(random_cube(1), "clean")
    store.tag(second, "v1")
    assert "--force" in cli("remove", clean.id, "v1").err
    assert len(store.versions()) == 2
    assert "earlier version" in cli("remove", "v1", "--force").err
    store.commit(random_cube(1), "other")
    assert store.resolve("clean").id == clean.id
    assert store.journal().tags == {}


def test_a_writer_is_safe_from_gc_and_remove(store, clean, monkeypatch):
    arrived, go_on = threading.Event(), threading.Event()
    write = writing.Draft.write

    def held_up(*arguments):
        arrived.set()
        go_on.wait(60)
        return write(*arguments)

    monkeypatch.setattr(writing.Draft, "write", held_up)
    with ThreadPoolExecutor(1) as pool:
        writer = pool.submit(store.commit, emdata.derive(clean.open()))
        try:
            assert arrived.wait(60)
            assert store.gc().items == []
            with pytest.raises(EmdataError, match="in use"):
                store.remove(clean, force=True)
        finally:
            go_on.set()
    assert store.verify(writer.result()).findings == []
    store.remove(clean)


HOLDER = """
import sys
from pathlib import Path
from emdata.store.leases import lease
with lease(Path(sys.argv[1]), [sys.argv[2]]) as folder:
    (folder / "shard").write_bytes(bytes(5000))
    print(flush=True)
    sys.stdin.read()
"""


def test_gc_clears_up_after_a_killed_process_only(cli, store, clean):
    (store.path / "tmp" / "mine.txt").write_text("not emdata's")
    command = [sys.executable, "-c", HOLDER, store.path, clean.id]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        assert cli("gc", "--json").json["freed_bytes"] == 0
        assert cli("remove", "clean").code == 2
        process.kill()
    left = disk_use(store.path / "tmp") - len("not emdata's")
    assert cli("gc", "--dry-run", "--json").json["freed_bytes"] == left >= 5000
    assert cli("gc", "--json").json["freed_bytes"] == left
    assert [path.name for path in (store.path / "tmp").iterdir()] == ["mine.txt"]
    assert store.verify(all=True).findings == []


def test_a_copied_store_stands_alone(cli, store, clean, tmp_path):
    store.tag(store.commit(emdata.split(clean.open())), "v1")
    copy = emdata.Store(shutil.copytree(store.path, tmp_path / "copy"))
    shutil.rmtree(store.path)
    assert copy.verify(all=True).findings == []
    assert copy.remove("clean").shared_bytes == 0
    xr.testing.assert_identical(copy.open("v1"), emdata.split(random_cube()))
    assert str(tmp_path) not in json.dumps(copy.resolve().manifest)


def test_no_store_is_made_by_asking(cli, store):
    assert (cli("gc").code, cli("verify", "--all").code, cli("remove", "x").code) == (0, 2, 2)
    assert not store.path.exists()


def test_gc_clears_a_wide_leftover_and_enters_no_link(store, tmp_path):
    store.commit(random_cube())
    mine = tmp_path / "mine" / "notes" / "keep.txt"
    mine.parent.mkdir(parents=True)
    mine.write_text("mine")
    leftover = new_scratch(store.path)
    for number in range(200):
        (leftover / "cube" / str(number) / "0").mkdir(parents=True)
        (leftover / "cube" / str(number) / "0" / "0").write_bytes(b"shard")
    (leftover / "link").symlink_to(mine.parents[1], target_is_directory=True)
    assert store.gc().items == [str(leftover)]
    assert not leftover.exists()
    assert mine.read_text() == "mine"
