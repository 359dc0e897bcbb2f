"""Running a network over batches."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, Protocol

import torch
from torch import Tensor, nn

Advance = Callable[[float], None]
"""Told how many batches were just done."""


class Batches(Protocol):
    """One epoch for each iteration. A batch starts with a dict of inputs, then the labels."""

    def __len__(self) -> int: ...

    def __iter__(self) -> Iterator[tuple[Any, ...]]: ...


def best_device() -> torch.device:
    """A GPU if there is one, else the CPU."""
    if torch.cuda.is_available():
        return torch.device("cuda")
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


def device_of(network: nn.Module) -> torch.device:
    """Where a network's weights are."""
    return next(network.parameters()).device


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
        logits.append(network(moved(batch[0], device)).cpu())
        labels.append(batch[1])
        advance(1)
    return torch.cat(logits), torch.cat(labels)
