import os
import pickle
import socket
import subprocess
import sys

import dask
import numpy as np
import pytest
import xarray as xr

import emdata
from emdata import DamagedDataError, EmdataError
from emdata.store.s3 import S3Path
from emdata.store.shards import reader_of
from tests.cubes import random_cube
from tests.store.sharing.damage import SHARD, cut, flip, lose, tree


@pytest.fixture
def shared(source, bucket):
    """The bucket with "parts" in it. `cube` is where the server keeps that."""
    version = emdata.copy("parts", bucket.url).version
    bucket.path, bucket.cube = version.path, bucket.folder / "versions" / version.id / "cube.zarr"
    return bucket


def test_every_way_of_opening_gives_the_same_cube(source, shared, monkeypatch):
    expected = source.open("parts").compute()
    xr.testing.assert_identical(emdata.open("parts", store=shared.url).compute(), expected)
    monkeypatch.setenv("EMDATA_STORE", shared.url + "/")
    for ref in (shared.url, str(shared.path), None):
        assert emdata.open(ref).attrs == expected.attrs
    xr.testing.assert_equal(xr.open_zarr(shared.path).compute(), expected)


def test_slices_fetch_their_own_chunks(store, bucket, monkeypatch):
    monkeypatch.setattr("emdata.store.shards._CHUNK_BYTES", 2_000)
    monkeypatch.setattr("emdata.store.s3_shards._SMALL_BYTES", 0)
    cube = random_cube(1, phi=range(48))
    emdata.copy(store.commit(cube), bucket.url)
    reader, values = reader_of(emdata.open(bucket.url).scattering.data), cube.scattering.values
    read, fetched = S3Path.read_bytes, []

    def watched(*arguments):
        fetched.append(len(data := read(*arguments)))
        return data

    monkeypatch.setattr(S3Path, "read_bytes", watched)
    np.testing.assert_array_equal(reader[0, 1, 17], values[0, 1, 17])
    assert (len(fetched), fetched[1]) == (2, 8 * 32 * 8 + 4)  # the index, and a chunk with its CRC
    np.testing.assert_array_equal(reader[0], values[0])
    assert len(fetched) == 2 + 3
    for key in np.s_[:, :, 5:30], np.s_[:, ::-1, 40:3:-7, 2], np.s_[0, :, 47]:
        np.testing.assert_array_equal(reader[key], values[key])


@pytest.mark.parametrize(
    ("harm", "told"),
    [
        (flip, "fails its checksum"),
        (lose, "is missing"),
        (cut, "is not of the size"),
    ],
)
def test_a_damaged_shard_is_an_error(shared, cli, harm, told):
    shared.harm(shared.cube / SHARD, harm)
    with pytest.raises(DamagedDataError, match=f"^s3://bucket/.*{SHARD} {told}"):
        emdata.open(shared.url).scattering.compute()
    checked = cli("verify", "--all", "--store", shared.url, "--json")
    assert checked.code == 1
    assert [SHARD in finding["message"] for finding in checked.json["findings"]] == [True]


def test_damage_to_the_rest_is_an_error_too(shared):
    shared.harm(shared.cube / "look_id/c/0/0", flip)
    with pytest.raises(DamagedDataError, match="look_id"):
        emdata.open(shared.url)
    shared.harm(shared.cube.parent / "manifest.json", lose)
    with pytest.raises(DamagedDataError, match="manifest"):  # not the version before it
        emdata.open(shared.url)


def test_reading_commands_say_what_they_say_of_a_folder(source, shared, cli, tmp_path):
    source.remove("other")
    for words in (["list"], ["log"], ["show", "clean"], ["audit"], ["diff", "clean", "parts"]):
        near, far = (cli(*words, "--store", store) for store in (source.path, shared.url))
        assert far.code == near.code
        assert far.out.replace(shared.url, "") == near.out.replace(str(source.path), "").replace(
            "\\", "/"
        )
    assert cli("export", tmp_path / "out.npz", "--store", shared.url).code == 0
    with np.load(tmp_path / "out.npz") as exported:
        np.testing.assert_array_equal(exported["hrrp"], source.open("parts").hrrp)


