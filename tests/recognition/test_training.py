import numpy as np
import pytest

import emdata
from emdata import EmdataError
from emdata.provenance import step_of
from tests.recognition.ships import PHI, fleet, sweeps


def weights(run):
    return (run.path / "model.safetensors").read_bytes()


def test_easy_ships_are_recognized_at_unseen_aspects(run, cube):
    assert run.accuracy > 0.95
    assert (run.test.split, run.test.seen, run.test.related) == ("aspect", 0, 0)
    assert run.test.scores.samples == 2 * (cube["split"] == 2).sum()
    assert run.checkpoint.dataset == step_of(cube).id


def test_the_test_part_has_no_say_in_the_weights(run, cube, tmp_path):
    data = np.where((cube["split"].values == 2)[:, None, :, None], 9 * sweeps()[::-1], sweeps())
    changed = emdata.split(emdata.derive(fleet(data), window="hann", cells=40), guard=5)
    again = emdata.train(changed, epochs=3, out=tmp_path / "again")
    assert weights(again) == weights(run)
    assert again.accuracy < 0.4


def test_labels_that_mean_nothing_score_at_chance_unless_the_split_leaks(tmp_path):
    noise = np.random.default_rng(0).normal(size=(2, 1, 36, 32, 2)) @ [1, 1j]
    copies = emdata.augment(fleet(noise, phi=PHI[::2]), snr=30, copies=5)
    honest, leaky = (
        emdata.train(
            emdata.split(copies, by=by, test=0.4, validation=0), epochs=6, out=tmp_path / by
        )
        for by in ("look", "random")
    )
    assert honest.accuracy < 0.75 < leaky.accuracy
    assert honest.summary()["seen_share"] == 0
    assert leaky.summary()["seen_share"] > 0.9


def test_defaults_are_a_split_and_a_fresh_folder(tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    first, second = (emdata.train(fleet(), epochs=1, seed=n, polarization="HH") for n in (0, 1))
    assert "Using the default one, by aspect" in caplog.text
    assert {first.path.name, second.path.name} == {p.name for p in (tmp_path / "runs").iterdir()}
    assert weights(first) != weights(second)
    np.testing.assert_array_equal(first.checkpoint.exposure.looks, second.checkpoint.exposure.looks)


def test_a_streamed_stack_with_no_test_part(tmp_path):
    cube = emdata.split(fleet(), test=0)
    run = emdata.train(cube, epochs=3, stack=True, memory=10_000, out=tmp_path / "run")
    assert run.accuracy is None
    assert run.summary()["accuracy"] is None
    evaluation = emdata.evaluate(run.path, cube.isel(polarization=[1, 0]), part="all")
    assert (evaluation.scores.samples, list(evaluation.polarizations)) == (3 * 72, ["HH+VV"])
    assert evaluation.accuracy > 0.9
    with pytest.raises(EmdataError, match="all of them are needed"):
        emdata.evaluate(run.path, cube, polarization="HH")


def silent_ship():
    data = sweeps()
    data[1] = 0
    return fleet(data)


@pytest.mark.parametrize(
    ("make", "options", "message"),
    [
        (lambda: fleet(label=["tug"] * 3), {}, "one class, tug"),
        (silent_ship, {}, "no usable sample of ship2"),
        (lambda: fleet(phi=np.full(20, np.nan)), {}, "emdata split.*--by look"),
        (fleet, {"model": "vgg"}, "one of .*resnet"),
        (fleet, {"epochs": 0}, "--epochs"),
        (fleet, {"epochs": 10**12}, "--epochs"),
        (fleet, {"batch_size": 1}, "--batch-size"),
        (fleet, {"seed": 2**64}, "--seed"),
    ],
)
def test_what_cannot_be_trained_is_refused_with_nothing_written(make, options, message, tmp_path):
    with pytest.raises(EmdataError, match=message):
        emdata.train(make(), out=tmp_path / "runs" / "one", **options)
    assert not list(tmp_path.iterdir())
