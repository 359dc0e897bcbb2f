"""The k nearest training samples, by Euclidean distance."""

from collections.abc import Mapping

import torch
from torch import Tensor

from recognizers.classical.samples import Labelled, Solved, squared_distances
from recognizers.model import Shapes
from recognizers.options import check_count

_BLOCK = 8192
_SHARPNESS = 10.0
"""Brings the scores near calibration. It changes no prediction."""


class NearestNeighbour(Solved):
    """A vote of the `k` nearest training samples. Of tied classes, the nearest wins.

    A class scores its votes beyond the first, plus its closeness: the distance to the nearest
    sample of all, over the distance to its own nearest.
    """

    known: Tensor
    labels: Tensor
    centre: Tensor

    def __init__(self, shapes: Shapes, classes: int, *, k: int = 1, samples: int = 100_000) -> None:
        super().__init__(shapes, classes, samples)
        self.k = check_count("k", k, 1, 1000)
        self.register_buffer("known", torch.empty(0, self.width))
        self.register_buffer("labels", torch.empty(0, dtype=torch.long))
        self.register_buffer("centre", torch.zeros(self.width))

    def fit(
        self, training: Labelled, validation: Labelled | None, generator: torch.Generator
    ) -> None:
        if self.k > len(training):
            raise ValueError(f"k is {self.k}, and there are only {len(training)} training samples.")
        # Distances from products lose fewer digits near the origin.
        self.centre = training.x.mean(dim=0)
        self.known, self.labels = training.x - self.centre, training.y

    def forward(self, inputs: Mapping[str, Tensor]) -> Tensor:
        x = inputs[self.reads].flatten(1) - self.centre
        nearest = x.new_full((len(x), self.classes), torch.finfo(x.dtype).max)
        best, voters = x.new_empty(len(x), 0), self.labels.new_empty(len(x), 0)
        for known, own in zip(self.known.split(_BLOCK), self.labels.split(_BLOCK), strict=True):
            squares, labels = squared_distances(x, known), own.expand(len(x), -1)
            nearest.scatter_reduce_(1, labels, squares, "amin")
            squares, at = squares.topk(min(self.k, len(own)), largest=False)
            best, voters = torch.cat([best, squares], 1), torch.cat([voters, own[at]], 1)
            best, at = best.topk(min(self.k, best.shape[1]), largest=False)
            voters = voters.gather(1, at)
        distance = nearest.clamp(min=torch.finfo(x.dtype).tiny).sqrt()
        closeness = distance.amin(dim=1, keepdim=True) / distance
        votes = x.new_zeros(nearest.shape).scatter_add_(1, voters, torch.ones_like(best))
        # Closeness counts for less than a vote, so that it only breaks ties.
        return _SHARPNESS * ((votes - 1).clamp(min=0) + 0.99 * closeness)

    def flops(self) -> int:
        """For one sample, once fitted."""
        return 2 * self.known.numel()
