"""Taking a network's weights out, and putting them back."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

Tensors = dict[str, Tensor]


def copied(tensors: Mapping[str, Tensor]) -> Tensors:
    """Contiguous copies on the CPU, which share no memory even if the tensors do."""
    return {
        name: tensor.detach().to("cpu", copy=True, memory_format=torch.contiguous_format)
        for name, tensor in tensors.items()
    }


def load_weights(network: nn.Module, weights: Mapping[str, Tensor]) -> None:
    """`load_state_dict`, but a buffer takes the shape and the type that it was saved with."""
    for path, module in network.named_modules():
        for name, own in module._buffers.items():
            saved = weights.get(f"{path}.{name}" if path else name)
            if saved is not None and (own is None or not _alike(own, saved)):
                device = None if own is None else own.device
                module._buffers[name] = torch.empty_like(saved, device=device)
    network.load_state_dict(weights)


def _alike(one: Tensor, other: Tensor) -> bool:
    return (one.shape, one.dtype) == (other.shape, other.dtype)


def prefixed(prefix: str, tensors: Mapping[str, Tensor]) -> Tensors:
    """The tensors, named `prefix`/name."""
    return {f"{prefix}/{name}": tensor for name, tensor in tensors.items()}


def under(prefix: str, tensors: Mapping[str, Tensor]) -> Tensors:
    """What `prefixed` was given."""
    start = f"{prefix}/"
    return {name.removeprefix(start): t for name, t in tensors.items() if name.startswith(start)}
