import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

import emdata
from emdata import EmdataError
from emdata.recognition.checkpoint import load, save
from emdata.torch import Dataset

FILES = ["checkpoint.json", "data.safetensors", "model.safetensors"]


def listing(folder):
    return sorted(path.name for path in folder.iterdir())


def test_the_folder_says_what_the_recognizer_is(run):
    record = json.loads((run.path / "checkpoint.json").read_text())
    assert listing(run.path) == FILES
    assert (record["window"], record["cells"], record["split"]["by"]) == ("hann", 40, "aspect")
    assert record["classes"] == ["ship1", "ship2", "ship3"]
    assert (record["radar"]["center_hz"], record["radar"]["bandwidth_hz"]) == (3e9, 2e8)


def test_statistics_come_back(cube, tmp_path):
    emdata.train(cube, model="resnet-rcs", epochs=1, out=tmp_path / "new" / "run")
    data = Dataset(cube, inputs="rcs")
    again = Dataset(cube, preprocessing=load(tmp_path / "new" / "run").preprocessing)
    np.testing.assert_array_equal(again[3][0]["rcs"], data[3][0]["rcs"])


def test_only_a_checkpoint_is_replaced_and_only_when_asked(run, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    for taken in (tmp_path, tmp_path / "notes.txt", tmp_path / "notes.txt" / "run"):
        with pytest.raises(EmdataError, match="--out"):
            save(run.checkpoint, taken, overwrite=True)
    shutil.copytree(run.path, tmp_path, dirs_exist_ok=True)
    with pytest.raises(EmdataError, match="--overwrite"):
        save(run.checkpoint, tmp_path)
    save(replace(run.checkpoint, dataset="other"), tmp_path, overwrite=True)
    assert load(tmp_path).dataset == "other"
    assert listing(tmp_path) == [*FILES, "notes.txt"]


def test_a_failed_write_leaves_nothing(run, tmp_path, monkeypatch):
    def full(_):
        raise OSError("No space left on device")

    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(OSError, match="No space"):
        save(run.checkpoint, tmp_path / "run")
    assert listing(tmp_path) == []


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("harm", ["lost", "cut"])
def test_a_damaged_file_is_named(run, tmp_path, name, harm):
    path = shutil.copytree(run.path, tmp_path / "copy") / name
    path.unlink() if harm == "lost" else path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(EmdataError, match=name):
        load(path.parent)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"emdata_checkpoint": 2}, "Upgrade"),
        ({"model": "future"}, "Upgrade"),
        ({"classes": 3}, "no valid `classes`"),
        ({"classes": ["one"]}, "does not describe the weights"),
    ],
)
def test_a_record_that_does_not_fit_is_refused(run, tmp_path, change, message):
    path = shutil.copytree(run.path, tmp_path / "copy") / "checkpoint.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(EmdataError, match=message):
        load(path.parent)
