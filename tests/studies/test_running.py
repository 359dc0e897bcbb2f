"""`emdata run` on a catalog with a [study]."""

import csv
import sys
import threading
from pathlib import Path

import pytest

import emdata
from emdata.catalog import load_catalog
from emdata.recipes.training import Training
from emdata.recognition.resuming import Keeper
from tests.formats.exports import put

QUICK = '[train]\nmodel = "nearest-neighbour"\n'
SOURCE = '[augment]\nfrom = "fleet"\nsnr = -5\n'
ONE_PLOT = '[study]\nmeasures = ["accuracy"]\n'
BY_POLARIZATION = SOURCE + QUICK + ONE_PLOT + 'axes.train.polarization = ["HH", "VV"]\n'


@pytest.fixture
def write(tmp_path, stored):
    return lambda text, name="mine": put(tmp_path / f"{name}.toml", text)


@pytest.fixture
def no_plots(monkeypatch):
    monkeypatch.setattr("emdata.studies.plots.plot", lambda *arguments: b"")


def states(study):
    return [cell.state for cell in study.cells]


def test_cells_are_what_the_calls_give_and_only_the_levels_needed_are_stored(
    cli, write, stored, tmp_path
):
    catalog = write(
        """
        augment.from = "fleet"
        split.by = "look"
        train = { model = "resnet", epochs = 9 }
        [study]
        seeds = [3, 4, 5]
        measures = ["accuracy"]
        across = "snr"
        axes = { augment.snr = [-10, -5, 0], split.share = [0.5] }
        [study.reduced]
        seeds = [3, 4]
        axes.snr = [-10, 0]
        cases = [{ train.epochs = 1 }, { when.snr = -10, train.epochs = 2 }]
        [[study.published]]
        header = ["accuracy"]
        across.snr = [-10, 0]
        rows = [[41.5, 80]]
        """
    )
    result = cli("run", catalog, "--only", "snr=-10.0", "--json").json
    assert [cell["state"] for cell in result["cells"]] == ["done", "done", "not run", "not run"]
    assert [each["step"] for each in emdata.Store().listing()] == ["external", "augment", "split"]
    cube = emdata.split(emdata.augment(stored, snr=-10), "look", test=0.5, validation=0.05)
    alone = emdata.train(cube, model="resnet", epochs=2, seed=4, out=tmp_path / "alone")
    weights = [
        tmp_path / path / "model.safetensors" for path in (c["path"] for c in result["cells"][:2])
    ]
    assert weights[0].read_bytes() != weights[1].read_bytes()
    assert weights[1].read_bytes() == (alone.path / "model.safetensors").read_bytes()

    with Path(result["files"][0]).open(newline="") as file:
        run, left = csv.DictReader(file)
    mean = (result["cells"][0]["accuracy"] + alone.accuracy) / 2
    assert float(run["accuracy"]) == pytest.approx(mean)
    assert (run["split"], run["epochs"], run["seeds"]) == ("look", "2 2", "3 4")
    assert (run["published_accuracy"], left["published_accuracy"]) == ("0.415", "0.8")
    assert left["accuracy"] == ""
    assert "Not run: snr=0 seed=3; snr=0 seed=4." in result["notes"]
    full = emdata.run(catalog, protocol="full", dry_run=True)
    assert states(full) == ["to do"] * 9


def test_studies_share_a_cell_however_they_spell_it(write, no_plots):
    first = emdata.run(write(BY_POLARIZATION.replace('"VV"', '["VV", "HH"]')))
    assert states(first) == ["done", "done"]
    other = """
        augment.from = "fleet"
        train = { model = "Nearest-Neighbour", snr = -5.0, stack = false, memory = 1e8 }
        study.axes.augment.snr = [-5.0]
    """
    (pooled,) = emdata.run(write(other, "other")).cells
    assert (pooled.state, pooled.path) == ("reused", first.cells[1].path)
    *_, plain = emdata.run(write(SOURCE + QUICK + 'polarization = ["hh"]', "plain"))
    assert (plain.reused, plain.path) == (True, first.cells[0].path)


