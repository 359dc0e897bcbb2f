"""Convolutions and linear maps of (batch, positions, channels) tensors.

With the channels last, a CPU runs both as oneDNN's 2-D convolutions, without copies. That is up
to twice as fast as the matrix product behind `nn.Linear`.
"""

import torch
from torch import Tensor
from torch.nn import functional

_BLOCK = 32  # The compiled loops take up to this many channels at a time.
_THIN = 16


def working_type(x: Tensor) -> torch.dtype:
    """The type that a product of `x` has."""
    cast = x.is_cpu and x.dtype != torch.float64 and torch.is_autocast_enabled("cpu")
    return torch.get_autocast_dtype("cpu") if cast else x.dtype


def fusable(x: Tensor, width: int) -> bool:
    """Whether the compiled loops serve a layer of this width that reads `x`."""
    served = torch.bfloat16 if torch.is_autocast_enabled("cpu") else torch.float32
    return x.is_cpu and working_type(x) == served and width % _BLOCK == 0


def suits_winograd(x: Tensor, weight: Tensor) -> bool:
    """Whether minimal filtering is the faster. It has neither bfloat16's speed nor threads."""
    outputs, taps, inputs = weight.shape
    alone = torch.get_num_threads() == 1 and working_type(x) == torch.float32
    return alone and taps in (3, 5) and fusable(x, inputs) and fusable(x, outputs)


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
    if bias is None and suits_winograd(x, weight):
        from recognizers.dual_path.fused.winograd import Convolution

        return Convolution.apply(x, weight)
    return _sequence(functional.conv2d(_image(x), _image(weight), bias, padding=(0, taps // 2)))


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """As `functional.linear`."""
    return convolve(x.contiguous(), weight.unsqueeze(1), bias)


def weight_gradient(change: Tensor, x: Tensor, taps: int) -> Tensor:
    """Of `convolve`, from its output's gradient `change`."""
    images = map(_image, (change, x, x.new_empty(change.shape[2], taps, x.shape[2])))
    geometry = [1, 1], [0, taps // 2], [1, 1], False, [0, 0], 1
    found = torch.ops.aten.convolution_backward(*images, None, *geometry, [False, True, False])
    return _sequence(found[1])


class Filter:
    """A convolution for use outside autograd, on many inputs."""

    def __init__(self, weight: Tensor) -> None:
        self.weight = weight.contiguous()
        self.gathered = torch.zeros(weight.shape)

    def __call__(self, x: Tensor) -> Tensor:
        return convolve(x, self.weight)

    def gather(self, change: Tensor, x: Tensor) -> None:
        """Add to the weights' gradient, from that of the output for `x`."""
        self.gathered += weight_gradient(change, x, self.weight.shape[1])

    def gradient(self) -> Tensor:
        """All that was gathered."""
        return self.gathered
