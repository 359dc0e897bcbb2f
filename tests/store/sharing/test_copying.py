import json
import os
import shutil
from datetime import timedelta

import pytest
import xarray as xr

import emdata
from emdata import DamagedDataError, EmdataError
from emdata.store import destinations
from emdata.store.manifest import write_manifest
from tests.cubes import random_cube
from tests.store.sharing.damage import SHARD, flip, lose, tree


def cube_of(place, version):
    return place.folder / "versions" / version.id / "cube.zarr"


def test_a_round_trip_keeps_every_byte_name_and_tag(source, far, tmp_path):
    there = emdata.copy("parts", far.url)
    back = emdata.copy(there.version, tmp_path / "back")
    for version in back.versions:
        assert tree(version.folder) == tree(source.resolve(version.name).folder)
        assert tree(far.folder / "versions" / version.id) == tree(version.folder)
    store = emdata.Store(tmp_path / "back")
    listed = [(each["name"], each["tags"], each["current"]) for each in store.listing()]
    assert listed == [("clean", ["paper"], False), ("parts", [], True)]
    assert store.verify(all=True).findings == []
    assert store.gc().items == []
    assert tree(far.folder / "tmp") == {}


def test_equal_files_travel_once_and_a_repeat_sends_nothing(source, far):
    files = [tree(source.resolve(name).path) for name in ("clean", "parts")]
    first = emdata.copy("clean", far.url)
    assert first.bytes == sum(map(len, set(files[0].values())))
    second = emdata.copy("parts", far.url, lineage=False)
    assert second.bytes == sum(map(len, set(files[1].values()) - set(files[0].values())))
    assert second.bytes + second.spared_bytes == sum(map(len, files[1].values()))
    again = emdata.copy("parts", far.url)
    assert (again.files, [version.reused for version in again.versions]) == (0, [True, True])
    assert emdata.Store(far.url).verify(all=True).findings == []


def test_a_folder_shares_shards_within_itself_and_never_with_the_source(source, tmp_path):
    clean, parts = emdata.copy("parts", tmp_path / "far").versions
    assert (clean.path / SHARD).samefile(parts.path / SHARD)
    assert not (clean.path / SHARD).samefile(source.resolve("clean").path / SHARD)


def test_without_lineage_the_ancestors_are_only_recorded(source, far):
    emdata.copy("parts", far.url, lineage=False, name="alone")
    (version,) = emdata.Store(far.url).versions()
    assert (version.name, version.lineage()) == ("alone", source.resolve("parts").lineage())


@pytest.mark.parametrize("step", ["write", "publish"])
def test_an_interrupted_copy_is_unseen_and_resumes(source, far, tmp_path, monkeypatch, step):
    kind = destinations.Bucket if far.url.startswith("s3:") else destinations.Folder
    write, written = kind.write, []

    def counted(self, path, data):
        if step == "write" and len(written) == 5:
            raise KeyboardInterrupt
        write(self, path, data)
        written.append(path)

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(kind, "write", counted)
        patch.setattr(kind, "publish", interrupt)
        emdata.copy("clean", far.url, workers=1)
    assert emdata.Store(far.url).listing() == []
    with pytest.raises(EmdataError, match="no version"):
        emdata.open(source.resolve("clean").id, far.url)
    far.harm(max((p for p in far.folder.rglob("*") if p.is_file()), key=os.path.getsize), flip)
    whole = emdata.copy("clean", tmp_path / "whole").files
    assert emdata.copy("clean", far.url).files == whole - len(written) + 1
    assert emdata.Store(far.url).verify().findings == []


@pytest.mark.parametrize("harm", [flip, lose])
def test_a_damaged_source_publishes_nothing(source, far, tmp_path, harm):
    version = emdata.copy("parts", far.url).version
    far.harm(cube_of(far, version) / "split/c/0/0", harm)
    with pytest.raises(DamagedDataError, match=r"split.c.0.0"):
        emdata.copy("parts", tmp_path / "back", far.url)
    assert emdata.Store(tmp_path / "back").listing() == []


def test_copying_again_mends_the_destination(source, far):
    clean = emdata.copy("clean", far.url).version
    far.harm(cube_of(far, clean) / SHARD, flip)
    # A damaged file is no twin for the next version.
    parts = emdata.copy("parts", far.url, lineage=False).version
    assert emdata.Store(far.url).verify(parts).ok
    far.harm(cube_of(far, clean) / "hrrp/c/1/0/0/0", lose)
    emdata.copy("clean", far.url)
    assert tree(cube_of(far, clean)) == tree(source.resolve("clean").path)


def rewrite(version, **changes):
    manifest = {key: value for key, value in version.manifest.items() if key != "checksum"}
    write_manifest(version.folder, manifest | changes)


def other_build(source, name):
    """Give a version other bytes under the same id, as another type of CPU would."""
    version = source.resolve(name)
    files = version.manifest["files"]
    shutil.copyfile(version.path / SHARD, version.path / SHARD.replace("c/0", "c/1"))
    rewrite(version, files=files | {SHARD.replace("c/0", "c/1"): files[SHARD]})


def test_the_first_publication_of_an_id_stays(source, far):
    before = tree(far.folder / "versions" / emdata.copy("clean", far.url).version.id)
    other_build(source, "clean")
    again = emdata.copy("clean", far.url).version
    assert again.reused
    assert tree(far.folder / "versions" / again.id) == before


