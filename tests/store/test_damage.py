"""Damage is an error in every reader, and never data."""

import os

import pytest

import emdata
from emdata import DamagedDataError, EmdataError
from emdata.store import journal
from emdata.torch import loader
from tests.cubes import random_cube
from tests.store.faults import flip, leftovers

HARMS = {
    "value": lambda path: flip(path, 77),
    "index": lambda path: flip(path, -20),
    "cut": lambda path: os.truncate(path, path.stat().st_size - 1),
    "lost": lambda path: path.unlink(),
}
READERS = {
    "open": lambda store, cube, out: cube.compute(),
    "loader": lambda store, cube, out: list(loader(cube, split="train", inputs=["rcs"])),
    "export": lambda store, cube, out: emdata.export(cube, out / "out.npz"),
    "step": lambda store, cube, out: store.commit(emdata.augment(cube, snr=3)),
    "link": lambda store, cube, out: (
        store.commit(emdata.relabel(cube, {"ship1": "tug"})).open().compute()
    ),
}


@pytest.fixture
def version(store):
    return store.commit(emdata.split(random_cube(2, points=8), by="look"), "fleet")


@pytest.mark.parametrize("harm", HARMS)
def test_no_reader_passes_a_damaged_shard(store, version, tmp_path, harm):
    HARMS[harm](version.path / "scattering/c/1/0/0/0")
    for read in READERS.values():
        with pytest.raises(DamagedDataError, match="scattering"):
            read(store, version.open(), tmp_path)
    assert (leftovers(store), [path.name for path in tmp_path.iterdir()]) == ([], ["store"])


@pytest.mark.parametrize("harm", HARMS)
def test_ingesting_a_stored_cube_does_not_pass_one_either(version, harm):
    HARMS[harm](version.path / "scattering/c/1/0/0/0")
    with pytest.raises(EmdataError):
        emdata.read(version.path).compute()


@pytest.mark.parametrize("file", ["phi/c/0", "split/c/0/0"])
def test_nor_a_lost_coordinate(version, file):
    (version.path / file).unlink()
    with pytest.raises(EmdataError, match="lost a chunk"):
        emdata.read(version.path, allow_gaps=True)


def test_a_version_removed_under_a_reader_is_said_to_be(store, version, tmp_path):
    cube = version.open()
    store.remove(version)
    for read in READERS.values():
        with pytest.raises(EmdataError, match="was removed"):
            read(store, cube, tmp_path)


def test_a_bit_flipped_in_any_small_file_stops_the_opening(store, version):
    small = [key for key in version.manifest["files"] if not key.startswith("scattering/c")]
    for path in [version.folder / "manifest.json", *(version.path / key for key in small)]:
        size = path.stat().st_size
        for at in (0, size // 3, size // 2, size - 1):
            flip(path, at)
            with pytest.raises(DamagedDataError):
                store.open("fleet")
            flip(path, at)


def test_no_bit_of_the_journal_can_lead_to_an_older_version(store, version):
    store.commit(random_cube(1), "fleet")
    entry = max((store.path / "journal").iterdir())
    for at in range(entry.stat().st_size):
        for bit in range(8):
            flip(entry, at, bit)
            with pytest.raises(DamagedDataError):
                store.resolve("fleet")
            flip(entry, at, bit)


def test_a_newer_journal_is_not_taken_for_damage(store, version, tmp_path):
    journal.append(store.path, tmp_path, {"branch": "main"})
    with pytest.raises(EmdataError, match="Upgrade emdata"):
        store.resolve()


def test_a_damaged_twin_is_not_shared(store):
    clean = store.commit(cube := random_cube(1))
    flip(clean.path / "scattering/c/0/0/0/0", 77)
    assert store.verify(store.commit(emdata.derive(cube))).ok
