"""What the classical recognizers share: their one input, and a bounded set of samples."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from recognizers.model import Shapes
from recognizers.options import check_count

Stream = Iterable[tuple[Any, ...]]
"""Batches, each a dict of inputs and then the labels."""

MOST_SAMPLES = 1_000_000
MOST_VALUES = 2**27
"""Of all the samples that are held: 0.5 GB."""

_VALIDATION_SAMPLES = 3000

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Labelled:
    """Flattened inputs `x`, (samples, values), and their class numbers `y`."""

    x: Tensor
    y: Tensor

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: Tensor) -> "Labelled":
        return Labelled(self.x[rows], self.y[rows])


def ranks(labels: Tensor) -> Tensor:
    """How many earlier samples have each sample's class."""
    ordered, order = labels.sort(stable=True)
    found = torch.empty_like(order)
    found[order] = torch.arange(len(labels)) - torch.searchsorted(ordered, ordered)
    return found


def evenly(labels: Tensor, limit: int) -> Tensor:
    """The rows of each class's first samples, `limit` at most. The largest classes give way."""
    return ranks(labels).argsort(stable=True)[:limit].sort().values


def squared_distances(a: Tensor, b: Tensor) -> Tensor:
    """Between each row of `a` and each row of `b`, by one matrix product."""
    products = torch.addmm(b.square().sum(dim=1), a, b.T, alpha=-2)
    return products.add_(a.square().sum(dim=1, keepdim=True)).clamp_(min=0)


class Solved(nn.Module):
    """A network that reads one input and is fitted to at most `samples` training samples."""

    class_limit = MOST_SAMPLES

    def __init__(self, shapes: Shapes, classes: int, samples: int) -> None:
        super().__init__()
        if len(shapes) != 1:
            raise ValueError(f"This model reads one input, not {len(shapes)}.")
        ((self.reads, (self.channels, self.length)),) = shapes.items()
        self.width, self.classes = self.channels * self.length, classes
        self.limit = check_count("samples", samples, classes, MOST_SAMPLES)
        self.seed = int(torch.randint(2**62, (), device="cpu"))

    def solve(self, training: Stream, validation: Stream | None) -> None:
        """Fit to the training samples. Only the validation samples choose among settings."""
        generator = torch.Generator().manual_seed(self.seed)
        room = max(MOST_VALUES // self.width, self.classes)
        known, count = self.collect(training, min(self.limit, room), generator)
        if not count:
            raise ValueError("There are no training samples.")
        known = known[ranks(known.y) < self.class_limit]
        if count > len(known):
            log.warning(
                f"Using {len(known):,} of the {count:,} training samples, drawn evenly from the "
                f"classes: at most {self.limit:,} (the model's option `samples`), {room:,} of "
                f"this length, and {min(self.limit, self.class_limit):,} of one class."
            )
        held, _ = self.collect(validation or (), min(_VALIDATION_SAMPLES, room), generator)
        device = next(self.buffers()).device
        self.cpu()
        with torch.no_grad():
            self.fit(known, held if len(held) else None, generator)
        self.to(device)

    def fit(
        self, training: Labelled, validation: Labelled | None, generator: torch.Generator
    ) -> None:
        """Fill the buffers, on the CPU. The samples come in random order."""
        raise NotImplementedError

    def collect(
        self, batches: Stream, limit: int, generator: torch.Generator
    ) -> tuple[Labelled, int]:
        """A shuffled draw from the batches, and how many samples they hold."""

        def drawn(parts: list[tuple[Tensor, ...]]) -> tuple[Tensor, ...]:
            x, y, lots = (torch.cat(column) for column in zip(*parts, strict=True))
            order = lots.argsort(stable=True)
            rows = order[evenly(y[order], limit)]
            return x[rows], y[rows], lots[rows]

        parts: list[tuple[Tensor, ...]] = [
            (torch.empty(0, self.width), torch.empty(0, dtype=torch.long), torch.empty(0))
        ]
        count = waiting = 0
        for inputs, labels, *_ in batches:
            lots = torch.rand(len(labels), generator=generator)
            parts.append((inputs[self.reads].flatten(1).float(), labels.long(), lots))
            count, waiting = count + len(labels), waiting + len(labels)
            if waiting > limit:
                parts, waiting = [drawn(parts)], 0
        x, y, _ = drawn(parts)
        return Labelled(x, y), count