def test_two_builds_of_an_id_are_not_uploaded_at_once(source, bucket, monkeypatch):
    first = source.resolve("clean")
    with destinations.receiving(emdata.Store(bucket.url).location, [first.id]) as uploading:
        uploading.begin(first)
        other_build(source, "clean")
        with pytest.raises(EmdataError, match="Another build"):
            emdata.copy("clean", bucket.url)
        # If it falls silent, the other goes ahead and clears what it left.
        uploading.write(uploading.place(first, "scattering/c/9/0/0/0"), b"left over")
        monkeypatch.setattr(destinations, "_QUIET", timedelta(0))
        emdata.copy("clean", bucket.url)
    assert emdata.Store(bucket.url).verify().findings == []


@pytest.mark.parametrize(
    "key", ["../../../../out", "{top}/out", "a//b", "..\\..\\out", ".. /x", ""]
)
def test_a_manifest_cannot_reach_outside_its_cube(source, tmp_path, key):
    version = source.resolve("other")
    shutil.copyfile(version.path / "zarr.json", tmp_path / "out")
    files = version.manifest["files"]
    rewrite(version, files=files | {key.format(top=tmp_path): files["zarr.json"]})
    with pytest.raises(DamagedDataError, match="no file of a cube"):
        emdata.copy("other", tmp_path / "deep" / "far")
    assert not (tmp_path / "deep").exists()


@pytest.mark.parametrize("change", [{"files": []}, {"files": {"a": 1}}, {"revision": 99}])
def test_a_false_manifest_is_refused(source, tmp_path, change):
    rewrite(source.resolve("other"), **change)
    with pytest.raises(DamagedDataError, match=r"manifest\.json"):
        emdata.copy("other", tmp_path / "far")


@pytest.mark.parametrize("text", ["clean", "paper"])
@pytest.mark.parametrize("kind", ["name", "tag"])
def test_a_name_or_tag_in_use_is_refused_before_anything_is_written(source, tmp_path, kind, text):
    far = emdata.Store(tmp_path / "far")
    other = emdata.copy("other", far, name=text if kind == "name" else None).version
    if kind == "tag":
        far.tag(other, text)
    before = tree(far.path)
    with pytest.raises(EmdataError, match=f"'{text}' is the {kind} of {other.short_id}.*conflict"):
        emdata.copy("parts", far)
    assert tree(far.path) == before


@pytest.mark.parametrize("choice", ["take", "suffix"])
def test_conflicts_are_settled_as_asked_and_told(source, tmp_path, caplog, choice):
    far, clean = emdata.Store(tmp_path / "far"), source.resolve("clean").id
    other = far.tag(emdata.copy("other", far, name="clean").version, "paper").id
    emdata.copy("clean", far, on_conflict=choice)
    journal, end = far.journal(), f"-{clean[:4]}"
    for held, text in ((journal.latest, "clean"), (journal.tags, "paper")):
        assert held == ({text: clean} if choice == "take" else {text: other, text + end: clean})
        assert f"'{text}' is the" in caplog.text
    assert (journal.current, journal.ids) == (clean, {clean, other})


def test_a_name_moves_on_as_in_the_source_and_never_back(source, far, caplog):
    old = emdata.copy("other", far.url).version
    new = source.commit(random_cube([8], points=4), "other")
    emdata.copy("other", far.url)
    assert f"{old.short_id} in {far.url} no longer" in caplog.text
    emdata.copy(old.id, far.url)
    assert emdata.Store(far.url).resolve("other").id == new.id


def test_a_copy_too_large_for_the_disk_is_refused(source, tmp_path, monkeypatch):
    monkeypatch.setattr("emdata.store.disks.free_bytes", lambda path: 10_000)
    with pytest.raises(EmdataError, match="The copy needs"):
        emdata.copy("parts", tmp_path / "far")


def test_the_command(source, far, cli):
    done = cli("copy", "parts", far.url, "--json")
    assert (done.code, done.json["name"], done.json["reused"]) == (0, "parts", False)
    assert [each["name"] for each in done.json["versions"]] == ["clean", "parts"]
    with xr.open_zarr(done.json["path"]) as plain:
        xr.testing.assert_equal(plain.compute(), source.open("parts").compute())
    current = cli("copy", far.url)
    assert "Using other" in current.err
    assert "copied" in current.out
    assert (
        json.loads(cli("list", "--store", far.url, "--json").out)["current"] == source.resolve().id
    )


@pytest.mark.parametrize(
    ("words", "told"),
    [
        (["parts"], "is a version"),
        (["a", "b", "c"], "one destination"),
        (["parts", ""], "Name the destination"),
        (["nothing", "far"], "no version 'nothing'"),
        (["parts", "store"], "is the source"),
        (["parts", "store/versions/x"], "is the source"),
        (["parts", "far", "--on-conflict", "x"], "refuse, take or suffix"),
        (["parts", "gs://bucket/x"], "not gs://"),
        (["parts", "s3:///x"], "s3://bucket/prefix"),
        (["parts", "s3://bucket/a/../b"], "s3://bucket/prefix"),
        (["parts", "s3://key:hunter2@bucket/x"], "AWS_ACCESS_KEY_ID"),
    ],
)
def test_mistakes_write_nothing(source, cli, tmp_path, monkeypatch, words, told):
    monkeypatch.chdir(tmp_path)
    before = tree(tmp_path)
    done = cli("copy", *words)
    assert done.code == 2
    assert told in done.err
    assert "hunter2" not in done.err
    assert tree(tmp_path) == before
