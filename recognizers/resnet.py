"""A small 1-D residual network for range profiles of any length."""

from collections.abc import Mapping
from itertools import pairwise

import torch
from torch import Tensor, nn

from recognizers.model import Model, Settings, Shapes

WIDTHS = (16, 16, 32, 64, 64)


def convolution(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Sequential:
    """A convolution along (batch, channels, 1, length), and its batch normalization."""
    # A profile is treated as an image of one row, because only 2-D layers have the
    # channels-last layout that is fastest on a CPU.
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, (1, kernel), (1, stride), (0, kernel // 2), bias=False),
        nn.BatchNorm2d(outputs),
    )


class _Block(nn.Module):
    """Two convolutions of kernel 5 and a shortcut. Halves the length."""

    def __init__(self, inputs: int, outputs: int, cells: float) -> None:
        super().__init__()
        # In bfloat16, oneDNN gets the gradient of a stride over one cell wrong.
        stride = 2 if cells > 1 else 1
        self.first = convolution(inputs, outputs, 5, stride)
        self.second = convolution(outputs, outputs, 5)
        self.shortcut = convolution(inputs, outputs, 1, stride)

    def forward(self, x: Tensor) -> Tensor:
        return self.second(self.first(x).relu_()).add_(self.shortcut(x)).relu_()


class ResNet(nn.Module):
    """A kernel-7 stem, four residual blocks and average pooling: 91 K parameters.

    Takes `{"hrrp": (batch, channels, length)}`, L2-normalized, and gives (batch, classes) logits.
    It reads standardized RCS sweeps instead, if `shapes` names those.
    """

    def __init__(self, shapes: Shapes, classes: int) -> None:
        super().__init__()
        ((self.reads, (channels, length)),) = shapes.items()
        self.stem = convolution(channels, WIDTHS[0], 7)
        self.blocks = nn.Sequential(
            *(_Block(*widths, length / 2**n) for n, widths in enumerate(pairwise(WIDTHS)))
        )
        self.head = nn.Linear(WIDTHS[-1], classes)

    def forward(self, inputs: Mapping[str, Tensor]) -> Tensor:
        return self.head(self.blocks(self._stem(inputs)).mean(dim=(2, 3)))

    def activations(self, inputs: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """Each block's output, (batch, channels, positions)."""
        x, features = self._stem(inputs), {}
        for number, block in enumerate(self.blocks, 1):
            x = block(x)
            features[f"block {number}"] = x.squeeze(2)
        return features

    def _stem(self, inputs: Mapping[str, Tensor]) -> Tensor:
        profile = inputs[self.reads]
        unit_power = profile * profile.shape[-1] ** 0.5 if self.reads == "hrrp" else profile
        x = self.stem(unit_power.unsqueeze(2)).relu_()
        return x.contiguous(memory_format=torch.channels_last)


_SETTINGS = Settings(weight_decay=0.05, warm_up=0.15, label_smoothing=0.05, mixed_precision=True)

MODELS = {
    "resnet": Model("A small residual network", ("hrrp",), ResNet, _SETTINGS),
    "resnet-rcs": Model("The same network, on the RCS sweep", ("rcs",), ResNet, _SETTINGS),
}
