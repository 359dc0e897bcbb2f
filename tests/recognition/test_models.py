"""Choosing a model and its options, users' own models, and the list of them."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

import emdata
from emdata import EmdataError
from emdata.recognition.checkpoint import load
from emdata.recognition.plan import checked_options
from emdata.recognition.record import read_record
from emdata.torch import Dataset
from recognizers.calibration import fit_temperature
from recognizers.inference import infer
from recognizers.model import Model, Settings
from recognizers.models import DEFAULT_MODEL, MODELS
from tests.recognition import small
from tests.recognition.small import Small


@pytest.mark.parametrize(
    ("name", "given", "value"),
    [
        ("width", "12", 12),
        ("width", np.int64(12), 12),
        ("act", "none", "none"),
        ("sizes", "3, 4", (3, 4)),
        ("sizes", [3, 4], (3, 4)),
        ("learning-rate", "1e-2", 0.01),
        ("learning_rate", 1, 1.0),
        ("patience", "None", None),
        ("mixed_precision", "false", False),
        ("epoch_range", "[2,3]", (2, 3)),
        ("optimizer", "sgd", "sgd"),
    ],
)
def test_an_option_takes_its_type(name, given, value):
    plan = checked_options(model=Small, options={name: given}, out="ignored")
    found = (vars(plan.settings) | plan.options)[name.replace("-", "_")]
    assert (found, type(found)) == (value, type(value))


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"options": {"depth": 1}}, "no option 'depth'. Its own: width, act, sizes. .*warm_up"),
        ({"options": {"width": "1.5"}}, "width takes a whole number"),
        ({"options": {"width": True}}, "width takes a whole number"),
        ({"options": {"optimizer": "lion"}}, "adamw or adam or sgd"),
        ({"options": {"learning_rate": "nan"}}, "learning_rate takes a number"),
        ({"options": {"learning_rate": -1}}, "learning_rate must be from"),
        ({"options": {"epoch_range": "3,2"}}, "two rising numbers"),
        ({"options": {"epochs": 2}, "epochs": 3}, "given twice"),
        ({"options": ["width=1"]}, "is a dict"),
        ({"model": "svm", "options": {"momentum": 0}}, "not trained by gradients"),
        ({"patience": 0}, "--patience"),
        ({"device": "tpu"}, "--device must be"),
        ({"device": "cuda:99"}, "finds no cuda:99"),
        ({"precision": "half"}, "--precision must be"),
        ({"model": "nowhere.py:Net"}, "no file nowhere.py"),
        ({"model": small.__file__}, "Name the model in that file"),
        ({"model": f"{small.__file__}:Large"}, "has no 'Large'"),
        ({"model": "no.such.module:Net"}, "Cannot load.*No module named"),
        ({"model": nn.Linear(1, 1)}, "not a network that is already made"),
        ({"model": Model("", ("image",), Small)}, "one or more of hrrp"),
    ],
)
def test_mistakes_are_refused_without_data(keywords, message):
    with pytest.raises(EmdataError, match=message):
        checked_options(**{"model": Small} | keywords)


@pytest.mark.parametrize("native", [False, True])
def test_bfloat16_is_used_only_where_it_is_native_and_pays(native, monkeypatch):
    monkeypatch.setattr("emdata.recognition.devices.native_bfloat16", lambda _: native)
    paying = Model("", ("hrrp",), Small, Settings(mixed_precision=True))
    assert checked_options(paying).precision == ("bfloat16" if native else "float32")
    assert checked_options(paying, precision="float32").precision == "float32"
    assert checked_options(Small).precision == "float32"
    if not native:
        with pytest.raises(EmdataError, match="no native bfloat16"):
            checked_options(Small, precision="bfloat16")


def test_a_checkpoint_never_runs_the_file_that_it_names(cube, cli, tmp_path):
    source, mark, run = tmp_path / "mine.py", tmp_path / "ran", tmp_path / "run"
    (tmp_path / "my_layers.py").write_text(Path(small.__file__).read_text())
    source.write_text(f"from my_layers import Small\nopen({str(mark)!r}, 'w').close()\n")
    emdata.Store().commit(cube, "ships")
    model = "--model", f"{source}:Small"
    trained = cli(
        "train", *model, "--option", "width=5", "--epochs", 2, "--out", run, "--json"
    ).json
    assert trained["model"] == "own-Small"
    assert trained["training"]["options"] == {"width": 5, "act": "Tanh", "sizes": [1, 2]}
    mark.unlink()
    for command in ("evaluate", "predict"):
        refused = cli(command, run)
        assert (refused.code, "--model" in refused.err, mark.exists()) == (2, True, False)
    assert cli("evaluate", run, *model, "--json").json["log_loss"] == trained["log_loss"]
    assert cli("predict", run, *model, "--json").json["calibrated"]
    assert "do not fit that model" in cli("evaluate", run, "--model", "resnet").err


def test_an_installed_plug_in_is_like_a_bundled_model(cube, tmp_path, monkeypatch, caplog):
    (info := tmp_path / "mine-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: mine\nVersion: 1\n")
    lines = ["[emdata.models]", "Tiny_Net = tests.recognition.small:Small", "broken = absent:Net"]
    (info / "entry_points.txt").write_text("\n".join(lines))
    monkeypatch.syspath_prepend(tmp_path)
    run = emdata.train(cube, model="Tiny_Net", epochs=1, out=tmp_path / "run")
    assert emdata.evaluate(run.path, cube).accuracy == run.accuracy
    monkeypatch.setattr("emdata.recognition.registry.MODELS", {})
    (row,) = emdata.models(length=10, classes=2)
    assert (row["name"], row["about"]) == ("Tiny_Net", "One hidden layer.")
    assert (row["parameters"], row["flops"]) == (11 * 8 + 9 * 2, 2 * (10 * 8 + 8 * 2))
    assert "Cannot load the plug-in broken" in caplog.text


@pytest.mark.parametrize(
    ("factory", "message"),
    [
        (lambda shapes, classes: Small(shapes, 7), r"to logits \(3, 3\). It gave \(3, 7\)"),
        (lambda shapes, classes: nn.Linear(40, classes), "must map a dict.*TypeError"),
        (lambda shapes, classes: None, "must make an nn.Module"),
        (lambda: None, "Cannot make"),
    ],
)
def test_a_network_that_does_not_fit_is_explained(cube, tmp_path, factory, message):
    with pytest.raises(EmdataError, match=message):
        emdata.train(cube, model=factory, out=tmp_path / "run")


def test_training_gets_each_samples_angles(cube, tmp_path):
    seen = {}

    class Watching(Small):
        def loss(self, inputs, labels, angles):
            assert angles.dtype == torch.float32
            seen.update(zip(inputs["hrrp"][:, 0, 0].tolist(), angles.tolist(), strict=True))
            return self(inputs).sum()

    emdata.train(cube, model=Watching, epochs=1, out=tmp_path / "run")
    data = Dataset(cube)
    who, firsts = data.identities(), data.samples.fetch(np.arange(len(data)))["hrrp"][:, 0, 0]
    assert seen == {x: [90, phi] for x, phi in zip(firsts.tolist(), who["phi"], strict=True)}


def test_a_model_must_be_able_to_read_the_data(cube, tmp_path):
    profiles = cube.drop_vars(["scattering", "features", "frequency", "feature"])
    with pytest.raises(EmdataError, match=r"reads rcs.*can read it:.*dual-path-statistics"):
        emdata.train(profiles, model="dual-path", out=tmp_path / "run")
    assert emdata.train(profiles, model="dual-path-statistics", epochs=1, out=tmp_path / "run")
    phaseless = cube.assign(rcs=emdata.rcs(cube)).drop_vars(["scattering", "hrrp", "features"])
    assert checked_options(cube=phaseless).name == f"{DEFAULT_MODEL}-rcs"
    for model in ("light-transformer", "dual-path"):  # dual-path-rcs is an ablation, not a twin
        with pytest.raises(EmdataError, match=r"no phase.*can read it:.*resnet-rcs"):
            checked_options(model, cube=phaseless)
    assert (
        "lacks" in next(r for r in emdata.models(profiles) if r["name"] == "dual-path")["problem"]
    )


def test_a_single_frequency_is_read_as_rcs(tmp_path):
    """Only the level tells the ships apart, and the convolutions see the same in every sample."""
    levels = np.arange(1.0, 3.0).reshape(2, 1, 1, 1) * np.exp(1j * np.arange(40))[:, None]
    cube = emdata.from_arrays(levels, frequency=3e9, polarization="VV", phi=np.arange(40) * 4)
    with pytest.raises(EmdataError, match=r"single frequency.*can read it:.*resnet-rcs"):
        checked_options("svm", cube=cube)
    run = emdata.train(cube, epochs=10, out=tmp_path / "run")
    assert (run.checkpoint.model, run.accuracy) == (f"{DEFAULT_MODEL}-rcs", 1)


def test_patience_keeps_the_best_epoch_unless_told_otherwise():
    model = Model("", ("hrrp",), Small, Settings(keep="last"))
    assert checked_options(model).settings.keep == "last"
    assert checked_options(model, patience=3).settings.keep == "best"
    assert checked_options(model, options={"patience": 3}).settings.keep == "best"
    assert checked_options(model, patience=3, options={"keep": "last"}).settings.keep == "last"


def test_the_list_agrees_with_a_training(cube, cli, tmp_path):
    run = emdata.train(cube, model="resnet", epochs=1, out=tmp_path / "run")
    emdata.Store().commit(cube, "ships")
    (row,) = cli("models", "ships", "--model", run.checkpoint.model, "--json").json["models"]
    assert all(row[key] == run.checkpoint.training[key] for key in ("parameters", "flops"))
    rows = cli("models", "--length", 9, "--channels", 2, "--json").json["models"]
    assert [(row["name"], row["problem"]) for row in rows] == [(name, None) for name in MODELS]
    assert next(r for r in rows if r["name"] == "svm")["flops"] is None
    assert "learning_rate" in cli("models", "--model", "resnet").out
    assert cli("models", "--length", 10**9).code == cli("models", "--option", "a=1").code == 2


def test_the_record_has_the_test_scores_and_needs_no_pytorch(run):
    assert read_record(run.path).test == load(run.path).test == run.test.summary()
    script = "import sys, emdata.recognition.record; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_probabilities_are_calibrated_on_validation_alone(run, cube):
    network = run.checkpoint.network
    inputs = ["hrrp", "features"]
    expected = fit_temperature(
        *infer(network, emdata.torch.loader(cube, "validation", inputs=inputs))
    )
    assert load(run.path).temperature == pytest.approx(expected)
    logits, _ = infer(network, emdata.torch.loader(cube, "all", inputs=inputs, shuffle=False))
    shares = emdata.predict(run.path, cube).probabilities
    np.testing.assert_allclose(shares, (logits / expected).softmax(dim=1), atol=1e-5)


def test_without_validation_or_from_an_older_checkpoint_they_are_not(cube, tmp_path, caplog):
    unvalidated = emdata.split(cube, validation=0)
    run = emdata.train(unvalidated, model="resnet", epochs=1, out=tmp_path)
    assert not run.test.calibrated
    record = json.loads((tmp_path / "checkpoint.json").read_text())
    del record["origin"], record["temperature"], record["test"], record["training"]["options"]
    (tmp_path / "checkpoint.json").write_text(json.dumps(record))
    assert emdata.evaluate(tmp_path, unvalidated).log_loss == run.test.log_loss
    assert not emdata.predict(tmp_path, cube).calibrated
    assert "not calibrated" in caplog.text
