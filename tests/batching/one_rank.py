"""One of two processes that train together. Rank 1 reads through a spawned worker."""

import json
import sys
from pathlib import Path

import torch
from torch import distributed
from torch.utils.data import DataLoader

import emdata
from emdata.torch import loader


def main(meeting, rank):
    distributed.init_process_group("gloo", Path(meeting).as_uri(), world_size=2, rank=rank)
    cube = emdata.open("clean")
    batches = loader(cube, "train", "rcs", batch_size=50, augment={"scr": 3}, memory=30_000)
    if rank:
        workers = {"num_workers": 1, "persistent_workers": True, "multiprocessing_context": "spawn"}
        batches = DataLoader(batches, batch_size=None, **workers)
    network = torch.nn.Linear(32, 3)
    parallel, epochs = torch.nn.parallel.DistributedDataParallel(network), [[], []]
    for seen in epochs:
        for inputs, labels in batches:
            torch.nn.functional.cross_entropy(parallel(inputs["rcs"][:, 0]), labels).backward()
            network.weight.data -= 0.01 * network.weight.grad
            seen += inputs["rcs"][:, 0, 0].tolist()
    distributed.destroy_process_group()
    print(json.dumps({"epochs": epochs, "weights": network.weight.tolist()}))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
