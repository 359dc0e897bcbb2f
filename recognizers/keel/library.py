"""Matching against the training profiles, where validation shows that it helps."""

from collections.abc import Callable, Mapping

import torch
from torch import Tensor, nn

from recognizers.classical.neighbours import NearestNeighbour
from recognizers.classical.samples import Stream
from recognizers.keel.weighing import best_weight
from recognizers.model import Shapes

_WEIGHTS = 0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0
_SIGNIFICANCE = 3.0
_MOST_VALUES = 2**24

Scores = Callable[[Mapping[str, Tensor]], Tensor]


class Library(nn.Module):
    """Adds the nearest training profiles' scores to a network's. Empty unless that pays."""

    weight: Tensor

    def __init__(self, shapes: Shapes, classes: int) -> None:
        super().__init__()
        ((channels, length),) = shapes.values()
        room = min(max(_MOST_VALUES // (channels * length), classes), 100_000)
        self.neighbours = NearestNeighbour(shapes, classes, samples=room)
        self.register_buffer("weight", torch.tensor(0.0))

    def choose(self, network: Scores, training: Stream, validation: Stream) -> None:
        """Keep the training profiles if they mend clearly more mistakes than they cause."""
        neighbours = self.neighbours
        known, _ = neighbours.collect(training, neighbours.limit, torch.Generator())
        neighbours.fit(known, None, torch.Generator())
        scored = [
            (network(inputs), neighbours(inputs), labels) for inputs, labels, *_ in validation
        ]
        own, matched, labels = (torch.cat(column) for column in zip(*scored, strict=True))
        self.weight.fill_(best_weight(own, matched, labels, _WEIGHTS, _SIGNIFICANCE))
        if not self.weight:
            neighbours.known, neighbours.labels = known.x[:0].clone(), known.y[:0].clone()
            neighbours.centre.zero_()

    def forward(self, logits: Tensor, inputs: Mapping[str, Tensor]) -> Tensor:
        if not len(self.neighbours.known):
            return logits
        return logits + self.weight * self.neighbours(inputs)
