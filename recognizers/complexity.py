"""What a network costs."""

import torch
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from recognizers.inference import device_of
from recognizers.model import Shapes


def parameter_count(network: nn.Module) -> int:
    """The numbers that are learned by gradients."""
    return sum(weights.numel() for weights in network.parameters())


def flops(network: nn.Module, shapes: Shapes) -> int:
    """Twice the multiplications in the matrix products and convolutions for one sample.

    That is the network's own `flops()` if it has one.
    """
    if (own := getattr(network, "flops", None)) is not None:
        return int(own())
    device, training = device_of(network), network.training
    fast_path, onednn = torch.backends.mha.get_fastpath_enabled(), torch.backends.mkldnn.enabled
    try:
        # The counter cannot see into the fused kernels for recurrent layers and attention.
        torch.backends.mha.set_fastpath_enabled(False)
        torch.backends.mkldnn.enabled = False  # type: ignore[assignment]
        network.cpu().eval()
        with (
            torch.random.fork_rng(devices=[]),
            torch.no_grad(),
            sdpa_kernel(SDPBackend.MATH),
            FlopCounterMode(display=False) as counter,
        ):
            network({name: torch.rand(1, *shape) for name, shape in shapes.items()})
    finally:
        torch.backends.mha.set_fastpath_enabled(fast_path)
        torch.backends.mkldnn.enabled = onednn
        network.to(device).train(training)
    return int(counter.get_total_flops())
