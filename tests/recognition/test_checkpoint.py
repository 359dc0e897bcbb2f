import hashlib
import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import safetensors.torch
import torch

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
        ({"inputs": {"hrrp": [1, 10**15]}}, "does not describe the data"),
        ({"inputs": {"hrrp": [10**9, 40]}}, "does not describe the data"),
        ({"inputs": {"hrrp": [1, 0]}}, "does not describe the data"),
        ({"inputs": {}}, "does not describe the data"),
        ({"classes": ["same"] * 3}, "no valid `classes`"),
        ({"split": {"by": "aspect"}}, "no valid `split`"),
        ({"split": {"by": "aspect", "block": 1e-300}}, "no valid `split`"),
        ({"cells": 10**6}, "does not describe the data"),
    ],
)
def test_a_record_that_does_not_fit_is_refused(run, tmp_path, change, message):
    path = shutil.copytree(run.path, tmp_path / "copy") / "checkpoint.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(EmdataError, match=message):
        load(path.parent)


@pytest.mark.parametrize("change", [{"history": [{}]}, {"scr_db": None}])
def test_a_figure_refuses_a_damaged_record_of_the_training(run, tmp_path, change):
    path = shutil.copytree(run.path, tmp_path / "copy") / "checkpoint.json"
    record = json.loads(path.read_text())
    path.write_text(json.dumps(record | {"training": record["training"] | change}))
    with pytest.raises(EmdataError, match="no valid `training`"):
        emdata.figure("learning", path.parent)


def with_file(folder, name, content):
    """As another program might write it, with the right hash."""
    (folder / name).write_bytes(content)
    record = json.loads((folder / "checkpoint.json").read_text())
    record["sha256"][name] = hashlib.sha256(content).hexdigest()
    (folder / "checkpoint.json").write_text(json.dumps(record))


@pytest.mark.parametrize("name", FILES[1:])
@pytest.mark.parametrize("content", [b"text", safetensors.torch.save({"other": torch.ones(1)})])
def test_files_of_another_kind_are_refused(run, tmp_path, name, content):
    with_file(shutil.copytree(run.path, tmp_path / "copy"), name, content)
    with pytest.raises(EmdataError, match="Restore the checkpoint"):
        load(tmp_path / "copy")


def test_buffers_too_small_for_the_compiled_loops_are_refused(cube, tmp_path):
    emdata.train(cube, model="rocket", options={"features": 168}, out=tmp_path)
    weights = safetensors.torch.load((tmp_path / "model.safetensors").read_bytes())
    weights["transform.biases"] = weights["transform.biases"][:, :1].clone()
    with_file(tmp_path, "model.safetensors", safetensors.torch.save(weights))
    with pytest.raises(EmdataError, match="does not describe the weights"):
        load(tmp_path)


def test_no_memory_is_taken_for_classes_that_the_weights_lack(run, tmp_path):
    path = shutil.copytree(run.path, tmp_path / "copy") / "checkpoint.json"
    change = {"classes": list(map(str, range(20_000)))}
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    held = []
    with (
        torch.nn.modules.module.register_module_parameter_registration_hook(
            lambda _, __, weights: held.append(0 if weights.is_meta else weights.numel())
        ),
        pytest.raises(EmdataError, match="does not describe the weights"),
    ):
        load(path.parent)
    assert max(held) < 20_000
