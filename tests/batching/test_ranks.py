"""Epochs that are shared among the ranks of distributed training."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from torch.utils.data import DataLoader

import emdata
from emdata import EmdataError
from emdata.batching.inputs import Reader
from emdata.batching.ranks import Share
from emdata.torch import loader
from tests.cubes import random_cube

CLEAN = emdata.split(random_cube(phi=range(0, 360, 4)))


def rows(batches):
    return [row.numpy().tobytes() for inputs, _ in batches for row in inputs["rcs"]]


@pytest.mark.parametrize("world_size", [2, 3, 8])
@pytest.mark.parametrize("batch_size", [2, 3, 16])
def test_any_count_is_cut_into_as_many_batches_on_each_rank(world_size, batch_size):
    shares = [Share(rank, world_size) for rank in range(world_size)]
    for samples in range(world_size, 300):
        sizes = np.array([np.diff(share.edges(samples, batch_size, False)) for share in shares])
        assert sizes.sum() == samples
        assert 1 <= sizes.min() <= sizes.max() <= batch_size
        assert np.ptp(sizes, axis=0).max() <= 1
        full = np.array([np.diff(share.edges(samples, batch_size, True)) for share in shares])
        assert (full == batch_size).all()
        assert samples - full.sum() == samples % (world_size * batch_size)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"memory": 20_000},
        {"split": "test"},
        {"augment": {"scr": 3}},
        {"augment": {"scr": 3}, "memory": 20_000},
    ],
)
def test_the_ranks_together_get_what_one_process_gets(options):
    options = {"inputs": "rcs", "batch_size": 17, **options}
    alone = loader(CLEAN, **options)
    ranks = [loader(CLEAN, rank=rank, world_size=3, **options) for rank in range(3)]
    firsts = []
    for _ in range(2):
        epochs, expected = [list(rank) for rank in ranks], rows(alone)
        assert {len(epoch) for epoch in epochs} == {len(rank) for rank in ranks} == {len(ranks[0])}
        assert sorted(row for epoch in epochs for row in rows(epoch)) == sorted(expected)
        firsts.append(set(rows(epochs[0])))
    assert (firsts[0] == firsts[1]) == ("split" in options)


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
@pytest.mark.filterwarnings("ignore:This DataLoader will create")
@pytest.mark.parametrize("persistent", [False, True])
def test_workers_share_out_a_ranks_fresh_draws(persistent):
    options = {"inputs": "rcs", "batch_size": 17, "augment": {"scr": 3}, "rank": 1, "world_size": 2}
    alone, shared = loader(CLEAN, **options), loader(CLEAN, **options)
    workers = DataLoader(shared, batch_size=None, num_workers=2, persistent_workers=persistent)
    for _ in range(2):
        assert rows(workers) == rows(alone)


def test_a_streaming_rank_reads_its_share_of_every_ship(monkeypatch):
    stored = emdata.Store().commit(random_cube(phi=range(360))).open()
    batches = loader(stored, inputs="rcs", batch_size=32, memory=100_000, rank=1, world_size=4)
    spans, read = [], Reader.read

    def counting(reader, piece):
        spans.append((np.ptp(piece.angles) + 1) * (np.ptp(piece.channels) + 1))
        return read(reader, piece)

    monkeypatch.setattr(Reader, "read", counting)
    assert min(len(labels.unique()) for _, labels in batches) == 3
    # A read also covers what lies between two of its pieces in one chunk.
    assert 1 / 4 <= sum(spans) / (3 * 2 * 360) < 1 / 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rank": 1}, "Give both"),
        ({"world_size": 2}, "Give both"),
        ({"rank": 2, "world_size": 2}, "from 0 to 1"),
        ({"rank": 0, "world_size": 541}, "fewer ranks"),
        ({"rank": 0, "world_size": 7, "batch_size": 1}, "2 or more"),
    ],
)
def test_shares_that_cannot_be_even_are_refused(options, message):
    with pytest.raises(EmdataError, match=message):
        loader(CLEAN, "all", "rcs", **options)


def test_only_the_public_loader_follows_a_group(monkeypatch, tmp_path):
    early = loader(CLEAN, "all", "rcs", batch_size=10)
    for name, answer in {"is_initialized": True, "get_rank": 1, "get_world_size": 2}.items():
        monkeypatch.setattr(torch.distributed, name, lambda answer=answer: answer)
    assert len(loader(CLEAN, "all", "rcs", batch_size=10)) == 27
    assert len(loader(CLEAN, "all", "rcs", batch_size=10, world_size=1)) == 54
    with pytest.raises(EmdataError, match="before the process group"):
        iter(early)
    run = emdata.train(CLEAN, model="nearest-neighbour", out=tmp_path / "run")
    assert emdata.evaluate(run.path, CLEAN, part="all").scores.samples == 540
    assert run.test.scores.samples == 2 * (CLEAN["split"] == 2).sum()


def test_two_real_ranks_train_in_step_with_spawned_workers(tmp_path):
    emdata.Store().commit(CLEAN, name="clean")
    loopback = {"linux": "lo", "darwin": "lo0"}.get(sys.platform, "Loopback Pseudo-Interface 1")
    environment = os.environ | {"GLOO_SOCKET_IFNAME": loopback}
    command = [sys.executable, "-m", "tests.batching.one_rank", str(tmp_path / "meeting")]
    ranks = [
        subprocess.Popen([*command, str(rank)], stdout=subprocess.PIPE, env=environment)
        for rank in range(2)
    ]
    try:
        first, second = (json.loads(rank.communicate(timeout=300)[0]) for rank in ranks)
    finally:
        for rank in ranks:
            rank.kill()
            rank.wait()
    alone = loader(CLEAN, "train", "rcs", augment={"scr": 3})
    for one, other in zip(first["epochs"], second["epochs"], strict=True):
        expected = torch.cat([inputs["rcs"][:, 0, 0] for inputs, _ in alone]).tolist()
        assert sorted(one + other) == sorted(expected)
    assert first["weights"] == second["weights"]