def test_a_failed_cell_loses_no_other_and_is_tried_again(cli, write, monkeypatch, no_plots):
    catalog, real = write(BY_POLARIZATION), Training.run

    def fail_on_hh(training, cube):
        if training.options["polarization"] == "HH":
            raise MemoryError("none left")
        return real(training, cube)

    with monkeypatch.context() as patch:
        patch.setattr(Training, "run", fail_on_hh)
        result = cli("run", catalog)
    assert result.code == 1
    assert "polarization=HH: failed, MemoryError: none left" in result.err
    assert "Failed: polarization=HH." in result.out
    assert states(emdata.run(catalog, train=False)) == ["not run", "reused"]
    again = emdata.run(catalog)
    assert states(again) == ["done", "reused"]
    put(again.cells[1].path / "model.safetensors", "torn")
    assert states(emdata.run(catalog)) == ["reused", "done"]


def test_two_runs_share_the_cells_and_both_end_with_all_of_them(write, monkeypatch, no_plots):
    catalog, real = write(BY_POLARIZATION), Training.run
    started, release, trained, ended = threading.Event(), threading.Event(), [], []

    def hold_the_first(training, cube):
        trained.append(training.options["polarization"])
        if not started.is_set():
            started.set()
            assert release.wait(120)
        return real(training, cube)

    monkeypatch.setattr(Training, "run", hold_the_first)
    other = threading.Thread(target=lambda: ended.append(emdata.run(catalog)))
    other.start()
    try:
        assert started.wait(120)
        mine = emdata.run(catalog, on_cell=lambda cell: cell.state == "waiting" and release.set())
    finally:
        release.set()
        other.join()
    assert trained == ["HH", "VV"]
    assert (states(ended[0]), states(mine)) == (["done", "reused"], ["reused", "done"])


def test_a_dry_run_writes_nothing_and_a_users_folder_is_not_overwritten(
    cli, write, tmp_path, no_plots
):
    catalog, before = write(BY_POLARIZATION), set(tmp_path.rglob("*"))
    foreseen = cli("run", catalog, "--dry-run", "--skip", "polarization=vv")
    assert "1 to do, 1 not run" in foreseen.out
    assert set(tmp_path.rglob("*")) == before
    put(tmp_path / "paper" / "table.tex", "mine")
    asked = ("run", catalog, "--no-train", "--out", tmp_path / "paper")
    assert "--overwrite" in cli(*asked).err
    assert (tmp_path / "paper" / "table.tex").read_text() == "mine"
    assert "0 of 2 cells done" in cli(*asked, "--overwrite").out
    assert len(emdata.Store().listing()) == 1


