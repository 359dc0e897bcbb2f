"""The manual's quick examples, in their order on each page, on tiny data under the same names."""

import re
import shutil

import pytest
import xarray

import emdata
from tests.cubes import random_cube
from tests.formats.exports import cst_tree, feko_text, put
from tests.manual import ROOT, blocks, commands

SHIPS = ["ferry", "trawler", "tug", "tug-1", "tug-2"]
# For each page, what is left out: a synopsis, a whole fleet's simulation or another slow job.
LEFT_OUT = {
    "audit": r"\[REF\]|simulate|augment|split",
    "data-model": None,
    "export": r"\[REF\]",
    "ingest": None,
    "loader": None,
    "models": r"^models( scr10)?$|^train --model light",
    "recipes": r"run demo|paper",
    "signal": None,
    "solver": None,
    "splits": None,
    "store": "simulate",
    "training": r"^train|keel-\.\.\.",
}


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    """Some exports, and a store whose current version, "scr10", has clutter and a split."""
    folder = tmp_path_factory.mktemp("examples")
    angles = [(90.0, phi) for phi in range(0, 360, 10)]
    cst_tree(folder / "cst_export", SHIPS, angles=angles)
    cst_tree(folder / "late_ships", ["tug 2"], angles=angles)
    put(folder / "boat.ffe", feko_text())
    noisy = emdata.augment(emdata.read(folder / "cst_export"), scr=10)
    emdata.Store(folder / "store").commit(emdata.split(noisy), "scr10")
    return folder


@pytest.fixture
def names(prepared, tmp_path, monkeypatch):
    """The variables that examples take for granted, in a folder with the files that they name."""
    shutil.copytree(prepared, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    cube = emdata.split(random_cube(len(SHIPS), ship=SHIPS, points=16))
    others = dict.fromkeys(("noisier", "unknown"), emdata.augment(cube, scr=0))
    return {"emdata": emdata, "xarray": xarray, "cube": cube, **others}


@pytest.mark.parametrize("page", LEFT_OUT)
def test_examples_run(page, names, cli, tmp_path):
    done = 0
    for language, text in blocks(ROOT / "docs" / f"{page}.md"):
        if file := re.match(r"# (\w+\.py)\n", text):
            put(tmp_path / file[1], text)
        elif language == "python":
            exec(re.sub(r"epochs=\d+", "epochs=1", text), names)
            done += 1
        elif page == "recipes" and "cst_export" in text:
            assert emdata.run(put(tmp_path / "example.toml", text), dry_run=True)
        for words in commands(language, text):
            if not (LEFT_OUT[page] and re.search(LEFT_OUT[page], " ".join(words))):
                ended = cli(*words, *["--epochs", 1] * (words[0] == "train"))
                assert ended.code == 0, ended.err
                done += 1
    assert done
