"""`emdata compare`."""

import csv
import json
import shutil

import pytest

import emdata
from tests.recognition.ships import fleet, sweeps


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """A store with two splits of noisy ships, and checkpoints in runs/."""
    home = tmp_path_factory.mktemp("compare")
    store = emdata.Store(home / "store")
    noisy = store.commit(emdata.augment(fleet(sweeps(channels=4)), snr=[-12, -6]), "noisy").open()
    looks = store.commit(emdata.split(noisy, "random"), "shuffled").open()
    quick = {"model": "nearest-neighbour"}
    for name, cube, options in [
        ("net/0", looks, {"model": "resnet", "epochs": 1, "polarization": "HH"}),
        ("net/1", looks, {"model": "resnet", "epochs": 1, "polarization": "HH", "seed": 1}),
        ("longer", looks, {"model": "resnet", "epochs": 2, "polarization": "HH", "seed": 2}),
        ("levels", looks, quick),
        ("level", looks, {**quick, "snr": -12, "seed": 1}),
        ("unsplit", noisy, {**quick, "snr": -12, "seed": 2}),
    ]:
        emdata.train(cube, out=home / "runs" / name, **options)
    return home


def evaluated(home, name, **filters):
    cube = emdata.open("shuffled", home / "store")
    return emdata.evaluate(home / "runs" / name, cube, allow_seen=True, **filters).scores


def test_only_seeds_are_pooled_and_each_level_stands_apart(cli, trained):
    result = cli("compare", trained / "runs", "--store", trained / "store", "--json").json
    rows = {(row["model"], *row["seeds"], row["snr_db"]): row for row in result["rows"]}
    assert (len(result["rows"]), len(rows)) == (8, 8)
    both = [evaluated(trained, f"net/{seed}", snr=-6) for seed in (0, 1)]
    pooled = rows["resnet", 0, 1, -6]
    for name in ("accuracy", "precision", "recall", "f1"):
        assert pooled[name] == pytest.approx(sum(getattr(each, name) for each in both) / 2)
    assert (pooled["interval"], pooled["options"]) == ("student-t", "epochs=1 trained_snr=-12,-6")
    assert rows["resnet", 2, -6]["interval"] == "wilson"
    assert rows["nearest-neighbour", 1, -12]["split"] == "random"
    assert rows["nearest-neighbour", 2, -12]["split"] == "aspect"


@pytest.mark.parametrize("name", ["level", "levels"])
def test_filters_give_what_evaluate_gives(trained, name):
    filters = {"polarization": ["hv", "VV"], "snr": -12}
    table = emdata.compare(trained / "runs" / name, store=trained / "store", **filters)
    (row,), expected = table.records(), evaluated(trained, name, **filters)
    assert (row["samples"], row["f1"]) == (expected.samples, pytest.approx(expected.f1))


@pytest.mark.parametrize("name", ["level", "unsplit"])
def test_a_checkpoint_without_scores_is_scored_on_its_own_test_part(trained, tmp_path, name):
    old = shutil.copytree(trained / "runs" / name, tmp_path / "old")
    record = json.loads((old / "checkpoint.json").read_text())
    test = record.pop("test")
    (old / "checkpoint.json").write_text(json.dumps(record))
    (row,) = emdata.compare(old, store=trained / "store").records()
    assert (row["samples"], row["accuracy"]) == (test["samples"], test["accuracy"])
    table = emdata.compare(old, trained / "runs" / "net")
    assert [row.labels["model"] for row in table.rows] == ["resnet"] * 2
    assert "holds no test scores, and its version" in table.notes()[-1]


def test_a_copy_is_no_further_seed_and_a_torn_record_hides_no_other(trained, tmp_path):
    for name in ("copy", "torn"):
        shutil.copytree(trained / "runs" / "net" / "0", tmp_path / name)
    (tmp_path / "torn" / "checkpoint.json").write_text("{")
    table = emdata.compare([trained / "runs" / "net", tmp_path], trained / "runs" / "net" / "1")
    assert [row.seeds for row in table.rows] == [[0, 1]] * 2
    copy, torn = table.remarks
    assert "repeats the settings and the seed" in copy
    assert "is not JSON" in torn


def test_a_table_is_printed_or_written_but_never_over_a_file(cli, trained, tmp_path):
    asked = ("compare", trained / "runs" / "net", "--snr", -6)
    assert "random" in cli(*asked).out.splitlines()[1]
    assert cli(*asked, "--format", "latex").out.startswith(r"\begin{tabular}")
    assert cli(*asked, "--out", tmp_path / "t.csv").code == 0
    (row,) = csv.DictReader((tmp_path / "t.csv").read_text().splitlines())
    assert (row["seeds"], row["snr_db"]) == ("0 1", "-6.0")
    assert "--overwrite" in cli(*asked, "--out", tmp_path / "t.csv").err


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["nowhere"], "is not a folder"),
        (["store"], "holds no checkpoint"),
        (["runs/net", "--snr", 7], "not tested at those levels"),
        (["runs/net", "--polarization", "VV"], "trained on HH"),
        (["runs/net", "--format", "xls"], "text, csv, latex"),
        (["runs/net", "--measure", "speed"], "--measure must be one of"),
    ],
)
def test_a_mistake_is_explained(cli, trained, words, message):
    result = cli("compare", trained / words[0], *words[1:])
    assert result.code == 2
    assert message in result.err
