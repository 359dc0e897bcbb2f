"""Disks that are small, full, read-only or without links, and Windows' ways."""

import errno
import os
import shutil
from pathlib import Path

import dask.array as da
import numpy as np
import pytest

import emdata
from emdata import EmdataError
from emdata.outputs import written_aside
from emdata.store import files
from tests.cubes import random_cube, watched
from tests.store.faults import MOVES, leftovers, refusal, watching


@pytest.fixture
def room(monkeypatch):
    usage = shutil.disk_usage(".")
    return lambda free: monkeypatch.setattr(
        shutil, "disk_usage", lambda _: usage._replace(free=free)
    )


def refusing(code, which):
    def refuse(call):
        if which(call):
            raise refusal(code, call)

    return watching(refuse)


@pytest.mark.parametrize("code", [errno.EROFS, errno.EACCES])
def test_a_read_only_store_is_read_and_not_written(cli, store, clean, tmp_path, code):
    with refusing(code, lambda call: any(path.is_relative_to(store.path) for path in call.paths)):
        for words in (["list"], ["show"], ["log"], ["verify"], ["export", tmp_path / "a.npz"]):
            assert cli(*words).code == 0
        for words in (["derive"], ["tag", "v1"], ["remove", "clean"]):
            result = cli(*words, "--json")
            assert (result.code, "read-only" in result.json["error"]) == (2, True)
        assert emdata.Store(tmp_path / "other").commit(emdata.split(store.open())).open()
    assert store.journal().writes == [("clean", clean.id)]


def test_every_writing_command_is_refused_for_want_of_room(cli, store, clean, room, tmp_path):
    emdata.export(clean.open(), tmp_path / "in.nc")
    other = store.commit(random_cube([7], phi=range(0, 360, 12)))
    room(100)
    for words in (
        ["ingest", tmp_path / "in.nc"],
        ["simulate", "demo"],
        ["derive", "clean"],
        ["augment", "clean", "--scr", 5],
        ["split", "clean"],
        ["select", "clean", "--phi", "0:90"],
        ["merge", "clean", other.id],
        ["relabel", "clean", "--label", "ship1=tug"],
        *(["export", "clean", tmp_path / f"out.{suffix}"] for suffix in ("nc", "csv", "npz")),
    ):
        result = cli(*words)
        assert (result.code, "has 100 B free" in result.err) == (2, True), words
    assert (len(store.versions()), leftovers(store)) == (2, [])
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.nc", "store"]


def test_a_cube_from_python_is_refused_before_it_is_hashed(store, clean, room):
    cube, seen = watched(random_cube(4))
    room(100)
    with pytest.raises(EmdataError, match="free"):
        store.commit(cube)
    assert seen == []
    assert store.commit(random_cube()).reused


