"""The recognizers, by name."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import torch
from torch import nn

from recognizers.resnet import ResNet

Shapes = Mapping[str, tuple[int, int]]
"""Each input's (channels, length)."""


@dataclass(frozen=True)
class Model:
    """The inputs that a network reads, and how to make one for their shapes and a class count.

    A network maps a dict of (batch, channels, length) tensors to (batch, classes) logits.
    """

    inputs: tuple[str, ...]
    make: Callable[[Shapes, int], nn.Module]

    def build(self, shapes: Shapes, classes: int, seed: int = 0) -> nn.Module:
        """A network with weights drawn from `seed`. PyTorch's own generator is left as it was."""
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            return self.make(shapes, classes)


MODELS = {
    "resnet": Model(("hrrp",), lambda shapes, classes: ResNet(shapes["hrrp"][0], classes)),
    "resnet-rcs": Model(("rcs",), lambda shapes, classes: ResNet(shapes["rcs"][0], classes, "rcs")),
}
DEFAULT_MODEL = "resnet"
