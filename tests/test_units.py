import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import emdata
from emdata import EmdataError
from emdata.units import one_or_several, parse_frequency, parse_grid, uniform_step
from tests.cubes import random_cube


@pytest.mark.parametrize("text", ["3.01GHz", "3010 mhz", " 3.01e9 ", "3010000kHz", 3.01e9])
def test_frequencies_parse_exactly(text):
    assert parse_frequency(text) == 3_010_000_000


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("90", [90]),
        ("60, 75,90", [60, 75, 90]),
        ("0:0.3:0.1", [0, 0.1, 0.2, 0.3]),
        ("-10:10:7", [-10, -3, 4]),
        ("90:80:-5", [90, 85, 80]),
    ],
)
def test_grids_include_their_stop(text, values):
    assert parse_grid(text).tolist() == values


@pytest.mark.parametrize(
    "text", ["", "a", "0:10", "0:10:0", "10:0:1", "0:360:1e-9", "nan", "1e999"]
)
def test_bad_grids_and_frequencies_are_refused(text):
    for parse in (parse_grid, parse_frequency):
        with pytest.raises(EmdataError):
            parse(text)


SWEEPS = [
    (np.linspace(2.925, 3.075, 360), 5),
    (np.linspace(9.3, 9.5, 150), 6),
    (np.linspace(9.9, 10.1, 77), 5),
    (np.linspace(17.85, 18.15, 601), 8),
    (np.linspace(8, 12, 34), 4),
]


@given(st.sampled_from(SWEEPS), st.integers(1, 32))
def test_rounding_counts_as_even_and_a_gap_never_does(sweep, gap):
    exact, digits = sweep
    printed = np.array([float(f"{value:.{digits}g}") for value in exact]) * 1e9
    assert uniform_step(printed) == pytest.approx((exact[1] - exact[0]) * 1e9)
    assert uniform_step(np.delete(printed, gap)) is None


@pytest.mark.parametrize(
    "values",
    [
        [3.00, 3.01, 3.03],
        [3.00, 3.02, 3.04, 3.08, 3.10],
        np.geomspace(3, 3.3, 100),
        np.arange(50) + np.random.default_rng(0).uniform(0, 0.1, 50),
    ],
)
def test_uneven_sweeps_have_no_step(values):
    assert uniform_step(np.array(values) * 1e9) is None


@pytest.mark.parametrize(
    ("given", "flat"),
    [
        (None, []),
        ("HH", ["HH"]),
        (np.float32(2), [2.0]),
        (range(2), [0, 1]),
        ([0, (np.int64(1), np.array([[2.5, 3]])), "x"], [0, 1, 2.5, 3.0, "x"]),
        ([1, None, []], [1, None, []]),
    ],
)
def test_one_value_or_several_become_a_flat_list_of_plain_ones(given, flat):
    assert [(type(x), x) for x in one_or_several(given)] == [(type(x), x) for x in flat]


def test_uneven_lists_mean_what_flat_ones_do():
    cube = random_cube(points=16)
    uneven, flat = (emdata.augment(cube, scr=scr) for scr in ([0, [5, 10]], [0, 5, 10]))
    assert uneven.identical(flat)
    assert emdata.select(cube, polarization=["hh", ["vv"]]).sizes["polarization"] == 2
    with pytest.raises(EmdataError, match=r"--scr must be a number.*None"):
        emdata.augment(cube, scr=[5, None])
