"""What the compiled loops share."""

from typing import Any

import torch

from recognizers.arithmetic import Array, exp
from recognizers.jit import kernel


def arrays(*tensors: torch.Tensor) -> tuple[Array, ...]:
    """The tensors' memory, or a copy where it is not contiguous. bfloat16 comes as its bits."""
    plain = (tensor.detach().contiguous() for tensor in tensors)
    return tuple((x.view(torch.uint16) if x.dtype == torch.bfloat16 else x).numpy() for x in plain)


def adjoint(weight: torch.Tensor) -> torch.Tensor:
    """The weights that take a convolution's output's gradient to the input's."""
    return weight.flip(1).transpose(0, 2).contiguous()


@kernel(forceinline=True)
def sigmoid(x: Any) -> Any:
    return 1 / (1 + exp(0 - x))


@kernel(forceinline=True)
def tanh(x: Any) -> Any:
    return 1 - 2 / (1 + exp(x + x))
