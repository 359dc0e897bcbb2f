from dataclasses import replace

import numpy as np
import pytest
from matplotlib.image import imread

import emdata
from tests.recognition.figures.small import caption, legend, noisy_fleet
from tests.recognition.ships import fleet, sweeps


def counts(figure):
    matrix = np.zeros(figure.axes[0].images[0].get_size(), int)
    for text in figure.axes[0].texts:
        column, row = text.get_position()
        matrix[row, column] = int(text.get_text())
    return matrix


def test_confusion_repeats_the_test_part_of_training(neighbours, store):
    run = neighbours[-10]
    figure, expected = emdata.figure("confusion", run.path, store=store), run.test.scores
    matrix = np.array(expected.confusion)
    assert (matrix != matrix.T).any()
    assert np.array_equal(counts(figure), matrix)
    shares = figure.axes[0].images[0].get_array()
    np.testing.assert_allclose(shares, 100 * matrix / matrix.sum(axis=1, keepdims=True))
    assert caption(figure) == (
        f"Aspect split; {expected.samples} samples, no look seen in training; HH, VV; SNR -10 dB."
    )


def test_other_data_shows_only_what_evaluate_scores_unless_asked(neighbours):
    run, other = neighbours[-10], emdata.split(noisy_fleet(), by="random")
    for options in ({}, {"allow_seen": True}, {"part": "all", "polarization": "VV", "snr": 0}):
        figure = emdata.figure("confusion", run.path, other, **options)
        expected = emdata.evaluate(run.path, other, **options)
        assert np.array_equal(counts(figure), expected.scores.confusion)
        seen = f"{expected.seen / expected.scores.samples:.1%} from looks seen"
        assert (seen if options else "no look seen") in caption(figure)


def test_one_run_is_scored_at_every_level(neighbours, noisy, store):
    figure = emdata.figure("snr", neighbours[0].path, store=store)
    levels = emdata.evaluate(neighbours[0].path, noisy).levels
    expected = [(snr, 100 * scores.accuracy) for (_, snr), scores in levels.items()]
    np.testing.assert_allclose(figure.axes[0].lines[0].get_xydata(), expected)
    assert caption(figure).endswith("Trained at SNR 0 dB.")


def test_runs_at_one_level_each_join_into_a_curve(neighbours, noisy, store):
    folders = [run.path for run in neighbours.values()]
    figure = emdata.figure("snr", folders[::-1], store=store)
    (line,) = figure.axes[0].lines
    expected = [(snr, 100 * run.accuracy) for snr, run in neighbours.items()]
    np.testing.assert_allclose(line.get_xydata(), expected)
    assert legend(figure) == ["nearest-neighbour"]
    assert legend(emdata.figure("snr", folders, noisy)) == [
        f"nearest-neighbour, trained at SNR {snr} dB" for snr in neighbours
    ]


def test_levels_of_the_other_kind_are_never_pooled(neighbours):
    both = emdata.augment(fleet(), scr=[-10, 10], snr=[-8, 20])
    figure = emdata.figure("scr", neighbours[0].path, both)
    levels = emdata.evaluate(neighbours[0].path, both).levels
    for line, label, snr in zip(figure.axes[0].lines, legend(figure), (-8, 20), strict=True):
        assert label.endswith(f"at SNR {snr} dB")
        expected = [(scr, 100 * levels[scr, snr].accuracy) for scr in (-10, 10)]
        np.testing.assert_allclose(line.get_xydata(), expected)


def test_aspect_finds_the_sector_where_two_ships_change_places(neighbours):
    phi = np.r_[-60:0, 30:60] + 0.5
    data = sweeps(angles=phi.size)
    data[:2, :, phi > 0] = data[1::-1, :, phi > 0]
    figure = emdata.figure("aspect", neighbours[0].path, fleet(data, phi=phi), part="all")
    (axes,) = figure.axes
    angles, accuracies = axes.lines[0].get_data()
    np.testing.assert_allclose(angles, [-55, -45, -35, -25, -15, -5, np.nan, 35, 45, 55])
    np.testing.assert_allclose(accuracies, [100] * 6 + [np.nan] + [100 / 3] * 3)
    assert "Bins of 10° in φ" in caption(figure)


def test_one_angle_is_refused(neighbours, noisy):
    with pytest.raises(emdata.EmdataError, match="several known angles"):
        emdata.figure("aspect", neighbours[0].path, noisy.isel(angle=[0]), part="all")


def test_fifty_long_names_stay_distinct_and_on_the_page(tmp_path):
    names = [f"_Guided missile destroyer $^{n}$ of the 海 class, second flight" for n in range(50)]
    cube = emdata.split(fleet(sweeps(50, 1), ship=names))
    checkpoint = emdata.train(cube, model="nearest-neighbour", out=tmp_path / "run").checkpoint
    figure = emdata.figure("confusion", checkpoint, cube, out=tmp_path / "a.png", dpi=90)
    ticks = [text.get_text() for text in figure.axes[0].get_yticklabels()]
    assert all(f"$^{number}$" in tick for number, tick in enumerate(ticks))
    picture = imread(tmp_path / "a.png")
    assert (picture[[0, -1]] == 1).all()
    assert (picture[:, [0, -1]] == 1).all()


def test_classes_match_by_name_and_an_absent_one_is_grey(neighbours, noisy):
    checkpoint = neighbours[0].checkpoint
    renamed = replace(checkpoint, classes=[*checkpoint.classes[1::-1], "absent"])
    figure = emdata.figure("confusion", renamed, noisy, snr=0)
    assert np.array_equal(counts(figure)[:2], neighbours[0].test.scores.confusion[1::-1])
    assert figure.axes[0].images[0].get_array().mask[2].all()
