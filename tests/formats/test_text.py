import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from emdata.formats.base import File
from emdata.formats.text import TEXT, split_lines
from tests.formats.exports import put


@pytest.fixture(scope="module")
def lines_of(tmp_path_factory):
    path = tmp_path_factory.mktemp("text") / "table.txt"
    return lambda content: split_lines(File(put(path, content)))


@given(st.lists(st.floats(-1e200, 1e200).filter(lambda x: x == 0 or abs(x) > 1e-200), min_size=1))
def test_numbers_agree_with_python(lines_of, values):
    for style in ("{!r}", "{:+.8E}", "{:.3e}"):
        words = [style.format(value) for value in values]
        got = lines_of(" ".join(words)).numbers
        np.testing.assert_allclose(got, [float(word) for word in words], rtol=1e-15)


def test_ordinary_numbers_are_exact(lines_of):
    words = ["0.1", "-2.218e+01", "9.30000000E+009", ".5", "5.", "359.999", "1E-3", "+7"]
    assert lines_of("\t".join(words)).numbers.tolist() == [float(word) for word in words]


@pytest.mark.parametrize(
    "word",
    ["1.2.3", "1e", "1e+", "-", ".", "1-2", "0x10", "nan", "inf", "1e999", "1_0", "1\0", "e5"],
)
def test_a_damaged_number_makes_its_line_text(lines_of, word):
    lines = lines_of(f"11 2\n\n3 {word} 4\n5 6\n")
    assert lines.counts.tolist() == [2, 0, TEXT, 2]
    assert lines.numbers.tolist() == [11, 2, 5, 6]


@pytest.mark.parametrize(
    "row", ["1.5,2,-3.25", "1,5;2;-3,25", "1,5 2 -3,25", '"1,5","2","-3,25"', "1.5, 2, −3.25"]
)
def test_separators_and_decimal_marks(lines_of, row):
    assert lines_of(f"a, b; c\n{row}\n").numbers.tolist() == [1.5, 2, -3.25]


def test_a_table_denser_than_the_first_estimate(lines_of):
    lines = lines_of("1 2\n\n" * 5000)
    assert (lines.numbers.sum(), lines.counts.size) == (15000, 10000)
