import json

import numpy as np
import pytest
import trimesh
import xarray as xr

from emdata.cli import main

FLEET = """
[simulate]
center = "10GHz"
bandwidth = "50MHz"
points = 16
phi = "0:90:45"
sea_state = 1
bounces = 1

[[fleet.ships]]
type = "tug"
length = 28
beam = 10
sisters = 2
"""


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tugs.toml").write_text(FLEET)
    trimesh.creation.box((2000, 500, 300)).export("[bold] box.stl")


@pytest.fixture
def run(capsys):
    def run(*arguments, status=0):
        with pytest.raises(SystemExit) as stop:
            main(arguments)
        printed = capsys.readouterr()
        assert stop.value.code == status, printed.err
        return (json.loads(printed.out) if "--json" in arguments else printed.out), printed.err

    return run


def test_a_mesh_in_millimetres_gives_the_rcs_of_its_face(run):
    flags = "--unit mm --center 10GHz --points 1 --phi -90,0 --no-edges --polarization vv --json"
    result, notes = run("simulate", "[bold] box.stl", "--label", "[bold] box=crate", *flags.split())
    assert "[bold] box crate 2 m 0.5 m 0.3 m 12" in " ".join(notes.split())
    assert result["name"] == "[bold] box"
    assert result["dropped_power"] == {"mean": 0, "max": 0}
    cube = xr.open_zarr(result["path"])
    rcs = 4 * np.pi * (np.array([0.6, 0.15]) * 10e9 / 299_792_458) ** 2
    np.testing.assert_allclose(abs(cube["scattering"].values.ravel()) ** 2, rcs, rtol=1e-4)


def test_flags_override_a_catalog_and_a_dry_run_foretells_the_id(run, tmp_path):
    command = ["simulate", "tugs.toml", "--sea-state", "none", "--phi", "0,1", "--json"]
    foretold, _ = run(*command, "--dry-run")
    assert not (tmp_path / "store").exists()
    result, _ = run(*command, "--workers", "2")
    assert (result["id"], result["name"], result["reused"]) == (foretold["id"], "tugs", False)
    cube = xr.open_zarr(result["path"])
    assert foretold["contents"]["sizes"] == dict(cube.sizes)
    assert cube["label"].values.tolist() == ["tug", "tug"]
    assert cube["phi"].values.tolist() == [0, 1]
    assert cube["frequency"].values[[0, -1]].tolist() == [9.975e9, 10.025e9]
    assert run(*command)[0]["reused"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["[bold] box.stl", "--phi", "0"], "--points 2003 "),
        (["[bold] box.stl", "[bold] box.stl"], "Two ships"),
        (["ten-ships"], "ten-ships-3ghz"),
        (["tugs.toml", "--label", "tug"], "SHIP=CLASS"),
        (["demo", "--unit", "mm"], "for meshes"),
        (["tugs.toml"], "under 90"),
    ],
)
def test_mistakes_write_nothing(run, tmp_path, arguments, message):
    assert message in run("simulate", *arguments, status=2)[1]
    assert not (tmp_path / "store").exists()


def test_fleet_exports_meshes_and_spares_existing_files(run, tmp_path):
    kept = tmp_path / "out" / "tug-2.stl"
    kept.parent.mkdir()
    kept.write_text("mine")
    assert "--overwrite" in run("fleet", "tugs.toml", "--out", "out", status=2)[1]
    assert [file.read_text() for file in kept.parent.iterdir()] == ["mine"]
    result, _ = run("fleet", "tugs.toml", "--out", "out", "--overwrite", "--json")
    assert len(result["files"]) == 2
    np.testing.assert_allclose(trimesh.load_mesh(kept).extents[:2], [28, 10])


def test_fleet_lists_what_is_bundled(run):
    text, _ = run("fleet")
    assert "six-ships-18ghz" in text
    assert "trawler" in text
