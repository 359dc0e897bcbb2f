"""The three encoders. Each maps (batch, channels, length) to (batch, tokens, width)."""

import math
from collections.abc import Sequence

from torch import Tensor, nn
from torch.nn import functional

from recognizers.dual_path.layers import ConvLstm, Stage, run_gru
from recognizers.dual_path.products import linear


def unit_power(profile: Tensor) -> Tensor:
    """An L2-normalized profile's cells are too small to move a gate."""
    return profile * profile.shape[-1] ** 0.5


class ProfileEncoder(nn.Module):
    """ConvLSTM layers that read a profile frame by frame. Each frame becomes a token."""

    def __init__(
        self,
        channels: int,
        width: int = 128,
        frame: int = 32,
        widths: Sequence[int] = (32, 64),
        pools: Sequence[int] = (2, 4),
        kernel: int = 3,
        peepholes: bool = True,
    ) -> None:
        super().__init__()
        self.frame = frame
        layers = zip((channels, *widths), widths, pools, strict=False)
        self.layers = nn.Sequential(*(ConvLstm(a, b, kernel, p, peepholes) for a, b, p in layers))
        self.projection = nn.Linear(frame // math.prod(pools) * widths[-1], width)

    def forward(self, profile: Tensor) -> Tensor:
        x = functional.pad(unit_power(profile), (0, -profile.shape[-1] % self.frame))
        x = self.layers(x.unflatten(-1, (-1, self.frame)).permute(2, 0, 3, 1))
        return linear(x.flatten(2).transpose(0, 1), self.projection.weight, self.projection.bias)


def stages(channels: int, filters: Sequence[int], kernels: Sequence[int]) -> nn.Sequential:
    """Convolution stages over (batch, positions, channels)."""
    return nn.Sequential(*map(Stage, (channels, *filters), filters, kernels))


class SweepEncoder(nn.Module):
    """Convolution stages, then a GRU along what is left of the sequence."""

    def __init__(
        self,
        channels: int,
        width: int = 128,
        filters: Sequence[int] = (64, 128, 256),
        kernels: Sequence[int] = (3, 5, 3),
    ) -> None:
        super().__init__()
        self.stages = stages(channels, filters, kernels)
        self.gru = nn.GRU(filters[-1], width, batch_first=True)

    def forward(self, sweep: Tensor) -> Tensor:
        return run_gru(self.gru, self.stages(sweep.mT))


class StatisticsEncoder(nn.Module):
    """A GRU that reads one feature at each step."""

    def __init__(self, channels: int, width: int = 128, layers: int = 2) -> None:
        super().__init__()
        self.gru = nn.GRU(channels, width, layers, batch_first=True)

    def forward(self, features: Tensor) -> Tensor:
        return run_gru(self.gru, features.mT)
