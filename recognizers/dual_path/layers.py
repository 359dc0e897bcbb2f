"""The encoders' layers, with the channels last.

Each has a form in PyTorch's own operations, for any device and type, and one in `fused`.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from recognizers.dual_path.products import convolve, fusable, linear, working_type


class ConvLstm(nn.Module):
    """Maps (frames, batch, cells, inputs) to the hidden states, max-pooled along the cells.

    The gates are in the order input, forget, candidate, output. A peephole has one weight for
    each channel.
    """

    def __init__(self, inputs: int, width: int, kernel: int, pool: int, peepholes: bool) -> None:
        super().__init__()
        self.width, self.pool = width, pool
        self.gates = nn.Conv1d(inputs + width, 4 * width, kernel)
        self.peepholes = nn.Parameter(torch.zeros(3, width)) if peepholes else None
        # A ship lies mid-window, and must be remembered through the empty frames behind it.
        self.get_parameter("gates.bias").detach()[width : 2 * width] += 2

    def forward(self, frames: Tensor) -> Tensor:
        weight, bias = self.gates.weight.mT.contiguous(), self.gates.bias
        peepholes = weight.new_zeros(3, self.width) if self.peepholes is None else self.peepholes
        if fusable(frames, self.width):
            from recognizers.dual_path.fused.convlstm import PooledConvLstm

            kind = working_type(frames)
            return PooledConvLstm.apply(
                frames.to(kind),
                weight.to(kind),
                bias,
                peepholes,
                self.pool,
                torch.is_grad_enabled(),
            )
        h = c = frames.new_zeros(*frames.shape[1:3], self.width)
        states = []
        for x in frames:
            i, f, g, o = convolve(torch.cat([x, h], -1), weight, bias).chunk(4, -1)
            i, f = i.addcmul(peepholes[0], c).sigmoid(), f.addcmul(peepholes[1], c).sigmoid()
            c = f * c + i * g.tanh()
            h = o.addcmul(peepholes[2], c).sigmoid() * c.tanh()
            states.append(h)
        return torch.stack(states).unflatten(2, (-1, self.pool)).max(3).values


class Stage(nn.Module):
    """A convolution, BatchNorm, ReLU, and max-pooling by two unless one position is left."""

    def __init__(self, inputs: int, filters: int, kernel: int) -> None:
        super().__init__()
        self.convolution = nn.Conv1d(inputs, filters, kernel, bias=False)
        self.norm = nn.BatchNorm1d(filters)

    def forward(self, x: Tensor) -> Tensor:
        x = convolve(x, self.convolution.weight.mT.contiguous())
        norm, length = self.norm, x.shape[1]
        if length == 1 or not fusable(x, x.shape[2]):
            return functional.max_pool1d(norm(x.mT).relu(), min(length, 2)).mT
        from recognizers.dual_path.fused.pooling import NormalizedPool, moments

        mean, variance = moments(x) if self.training else map(norm.get_buffer, _RUNNING)
        if self.training:
            count = len(x) * length
            self._track(mean, variance * count / (count - 1))
        precision = (variance + norm.eps).rsqrt()
        return NormalizedPool.apply(x, norm.weight, norm.bias, mean, precision, self.training)

    def _track(self, *statistics: Tensor) -> None:
        """Update the running statistics as `nn.BatchNorm1d` does."""
        batches = self.norm.get_buffer("num_batches_tracked").add_(1)
        share = 1 / int(batches) if self.norm.momentum is None else self.norm.momentum
        for name, value in zip(_RUNNING, statistics, strict=True):
            self.norm.get_buffer(name).lerp_(value, share)


_RUNNING = "running_mean", "running_var"


def run_gru(gru: nn.GRU, x: Tensor) -> Tensor:
    """The top layer's states of a batch-first GRU, from a zero state."""
    if not fusable(x, gru.hidden_size):
        return gru(x)[0]
    from recognizers.dual_path.fused.gru import Recurrence

    for reads, recurs, read_bias, recur_bias in gru.all_weights:
        x = Recurrence.apply(linear(x, reads, read_bias), recurs, recur_bias)
    return x
