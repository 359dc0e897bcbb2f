"""The shape of the Transformer's blocks, and their weights."""

import math
from dataclasses import dataclass

import torch
from torch import nn

from recognizers.light.windows import check_size
from recognizers.options import check_choice, check_count


@dataclass(frozen=True)
class Design:
    """The options that shape the blocks. `Transformer` explains each."""

    depth: int
    width: int
    local_window: int
    cell: str
    local_linear: bool
    glt_widths: tuple[int, ...]
    max_groups: int
    heads: int
    causal: bool
    feed_forward: int
    norm_first: bool
    dropout: float

    def __post_init__(self) -> None:
        check_count("depth", self.depth, 1, 64)
        check_count("width", self.width, 2, 2048)
        check_count("local_window", self.local_window, 0, 64)
        check_count("max_groups", self.max_groups, 1, 64)
        check_count("heads", self.heads, 1, 64)
        check_count("feed_forward", self.feed_forward, 1, 8192)
        check_choice("cell", self.cell, ("tanh", "gru"))
        for name in ("local_linear", "causal", "norm_first"):
            check_choice(name, getattr(self, name))
        if not isinstance(self.dropout, int | float) or not 0 <= self.dropout < 1:
            raise ValueError(f"dropout must be at least 0 and below 1, not {self.dropout!r}")
        if not isinstance(self.glt_widths, tuple | list) or len(self.glt_widths) > 16:
            raise ValueError(f"glt_widths must list up to 16 widths, not {self.glt_widths!r}")
        object.__setattr__(self, "glt_widths", tuple(self.glt_widths))  # JSON gives a list
        for layer, groups in enumerate(self.groups):
            check_count("each of glt_widths", self.glt_widths[layer], 2 * groups, 8192)
            for width in (self.width, *self.glt_widths[max(layer - 1, 0) : layer + 1]):
                if width % groups:
                    raise ValueError(
                        f"GLT layer {layer + 1} cannot split a width of {width} into {groups} "
                        "groups: change width, glt_widths or max_groups"
                    )
        if self.attention_width % self.heads:
            raise ValueError(
                f"heads must divide the attention's width, {self.attention_width}, "
                f"and {self.heads} does not"
            )
        check_size(self.depth * sum(math.prod(shape) for shape in self.linears().values()))

    @property
    def groups(self) -> list[int]:
        """Each GLT layer's groups: doubling up to the middle of the stack, then mirrored."""
        layers = len(self.glt_widths)
        return [min(2 ** min(n, layers - 1 - n), self.max_groups) for n in range(layers)]

    @property
    def attention_width(self) -> int:
        return (self.width, *self.glt_widths)[-1]

    def linears(self) -> dict[str, tuple[int, int, int]]:
        """One block's linear maps, each as (groups, outputs of a group, inputs of a group)."""
        width, inner = self.width, self.attention_width
        shapes = {}
        if self.local_window:
            gates = 3 if self.cell == "gru" else 1
            shapes["input"] = shapes["state"] = (1, gates * width, width)
            if self.local_linear:
                shapes["local"] = (1, width, width)
        for layer, groups in enumerate(self.groups):
            joined = width + (0, *self.glt_widths)[layer]
            shapes[f"glt{layer}"] = (groups, self.glt_widths[layer] // groups, joined // groups)
        return shapes | {
            "qkv": (1, 3 * inner, inner),
            "mix": (1, width, inner),
            "hidden": (1, self.feed_forward, width),
            "output": (1, width, self.feed_forward),
        }

    def norms(self) -> dict[str, int]:
        """One block's LayerNorms and their widths. A GLT layer's groups share one."""
        stages = ["local"] * bool(self.local_window) + ["attention", "feed"]
        glts = {name: shape[1] for name, shape in self.linears().items() if name.startswith("glt")}
        return dict.fromkeys(stages, self.width) | glts

    def shapes(self) -> dict[str, tuple[int, ...]]:
        """Each weight is stacked over the blocks: clipping and optimizers pay by the tensor."""
        shapes: dict[str, tuple[int, ...]] = {}
        for name, shape in self.linears().items():
            shapes[f"{name}_weight"] = (self.depth, *shape)
            shapes[f"{name}_bias"] = (self.depth, *shape[:2])
        for name, width in self.norms().items():
            shapes[f"{name}_gain"] = shapes[f"{name}_offset"] = (self.depth, width)
        return shapes

    def weights(self) -> nn.ParameterDict:
        """All blocks' weights, drawn as PyTorch's own layers draw them."""
        weights = {name: torch.zeros(shape) for name, shape in self.shapes().items()}
        for name, (_, _, inputs) in self.linears().items():
            for kind in ("weight", "bias"):
                weights[f"{name}_{kind}"].uniform_(-(inputs**-0.5), inputs**-0.5)
        for name in self.norms():
            weights[f"{name}_gain"].fill_(1)
        return nn.ParameterDict(weights)

    def activations(self, tokens: int) -> int:
        """About how many numbers all blocks keep for one sample's backward pass."""
        features = (8 + self.local_window) * self.width + 4 * self.attention_width
        features += 3 * sum(self.glt_widths) + 2 * self.feed_forward + self.heads * tokens
        return self.depth * tokens * features

    def flops(self, tokens: int) -> int:
        """Twice the multiplications in all blocks' matrix products, for one sample."""
        # The local RNN starts from a zero state, so its first step multiplies nothing.
        uses = {"state": self.local_window - 1}
        maps = sum(uses.get(name, 1) * math.prod(shape) for name, shape in self.linears().items())
        return 2 * self.depth * tokens * (maps + 2 * tokens * self.attention_width)
