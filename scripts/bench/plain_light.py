"""The light Transformer written straight from its equations, with PyTorch's stock layers.

The tests compare `recognizers.light` with it, and the benchmark times the two. It shares no code
with that package. Tensors here are (batch, tokens, features).
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional


def windows(profiles: Tensor, window: int, stride: int) -> Tensor:
    """Each window's cells, channel after channel. Zeros fill up the last one."""
    tokens = [profiles[..., :window]]
    while (len(tokens) - 1) * stride + window < profiles.shape[-1]:
        tokens.append(profiles[..., len(tokens) * stride :][..., :window])
    tokens[-1] = functional.pad(tokens[-1], (0, window - tokens[-1].shape[-1]))
    return torch.stack(tokens, 1).flatten(2)


def sinusoids(tokens: int, width: int) -> Tensor:
    def value(token: int, feature: int) -> float:
        wave = math.cos if feature % 2 else math.sin
        return wave(token / 10000 ** (2 * (feature // 2) / width))

    rows = [[value(token, feature) for feature in range(width)] for token in range(tokens)]
    return torch.tensor(rows, dtype=torch.float64)


class LocalRNN(nn.Module):
    """One RNN reads the `steps` tokens that end at each token, all windows in one batch."""

    def __init__(self, width: int, steps: int, cell: str, linear: bool) -> None:
        super().__init__()
        self.steps = steps
        self.rnn = (nn.GRU if cell == "gru" else nn.RNN)(width, width, batch_first=True)
        self.linear = nn.Linear(width, width) if linear else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        padded = functional.pad(x, (0, 0, self.steps - 1, 0))
        _, last = self.rnn(padded.unfold(1, self.steps, 1).mT.flatten(0, 1))
        return self.linear(last.view_as(x))


class GLT(nn.Module):
    """A linear layer for each group, a channel shuffle, then LayerNorm by group and GELU."""

    def __init__(self, inputs: int, outputs: int, groups: int) -> None:
        super().__init__()
        size = outputs // groups
        self.linears = nn.ModuleList(nn.Linear(inputs // groups, size) for _ in range(groups))
        self.norm = nn.LayerNorm(size)

    def forward(self, x: Tensor, previous: Tensor | None) -> Tensor:
        groups = len(self.linears)
        parts = x.chunk(groups, -1)
        if previous is not None:
            parts = [torch.cat(p, -1) for p in zip(parts, previous.chunk(groups, -1), strict=True)]
        outputs = [linear(part) for linear, part in zip(self.linears, parts, strict=True)]
        shuffled = torch.stack(outputs, -1).flatten(2) if groups > 1 else outputs[0]
        return functional.gelu(self.norm(shuffled.unflatten(-1, (groups, -1)))).flatten(2)


class Attention(nn.Module):
    """The GLT stack, softmax(QKᵀ/√d)·V, and a linear layer back to the tokens' width."""

    def __init__(
        self, width: int, glt_widths: Sequence[int], max_groups: int, heads: int, causal: bool
    ) -> None:
        super().__init__()
        self.heads, self.causal = heads, causal
        layers = len(glt_widths)
        groups = [min(2**layer, max_groups) for layer in range(math.ceil(layers / 2))]
        groups += reversed(groups[: layers // 2])
        inputs = [width + previous for previous in (0, *glt_widths)]
        self.glts = nn.ModuleList(map(GLT, inputs, glt_widths, groups))
        inner = glt_widths[-1] if glt_widths else width
        self.query, self.key, self.value = (nn.Linear(inner, inner) for _ in range(3))
        self.mix = nn.Linear(inner, width)

    def forward(self, x: Tensor) -> Tensor:
        y = None
        for glt in self.glts:
            y = glt(x, y)
        q, k, v = (
            linear(x if y is None else y).unflatten(-1, (self.heads, -1)).transpose(1, 2)
            for linear in (self.query, self.key, self.value)
        )
        scores = q @ k.mT / math.sqrt(q.shape[-1])
        if self.causal:
            scores = scores.masked_fill(torch.ones_like(scores).triu(1) > 0, -math.inf)
        self.weights = scores.softmax(-1)
        return self.mix((self.weights @ v).transpose(1, 2).flatten(2))


class Residual(nn.Module):
    def __init__(self, stage: nn.Module, width: int, norm_first: bool) -> None:
        super().__init__()
        self.stage, self.norm, self.norm_first = stage, nn.LayerNorm(width), norm_first

    def forward(self, x: Tensor) -> Tensor:
        return x + self.stage(self.norm(x)) if self.norm_first else self.norm(x + self.stage(x))


class PlainTransformer(nn.Module):
    """Takes the options of `recognizers.light.transformer.Transformer`, but for dropout."""

    def __init__(
        self,
        shapes: Mapping[str, tuple[int, int]],
        classes: int,
        *,
        depth: int = 8,
        width: int = 64,
        window: int = 48,
        stride: int = 24,
        rescale: bool = True,
        embed: bool = True,
        positions: bool = False,
        local_window: int = 3,
        cell: str = "tanh",
        local_linear: bool = False,
        glt_widths: Sequence[int] = (80, 96, 64, 32),
        max_groups: int = 2,
        heads: int = 1,
        causal: bool = False,
        feed_forward: int = 16,
        norm_first: bool = True,
        final_norm: bool = True,
        pooling: str = "mean",
    ) -> None:
        super().__init__()
        self.window, self.stride, self.pooling = window, stride, pooling
        self.scale = math.sqrt(shapes["hrrp"][1]) if rescale else 1
        tokens = windows(torch.zeros(1, *shapes["hrrp"]), window, stride)
        self.positions = sinusoids(tokens.shape[1], width) if positions else None
        self.embedding = nn.Linear(tokens.shape[2], width) if embed else nn.Identity()
        self.blocks = nn.Sequential()
        for _ in range(depth):
            stages: dict[str, nn.Module] = {}
            if local_window:
                stages["local"] = LocalRNN(width, local_window, cell, local_linear)
            stages["attention"] = Attention(width, glt_widths, max_groups, heads, causal)
            stages["feed"] = nn.Sequential(
                nn.Linear(width, feed_forward), nn.GELU(), nn.Linear(feed_forward, width)
            )
            self.blocks.append(nn.Sequential())
            for name, stage in stages.items():
                self.blocks[-1].add_module(name, Residual(stage, width, norm_first))
        self.norm = nn.LayerNorm(width) if final_norm else nn.Identity()
        self.head = nn.Linear(width, classes)

    def forward(self, inputs: Mapping[str, Tensor]) -> Tensor:
        x = self.embedding(windows(inputs["hrrp"] * self.scale, self.window, self.stride))
        if self.positions is not None:
            x = x + self.positions.to(x.dtype)
        x = self.norm(self.blocks(x))
        return self.head(x.mean(1) if self.pooling == "mean" else x[:, -1])

    def counterparts(self) -> dict[str, list[nn.Parameter]]:
        """For each parameter of `Transformer`, those here that it holds, in its memory's order."""
        found = {n: [p] for n, p in self.named_parameters() if not n.startswith("blocks")}

        def add(name: str, weight: nn.Parameter, bias: nn.Parameter) -> None:
            kinds = ("gain", "offset") if weight.ndim == 1 else ("weight", "bias")
            for kind, parameter in zip(kinds, (weight, bias), strict=True):
                found.setdefault(f"blocks.{name}_{kind}", []).append(parameter)

        for block in self.blocks:
            attention, feed = block.attention.stage, block.feed.stage
            layers: list[tuple[str, Any]] = [(n, one.norm) for n, one in block.named_children()]
            layers += [("qkv", one) for one in (attention.query, attention.key, attention.value)]
            layers += [("mix", attention.mix), ("hidden", feed[0]), ("output", feed[2])]
            for number, glt in enumerate(attention.glts):
                layers += [(f"glt{number}", one) for one in (*glt.linears, glt.norm)]
            if hasattr(block, "local"):
                rnn = block.local.stage.rnn
                add("input", rnn.weight_ih_l0, rnn.bias_ih_l0)
                add("state", rnn.weight_hh_l0, rnn.bias_hh_l0)
                if isinstance(block.local.stage.linear, nn.Linear):
                    layers.append(("local", block.local.stage.linear))
            for name, layer in layers:
                add(name, layer.weight, layer.bias)
        return found

    def copy_to(self, network: nn.Module) -> None:
        """Give a `Transformer` with the same options these weights."""
        shapes = {name: parameter.shape for name, parameter in network.named_parameters()}
        network.load_state_dict(
            {
                name: nn.utils.parameters_to_vector(parameters).view(shapes[name])
                for name, parameters in self.counterparts().items()
            }
        )


class PlainAutoClip:
    def __init__(self, percentile: float) -> None:
        self.percentile = percentile
        self.norms: list[float] = []

    def clip(self, parameters: Sequence[Tensor]) -> None:
        norms = torch.stack([parameter.grad.norm() for parameter in parameters])
        self.norms.append(norms.norm().item())
        nn.utils.clip_grad_norm_(parameters, float(np.percentile(self.norms, self.percentile)))
