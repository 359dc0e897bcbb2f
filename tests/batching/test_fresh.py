"""Clutter that is drawn anew each epoch, and alignment that travels with a checkpoint."""

import numpy as np
import pytest
import torch

import emdata
from emdata.torch import Dataset, loader
from tests.cubes import random_cube

CLEAN = emdata.split(random_cube(phi=range(0, 360, 3)))


def epoch(batches):
    return torch.cat([inputs["hrrp"] for inputs, _ in batches])


@pytest.mark.parametrize(
    "options", [{}, {"memory": 20_000}, {"stack": True}, {"polarization": "VV"}]
)
def test_each_training_epoch_is_the_next_stored_copy(options):
    fresh = loader(CLEAN, "train", shuffle=False, augment={"scr": 3}, batch_size=32, **options)
    stored = emdata.augment(CLEAN, scr=3, copies=3)
    for copy in range(3):
        expected = loader(stored.isel(draw=[copy]), "train", shuffle=False, **options)
        torch.testing.assert_close(epoch(fresh), epoch(expected), rtol=0, atol=0)


@pytest.mark.parametrize("part", ["validation", "test", "all"])
def test_other_parts_keep_their_first_draw(part):
    batches = loader(CLEAN, part, shuffle=False, augment={"scr": 3})
    first = epoch(batches)
    assert torch.equal(first, epoch(batches))
    assert not torch.equal(first, epoch(loader(CLEAN, part, shuffle=False)))


def test_other_data_is_aligned_as_the_training_data_was():
    trained = Dataset(emdata.derive(CLEAN, align="peak")).preprocessing
    for other in (CLEAN, emdata.derive(CLEAN).drop_dims("frequency")):
        profiles = epoch(loader(other, preprocessing=trained))
        np.testing.assert_array_equal(profiles.argmax(dim=-1), 16)
    plain = Dataset(CLEAN).preprocessing
    profiles = epoch(loader(emdata.derive(CLEAN, align="peak"), preprocessing=plain, shuffle=False))
    assert torch.equal(profiles, epoch(loader(CLEAN, shuffle=False)))
