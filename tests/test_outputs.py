"""Places that look as if they could be written to, and must not be."""

import pytest

import emdata
from tests.cubes import random_cube


@pytest.fixture
def version(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return emdata.Store().commit(emdata.split(emdata.derive(random_cube()), "look"), "parts")


WRITERS = [
    ["export", "parts", "{}/cube.nc"],
    ["export", "parts", "{}/manifest.json", "--format", "npz", "--overwrite"],
    ["report", "parts", "--out", "{}/card.html"],
    ["catalogs", "demo", "--out", "{}/demo.toml"],
    ["train", "parts", "--epochs", "1", "--out", "{}/run"],
]


@pytest.mark.parametrize("words", WRITERS, ids=lambda words: words[0])
def test_a_url_is_not_taken_for_a_folder(version, cli, tmp_path, words):
    done = cli(*(word.format("s3://key:secret@lab") for word in words))
    assert (done.code, "not to s3://" in done.err, "secret" in done.err) == (2, True, False)
    assert [path.name for path in tmp_path.iterdir()] == ["store"]


@pytest.mark.parametrize("words", WRITERS, ids=lambda words: words[0])
def test_no_file_is_written_into_a_version(version, cli, words):
    done = cli(*(word.format(version.folder) for word in words))
    assert (done.code, "within a stored version" in done.err) == (2, True)
    assert emdata.Store().verify().findings == []


def test_a_version_is_no_store(version, cli, tmp_path):
    other = emdata.Store(tmp_path / "other")
    other.commit(random_cube(2))
    for words in (
        ["copy", version.path, "--store", other.path],
        ["simulate", "demo", "--store", version.path],
        ["list", "--store", version.folder],
    ):
        done = cli(*words)
        assert (done.code, f"Its store is {emdata.Store().path}." in done.err) == (2, True)
    assert emdata.Store().verify().findings == []
