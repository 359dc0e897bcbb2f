import numpy as np
import pytest
from scipy import stats

from emdata.signal.elementary import log, unit_phasor
from emdata.signal.philox import philox
from emdata.signal.texture import Clutter, texture


@pytest.mark.parametrize(
    ("counter_and_key", "expected"),
    [
        ([0] * 6, (0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8)),
        ([0xFFFFFFFF] * 6, (0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD)),
        (
            [0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344, 0xA4093822, 0x299F31D0],
            (0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1),
        ),
    ],
)
def test_philox_gives_its_authors_known_answers(counter_and_key, expected):
    assert philox(*map(np.uint32, counter_and_key)) == expected


def test_elementary_functions_are_good_to_single_precision():
    x = np.geomspace(1e-37, 1e37, 999).astype("f4")
    np.testing.assert_allclose([log(value) for value in x], np.log(x.astype(float)), rtol=3e-7)
    words = np.linspace(0, 2**32 - 1, 999).astype("u4")
    phasors = [complex(*unit_phasor(word)) for word in words]
    np.testing.assert_allclose(phasors, np.exp(2j * np.pi * (words / 2**32)), atol=1e-6)


@pytest.mark.parametrize("shape", [0.5, 2, 50])
def test_the_texture_table_follows_the_gamma_law_far_into_both_tails(shape):
    tail = np.geomspace(1, 2**31, 300).astype("u4") - 1
    words = np.concatenate([tail, 2**32 - 1 - tail])
    table = Clutter.of("k", shape, 8).quantiles
    expected = stats.gamma.ppf((words + 0.5) / 2**32, shape, scale=1 / shape)
    np.testing.assert_allclose([texture(word, table) for word in words], expected, rtol=1e-4)
