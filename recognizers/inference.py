"""Running a network over batches."""

from collections.abc import Callable, Iterator, Mapping
from itertools import chain
from typing import Any, Protocol, Self

import torch
from torch import Tensor, nn

Advance = Callable[[float], None]
"""Told how many batches were just done."""


class Batches(Protocol):
    """One epoch for each iteration. A batch starts with a dict of inputs, then the labels."""

    def __len__(self) -> int: ...

    def __iter__(self) -> Iterator[tuple[Any, ...]]: ...


class WithAngles:
    """Batches as (inputs, labels, angles). Those that come without angles get NaN."""

    def __init__(self, batches: Batches) -> None:
        self._batches = batches

    def __len__(self) -> int:
        return len(self._batches)

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        for inputs, labels, *more in self._batches:
            known = more and isinstance(more[0], Tensor)
            yield inputs, labels, more[0] if known else torch.full((len(labels), 2), torch.nan)

    def at(self, epoch: int) -> Self:
        """Give the next iteration the order of this epoch, if the order changes at all."""
        if hasattr(self._batches, "set_epoch"):
            self._batches.set_epoch(epoch)
        return self


def best_device() -> torch.device:
    """A CUDA GPU if there is one, else the CPU. Apple's GPUs lack some of the operations."""
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def device_of(network: nn.Module) -> torch.device:
    """Where a network's weights or buffers are, or the CPU if it has none."""
    return next(chain(network.parameters(), network.buffers(), [torch.empty(0)])).device


def moved(inputs: Mapping[str, Tensor], device: torch.device) -> dict[str, Tensor]:
    """`inputs` on `device`."""
    return {name: tensor.to(device) for name, tensor in inputs.items()}


@torch.no_grad()
def infer(
    network: nn.Module, batches: Batches, advance: Advance = lambda _: None
) -> tuple[Tensor, Tensor]:
    """The (samples, classes) logits and the labels of one epoch, in its order, on the CPU."""
    network.eval()
    device = device_of(network)
    logits, labels = [], []
    for batch in batches:
        logits.append(network(moved(batch[0], device)).float().cpu())
        labels.append(batch[1])
        advance(1)
    return torch.cat(logits), torch.cat(labels)
