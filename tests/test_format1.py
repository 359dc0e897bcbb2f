"""What emdata 0.1.0 wrote opens whole, for good. fixtures/make_format1.py tells how it was made."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import emdata
from emdata import EmdataError
from tests.fixtures.make_format1 import FREQUENCY_HZ, PHI_DEG, sweeps

FIXTURES = Path(__file__).parent / "fixtures" / "format1"
EXPECTED = json.loads((FIXTURES / "expected.json").read_text(encoding="ascii"))
IDS = EXPECTED["ids"]


@pytest.fixture
def old(tmp_path):
    return shutil.copytree(FIXTURES, tmp_path / "old")


@pytest.fixture
def store(old):
    return emdata.Store(old / "store")


def test_names_tags_and_lineage(store):
    assert [(each["name"], each["tags"], each["current"]) for each in store.listing()] == [
        ("clean", ["v1"], False),
        ("parted", [], True),
    ]
    assert [store.resolve(ref).id for ref in ("v1", None)] == [IDS["clean"], IDS["parted"]]
    lineage = store.resolve("parted").lineage()
    assert [(step["step"], step["id"], step["seed"]) for step in lineage] == [
        ("split", IDS["parted"], 1),
        ("augment", IDS["noisy"], 3),
        ("external", IDS["clean"], None),
    ]
    assert store.verify(all=True).findings == []


def test_values(store):
    clean, parted = store.open("clean"), store.open("parted").compute()
    np.testing.assert_allclose(clean.scattering, sweeps(), atol=1e-6)
    np.testing.assert_array_equal(clean.frequency, FREQUENCY_HZ)
    np.testing.assert_array_equal(clean.phi, PHI_DEG)
    assert clean.ship.values.tolist() == clean.label.values.tolist() == ["ferry", "tug"]
    plain = xr.open_zarr(store.resolve("parted").path)
    assert set(plain.variables) == set(parted.variables)
    for name, variable in parted.variables.items():
        np.testing.assert_array_equal(plain[name].values.tolist(), variable.values.tolist())


def test_the_same_steps_give_the_same_ids_and_values(store, tmp_path):
    again = emdata.split(emdata.augment(store.open("v1"), scr=15, seed=3), by="look", seed=1)
    xr.testing.assert_allclose(again, store.open("parted"), rtol=1e-3, atol=1e-5)
    version = store.commit(again)
    assert (version.id, version.reused) == (IDS["parted"], True)


def test_further_steps(store):
    version = store.commit(emdata.select(store.open("parted"), ship="tug"), "tug")
    store.tag(version, "v2")
    store.remove("parted")
    assert [step["id"] for step in store.resolve("v2").lineage()][1] == IDS["parted"]
    assert store.open("v2").compute().sizes["ship"] == 1
    assert store.verify(all=True).findings == []


def test_the_checkpoint_predicts_and_remembers_its_looks(old, store, cli):
    prediction = emdata.predict(old / "checkpoint", store.open("parted"))
    assert prediction.classes == EXPECTED["classes"]
    np.testing.assert_allclose(prediction.probabilities, EXPECTED["probabilities"], atol=1e-4)
    scores = cli("evaluate", old / "checkpoint", "clean", "--store", store.path, "--json").json
    assert (scores["accuracy"], scores["samples"]) == (1, 8)


@pytest.mark.parametrize(
    ("file", "key", "command"),
    [
        (f"store/versions/{IDS['parted']}/manifest.json", "format", ["derive"]),
        ("checkpoint/checkpoint.json", "emdata_checkpoint", ["predict", "checkpoint"]),
    ],
)
def test_a_newer_file_is_refused(old, cli, monkeypatch, file, key, command):
    monkeypatch.chdir(old)
    Path(file).write_text(json.dumps(json.loads(Path(file).read_text()) | {key: 99}))
    result = cli(*command, "--store", "store")
    assert (result.code, "Upgrade emdata" in result.err) == (2, True)


def test_a_newer_cube_is_refused(store, tmp_path):
    newer = store.open("clean").assign_attrs(emdata_format=99)
    newer.to_netcdf(tmp_path / "newer.nc", auto_complex=True)
    for use in (lambda: store.commit(newer), lambda: emdata.read(tmp_path / "newer.nc")):
        with pytest.raises(EmdataError, match="Upgrade emdata"):
            use()
