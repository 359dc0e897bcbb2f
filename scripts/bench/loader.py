"""Time shuffled batches, from RAM and streamed, against reading each sample from Zarr.

There are two baselines: the stored cube, whose chunks hold hundreds of samples, and Zarr at its
best, with one sample to a chunk. Each way runs in its own process and times whole epochs itself.
What comes before the first epoch (the loader's one pass over the cube) is reported apart.
"""

import argparse
import json
import math
import sys
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import zarr
from harness import measure, random_cube

import emdata

BATCH_SIZE = 256
STREAMING_MEMORY = 256e6
# The samples that each baseline reads in an "epoch".
BASELINES = {"stored cube": 2 * BATCH_SIZE, "chunk per sample": 16 * BATCH_SIZE}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shape", type=int, nargs=4, default=(60, 4, 1573, 601))
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--run", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.run:
        print(json.dumps(run(*options.run, options.epochs)))
        return
    with tempfile.TemporaryDirectory() as store:
        emdata.Store(store).commit(emdata.derive(random_cube(options.shape)))
        print(f"shuffled batches of {BATCH_SIZE}, from {' x '.join(map(str, options.shape))}")
        rates = {}
        for way in (*BASELINES, "from RAM", "streamed"):
            flags = "--epochs", options.epochs, "--run", way, store
            process = measure([sys.executable, __file__, *flags])
            setup_seconds, rates[way] = json.loads(process.output)
            line = f"{way}: {rates[way]:,.0f} samples/s, {process.peak_mb:.0f} MB"
            if way not in BASELINES:
                ratios = (f"{rates[way] / rates[name]:,.0f}x {name}" for name in BASELINES)
                line += f", {setup_seconds:.2f} s of setup; {', '.join(ratios)}"
            print(line)


def run(way: str, store: str, epochs: int) -> tuple[float, float]:
    """The seconds before the first epoch, and the samples a second after that."""
    from emdata.torch import loader

    version, start = emdata.Store(store).resolve(None), time.perf_counter()
    if way in BASELINES:
        profiles = zarr.open_array(version.path, path="hrrp", mode="r")
        if way == "chunk per sample":
            path, chunks = Path(store, "samples.zarr"), (1, 1, 1, profiles.shape[-1])
            profiles = zarr.create_array(path, data=profiles[:1], chunks=chunks, compressors=None)
        batches = sample_by_sample(profiles, BASELINES[way])
    else:
        cube = version.open()
        # A cube smaller than the budget is streamed all the same.
        budget = min(STREAMING_MEMORY, cube["hrrp"].nbytes - 1) if way == "streamed" else math.inf
        batches = loader(cube, batch_size=BATCH_SIZE, memory=budget)
    ready = time.perf_counter()
    samples = sum(len(labels) for _ in range(epochs) for _, labels in batches)
    return ready - start, samples / (time.perf_counter() - ready)


def sample_by_sample(profiles: zarr.Array, samples: int) -> Iterable[Any]:
    """The usual way: a `Dataset` that reads one profile from Zarr, under a `DataLoader`."""
    import torch
    from torch.utils import data

    class Profiles(data.Dataset):
        def __len__(self) -> int:
            return int(np.prod(profiles.shape[:-1]))

        def __getitem__(self, row: int) -> tuple[dict[str, torch.Tensor], int]:
            index = tuple(map(int, np.unravel_index(row, profiles.shape[:-1])))
            profile = torch.tensor(profiles[index])
            return {"hrrp": (profile / profile.norm())[None]}, index[0]

    sampler = data.RandomSampler(Profiles(), num_samples=samples)
    return data.DataLoader(Profiles(), BATCH_SIZE, sampler=sampler)


if __name__ == "__main__":
    main()
