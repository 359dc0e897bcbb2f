import pickle

import numpy as np
import pytest
import torch
from torch.utils.data import DataLoader

import emdata
from emdata import EmdataError
from emdata.torch import Dataset, loader
from tests.recognition.ships import FREQUENCY, fleet, sweeps

ALL = ["hrrp", "rcs", "features"]
IN_RAM, STREAMED = 1e9, 20_000


@pytest.fixture(scope="module")
def noisy(tmp_path_factory):
    cube = emdata.split(emdata.augment(fleet(), scr=[0, 10]))
    return emdata.Store(tmp_path_factory.mktemp("store")).commit(cube).open()


def joined(batches, name="hrrp"):
    return torch.cat([batch[0][name] for batch in batches]).numpy()


def order(batches):
    """One number that tells each sample of an epoch from the others."""
    return (joined(batches)[:, 0].astype(float) * np.arange(32)).sum(axis=1).tolist()


def test_batches_hold_the_profiles_and_labels_of_the_cube():
    data = sweeps()
    cube = fleet(data, ship=["a", "b", "c"], label=["type10", "type2", "type10"])
    batches = loader(cube, inputs=ALL, batch_size=100, shuffle=False)
    inputs, labels = next(iter(batches))
    assert {name: (x.dtype, *x.shape) for name, x in inputs.items()} == {
        "hrrp": (torch.float32, 100, 1, 32),
        "rcs": (torch.float32, 100, 1, 32),
        "features": (torch.float32, 100, 1, 16),
    }
    assert labels.dtype == torch.int64
    assert batches.classes == ["type2", "type10"]
    assert [len(labels) for _, labels in batches] == [100] * 4 + [32]
    assert len(batches) == 5
    assert (
        torch.cat([labels for _, labels in batches]).tolist() == [1] * 144 + [0] * 144 + [1] * 144
    )
    profiles = abs(np.fft.fftshift(np.fft.ifft(np.hamming(32) * data), axes=-1)).reshape(-1, 1, 32)
    expected = profiles / np.linalg.norm(profiles, axis=-1, keepdims=True)
    np.testing.assert_allclose(joined(batches), expected, atol=1e-5)


@pytest.mark.parametrize("memory", [IN_RAM, STREAMED])
def test_the_test_part_is_scaled_by_the_training_part_alone(memory):
    data, parts = sweeps(), emdata.split(fleet())["split"].values
    data = np.where((parts == 0)[:, None, :, None], data, 100 * data)
    levels = 20 * np.log10(abs(data))
    train, test = (levels[np.broadcast_to((parts == n)[:, None], data.shape[:3])] for n in (0, 2))
    cube = emdata.split(fleet(data))
    batches = loader(cube, split="test", inputs=ALL, memory=memory)
    expected = (test - train.mean(axis=0)) / train.std(axis=0)
    np.testing.assert_allclose(joined(batches, "rcs")[:, 0], expected, atol=1e-3)
    assert joined(batches, "features")[:, 0, 0].min() > 5
    features = joined(loader(cube, split="train", inputs=ALL, memory=memory), "features")
    np.testing.assert_allclose(features.mean(axis=0), 0, atol=1e-4)
    np.testing.assert_allclose(features.std(axis=0), 1, atol=1e-4)


def test_parts_are_disjoint_and_the_default_is_the_training_part(noisy):
    def looks(**options):
        return set(Dataset(noisy, **options).identities()["look_id"].tolist())

    for code, part in enumerate(["train", "validation", "test"]):
        assert looks(split=part) == set(noisy["look_id"].values[noisy["split"].values == code])
    assert looks() == looks(split="train")
    assert len(looks(split=None)) == 3 * 72


@pytest.mark.parametrize("memory", [IN_RAM, STREAMED, 0])
def test_every_epoch_has_each_sample_once_in_an_order_from_the_seed(noisy, memory):
    def batches(seed):
        return loader(noisy, batch_size=32, seed=seed, memory=memory)

    stored = order(loader(noisy, shuffle=False))
    assert len(set(stored)) == len(stored)
    one = batches(1)
    first, second = order(one), order(one)
    assert sorted(first) == sorted(second) == sorted(stored)
    assert stored != first != second
    assert order(batches(1)) == first != order(batches(2))
    one.set_epoch(1)
    assert order(one) == second


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
@pytest.mark.filterwarnings("ignore:This DataLoader will create")
@pytest.mark.parametrize(
    ("memory", "persistent"), [(IN_RAM, False), (STREAMED, False), (IN_RAM, True)]
)
def test_workers_share_out_the_same_epochs(noisy, memory, persistent):
    alone, shared = (loader(noisy, batch_size=32, memory=memory) for _ in range(2))
    workers = DataLoader(shared, batch_size=None, num_workers=2, persistent_workers=persistent)
    for _ in range(2):
        got, expected = ([order([batch]) for batch in epoch] for epoch in (workers, alone))
        assert sorted(got) == sorted(expected)
        assert len(got) == len(workers)


def test_a_loader_survives_pickling(noisy):
    batches = loader(noisy, memory=STREAMED)
    assert order(pickle.loads(pickle.dumps(batches))) == order(batches)


def test_streamed_batches_mix_the_ships():
    phi = np.arange(360)
    cube = fleet(sweeps(ships=12, angles=360), phi=phi)
    stored = emdata.Store().commit(emdata.derive(cube)).open()
    batches = loader(stored, batch_size=128, memory=stored["hrrp"].nbytes / 8)
    assert batches.samples.held is None
    assert min(len(labels.unique()) for _, labels in batches) >= 11


