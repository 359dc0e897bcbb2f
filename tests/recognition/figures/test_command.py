from pathlib import Path

import pytest

from tests.recognition.figures import small

OWN = f"{small.__file__}:Probe"


@pytest.fixture(autouse=True)
def _here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_it_writes_a_file_and_never_replaces_one_unasked(cli, neighbours, store):
    words = "figure", "confusion", neighbours[0].path, "--store", store.path, "--dpi", 40
    done, file = cli(*words, "--json"), Path("confusion.png")
    assert done.json["path"] == str(file.resolve())
    assert done.json["caption"].startswith("Aspect split")
    assert file.read_bytes().startswith(b"\x89PNG")
    file.write_text("mine")
    assert cli(*words).code == 2
    assert file.read_text() == "mine"
    assert cli(*words, "--overwrite").code == 0
    assert file.read_bytes().startswith(b"\x89PNG")


def test_own_and_bundled_models_share_a_figure_and_labels_stay_text(cli, probe, neighbours, store):
    done = cli(
        *("figure", "snr", probe.path, neighbours[0].path, "--model", OWN, "--data", "noisy"),
        *("--label", r"$\oops$", "--label", "_<b>", "--store", store.path, "-o", "a.svg"),
    )
    assert done.code == 0
    drawn = Path("a.svg").read_text(encoding="utf-8")
    assert r"$\oops$" in drawn
    assert "_&lt;b&gt;" in drawn


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["pie"], "must be one of learning"),
        (["learning"], "has no epochs"),
        (["fusion"], "has no fusion weights"),
        (["tsne"], "has no embedding"),
        (["features"], "has no feature maps"),
        (["attention"], "has no attention maps"),
        (["scr"], "needs two levels"),
        (["snr", "--snr", 0], "needs two levels"),
        (["confusion", "--class", "raft"], "has no class 'raft'"),
        (["confusion", "--label", "a", "--label", "b"], "one --label for each run"),
        (["confusion", "--out", "a.jpg"], "ends in .png"),
        (["confusion", "--store", "elsewhere"], "other data with --data"),
        (["confusion", "nowhere"], "is not a checkpoint"),
        (["tsne", "--samples", 10**6], "from 10 to 5,000"),
    ],
)
def test_mistakes_are_refused(cli, neighbours, store, words, message):
    done = cli("figure", words[0], neighbours[0].path, "--store", store.path, *words[1:])
    assert done.code == 2
    assert message in done.err
    assert not list(Path().iterdir())


def test_own_code_runs_only_when_given_and_layers_are_listed(cli, probe, store):
    words = "figure", "features", probe.path, "--store", store.path
    assert "--model FILE.py:NAME" in cli(*words).err
    assert "It has times 1, times 2" in cli(*words, "--model", OWN, "--layer", "top").err
