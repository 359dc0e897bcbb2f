import numpy as np
import pytest

import emdata
from emdata.store.shards import ShardReader
from tests.cubes import random_cube


@pytest.fixture(autouse=True)
def _several_shards_a_ship(monkeypatch):
    monkeypatch.setattr("emdata.cube._BLOCK_BYTES", 8000)


def test_ships_and_looks_are_matched_wherever_they_stand():
    a = random_cube()
    b = random_cube([2, 3, 4], label=["x", "ship3", "ship4"]).compute()
    b.scattering[1, 0, 20:23] *= 1.5
    b.scattering[0, 1, 7, 3] = np.nan
    found = emdata.diff(a, b.isel(ship=[1, 2, 0], angle=slice(None, 4, -1), polarization=[1, 0]))
    assert found.coverage == {"ships": {"a": ["ship1"], "b": ["ship4"]}}
    assert found.looks == {"ship2": {"a": 5, "b": 0}, "ship3": {"a": 5, "b": 0}}
    assert found.labels == {"ship2": {"a": "ship2", "b": "x"}}
    second, third = found.values
    assert (second.ship, second.samples, second.changed, second.max_abs) == ("ship2", 62, 1, 0)
    assert (third.ship, third.changed) == ("ship3", 3)
    assert third.relative_rms == pytest.approx(0.5)
    assert third.max_abs == pytest.approx(0.5 * abs(a.scattering.values[2, 0, 20:23]).max())


def test_noise_measures_as_its_level(cli):
    store = emdata.Store()
    clean = store.commit(random_cube(), "clean")
    store.commit(emdata.augment(clean.open(), snr=20, copies=2), "noisy")
    found = cli("diff", "clean", "noisy", "--json").json
    assert found["parameters"]["augment.snr"] == {"a": None, "b": [20]}
    assert [v["relative_rms"] for v in found["values"]] == pytest.approx([0.1] * 3, rel=0.05)
    assert not found["same_data"]
    assert "144 of 144" in cli("diff", "clean").out


def test_shared_shards_are_not_read(cli, monkeypatch):
    store = emdata.Store()
    a = store.commit(emdata.split(random_cube(), "look"))
    b = store.commit(emdata.split(emdata.select(a.open(), without="ship1"), "look", seed=1))
    monkeypatch.delattr(ShardReader, "_read_shard")
    found = emdata.diff(a.open(), b.open())
    assert [(v.ship, v.samples, v.changed) for v in found.values] == [
        ("ship2", 72, 0),
        ("ship3", 72, 0),
    ]
    assert found.moved == 2 * (a.open().split.values[1:] != b.open().split.values).sum() > 0
    assert "the same data" in cli("diff", a.id, a.id).out


def test_profiles_on_other_cells_are_not_compared():
    found = emdata.diff(*(emdata.derive(random_cube(1), cells=cells) for cells in (32, 64)))
    assert [value.variable for value in found.values] == ["scattering", "features"]
    assert found.parameters == {"derive.cells": {"a": 32, "b": 64}}
