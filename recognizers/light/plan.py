"""All blocks as two lists of kernel calls, forward and backward, on buffers made once."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch

from recognizers.arithmetic import Array
from recognizers.light import kernels
from recognizers.light.design import Design

SAMPLES = 32


@dataclass(frozen=True)
class Value:
    """An array and its gradient. Indexing gives views of both."""

    data: Array
    gradient: Array

    def __getitem__(self, index: Any) -> "Value":
        return Value(self.data[index], self.gradient[index])


def _zeros(*shape: int) -> Array:
    """PyTorch aligns its memory to cache lines, and NumPy does not."""
    return torch.zeros(shape, dtype=torch.float32, device="cpu").numpy()


class Plan:
    """Takes `SAMPLES` samples through the blocks, as `Block` does.

    `forward` changes `stream.data`, (width, tokens × samples), from the input to the output.
    `backward` changes `stream.gradient` the other way, and adds to the gradients of `weights`.
    """

    def __init__(self, design: Design, tokens: int) -> None:
        self.design, self.tokens, self.columns = design, tokens, tokens * SAMPLES
        self.weights = {
            name: Value(_zeros(*shape), _zeros(*shape)) for name, shape in design.shapes().items()
        }
        self._forward: list[Callable[[], object]] = []
        self._backward: list[Callable[[], object]] = []
        self._shared: dict[str, Array] = {}
        self.stream = self._value("stream", design.width)
        for self._block in range(design.depth):
            if design.local_window:
                self._local()
            self._attention()
            self._feed()

    def forward(self) -> None:
        for call in self._forward:
            call()

    def backward(self) -> None:
        for call in reversed(self._backward):
            call()

    def _ahead(self, kernel: Callable[..., object], *arrays: Any) -> None:
        self._forward.append(partial(kernel, *arrays))

    def _back(self, kernel: Callable[..., object], *arrays: Any) -> None:
        """Add a call that runs before those added so far."""
        self._backward.append(partial(kernel, *arrays))

    def _value(self, name: str, features: int, columns: int = 0) -> Value:
        """A gradient is used up within its block, so the blocks share it and it stays in cache."""
        data = _zeros(features, columns or self.columns)
        if name not in self._shared:
            self._shared[name] = _zeros(*data.shape)
        return Value(data, self._shared[name])

    def _weight(self, name: str) -> Value:
        return self.weights[name][self._block]

    @staticmethod
    def _nothing(*shape: int) -> Array:
        """Zeros that take no room but a row's."""
        row = _zeros(shape[-1])
        return np.lib.stride_tricks.as_strided(row, shape, (0, *row.strides)[-len(shape) :])

    def _product(
        self,
        weight: Value,
        bias: Value | None,
        x: Value,
        y: Value,
        start: Array | None = None,
        read_again: bool = False,
    ) -> None:
        """y = start + bias + weight · x. If x is read again, its gradient is added to."""
        offset = bias.data if bias else self._nothing(len(y.data))
        start = self._nothing(*y.data.shape) if start is None else start
        self._ahead(kernels.product, weight.data, offset, x.data, start, y.data)
        later = x.gradient if read_again else self._nothing(*x.data.shape)
        unbiased = self._nothing(len(x.data))
        self._back(kernels.product, weight.data.T, unbiased, y.gradient, later, x.gradient)
        self._back(kernels.add_weight_gradient, y.gradient, x.data, weight.gradient)
        if bias:
            self._back(kernels.add_bias_gradient, y.gradient, bias.gradient)

    def _linear(self, name: str, x: Value, residual: bool = False) -> Value:
        weight, bias = self._weight(f"{name}_weight")[0], self._weight(f"{name}_bias")[0]
        y = self.stream if residual else self._value(name, len(bias.data), x.data.shape[1])
        self._product(weight, bias, x, y, y.data if residual else None)
        return y

    def _norm(self, name: str, x: Value, y: Value) -> Value:
        """Any input but the stream is overwritten."""
        gain, offset = self._weight(f"{name}_gain"), self._weight(f"{name}_offset")
        shape, scale = x.data.shape, _zeros(1, self.columns)
        unit = _zeros(*shape) if x is self.stream else x.data
        self._ahead(kernels.norm, x.data, gain.data, offset.data, unit, scale, y.data)
        start = x.gradient if x is self.stream else self._nothing(*shape)
        results = gain.gradient, offset.gradient, start, x.gradient
        self._back(kernels.norm_gradient, y.gradient, gain.data, unit, scale, *results)
        return y

    def _stage_input(self, name: str) -> Value:
        return self._norm(name, self.stream, self._value("normed", self.design.width))

    def _gelu(self, x: Value) -> Value:
        slope = _zeros(*x.data.shape)
        self._ahead(kernels.gelu, x.data, slope)
        self._back(np.multiply, x.gradient, slope, x.gradient)
        return x

    def _local(self) -> None:
        width, steps = self.design.width, self.design.local_window
        padding = (steps - 1) * SAMPLES
        padded = self._value("padded", width, padding + self.columns)
        self._norm("local", self.stream, padded[:, padding:])
        projected = self._linear("input", padded)
        weight, bias = self._weight("state_weight")[0], self._weight("state_bias")[0]
        state = self._value("no state", 0)
        for step in range(steps):
            read = projected[:, step * SAMPLES : step * SAMPLES + self.columns]
            new = self._value(f"state {step % 2}", width)
            self._product(weight[:, : len(state.data)], bias, state, new, read.data)
            self._ahead(kernels.tanh, new.data)
            joins = step == steps - 1 and not self.design.local_linear
            gradient = (self.stream if joins else new).gradient
            self._back(kernels.tanh_gradient, gradient, new.data, new.gradient, read.gradient)
            state = new
        self._back(projected.gradient.fill, 0)
        if self.design.local_linear:
            self._linear("local", state, residual=True)
        else:
            self._ahead(np.add, self.stream.data, state.data, self.stream.data)

    def _glts(self, x: Value) -> Value:
        y, layers = x, list(zip(self.design.groups, self.design.glt_widths, strict=True))
        for layer, (groups, width) in enumerate(layers):
            name, share, before = f"glt{layer}", self.design.width // groups, y
            weights, biases = self._weight(f"{name}_weight"), self._weight(f"{name}_bias")
            shuffled, y = self._value(name, width), self._value(f"{name} normed", width)
            for group in range(groups):
                weight, out = weights[group], shuffled[group::groups]
                part, again = _group(x, group, groups), layer < len(layers) - 1
                self._product(weight[:, :share], biases[group], part, out, read_again=again)
                if layer:
                    part = _group(before, group, groups)
                    self._product(weight[:, share:], None, part, out, out.data)
            for group in range(groups):
                self._norm(name, _group(shuffled, group, groups), _group(y, group, groups))
            self._gelu(y)
        return y

    def _attention(self) -> None:
        heads, tokens, width = self.design.heads, self.tokens, self.design.attention_width
        projected = self._linear("qkv", self._glts(self._stage_input("attention")))
        mixed = self._value("mixed", width)
        scores = self._value("scores", tokens, heads * self.columns)

        def view(value: Value, shape: tuple[int, int], order: tuple[int, ...]) -> Value:
            arrays = value.data, value.gradient
            return Value(*(a.reshape(*shape, tokens, SAMPLES).transpose(order) for a in arrays))

        split, kept = (heads, width // heads), (0, 1, 2, 3)
        keys = view(_group(projected, 1, 3), split, (0, 2, 1, 3))
        queries, values = (view(_group(projected, n, 3), split, kept) for n in (0, 2))
        by_head = view(scores, (tokens, heads), (1, 0, 2, 3))  # (heads, keys, queries, samples)
        factor = np.array(split[1] ** -0.5, np.float32)
        self._sample_products(keys, queries, by_head)
        self._ahead(kernels.softmax, scores.data, factor)
        self._back(kernels.softmax_gradient, scores.gradient, scores.data, factor)
        self._sample_products(values, by_head, view(mixed, split, kept))
        self._linear("mix", mixed, residual=True)

    def _sample_products(self, a: Value, b: Value, y: Value) -> None:
        self._ahead(kernels.sample_products, a.data, b.data, y.data)
        self._back(kernels.sample_products, y.gradient, b.data.swapaxes(1, 2), a.gradient)
        self._back(kernels.sample_products, a.data.swapaxes(1, 2), y.gradient, b.gradient)

    def _feed(self) -> None:
        hidden = self._gelu(self._linear("hidden", self._stage_input("feed")))
        self._linear("output", hidden, residual=True)


def _group(value: Value, group: int, groups: int) -> Value:
    size = len(value.data) // groups
    return value[group * size : (group + 1) * size]
