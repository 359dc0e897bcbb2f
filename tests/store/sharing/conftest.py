"""A real S3 server on loopback, which checks signatures: `rclone serve s3` over a folder."""

import os
import re
import secrets
import shutil
import subprocess
import time
from contextlib import contextmanager
from importlib.util import find_spec
from types import SimpleNamespace

import pytest

import emdata
from emdata.store.s3 import S3Path
from tests.cubes import random_cube

KEY, SECRET = "dummy-key", "dummy-secret"


@pytest.fixture(scope="session")
def serve(tmp_path_factory):
    """Starts a server with some options, and gives its `endpoint` and `folder`."""
    rclone = shutil.which("rclone")
    told = rclone and subprocess.run([rclone, "serve", "s3", "--help"], capture_output=True).stdout
    if not (told and b"--auth-key" in told and find_spec("s3fs")):
        missing = pytest.fail if os.environ.get("EMDATA_REQUIRE_S3") else pytest.skip
        missing("The S3 tests need the extra 's3', and rclone 1.65 or later on PATH")

    @contextmanager
    def serving(*options):
        home = tmp_path_factory.mktemp("server")
        folder, log = home / "buckets", home / "log"
        (folder / "bucket").mkdir(parents=True)
        log.touch()
        command = [rclone, "serve", "s3", folder, "--addr", "127.0.0.1:0", "--log-file", log]
        command += ["--config", "", "--cache-dir", home, *options]
        settings = {key: v for key, v in os.environ.items() if not key.startswith("RCLONE_")}
        with subprocess.Popen(command, env=settings) as process:
            try:
                while not (found := re.search(r"http://127\.0\.0\.1:\d+", log.read_text())):
                    assert process.poll() is None, log.read_text()
                    time.sleep(0.02)
                yield SimpleNamespace(endpoint=found[0], folder=folder / "bucket")
            finally:
                process.kill()

    return serving


@pytest.fixture(scope="session")
def server(serve):
    with serve("--auth-key", f"{KEY},{SECRET}") as running:
        yield running


@pytest.fixture(scope="session")
def _no_files(tmp_path_factory):
    return str(tmp_path_factory.mktemp("aws") / "none")


@pytest.fixture(autouse=True)
def _dummy_account(monkeypatch, _no_files):
    """No test can find a real account, a real endpoint or an instance's metadata."""
    for key in list(os.environ):
        if key.upper().startswith(("AWS_", "FSSPEC_", "BOTO_")) or key.lower().endswith("_proxy"):
            monkeypatch.delenv(key)
    monkeypatch.setattr("fsspec.config.conf", {})
    for key in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG"):
        monkeypatch.setenv(key, _no_files)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", KEY)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
    monkeypatch.setenv("AWS_ENDPOINT_URL", "unset")  # no request can be made without `bucket`


@pytest.fixture
def bucket(server, monkeypatch, _dummy_account):
    """An empty store in the bucket: its `url`, the server's `folder` for it, and `harm`."""
    monkeypatch.setenv("AWS_ENDPOINT_URL", server.endpoint)
    prefix = f"{secrets.token_hex(4)}/радар [a+b] 100%"

    def harm(path, change):
        # The server caches what it knows of its folder, so this goes through it.
        remote = S3Path("bucket", path.relative_to(server.folder).parts)
        remote.write_bytes(data) if (data := change(path.read_bytes())) else remote.unlink()

    return SimpleNamespace(url=f"s3://bucket/{prefix}", folder=server.folder / prefix, harm=harm)


@pytest.fixture(params=["folder", "bucket"])
def far(request, tmp_path):
    """An empty store of each kind."""
    if request.param == "bucket":
        return request.getfixturevalue("bucket")

    def harm(path, change):
        path.write_bytes(data) if (data := change(path.read_bytes())) else path.unlink()

    return SimpleNamespace(url=str(tmp_path / "far"), folder=tmp_path / "far", harm=harm)


@pytest.fixture(scope="session")
def _family(tmp_path_factory):
    store = emdata.Store(tmp_path_factory.mktemp("family"))
    clean = store.commit(emdata.derive(random_cube(2, points=16)), "clean")
    store.tag(clean, "paper")
    store.commit(emdata.split(clean.open(), "look"), "parts")
    store.commit(random_cube([7], points=4), "other")
    return store.path


@pytest.fixture
def source(_family):
    """The default store, with "clean" (tagged "paper"), its child "parts", and "other"."""
    store = emdata.Store()
    shutil.copytree(_family, store.path)
    return store