@pytest.mark.parametrize(
    ("more", "flags", "message"),
    [
        ("", ["--only", "model"], "KEY=VALUE"),
        ("", ["--only", "polarisation=HH"], "Did you mean `train.polarization`?"),
        ("", ["--only", "polarization=HV"], "It has HH, VV"),
        ("", ["--skip", "seed=0"], "leave no cell"),
        ("", ["--protocol", "reduced"], "no [study.reduced]"),
        ("", ["--name", "last"], "no one last version"),
        ("axes.depth = [1]", [], "must be a table and its key"),
        ("axes.split.by = 'look'", [], "Give a list"),
        ("axes.split.test = [0.5, 0.50]", [], "a value twice"),
        ("axes.split.by = ['look', 'lok']", [], "split=lok: `split`: --by must be one of"),
        ("axes.split.share = [90]", [], "--share must be a number"),
        ("axes.train.epoch = [1]", [], "Did you mean `epochs`?"),
        ("axes.train.out = ['a']", [], "Leave out `train.out`"),
        (f"seeds = {list(range(5001))}", [], "10,002 cells"),
        ("cases = [{ when.polarization = 'HV', train.epochs = 1 }]", [], "no value 'HV'"),
        ("across = 'depth'", [], "not an axis"),
        ("published = [{ header = ['polarization', 'f1'], rows = [['HH']] }]", [], "2 values"),
        ("published = [{ header = ['accuracy'], rows = [[101]] }]", [], "a number in %"),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_a_mistake_is_explained_before_anything_is_written(
    cli, write, tmp_path, more, flags, message
):
    catalog, before = write(BY_POLARIZATION + more), set(tmp_path.rglob("*"))
    result = cli("run", catalog, *flags)
    assert (result.code, set(tmp_path.rglob("*"))) == (2, before)
    assert message in result.err


def test_a_studys_flags_are_refused_on_another_catalog(cli, write):
    assert "this has none" in cli("run", write(SOURCE), "--no-train").err


def test_a_catalog_extends_another_from_that_ones_folder(tmp_path):
    base = '[ingest]\npaths = ["exports"]\n[split]\nby = "look"\ntest = 0.3\n[train]\nepochs = 2'
    put(tmp_path / "data" / "base.toml", base)
    mine = load_catalog(put(tmp_path / "mine.toml", 'extends = "data/base.toml"\nsplit.test = 0.1'))
    assert mine.ingest == {"paths": [str(tmp_path / "data" / "exports")]}
    assert (mine.split, mine.train) == ({"by": "look", "test": 0.1}, None)
    with pytest.raises(emdata.EmdataError, match="circle"):
        load_catalog(put(tmp_path / "mine.toml", 'extends = "mine.toml"'))


def test_an_interrupted_cell_goes_on_from_its_last_epoch(write, monkeypatch, caplog, no_plots):
    text = SOURCE + '[train]\nmodel = "resnet"\npolarization = "HH"\nepochs = 2\n' + ONE_PLOT
    catalog, real = write(text), Keeper.offer

    def interrupt(keeper, state):
        real(keeper, state)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Keeper, "offer", interrupt)
        emdata.run(catalog)
    assert states(emdata.run(catalog)) == ["done"]
    assert "after epoch 1" in caplog.text


def test_a_models_options_and_its_own_file_are_part_of_a_cell(write, tmp_path):
    source = "import torch\nclass Net(torch.nn.Linear):\n"
    source += (
        "  def __init__(self, shapes, classes, *, bias=True): super().__init__(32, classes, bias)\n"
    )
    source += "  def forward(self, inputs): return super().forward(inputs['hrrp'][:, 0])\n"
    put(tmp_path / "net.py", source)
    text = SOURCE + '[train]\nmodel = "net.py:Net"\nepochs = 1\npatience = 2\n'
    *_, plain = emdata.run(write(text + "options = { learning_rate = 0.1 }"))
    assert plain.scores["training"]["settings"]["learning_rate"] == 0.1
    axes = "axes.train.options = { bias = [true, false], learning_rate = [0.1, 0.2] }"
    study = write(text + ONE_PLOT + axes)
    assert states(emdata.run(study, dry_run=True)) == ["reused", "to do", "to do", "to do"]
    put(tmp_path / "net.py", source + "  edited = True\n")
    assert states(emdata.run(study, dry_run=True)) == ["to do"] * 4


@pytest.mark.parametrize("model", ["chosen.py:MINE", "chosen:MINE"])
def test_a_models_module_and_its_networks_are_part_of_a_cell(write, tmp_path, monkeypatch, model):
    monkeypatch.syspath_prepend(tmp_path)
    for name in ("chosen", "layers"):
        monkeypatch.setitem(sys.modules, name, None)  # so that it is forgotten afterwards
        del sys.modules[name]
    sources = {
        "layers.py": "import tests.recognition.small as s\nclass Net(s.Small): pass\n",
        "chosen.py": "from layers import Net as MINE\n",
    }
    for name, source in sources.items():
        put(tmp_path / name, source)
    study = write(SOURCE + f'[train]\nmodel = "{model}"\nepochs = 1\n' + ONE_PLOT)
    assert states(emdata.run(study)) == ["done"]
    for name, source in sources.items():
        assert states(emdata.run(study, dry_run=True)) == ["reused"]
        put(tmp_path / name, source + "edited = True\n")
        assert states(emdata.run(study, dry_run=True)) == ["to do"]
        put(tmp_path / name, source)