def test_without_links_shards_are_copied_and_need_their_room(store, clean, room):
    room(clean.contents["bytes"] // 2)
    store.commit(emdata.split(clean.open(), seed=1))
    with refusing(errno.EPERM, lambda call: call.name == "link"):
        with pytest.raises(EmdataError, match="free"):
            store.commit(emdata.split(clean.open()))
        room(10**9)
        store.tag(store.commit(emdata.split(clean.open())), "v1")
        store.commit(emdata.derive(random_cube()))
        store.remove(clean)
    assert store.verify(all=True).findings == []


def test_a_share_that_syncs_no_folders_is_usable(store):
    with refusing(errno.EINVAL, lambda call: call.name == "fsync" and call.paths[0].is_dir()):
        assert store.verify(store.commit(random_cube())).ok


def test_a_failed_sync_is_no_acknowledgement(store):
    failing = refusing(errno.EIO, lambda call: call.name == "fsync" and call.paths[0].is_file())
    with failing, pytest.raises(OSError, match=os.strerror(errno.EIO)):
        store.commit(random_cube())
    assert store.versions() == []


def test_lazy_variables_of_ones_own_are_stored(store):
    cube = random_cube().assign(
        level=(("ship", "angle"), da.arange(108.0, chunks=36).reshape(3, 36).rechunk((2, 5))),
        moment=("ship", da.from_array(np.array(["2020", "2021", "2022"], "M8[ns]"))),
        total=da.ones(4).sum(),
    )
    stored = store.commit(cube).open()
    for name in ("level", "moment", "total"):
        np.testing.assert_array_equal(stored[name], cube[name])


def test_names_that_a_file_system_confuses_are_refused(store):
    def fold(call):
        if call.name == "mkdir" and call.paths[0].parent.name == "cube.zarr":
            held = [path.name.lower() for path in call.paths[0].parent.iterdir()]
            if call.paths[0].name.lower() in held:
                raise refusal(errno.EEXIST, call)

    with watching(fold), pytest.raises(EmdataError, match="only in case"):
        store.commit(random_cube().assign(Label=("ship", [1, 2, 3])))
    with pytest.raises(EmdataError, match="folder's name"):
        store.commit(random_cube().assign({"../up": ("ship", [1, 2, 3])}))


@pytest.fixture
def windows(monkeypatch):
    monkeypatch.setattr(files, "WINDOWS", True)
    monkeypatch.setattr(files, "_WAITS_S", (0, 0))


def test_windows_with_a_scanner_and_read_only_files(store, clean, windows):
    scanned = set()

    def refuses(call):
        path = call.paths[0]
        if call.name in ("open", "unlink") and path.exists():
            return path.is_dir() or not path.stat().st_mode & 0o200
        if call.name == "replace" and path not in scanned:
            scanned.add(path)
            return True
        return False

    for path in clean.path.rglob("*"):
        path.chmod(0o555 if path.is_file() else 0o755)
    with pytest.MonkeyPatch.context() as patch, refusing(errno.EACCES, refuses):
        patch.setattr(shutil, "_use_fd_functions", False)  # so that it deletes by whole paths
        store.commit(emdata.derive(clean.open()))
        store.remove(clean)
    assert store.verify(all=True).findings == leftovers(store) == []


def test_windows_keeps_a_version_that_is_open(store, clean, windows):
    in_use = refusing(errno.EACCES, lambda call: call.name in MOVES and clean.folder in call.paths)
    with in_use, pytest.raises(EmdataError, match="has it open"):
        store.remove(clean)
    assert store.verify("clean").ok


def test_windows_publishes_no_path_that_it_could_not_read(tmp_path, windows):
    published = 0
    for length in range(136, 160, 4):
        store = emdata.Store(tmp_path / ("x" * max(1, length - len(str(tmp_path)) - 1)))
        try:
            with refusing(errno.ENOENT, lambda call: len(str(call.paths[-1])) > 259):
                store.commit(random_cube(1))
        except EmdataError as error:
            assert "too long for Windows" in str(error)
        else:
            published += 1
        assert all(len(str(path)) <= 259 for path in store.path.rglob("*"))
    assert 0 < published < 6


def test_an_export_is_on_disk_before_it_is_named(tmp_path):
    calls = []
    with watching(calls.append), written_aside(tmp_path / "new" / "a.txt", False) as draft:
        draft.write_text("whole")
    steps = [(call.name, call.paths[0]) for call in calls if call.name in ("fsync", "replace")]
    assert steps[:2] == [("fsync", draft), ("replace", draft)]
    assert os.name == "nt" or steps[2:] == [("fsync", tmp_path / "new"), ("fsync", tmp_path)]


def test_a_failed_export_keeps_the_one_before(tmp_path, room):
    (old := tmp_path / "out").mkdir()
    (old / "a").write_text("old")
    in_use = refusing(errno.EACCES, lambda call: call.paths[0].name == "new" and call.name in MOVES)
    with in_use, pytest.raises(EmdataError), written_aside(old, True, folder_of=["a"]) as draft:
        draft.mkdir()
    room(0)
    with pytest.raises(EmdataError, match="is full"), written_aside(old / "a", True):
        raise RuntimeError("NetCDF: HDF error")
    assert [path.relative_to(tmp_path) for path in tmp_path.rglob("*")] == [
        Path("out"),
        Path("out/a"),
    ]
    assert (old / "a").read_text() == "old"
