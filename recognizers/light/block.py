"""One block in PyTorch's own operations, for any device, precision and option."""

from collections.abc import Mapping

import torch
from torch import Tensor
from torch.nn import functional

from recognizers.light.design import Design


class Block:
    """Maps (tokens, batch, width) to the same, and keeps its attention weights in `attended`."""

    attended: Tensor

    def __init__(self, design: Design, weights: Mapping[str, Tensor], training: bool) -> None:
        self.design, self.weights, self.training = design, weights, training

    def __call__(self, x: Tensor) -> Tensor:
        stages = {"local": self._local} if self.design.local_window else {}
        for name, stage in (stages | {"attention": self._attention, "feed": self._feed}).items():
            change = stage(self._norm(x, name) if self.design.norm_first else x)
            x = x + functional.dropout(change, self.design.dropout, self.training)
            x = x if self.design.norm_first else self._norm(x, name)
        return x

    def _linear(self, x: Tensor, name: str) -> Tensor:
        weight, bias = self.weights[f"{name}_weight"], self.weights[f"{name}_bias"]
        return functional.linear(x, weight.squeeze(0), bias.squeeze(0))

    def _norm(self, x: Tensor, name: str) -> Tensor:
        gain, offset = self.weights[f"{name}_gain"], self.weights[f"{name}_offset"]
        return functional.layer_norm(x, gain.shape, gain, offset)

    def _local(self, x: Tensor) -> Tensor:
        """All windows advance together, and each token is projected once."""
        steps = self.design.local_window
        projected = self._linear(functional.pad(x, (0, 0, 0, 0, steps - 1, 0)), "input")
        state = x.new_zeros(x.shape[-1])
        for step in range(steps):
            new, old = projected[step : step + len(x)], self._linear(state, "state")
            if self.design.cell == "tanh":
                state = (new + old).tanh()
            else:
                new_reset, new_keep, new = new.chunk(3, -1)
                old_reset, old_keep, old = old.chunk(3, -1)
                candidate = (new + (new_reset + old_reset).sigmoid() * old).tanh()
                state = candidate + (new_keep + old_keep).sigmoid() * (state - candidate)
        return self._linear(state, "local") if self.design.local_linear else state

    def _glts(self, x: Tensor) -> Tensor:
        y = x
        for layer, groups in enumerate(self.design.groups):
            name = f"glt{layer}"
            parts = [part.unflatten(-1, (groups, -1)) for part in ([x, y] if layer else [x])]
            y = torch.einsum("tbgi,goi->tbgo", torch.cat(parts, -1), self.weights[f"{name}_weight"])
            y = y + self.weights[f"{name}_bias"]
            y = functional.gelu(self._norm(y.mT.reshape(y.shape), name)).flatten(2)
        return y

    def _attention(self, x: Tensor) -> Tensor:
        projected = self._linear(self._glts(x), "qkv").unflatten(-1, (3, self.design.heads, -1))
        queries, keys, values = projected.permute(2, 1, 3, 0, 4)
        scores = queries @ keys.mT * keys.shape[-1] ** -0.5
        if self.design.causal:
            scores = scores + scores.new_full(scores.shape[-2:], -torch.inf).triu(1)
        self.attended = scores.softmax(-1)
        return self._linear((self.attended @ values).permute(2, 0, 1, 3).flatten(2), "mix")

    def _feed(self, x: Tensor) -> Tensor:
        return self._linear(functional.gelu(self._linear(x, "hidden")), "output")
