import csv

import numpy as np
import pytest

import emdata
from emdata import EmdataError
from tests.recognition.ships import fleet, sweeps


def test_ships_of_unknown_labels_are_classified(run):
    predictions = emdata.predict(run.path, fleet(sweeps(seed=1)[[2]], ship="contact"))
    assert np.mean(predictions.predicted == "ship3") > 0.95
    np.testing.assert_allclose(predictions.probabilities.sum(axis=1), 1, rtol=1e-5)
    first = next(predictions.records())
    assert (first["ship"], first["phi"], first["scr"], first["seen"]) == (
        "contact",
        2.5,
        None,
        False,
    )


def test_profiles_are_derived_with_the_checkpoints_window(run, cube):
    own = emdata.predict(run.checkpoint, cube)
    other = emdata.predict(run.path, emdata.derive(fleet(), window="rectangular", cells=40))
    np.testing.assert_array_equal(other.probabilities, own.probabilities)


def test_csv_keeps_names_as_text_and_never_overwrites_unasked(run, tmp_path):
    names = ["=1+1", ' @x,"y"\r', "Ægir"]
    predictions = emdata.predict(run.path, fleet(phi=[-10.0], ship=names))
    path = tmp_path / "out.csv"
    predictions.to_csv(path)
    with path.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    assert {row["ship"] for row in rows} == {"'=1+1", '\' @x,"y"\r', "Ægir"}
    assert {row["phi"] for row in rows} == {"-10.0"}
    shares = [float(row["p(ship2)"]) for row in rows]
    np.testing.assert_allclose(shares, predictions.probabilities[:, 1], atol=1e-7)
    with pytest.raises(EmdataError, match="--overwrite"):
        predictions.to_csv(path)
    assert list(tmp_path.iterdir()) == [path]