@pytest.mark.parametrize("stack", [False, True])
def test_streaming_gives_what_ram_gives_across_blocks(monkeypatch, stack):
    monkeypatch.setattr("emdata.cube._BLOCK_BYTES", 13_000)
    lazy = emdata.split(emdata.augment(fleet(), snr=5))
    stored = emdata.Store().commit(lazy).open()
    assert stored["hrrp"].data.numblocks[-2] == 3
    for cube, inputs in ((lazy, ALL), (stored, ["hrrp", "features"])):
        held, read = (
            list(loader(cube, "test", inputs, stack=stack, batch_size=50, memory=memory))
            for memory in (IN_RAM, 0)
        )
        for name in inputs:
            np.testing.assert_array_equal(joined(held, name), joined(read, name))
    profiles = stored["hrrp"].values[0]
    last = Dataset(stored, "all", stack=stack, memory=0)[-1][0]["hrrp"][-1]
    np.testing.assert_allclose(
        last * np.linalg.norm(profiles[-1, -1, -1]), profiles[-1, -1, -1], rtol=1e-5
    )


@pytest.mark.parametrize("memory", [IN_RAM, STREAMED])
def test_identities_name_the_samples_that_pass_the_filters(noisy, memory):
    batches = loader(noisy, polarization="vv", scr=10, identities=True, memory=memory, batch_size=9)
    inputs, labels, who = next(iter(batches))
    assert set(who["polarization"]) == {"VV"}
    assert set(who["scr"]) == {10}
    profiles = noisy["hrrp"].isel(draw=1).sel(polarization="VV").load()
    for i, ship in enumerate(who["ship"]):
        profile = profiles.sel(ship=ship).values[noisy["phi"].values == who["phi"][i]]
        np.testing.assert_allclose(inputs["hrrp"][i], profile / np.linalg.norm(profile), atol=1e-6)
        assert batches.classes[labels[i]] == ship


def test_the_dataset_serves_a_plain_dataloader(noisy):
    dataset = Dataset(noisy, "validation", ALL, stack=True)
    inputs, labels = next(iter(DataLoader(dataset, batch_size=7)))
    expected, expected_labels = next(
        iter(loader(noisy, "validation", ALL, stack=True, batch_size=7))
    )
    assert inputs["features"].shape == (7, 2, 16)
    assert torch.equal(labels, expected_labels)
    assert all(torch.equal(inputs[name], expected[name]) for name in ALL)


def test_editing_a_batch_leaves_the_data_alone(noisy):
    batches = loader(noisy, shuffle=False)
    before = order(batches)
    for inputs, _ in batches:
        inputs["hrrp"].zero_()
    assert order(batches) == before


def test_drop_last_and_empty_parts():
    cube = emdata.split(fleet(), validation=0)
    for memory in (IN_RAM, STREAMED):
        batches = loader(cube, "all", batch_size=100, drop_last=True, memory=memory)
        assert [len(labels) for _, labels in batches] == [100] * len(batches) == [100] * 4
    empty = loader(cube, "validation", ALL)
    assert (len(empty), list(empty)) == (0, [])


def test_profiles_follow_an_edit_to_the_sweeps():
    cube = emdata.derive(fleet())
    cube["scattering"] = cube["scattering"].conj()
    assert order(loader(cube)) == pytest.approx(order(loader(fleet(sweeps().conj()))))


def test_other_data_is_prepared_like_the_training_data():
    cube = emdata.split(emdata.derive(fleet(), window="hann", cells=40))
    own = Dataset(cube, "test", ALL)
    plain = emdata.split(fleet()).isel(ship=[0])
    other = Dataset(plain, "test", preprocessing=own.preprocessing)
    assert all(torch.equal(other[0][0][name], own[0][0][name]) for name in ALL)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"split": "training"}, "train, validation, test"),
        ({"inputs": ["phase"]}, "hrrp, rcs, features"),
        ({"inputs": []}, "hrrp, rcs, features"),
        ({"polarization": "HV"}, "It has HH, VV"),
        ({"scr": 5}, "It has 0, 10 dB"),
        ({"snr": 5}, "augment --snr"),
        ({"batch_size": 0}, "whole number"),
        ({"seed": -1}, "whole number"),
        ({"memory": "2GB"}, "number of bytes"),
    ],
)
def test_bad_options_are_refused(noisy, options, message):
    with pytest.raises(EmdataError, match=message):
        loader(noisy, **options)


def test_what_a_cube_cannot_give_is_refused():
    with pytest.raises(EmdataError, match="Split it first"):
        loader(fleet(), split="test")
    with pytest.raises(EmdataError, match="cannot be stacked"):
        loader(emdata.split(fleet(), by="random"), stack=True)
    with pytest.raises(EmdataError, match="needs frequency sweeps"):
        loader(emdata.from_arrays(hrrp=abs(sweeps()), polarization=["HH", "VV"]), inputs="rcs")
    with pytest.raises(EmdataError, match="need phase"):
        loader(emdata.from_arrays(rcs=np.ones(32), frequency=FREQUENCY, polarization="HH"))
    cube = emdata.split(fleet())
    with pytest.raises(EmdataError, match="needs a usable training sample"):
        loader(cube.isel(angle=cube["split"].values[0] == 2), "test", "rcs")


def test_the_module_is_reached_from_the_package():
    assert emdata.__getattr__("torch").loader is loader
