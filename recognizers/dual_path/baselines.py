"""The paper's baselines that are learned by gradients alone. It does not give their internals."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

from recognizers.dual_path.base import Network
from recognizers.dual_path.encoders import SweepEncoder, unit_power
from recognizers.model import Shapes
from recognizers.options import check_count, check_number


def _normalized(inputs: int, outputs: int, taps: int, stride: int = 1) -> list[nn.Module]:
    """Over an image of one row, since only 2-D layers keep the channels last."""
    layer = nn.Conv2d(inputs, outputs, (1, taps), (1, stride), (0, taps // 2), bias=False)
    return [layer, nn.BatchNorm2d(outputs)]


class _BasicBlock(nn.Module):
    """Halves the length where it widens."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = 1 if inputs == outputs else 2
        first, second = _normalized(inputs, outputs, 3, stride), _normalized(outputs, outputs, 3)
        self.body = nn.Sequential(*first, nn.ReLU(inplace=True), *second)
        self.shortcut = nn.Sequential(*_normalized(inputs, outputs, 1, 2) if stride == 2 else ())

    def forward(self, x: Tensor) -> Tensor:
        return self.body(x).add_(self.shortcut(x)).relu_()


class ResNet18(Network):
    """ResNet-18 in one dimension. Its four stages have 1, 2, 4 and 8 times `width` channels."""

    def __init__(self, shapes: Shapes, classes: int, *, width: int = 64) -> None:
        super().__init__(shapes)
        check_count("width", width, 1, 256)
        stem = _normalized(shapes["hrrp"][0], width, 7, 2)
        self.stem = nn.Sequential(*stem, nn.ReLU(), nn.MaxPool2d((1, 3), (1, 2), (0, 1)))
        widths = [width * factor for factor in (1, 1, 1, 2, 2, 4, 4, 8, 8)]
        self.blocks = nn.Sequential(*map(_BasicBlock, widths, widths[1:]))
        self.head = nn.Linear(widths[-1], classes)

    def forward(self, inputs: Mapping[str, Tensor]) -> Tensor:
        return self.head(self.activations(inputs)["blocks"].mean(2))

    def activations(self, inputs: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """The stem's and the last block's output."""
        image = unit_power(inputs["hrrp"]).unsqueeze(2)
        # In bfloat16, oneDNN's gradient of a strided convolution over one cell is garbage.
        image = functional.pad(image, (0, max(0, 32 - image.shape[-1])))
        stem = self.stem(image.to(memory_format=torch.channels_last))
        return {"stem": stem.squeeze(2), "blocks": self.blocks(stem).squeeze(2)}


class AttentionConvGru(Network):
    """The dual path's convolutions and GRU on the profile. Additive attention pools the states."""

    def __init__(
        self, shapes: Shapes, classes: int, *, width: int = 128, dropout: float = 0.3
    ) -> None:
        super().__init__(shapes)
        check_count("width", width, 1, 1024)
        check_number("dropout", dropout, below=1)
        self.encoder = SweepEncoder(shapes["hrrp"][0], width)
        self.score = nn.Sequential(nn.Linear(width, 64), nn.Tanh(), nn.Linear(64, 1, bias=False))
        self.dropout = nn.Dropout(dropout)
        self.head = nn.Linear(width, classes)

    def forward(self, inputs: Mapping[str, Tensor]) -> Tensor:
        states, weights = self._attend(inputs)
        return self.head(self.dropout((weights * states).sum(1)))

    def attention(self, inputs: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """The weight of each state, (batch, 1, states)."""
        return {"pooling": self._attend(inputs)[1].mT}

    def activations(self, inputs: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """The GRU's states."""
        return {"states": self._attend(inputs)[0].mT}

    def _attend(self, inputs: Mapping[str, Tensor]) -> tuple[Tensor, Tensor]:
        states = self.encoder(unit_power(inputs["hrrp"]))
        return states, self.score(states).softmax(1)


class BiLstm(Network):
    """Bidirectional LSTM layers over frames of the RCS sweep, and the mean of their states.

    `frame` is the values in a step, and `width` each direction's features.
    """

    def __init__(
        self,
        shapes: Shapes,
        classes: int,
        *,
        frame: int = 8,
        width: int = 64,
        depth: int = 2,
        dropout: float = 0.3,
    ) -> None:
        super().__init__(shapes)
        check_count("frame", frame, 1, 1024)
        check_count("width", width, 1, 1024)
        check_count("depth", depth, 1, 8)
        check_number("dropout", dropout, below=1)
        self.frame, values = frame, frame * shapes["rcs"][0]
        self.layers = nn.LSTM(values, width, depth, batch_first=True, bidirectional=True)
        self.dropout = nn.Dropout(dropout)
        self.head = nn.Linear(2 * width, classes)

    def forward(self, inputs: Mapping[str, Tensor]) -> Tensor:
        return self.head(self.dropout(self.activations(inputs)["states"].mean(2)))

    def activations(self, inputs: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """The top layer's states, the forward direction's first."""
        sweep = functional.pad(inputs["rcs"], (0, -inputs["rcs"].shape[-1] % self.frame))
        frames = sweep.unflatten(-1, (-1, self.frame)).transpose(1, 2).flatten(2)
        return {"states": self.layers(frames)[0].mT}
