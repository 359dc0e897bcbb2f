"""Overlapping classes, and classical recognizers fitted to them."""

import numpy as np
import torch

from recognizers.classical import MODELS


def blobs(count, seed, classes=4, shape=(1, 24), spread=1.0):
    centres = np.random.default_rng(0).normal(size=(classes, *shape)) * 0.5
    y = np.arange(count) % classes
    x = centres[y] + spread * np.random.default_rng(seed).normal(size=(count, *shape))
    return x.astype(np.float32), y


def flat(x):
    return x.reshape(len(x), -1)


def batches(x, y):
    parts = zip(torch.tensor(x).split(32), torch.tensor(y).split(32), strict=True)
    return [({"hrrp": x}, y, torch.full((len(y), 2), torch.nan)) for x, y in parts]


def fitted(name, training, validation=None, classes=4, seed=0, **options):
    network = MODELS[name].build({"hrrp": training[0].shape[1:]}, classes, seed, **options)
    network.solve(batches(*training), validation and batches(*validation))
    return network.eval()


def logits(network, x):
    return network({"hrrp": torch.tensor(x)}).numpy()


def predicted(network, x):
    return logits(network, x).argmax(axis=1)
