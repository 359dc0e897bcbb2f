"""`emdata run` and `emdata catalogs`."""

import tomllib

import numpy as np
import pytest

import emdata
from emdata.catalog import bundled, load_catalog
from emdata.recipes.tasks import tasks_of
from tests.cubes import random_cube
from tests.formats.exports import assert_right, cst_text, cst_tree, put

INGEST = '[ingest]\npaths = ["exports [a]"]\n'
CHAIN = f"""name = "ready"
[split]
by = "look"
{INGEST}label = {{ ferry = "big" }}
[augment]
scr = [5, 10]
[derive]
window = "hann"
[select]
polarization = "VV"
"""


@pytest.fixture
def write(tmp_path):
    cst_tree(tmp_path / "work" / "exports [a]", ["ferry", "tug"])
    return lambda text: put(tmp_path / "work" / "mine.toml", text)


def states(result):
    return [(step["step"], step["reused"]) for step in result.json["steps"]]


def test_a_catalog_gives_what_the_calls_give_and_redoes_only_what_changed(cli, write, tmp_path):
    exports = tmp_path / "work" / "exports [a]"
    first = cli("run", write(CHAIN), "--json")
    cube = emdata.derive(emdata.read(exports, label={"ferry": "big"}), window="hann")
    cube = emdata.select(emdata.augment(cube, scr=[5, 10]), polarization="VV")
    by_hand = emdata.Store(tmp_path / "other").commit(emdata.split(cube, "look"))
    assert (first.json["id"], first.json["name"]) == (by_hand.id, "ready")
    assert emdata.Store().resolve().manifest["files"] == by_hand.manifest["files"]
    order = ["ingest", "derive", "augment", "select", "split"]
    assert states(first) == [(step, False) for step in order]

    changed = cli("run", write(CHAIN.replace('"VV"', '"HH"')), "--json")
    assert [reused for _, reused in states(changed)] == [True, True, True, False, False]

    put(exports / "tug" / "VP" / "farfield (f=3.02) [pw].txt", cst_text("other", "V", 3.02))
    again = cli("run", write(CHAIN), "--json")
    assert states(again) == states(first)
    assert again.json["id"] != first.json["id"]
    assert_right(emdata.open(again.json["steps"][0]["id"]), "ferry")


def test_a_dry_run_writes_nothing_and_foresees_ids_and_disk_use(cli, tmp_path):
    store = emdata.Store()
    store.commit(random_cube(points=512, phi=range(0, 360, 4)), "fleet")
    text = '[derive]\nfrom = "fleet"\n[augment]\nsnr = 3\ncopies = 2\n[select]\nship = "ship2"\n'
    catalog = put(tmp_path / "mine.toml", text + "[split]")

    def on_disk():
        files = [path.stat() for path in store.path.rglob("*") if path.is_file()]
        return sum({status.st_ino: status.st_size for status in files}.values())

    before = set(tmp_path.rglob("*")), on_disk()
    foreseen = cli("run", catalog, "--dry-run", "--json").json
    assert (set(tmp_path.rglob("*")), on_disk()) == before
    assert cli("run", catalog, "--json").json["id"] == foreseen["id"]
    # Shards are padded to a multiple of eight angles, here from 90 to 96.
    assert foreseen["new_bytes"] == pytest.approx(on_disk() - before[1], rel=0.1)
    assert cli("run", catalog, "--dry-run", "--json").json["new_bytes"] == 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (INGEST + "[augmnet]\nscr = 1", "Did you mean `augment`?"),
        (INGEST + "[augment]\nscrr = 1", "`augment.scrr` is not a known key. Did you mean `scr`?"),
        (INGEST + "allow-gaps = true", "Did you mean `allow_gaps`?"),
        (INGEST + 'monostatic = "no"', "Give true or false"),
        (INGEST + "exclude = [1]", "`ingest.exclude` is [1]"),
        (INGEST + '[augment]\nscr = "ten"', "Give a number or a list (each a number)"),
        (INGEST + '[augment]\nscr = 1\n[split]\nby = "aspekt"', "`split`: --by must be one of"),
        (INGEST + '[select]\nship = "yacht"', "no ship 'yacht'"),
        (INGEST + '[train]\nmodel = "rezznet"', "--model must be one of"),
        (INGEST + "[train]\nscr = 3", "no SCR of 3 dB"),
        (INGEST + "[train]\nepoch = 3", "Did you mean `epochs`?"),
        (INGEST + "name = 3", "A name is"),
        (INGEST + "[split]\nfrom = 2", "`split.from` is 2"),
        (INGEST + '[[fleet.ships]]\ntype = "tug"\nlength = 30', "two sources"),
        ("[ingest]", "`ingest.paths` is missing"),
        ('[ingest]\npaths = "nowhere"', "nowhere does not exist"),
        ("[augment]\nscr = 1", "`augment.from` is missing"),
        ('[augment]\nfrom = "fleet"\nscr = 1', "has no version yet"),
        ('[[steps]]\nstep = "ingets"', "Did you mean `ingest`?"),
        ('[[steps]]\nstep = "simulate"\npionts = 3', "Did you mean `points`?"),
    ],
    ids=lambda text: text[-15:],
)
def test_a_mistake_is_explained_before_anything_is_written(cli, write, text, message):
    result = cli("run", write(text))
    assert result.code == 2
    assert "mine.toml" in result.err
    assert message in result.err
    assert not emdata.Store().path.exists()


