from dataclasses import replace

import numpy as np
import pytest

import emdata
from tests.recognition.figures.small import caption, legend


def altered(run, **training):
    return replace(run.checkpoint, training={**run.checkpoint.training, **training})


def test_learning_curves_are_the_histories_and_need_no_data(probe):
    history = probe.checkpoint.training["history"]
    shorter = altered(probe, history=history[:2], kept_epoch=1, seed=5)
    figure = emdata.figure("learning", [probe.checkpoint, shorter])
    curves = {axes.get_ylabel(): axes.lines for axes in figure.axes}
    assert curves["Training loss"][0].get_ydata().tolist() == [e["loss"] for e in history]
    second = curves["Validation accuracy (%)"][1]
    expected = [(e["number"], 100 * e["validation_accuracy"]) for e in history[:2]]
    np.testing.assert_allclose(second.get_xydata(), expected)
    assert second.get_markevery().tolist() == [True, False]
    assert legend(figure) == ["own-Probe, seed 0", "own-Probe, seed 5"]
    assert caption(figure).startswith("Aspect split.")


def test_a_history_of_losses_alone_has_one_panel(probe):
    history = [{"number": 1, "loss": 0.5, "validation_loss": None, "validation_accuracy": None}]
    checkpoint = altered(probe, history=history)
    assert [a.get_ylabel() for a in emdata.figure("learning", checkpoint).axes] == ["Training loss"]
    with pytest.raises(emdata.EmdataError, match="no fusion weights"):
        emdata.figure("fusion", checkpoint)


def test_runs_are_told_apart_by_options_then_by_place(probe):
    runs = [altered(probe, options={"depth": depth, "width": 8}) for depth in (1, 2, 2)]
    expected = ["own-Probe, depth=1", "own-Probe, depth=2 (run 2)", "own-Probe, depth=2 (run 3)"]
    assert legend(emdata.figure("learning", runs)) == expected
    assert legend(emdata.figure("learning", runs, labels=["a", "b", "c"])) == ["a", "b", "c"]


def test_fusion_weights_are_the_tracked_values(probe):
    figure = emdata.figure("fusion", probe.checkpoint)
    assert legend(figure) == ["first", "second"]
    expected = [epoch["tracked"]["second"] for epoch in probe.checkpoint.training["history"]]
    assert figure.axes[0].lines[1].get_ydata().tolist() == expected