def test_writing_commands_are_refused_with_the_remedy(shared, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    before = tree(shared.folder), sorted(tmp_path.iterdir())
    for words in (["split"], ["ingest", "."], ["tag", "t"], ["remove", "parts"], ["gc"]):
        done = cli(*words, "--store", shared.url)
        assert done.code == 2
        assert "emdata copy REF FOLDER" in done.err
    assert (tree(shared.folder), sorted(tmp_path.iterdir())) == before


def test_a_step_on_a_shared_cube_commits_to_a_folder(source, shared, tmp_path):
    near, far = (
        emdata.split(emdata.open("clean", s), "look", seed=4) for s in (source, shared.url)
    )
    made, expected = emdata.Store(tmp_path / "mine").commit(far), source.commit(near)
    assert made.id == expected.id
    assert tree(made.path) == tree(expected.path)


def test_from_bucket_to_bucket(source, shared):
    copied = emdata.copy("parts", shared.url + "2", shared.url)
    assert tree(shared.folder.with_name(shared.folder.name + "2") / "versions") == tree(
        shared.folder / "versions"
    )
    assert emdata.copy(copied.version, shared.url).files == 0


def test_a_pickled_cube_reads_in_another_process_and_holds_no_secret(source, shared):
    cube = emdata.open(shared.url)
    pickled = pickle.dumps(cube.hrrp.data)
    assert b"dummy" not in pickled + pickle.dumps(cube) + b"".join(tree(shared.folder).values())
    code = "import pickle, sys; print(pickle.load(sys.stdin.buffer).compute().tobytes().hex())"
    done = subprocess.run([sys.executable, "-c", code], input=pickled, capture_output=True)
    assert (done.stdout.strip().decode(), done.stderr) == (
        source.open("parts").hrrp.values.tobytes().hex(),
        b"",
    )


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
@pytest.mark.filterwarnings("ignore:This DataLoader will create")
def test_dataloader_workers_stream_from_a_bucket(source, shared):
    from torch.utils.data import DataLoader

    from emdata.torch import loader

    near, far = (
        loader(emdata.open("parts", store), batch_size=16, memory=3_000)
        for store in (source, shared.url)
    )
    workers = DataLoader(far, batch_size=None, num_workers=2, timeout=120)
    got, expected = (
        sorted(row.numpy().tobytes() for inputs, _ in epoch for row in inputs["hrrp"])
        for epoch in (workers, near)
    )
    assert got == expected
    assert len(got) > 50


def test_long_listings_are_followed_to_their_end(shared, monkeypatch):
    pages, whole = S3Path._pages, shared.path.objects().keys()
    monkeypatch.setattr(S3Path, "_pages", lambda self, **query: pages(self, MaxKeys=7, **query))
    assert shared.path.objects().keys() == whole
    assert len(whole) == len(tree(shared.cube)) > 14


def test_a_profile_gives_credentials_and_endpoint(shared, tmp_path, monkeypatch):
    keys = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_ENDPOINT_URL")
    lines = [f"{key.lower().replace('aws_end', 'end')} = {os.environ[key]}" for key in keys]
    (tmp_path / "config").write_text("\n".join(["[profile lab]", *lines]))
    for key in keys:
        monkeypatch.delenv(key)
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
    monkeypatch.setenv("AWS_PROFILE", "lab")
    assert emdata.Store(shared.url).resolve().name == "parts"


def test_a_public_bucket_needs_no_credentials(source, serve, monkeypatch):
    with serve() as public:
        emdata.copy("other", public.folder)
        monkeypatch.setenv("AWS_ENDPOINT_URL", public.endpoint)
        monkeypatch.delenv("AWS_ACCESS_KEY_ID")
        monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
        with pytest.raises(EmdataError, match=r"no credentials.*FSSPEC_S3_ANON=true"):
            emdata.open("s3://bucket")
        monkeypatch.setenv("AWS_REGION", "us-east-1")  # any new setting makes a new connection
        monkeypatch.setattr("fsspec.config.conf", {"s3": {"anon": True}})  # read on import
        xr.testing.assert_identical(emdata.open("s3://bucket"), source.open("other"))


@pytest.mark.parametrize("key", ["AWS_SECRET_ACCESS_KEY", "AWS_ACCESS_KEY_ID"])
def test_wrong_credentials_are_named_and_not_shown(source, bucket, cli, monkeypatch, key):
    monkeypatch.setenv(key, "hunter2")
    for words in (["copy", bucket.url], ["verify", "--all", "--store", bucket.url]):
        done = cli(*words)
        assert done.code == 2
        assert "refuses access" in done.err
        assert "hunter2" not in done.err


def test_a_missing_bucket_is_no_empty_store(source, bucket, cli):
    for words in (["list", "--store"], ["copy"]):
        done = cli(*words, "s3://absent/x")
        assert done.code == 2
        assert "no such bucket" in done.err


@pytest.mark.parametrize("listening", [False, True])
def test_a_dead_endpoint_is_named(bucket, monkeypatch, listening):
    monkeypatch.setattr("emdata.store.s3._PATIENCE_S", 0.5 if listening else 15)
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
    with socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))
        if listening:
            dead.listen()
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{dead.getsockname()[1]}")
        with pytest.raises(EmdataError, match=r"does not answer.*AWS_ENDPOINT_URL"):
            emdata.open(bucket.url)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "s3fs", None)
    with pytest.raises(EmdataError, match=r'pip install "\.\[s3\]"'):
        emdata.open("s3://bucket/x")


def test_a_cluster_reads_from_a_bucket(source, shared, nearby, tmp_path):
    far, near = emdata.Store(shared.url), emdata.Store(tmp_path / "near")
    made = near.commit(emdata.augment(far.open("clean"), scr=5))
    with dask.config.set(scheduler="synchronous"):
        local = source.commit(emdata.augment(source.open("clean"), scr=5))
    assert made.manifest["files"] == local.manifest["files"]
    assert far.verify(all=True).ok
    shared.harm(
        shared.folder
        / "versions"
        / local.manifest["parents"][0]
        / "cube.zarr/scattering/c/0/0/0/0",
        lambda _: b"",
    )
    with pytest.raises(emdata.DamagedDataError, match="is missing"):
        near.commit(emdata.augment(far.open("clean"), scr=6))
    assert [version.id for version in near.versions()] == [made.id]
