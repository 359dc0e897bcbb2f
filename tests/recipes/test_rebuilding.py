"""`show --recipe` and `run` give the same id and the same bytes, in another store."""

import tomllib

import pytest
import trimesh

import emdata
from emdata.geometry.files import write_meshes
from emdata.geometry.fleet import build_ship
from tests.cubes import random_cube
from tests.formats.exports import cst_tree, put

RADAR = {"points": 16, "bandwidth": "20MHz", "phi": "0:90:30", "bounces": 1, "edges": False}


@pytest.fixture
def rebuilt(cli, tmp_path):
    """Commits a cube, rebuilds it elsewhere from its recipe, and gives the recipe's tables."""

    def check(cube):
        version = emdata.Store().commit(cube, 'a "name"\\')
        recipe = put(tmp_path / "far" / "recipe.toml", cli("show", "--recipe").out)
        result = cli("run", recipe, "--store", tmp_path / "fresh", "--json").json
        assert (result.get("error"), result.get("id")) == (None, version.id)
        again = emdata.Store(tmp_path / "fresh").resolve(version.name)
        assert again.manifest["files"] == version.manifest["files"]
        return tomllib.loads(recipe.read_text(encoding="utf-8"))

    return check


def test_a_chain_from_files(rebuilt, tmp_path, monkeypatch):
    cst_tree(tmp_path / "Schiffe Ü", ["a.b", "tug", "junk"], "{ship}/f={f:g}.txt", incident="V")
    monkeypatch.chdir(tmp_path)
    cube = emdata.read(
        "Schiffe*", polarization="V", monostatic=True, exclude="junk", label={"a.b": 'x"y'}
    )
    cube = emdata.derive(emdata.relabel(cube, {"tug": "small"}), window="kaiser:5", cells=8)
    cube = emdata.augment(cube, scr=[5, 10], snr=20, copies=2, clutter="weibull", shift=1, seed=7)
    cube = emdata.select(cube, scr=5, copy=1, phi="0,60", theta=(80, 90), frequency="3GHz:3.03GHz")
    tables = rebuilt(emdata.split(cube, "look", folds=2, fold=1, validation=0, seed=3))
    assert list(tables)[1:] == ["ingest", "relabel", "derive", "augment", "select", "split"]


def test_tables_read_by_options_and_by_a_layout_file(rebuilt, tmp_path):
    rows = "".join(f"{f} 90 {phi} {f} {phi}\n" for phi in (0, 10) for f in (3.0, 3.1))
    options = {"columns": "frequency,theta,phi,VV.re,VV.im", "frequency_unit": "GHz"}
    rebuilt(emdata.read(put(tmp_path / "t[1].txt", rows), **options))
    put(tmp_path / "laid" / "tug.txt", rows)
    layout = "".join(f'{key} = "{value}"\n' for key, value in options.items())
    put(tmp_path / "laid" / "emdata.toml", layout + 'label.tug = "small"')
    rebuilt(emdata.read(tmp_path / "laid"))
    table = put(tmp_path / "p.csv", "kind,az,r0,r1\na,0,1,2\na,5,1,3\nb,0,4,2\n")
    names = {"ship": "kind", "phi": "az"}
    rebuilt(emdata.read(table, profiles="r*", map=names, polarization="HH", theta=80))


def test_a_graph_of_into_select_and_merge(rebuilt, tmp_path):
    old = emdata.read(cst_tree(tmp_path / "old", ["a", "b"]))
    newer = cst_tree(tmp_path / "new", ["b", "c"], model="other")
    grown = emdata.read(newer, into=old, replace=True, label={"c": "b"})
    cube = emdata.merge([emdata.select(grown, classes="b"), emdata.select(old, without="b")])
    cube = emdata.derive(cube, like=emdata.derive(emdata.select(old, frequency="3e9:3.03e9")))
    levels = [emdata.augment(cube, snr=level, clutter="rayleigh") for level in (0, 10)]
    assert len(rebuilt(emdata.merge(levels))["steps"]) == 9


def test_a_fleet_with_mesh_files(rebuilt, tmp_path):
    (mesh,) = write_meshes({"hull": build_ship("yacht", 20)}, tmp_path, "obj", overwrite=False)
    fleet = '[fleet]\nseed = 4\n[[fleet.ships]]\ntype = "tug"\nlength = 30\nsisters = 2'
    ships = [mesh, put(tmp_path / "fleet.toml", fleet)]
    cube = emdata.simulate(ships, bow="-x", label={"hull": "tug"}, **RADAR)
    assert rebuilt(cube)["simulate"]["phi"] == "0:90:30"
    steps = rebuilt(emdata.merge([emdata.select(cube, ship=name) for name in ("tug", "hull")]))
    assert [ship["name"] for ship in steps["steps"][0]["fleet"]["ships"]] == ["tug", "tug-2"]


def test_data_from_python_is_a_starting_point_or_a_clear_refusal(cli, tmp_path):
    store = emdata.Store()
    clean = store.commit(random_cube(), "clean")
    assert "No recipe rebuilds clean" in cli("show", "--recipe").err
    noisy = store.commit(emdata.split(emdata.augment(clean.open(), scr=10)))
    recipe = cli("show", "--recipe", "--json").json["recipe"]
    assert f"starts from version {clean.short_id}" in recipe
    store.remove(noisy)
    assert emdata.run(put(tmp_path / "recipe.toml", recipe))[-1].id == noisy.id

    store.remove(clean, *noisy.manifest["parents"])
    with pytest.raises(emdata.EmdataError, match="`external` step"):
        emdata.recipe(store.resolve())
    box = store.commit(emdata.simulate(trimesh.creation.box(), **RADAR))
    with pytest.raises(emdata.EmdataError, match="mesh was passed in from Python"):
        emdata.recipe(box)
