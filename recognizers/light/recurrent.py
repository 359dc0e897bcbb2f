"""The paper's recurrent baselines: a stack of RNN or LSTM layers over the same windows."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from recognizers.light.windows import Windows, check_size
from recognizers.model import Shapes
from recognizers.options import check_choice, check_count


class Recurrent(nn.Module):
    """Recurrent layers and a linear classifier.

    Parameters
    ----------
    cell
        "tanh" or "lstm".
    depth, width
        The number of layers, and of their states' features.
    window, stride, rescale, pooling
        As for `Transformer`.
    """

    def __init__(
        self,
        shapes: Shapes,
        classes: int,
        *,
        cell: str = "tanh",
        depth: int = 8,
        width: int = 128,
        window: int = 48,
        stride: int = 24,
        rescale: bool = True,
        pooling: str = "last",
    ) -> None:
        super().__init__()
        check_choice("cell", cell, ("tanh", "lstm"))
        check_count("depth", depth, 1, 64)
        check_count("width", width, 1, 2048)
        check_choice("pooling", pooling, ("last", "mean"))
        self.pooling = pooling
        self.windows = Windows(shapes, window, stride, rescale)
        kind, gates = (nn.LSTM, 4) if cell == "lstm" else (nn.RNN, 1)
        check_size(gates * width * (self.windows.features + (2 * depth - 1) * width))
        self.layers = kind(self.windows.features, width, depth)
        self.head = nn.Linear(width, classes)
        with torch.no_grad():
            for weights in self.layers.all_weights:
                (_start_lstm if cell == "lstm" else _start_rnn)(*weights)

    def forward(self, inputs: Mapping[str, Tensor]) -> Tensor:
        states, _ = self.layers(self.windows(inputs))
        return self.head(states[-1] if self.pooling == "last" else states.mean(0))

    def activations(self, inputs: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """The top layer's states, (batch, width, tokens)."""
        return {"states": self.layers(self.windows(inputs))[0].permute(1, 2, 0)}

    def flops(self) -> int:
        """Twice the multiplications in all matrix products, for one sample."""
        step = sum(weight.numel() for weight in self.layers.parameters() if weight.ndim == 2)
        return 2 * (self.windows.tokens * step + self.head.weight.numel())


def _start_rnn(reads: Tensor, recurs: Tensor, *biases: Tensor) -> None:
    """Each layer starts as a leaky sum of its rotated inputs, which neither dies nor is chaotic."""
    nn.init.orthogonal_(reads, 0.6)
    nn.init.eye_(recurs).mul_(0.5)
    for bias in biases:
        bias.zero_()


def _start_lstm(reads: Tensor, recurs: Tensor, *biases: Tensor) -> None:
    """The gates start open, so that the signal survives a deep stack. PyTorch's start loses it."""
    for gate in reads.chunk(4):
        nn.init.orthogonal_(gate)
    for gate in recurs.chunk(4):
        nn.init.orthogonal_(gate, 0.3)
    for bias in biases:
        bias.zero_()
    _, forget, _, output = biases[0].chunk(4)
    forget.fill_(1)
    output.fill_(1)
