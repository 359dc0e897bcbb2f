import numpy as np
import pytest
from sklearn import metrics

import emdata
from emdata import EmdataError
from tests.recognition.ships import FREQUENCY, PHI, fleet, sweeps


def test_evaluating_the_training_version_repeats_the_runs_scores(run, cube):
    evaluation, parts = emdata.evaluate(run.path, cube), cube["split"].values
    assert evaluation.scores == run.test.scores
    assert evaluation.left_out["seen"] == 2 * np.isin(parts, [0, 1]).sum()
    assert evaluation.left_out["related"] == 2 * (parts == -1).sum() > 0


@pytest.mark.parametrize(
    "version",
    [
        lambda: fleet(),
        lambda: emdata.split(fleet(), seed=5),
        lambda: emdata.split(fleet(), by="random"),
        lambda: fleet(sweeps()[:, :, ::-1], phi=PHI[::-1] - 360),
        lambda: emdata.derive(fleet(), window="blackman", cells=64).isel(ship=[2, 0, 1]),
    ],
)
def test_the_same_looks_are_held_out_on_any_version(run, version):
    evaluation = emdata.evaluate(run.path, version())
    assert evaluation.scores == run.test.scores
    assert evaluation.seen == evaluation.related == 0


def test_new_looks_in_trained_blocks_and_their_mirrors_are_left_out(run, cube):
    test_blocks = np.unique(np.minimum(PHI, 360 - PHI)[cube["split"].values[0] == 2] // 10)
    phi = np.arange(0.25, 360)
    held_out = np.isin(np.minimum(phi, 360 - phi) // 10, test_blocks).sum()
    evaluation = emdata.evaluate(run.path, fleet(phi=phi))
    assert evaluation.scores.samples == 6 * held_out
    assert (evaluation.left_out["seen"], evaluation.left_out["related"]) == (
        0,
        6 * (360 - held_out),
    )


def test_part_all_scores_everything_and_says_what_was_seen(run, cube):
    evaluation = emdata.evaluate(run.path, cube, part="all")
    assert evaluation.scores.samples == 3 * 2 * 72
    assert evaluation.seen == 2 * np.isin(cube["split"], [0, 1]).sum()


def test_a_random_split_is_scored_strictly_unless_asked(tmp_path):
    cube = emdata.split(emdata.augment(fleet(phi=PHI[::6]), scr=20, copies=5), by="random")
    run = emdata.train(cube, epochs=1, out=tmp_path / "run")
    assert run.test.seen == run.test.scores.samples
    with pytest.raises(EmdataError, match=r"Nothing is left.*--allow-seen"):
        emdata.evaluate(run.path, cube)
    assert emdata.evaluate(run.path, cube, allow_seen=True).scores == run.test.scores


def test_classes_match_by_name(run, caplog):
    others = fleet(
        sweeps(seed=1)[[2, 0, 1]], ship=["a", "b", "c"], label=["ship3", "raft", "ship2"]
    )
    evaluation = emdata.evaluate(run.path, others)
    assert np.sum(evaluation.scores.confusion, axis=1).tolist() == [0, 144, 144]
    assert evaluation.accuracy > 0.95
    assert evaluation.left_out["unknown_class"] == 144
    assert "does not know: raft" in caplog.text
    with pytest.raises(EmdataError, match="emdata predict"):
        emdata.evaluate(run.path, others.sel(ship="b"))


def test_each_level_agrees_with_scikit_learn_on_the_predictions(run):
    noisy = emdata.augment(fleet(), scr=[20, -3])
    evaluation, predictions = (
        emdata.evaluate(run.path, noisy, part="all"),
        emdata.predict(run.path, noisy),
    )
    assert list(evaluation.levels) == [(-3, None), (20, None)]
    assert evaluation.levels[-3, None].accuracy < evaluation.levels[20, None].accuracy
    for (scr, _), scores in evaluation.levels.items():
        at = predictions.identities["scr"] == scr
        truth, predicted = predictions.identities["label"][at], predictions.predicted[at]
        assert scores.confusion == metrics.confusion_matrix(truth, predicted).tolist()
    only = emdata.evaluate(run.path, noisy, part="all", scr=-3)
    assert only.scores == evaluation.levels[-3, None]


def test_polarizations_default_to_those_trained_on(cube, tmp_path):
    run = emdata.train(cube, epochs=1, polarization="VV", out=tmp_path / "run")
    assert list(emdata.evaluate(run.path, cube).polarizations) == ["VV"]
    other = emdata.evaluate(run.path, cube, polarization="HH")
    assert (list(other.polarizations), other.scores.samples) == (["HH"], run.test.scores.samples)


@pytest.mark.parametrize("apply", [emdata.evaluate, emdata.predict])
@pytest.mark.parametrize(
    "other",
    [
        lambda: fleet(frequency=np.linspace(2.9e9, 3.11e9, 32)),
        lambda: fleet(frequency=FREQUENCY[:24]),  # the same window, at a coarser resolution
        lambda: fleet(frequency=np.linspace(2.9e9, 3.1e9, 64)),
        lambda: emdata.derive(fleet()).drop_dims("frequency"),
        lambda: emdata.from_arrays(hrrp=np.ones(40), polarization="HH"),
    ],
)
def test_another_range_grid_is_refused(run, apply, other):
    with pytest.raises(EmdataError, match="another range grid"):
        apply(run.path, other())


def test_the_same_range_grid_serves_without_sweeps_or_in_another_band(run, cube, caplog):
    assert emdata.evaluate(run.path, cube.drop_dims("frequency")).scores == run.test.scores
    assert emdata.evaluate(run.path, fleet(frequency=FREQUENCY + 6e9)).accuracy > 0.9
    assert "lies around 9 GHz" in caplog.text
