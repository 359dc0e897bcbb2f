"""Convolutions and linear maps of (batch, positions, channels) tensors.

With the channels last, a CPU runs both as oneDNN's 2-D convolutions, without copies. That is up
to twice as fast as the matrix product behind `nn.Linear`.
"""

import torch
from torch import Tensor
from torch.nn import functional

LANES = 32
"""The compiled loops take this many channels at a time."""

_THIN = 16


def working_type(x: Tensor) -> torch.dtype:
    """The type that a product of `x` has."""
    cast = x.is_cpu and x.dtype != torch.float64 and torch.is_autocast_enabled("cpu")
    return torch.get_autocast_dtype("cpu") if cast else x.dtype


def fusable(x: Tensor, width: int) -> bool:
    """Whether the compiled loops serve a layer of this width that reads `x`."""
    return x.is_cpu and working_type(x) in (torch.float32, torch.bfloat16) and width % LANES == 0


def _image(x: Tensor) -> Tensor:
    return x.unsqueeze(1).permute(0, 3, 1, 2)


def _sequence(image: Tensor) -> Tensor:
    return image.squeeze(2).mT.contiguous()


def convolve(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """Keeps the length, by zeros. `weight` is (outputs, taps, inputs), and the taps are odd."""
    _, taps, inputs = weight.shape
    if inputs < _THIN:
        windows = functional.pad(x, (0, 0, taps // 2, taps // 2)).unfold(1, taps, 1)
        return functional.linear(windows.mT.flatten(2).contiguous(), weight.flatten(1), bias)
    return _sequence(functional.conv2d(_image(x), _image(weight), bias, padding=(0, taps // 2)))


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """As `functional.linear`."""
    return convolve(x.contiguous(), weight.unsqueeze(1), bias)


def _backward(change: Tensor, x: Tensor, weight: Tensor, wanted: list[bool]) -> list[Tensor]:
    images = map(_image, (change, x, weight))
    geometry = [1, 1], [0, weight.shape[1] // 2], [1, 1], False, [0, 0], 1
    return torch.ops.aten.convolution_backward(*images, [len(weight)], *geometry, wanted)


def input_gradient(change: Tensor, weight: Tensor) -> Tensor:
    """Of `convolve`, from its output's gradient `change`."""
    x = change.new_empty(*change.shape[:2], weight.shape[2])
    return _sequence(_backward(change, x, weight, [True, False, False])[0])


def weight_gradient(change: Tensor, x: Tensor, taps: int) -> Tensor:
    """Of `convolve`, from its output's gradient `change`."""
    weight = x.new_empty(change.shape[2], taps, x.shape[2])
    return _sequence(_backward(change, x, weight, [False, True, False])[1])
