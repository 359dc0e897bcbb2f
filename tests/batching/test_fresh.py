"""Clutter that is drawn anew each epoch, and alignment that travels with a checkpoint."""

import numpy as np
import pytest
import torch
from torch.utils.data import DataLoader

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


def test_epochs_advance_under_workers_whatever_the_global_seed():
    batches, orders = loader(CLEAN, batch_size=64), []
    for workers in (1, 1, 0):
        torch.manual_seed(0)
        orders.append(epoch(DataLoader(batches, batch_size=None, num_workers=workers)))
    alone = loader(CLEAN, batch_size=64)
    assert all(torch.equal(order, epoch(alone)) for order in orders)


def test_a_thinned_split_is_evaluated_on_its_fixed_test_part(tmp_path):
    cube = emdata.split(CLEAN, "look", test=0.1, validation=0, train=0.2)
    run = emdata.train(cube, epochs=1, out=tmp_path / "run")
    assert emdata.evaluate(run.path, cube).scores.samples == run.test.scores.samples == 72