def test_training_is_reused_until_its_options_or_its_checkpoint_change(cli, tmp_path):
    emdata.Store().commit(random_cube(), "fleet")
    text = '[split]\nfrom = "fleet"\n[train]\nepochs = 1\n'
    catalog = put(tmp_path / "mine.toml", text)
    first, second = (cli("run", catalog, "--workers", 1, "--json") for _ in range(2))
    assert (states(first)[1], states(second)[1]) == (("train", False), ("train", True))
    trained = second.json["steps"][1]
    scored = emdata.evaluate(trained["path"], emdata.open())
    assert first.json["accuracy"] == second.json["accuracy"] == scored.accuracy
    put(tmp_path / trained["path"] / "model.safetensors", "torn")
    assert states(cli("run", catalog, "--workers", 1, "--json"))[1] == ("train", False)

    put(catalog, text + 'seed = 1\nout = "model"')
    assert "accuracy on" in cli("run", catalog, "--workers", 1).out
    assert (tmp_path / "model" / "checkpoint.json").is_file()
    put(catalog, text + 'seed = 2\nout = "model"')
    assert "holds a checkpoint" in cli("run", catalog, "--workers", 1).err


def test_a_bundled_catalog_is_copied_out_but_never_over_a_file(cli, tmp_path):
    assert list(cli("catalogs", "--json").json["catalogs"]) == list(bundled())
    copy = tmp_path / "mine.toml"
    assert cli("catalogs", "demo", "--out", copy).code == 0
    assert load_catalog(copy) == load_catalog("demo")
    assert tomllib.loads(cli("catalogs", "demo").out) == tomllib.loads(copy.read_text())
    assert cli("catalogs", "ten-ships-3ghz", "--out", copy).code == 2
    assert load_catalog(copy) == load_catalog("demo")
    assert cli("catalogs", "nope").code == 2


@pytest.mark.parametrize("name", bundled())
def test_bundled_catalogs_go_through_to_training(name, tmp_path):
    tasks = tasks_of(load_catalog(name), tmp_path, name)
    assert [task.step for task in tasks] == ["simulate", "augment", "split", "train"]


def test_ten_ships_has_the_papers_number_of_samples():
    *_, split, train = emdata.run("ten-ships-3ghz", dry_run=True)
    assert np.sum(list(split.contents["split"]["samples"].values())) == 21_600
    assert train.id == split.id
