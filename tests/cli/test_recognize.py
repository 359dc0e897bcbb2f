import json

import pytest

import emdata
from emdata.cli import main
from tests.recognition.ships import fleet


@pytest.fixture
def emdata_(capsys, tmp_path, monkeypatch):
    """Runs a command, and gives its exit status, standard output and standard error."""
    monkeypatch.chdir(tmp_path)

    def run(*words):
        with pytest.raises(SystemExit) as stop:
            main(words)
        return stop.value.code, *capsys.readouterr()

    emdata.Store().commit(fleet(), "clean")
    return run


def test_train_evaluate_and_predict(emdata_, tmp_path):
    emdata_("augment", "--scr", "10", "--scr", "20")
    status, out, err = emdata_("train", "--epochs", "2", "--workers", "1", "--json")
    trained = json.loads(out)
    assert (status, trained["split"], trained["seen"]) == (0, "aspect", 0)
    assert trained["accuracy"] > 0.9
    assert trained["dataset"] == emdata.Store().resolve(None).id
    assert [level["scr"] for level in trained["levels"]] == [10, 20]
    assert "Using" in err

    folder = trained["path"]
    assert json.loads(emdata_("evaluate", folder, "--json")[1])["accuracy"] == trained["accuracy"]
    out = emdata_("evaluate", folder, "--scr", "20", "--polarization", "VV")[1]
    assert f"on {trained['samples'] // 4} samples (aspect split; no look seen" in out
    assert "SCR 10 dB" not in out
    assert "of looks trained or validated on" in out
    assert "% from looks seen" in emdata_("evaluate", folder, "clean", "--part", "all")[1]

    predicted = json.loads(emdata_("predict", folder, "clean", "--json")[1])
    assert len(predicted["predictions"]) == 432
    assert "Classified 432 samples" in emdata_("predict", folder, "clean", "--csv", "out.csv")[1]
    assert len((tmp_path / "out.csv").read_text().splitlines()) == 433


def test_a_random_split_is_labelled(emdata_):
    emdata_("split", "--by", "random")
    out = emdata_("train", "--epochs", "1", "--out", "run")[1]
    accuracies = [line for line in out.splitlines() if "accuracy" in line.lower()]
    assert len(accuracies) == 3
    assert all("random split" in line for line in accuracies)
    assert "% from looks seen in training" in out
    assert out.endswith("Checkpoint: run\n")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["train", "--scr", "10"], "no SCR of 10"),
        (["train", "--out", "store"], "holds files, and no checkpoint"),
        (["train", "--epochs", "0"], "--epochs"),
        (["evaluate", "nowhere"], "not a checkpoint"),
        (["evaluate", "nowhere", "--part", "train"], "test, all"),
        (["predict", "nowhere", "--csv", "no/such.csv"], "Cannot write"),
    ],
)
def test_mistakes_exit_with_2_and_write_nothing(emdata_, tmp_path, words, message):
    status, out, err = emdata_(*words, "--json")
    assert status == 2
    assert message in err
    assert message in json.loads(out)["error"]
    assert [path.name for path in tmp_path.iterdir()] == ["store"]
