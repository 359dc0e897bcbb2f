import numpy as np
import pytest

import emdata
from emdata.torch import Dataset
from tests.recognition.ships import FREQUENCY, PHI, fleet, sweeps

FLOOR = 1e-10  # −200 dBsm


@pytest.mark.parametrize("inputs", ["hrrp", "rcs", "features"])
@pytest.mark.parametrize("augmented", [False, True])
def test_missing_and_silent_samples_are_left_out_and_counted(inputs, augmented, caplog):
    data = sweeps(channels=4)
    data[0, 1] = 0
    data[1, 1] = FLOOR
    data[2, 2] *= 1e-8
    data[0, 0, 5, 3] = data[1, 3, 7] = np.nan
    data[2, :, 9] = np.nan  # no such look, so not a sample at all
    cube = emdata.augment(fleet(data), scr=10) if augmented else fleet(data)
    dataset = Dataset(cube, inputs=inputs)
    assert dataset.left_out == {"missing": 2, "no_signal": 72 + 72 + 71}
    assert len(dataset) == 3 * 4 * 72 - 4 - 217
    assert "2 missing, 215 with no signal" in caplog.text
    assert all(sample[inputs].isfinite().all() for sample, _ in dataset)


def test_a_floor_is_found_with_no_other_channel_to_compare_with():
    data = sweeps(channels=1)
    data[0] = FLOOR * np.exp(1j * np.angle(data[0]))
    assert Dataset(fleet(data)).left_out["no_signal"] == 72
    levels = emdata.from_arrays(
        rcs=20 * np.log10(abs(data)), frequency=FREQUENCY, phi=PHI, polarization="HV"
    )
    assert Dataset(levels, inputs="rcs").left_out["no_signal"] == 72


@pytest.mark.parametrize("amplitude", [1e-20, 1e-12, 1e-10, 1e15])
def test_weak_or_strong_data_is_kept(amplitude):
    data = sweeps(channels=4)
    data[:, 1:3] *= 1e-4
    data[0] *= 1e-7
    dataset = Dataset(fleet(data * amplitude), inputs=["hrrp", "features"])
    assert len(dataset) == 3 * 4 * 72
    np.testing.assert_allclose(
        dataset[80][0]["hrrp"], Dataset(fleet(data))[80][0]["hrrp"], atol=1e-5
    )


@pytest.mark.parametrize("memory", [0, 1e9])
def test_a_stack_keeps_its_silent_channels_as_zeros(memory):
    data = sweeps(channels=4)
    data[0, 1] = FLOOR
    data[1, 2, 0] = np.nan
    dataset = Dataset(fleet(data), inputs=["hrrp", "rcs"], stack=True, memory=memory)
    assert dataset.left_out == {"missing": 1, "no_signal": 0}
    for values in dataset[0][0].values():
        assert values.any(dim=1).tolist() == [True, False, True, True]
    assert dataset.preprocessing.statistics["rcs"].mean[1].min() > -50
