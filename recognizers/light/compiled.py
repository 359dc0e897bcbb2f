"""The compiled blocks as one step of autograd."""

import threading
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from recognizers.arithmetic import Array
from recognizers.light.design import Design
from recognizers.light.plan import SAMPLES, Plan


class _Runner:
    """A plan, and the call whose weights and last samples it holds."""

    def __init__(self, design: Design, tokens: int) -> None:
        self.plan = Plan(design, tokens)
        self.holder: object = None

    def load(self, weights: Sequence[Tensor]) -> None:
        self.holder = None
        for value, weight in zip(self.plan.weights.values(), weights, strict=True):
            value.data[...] = weight.detach().numpy()

    def forward(self, x: Tensor) -> Tensor:
        result = self._fill(self.plan.stream.data, x)
        self.plan.forward()
        return result

    def backward(self, gradient: Tensor) -> Tensor:
        result = self._fill(self.plan.stream.gradient, gradient)
        self.plan.backward()
        return result

    @staticmethod
    def _fill(buffer: Array, x: Tensor) -> Tensor:
        """Copy in (tokens, samples, width), pad it with zeros, and give the view that holds it."""
        view = torch.from_numpy(buffer).zero_().unflatten(1, (-1, SAMPLES)).permute(1, 2, 0)
        return view[:, : x.shape[1]].copy_(x)


@lru_cache(maxsize=2)
def _runner(design: Design, tokens: int, thread: int) -> _Runner:
    return _Runner(design, tokens)


def _parts(x: Tensor) -> list[Any]:
    return [(slice(None), slice(n, n + SAMPLES)) for n in range(0, x.shape[1], SAMPLES)]


class Blocks(torch.autograd.Function):
    """`apply(design, x, *weights)` maps float32 (tokens, batch, width) through all the blocks.

    Only the latest samples' activations are kept, and the backward pass recomputes any others.
    Memory therefore does not grow with the batch.
    """

    @staticmethod
    def forward(context: Any, design: Design, x: Tensor, *weights: Tensor) -> Tensor:
        runner, y = _runner(design, len(x), threading.get_ident()), torch.empty_like(x)
        runner.load(weights)
        for part in _parts(x):
            y[part] = runner.forward(x[part])
        context.save_for_backward(x, *weights)
        context.design = design
        context.call = runner.holder = object()
        return y

    @staticmethod
    @once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        x, *weights = context.saved_tensors
        runner = _runner(context.design, len(x), threading.get_ident())
        held, runner.holder = runner.holder is context.call, None
        if not held:
            runner.load(weights)
        sums = [torch.from_numpy(value.gradient).zero_() for value in runner.plan.weights.values()]
        of_x = torch.empty_like(x)
        for part in reversed(_parts(x)):
            if not held:
                runner.forward(x[part])
            of_x[part], held = runner.backward(gradient[part]), False
        return None, of_x, *(one.clone() for one in sums)
