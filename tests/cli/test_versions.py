"""derive, augment, split, list, show and log."""

import subprocess
import sys

import pytest
import xarray as xr

import emdata
from tests.cubes import random_cube


@pytest.fixture
def clean():
    return emdata.Store().commit(random_cube(), "fleet [a]")


def test_steps_chain_through_the_current_version(cli, clean):
    derived = cli("derive", "--window", "Hann", "--cells", 64, "--json")
    assert "Using fleet [a]" in derived.err
    cli("augment", "--scr", 5, "--scr", 10, "--copies", 3, "--workers", 1)
    parted = cli("split", "--by", "look", "--name", "ready", "--json").json
    assert sum(parted["counts"].values()) == 6 * 3 * 2 * 36
    expected = emdata.derive(random_cube(), window="hann", cells=64)
    expected = emdata.split(emdata.augment(expected, scr=[5, 10], copies=3), "look")
    assert emdata.Store().commit(expected).id == parted["id"]
    assert xr.open_zarr(parted["path"]).hrrp.shape == (6, 3, 2, 36, 64)

    assert cli("show", "--json").json["path"] == parted["path"]
    assert "SCR 5, 10 dB; 3 copies" in cli("show", "ready").out
    steps = cli("log", "--json").json["lineage"]
    assert [step["step"] for step in steps] == ["split", "augment", "derive", "external"]
    assert "window=hann" in cli("log").out
    listed = cli("list", "--json").json
    assert len({version["name"] for version in listed["versions"]}) == 4
    assert listed["current"] == parted["id"]
    assert "*  ready" in cli("list").out


def test_augmenting_again_starts_from_the_clean_parent(cli, clean):
    first = cli("augment", "--scr", 10, "--json").json
    second = cli("augment", "--scr", 20, "--json")
    assert second.json["parents"] == [clean.id]
    assert "clean parent" in second.err
    assert cli("augment", "--scr", 10, "--json").json["reused"]
    assert cli("augment", first["name"], "--scr", 5).code == 2
    cli("split")
    refused = cli("augment", "--scr", 5)
    assert (refused.code, refused.out) == (2, "")
    assert "augmented already" in refused.err


def test_a_mistake_exits_2_and_writes_nothing(cli, tmp_path):
    result = cli("augment", "--scr", 10, "--json")
    assert result.code == 2
    assert "emdata ingest" in result.json["error"]
    assert cli("list", "--json").json["versions"] == []
    assert list(tmp_path.iterdir()) == []


def test_a_cluster_gives_the_same_bytes(cli, clean, tmp_path):
    from distributed import LocalCluster

    options = {
        "processes": False,
        "protocol": "tcp",
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        cli("augment", "--scr", 10, "--scheduler", cluster.scheduler_address)
        assert cluster.scheduler.n_tasks > 0
        (clean.path / "scattering/c/0/0/0/0").write_bytes(b"torn")
        checked = cli("verify", "--all", "--scheduler", cluster.scheduler_address, "--json")
        assert [finding["check"] for finding in checked.json["findings"]] == ["hash"]
    local = emdata.Store(tmp_path / "local").commit(emdata.augment(random_cube(), scr=10))
    assert emdata.Store().resolve().manifest["files"] == local.manifest["files"]


@pytest.mark.parametrize("command", ["--help", "list", "log", "verify", "gc"])
def test_light_commands_import_nothing_heavy(command, clean):
    run = [sys.executable, "-X", "importtime", "-m", "emdata", command]
    report = subprocess.run(run, capture_output=True, text=True, check=True).stderr
    imported = {line.split("|")[-1].strip() for line in report.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "xarray", "dask", "torch", "numba"}
