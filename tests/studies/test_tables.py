"""Intervals, and a table in each of its forms."""

import csv
import io

import matplotlib.image
import pytest
from scipy import stats

from emdata.studies.intervals import over_samples, over_seeds
from emdata.studies.plots import plot
from emdata.studies.rows import rows_of
from emdata.studies.tables import Comparison

NAME = r"[=a_b] & 5% $\x^{"


def run(seed, accuracy, epochs=3):
    scores = {"samples": 200, "accuracy": accuracy, "precision": 0.5, "recall": 0.6, "f1": 0.7}
    return {
        "path": f"runs/{seed}",
        "split": "aspect",
        "training": {"seed": seed, "history": [{}] * epochs, "parameters": 1234},
        "levels": [{"scr": None, "snr": 5.0, **scores}],
    }


@pytest.fixture
def table():
    rows = rows_of({"model": NAME, "depth": 1}, [run(1, 0.82, epochs=5), run(0, 0.8)])
    rows += rows_of({"model": "=cmd", "depth": 2}, [run(0, 0.9)], {"accuracy": 0.9786})
    rows += rows_of({"model": "=cmd", "depth": 3}, [], {"accuracy": 0.5})
    return Comparison(rows, ["accuracy", "parameters"])


@pytest.mark.parametrize(("hits", "samples"), [(0, 7), (1, 1), (81, 263), (1888, 1888)])
def test_one_seed_has_wilsons_interval(hits, samples):
    found = over_samples(hits / samples, samples)
    expected = stats.binomtest(hits, samples).proportion_ci(method="wilson")
    assert (found.low, found.high) == pytest.approx(expected)
    assert found.low <= found.mean <= found.high


def test_seeds_have_students_interval_within_what_is_possible():
    values = [0.71, 0.74, 0.69, 0.8]
    found = over_seeds(values)
    assert (found.low, found.high) == pytest.approx(
        stats.ttest_1samp(values, 0).confidence_interval()
    )
    wide = over_seeds([0.2, 0.9], most=1)
    assert (wide.low, wide.high) == (0, 1)


def test_a_table_says_what_each_figure_rests_on(table):
    assert table.cells() == (
        [
            [
                "model",
                "depth",
                "split",
                "epochs",
                "seeds",
                "samples",
                "accuracy",
                "published",
                "parameters",
            ],
            [NAME, "1", "aspect", "3–5", "2", "200", "81.00 [68.29, 93.71]", "", "1,234"],
            ["=cmd", "2", "aspect", "3", "1", "200", "90.00 [85.06, 93.43]", "97.86", "1,234"],
            ["=cmd", "3", "", "", "0", "", "not run", "50.00", ""],
        ],
        3,
    )
    assert [record["interval"] for record in table.records()] == ["student-t", "wilson", None]
    notes = " ".join(table.notes())
    assert all(word in notes for word in ("SNR 5 dB", "Student's t", "Wilson's"))


def test_names_stay_text_in_csv_and_latex(table):
    first, second, _ = csv.DictReader(io.StringIO(table.csv()))
    assert (first["model"], second["model"]) == (NAME, "'=cmd")
    escaped = r"{[}=a\_b{]} \& 5\% \$\textbackslash{}x\textasciicircum{}\{ & 1 & aspect & 3--5 & "
    assert table.latex().splitlines()[4].startswith(escaped)


@pytest.mark.parametrize("across", [None, "depth", "model"])
def test_a_plot_draws_any_name_with_cells_missing(table, across):
    image = matplotlib.image.imread(io.BytesIO(plot(table, "accuracy", across, NAME)))
    coloured = image[..., :3].std(axis=-1) > 0.1
    assert coloured.sum() > 200
