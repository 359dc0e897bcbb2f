"""The lightweight Transformer for range profiles. Its ablations are options."""

from collections.abc import Iterator, Mapping

import torch
from torch import Tensor, nn

from recognizers.light.block import Block
from recognizers.light.design import Design
from recognizers.light.windows import Windows
from recognizers.model import Shapes
from recognizers.options import check_choice


class Transformer(nn.Module):
    """Sliding windows, then blocks of local RNN, attention and feed-forward, then a classifier.

    Parameters
    ----------
    depth, width
        The number of blocks, and of a token's features.
    window, stride
        The cells in a token, and from one token to the next.
    rescale
        Bring an L2-normalized profile to unit mean power.
    embed, positions
        Whether a linear layer makes a window into a token, and whether sinusoidal positions are
        then added.
    local_window, cell, local_linear
        The tokens that the local RNN reads (0 leaves it out), its cell ("tanh" or "gru"), and
        whether a linear layer follows it.
    glt_widths, max_groups
        The group linear transformations' outputs, and the most groups in a layer. Attention works
        at the last of these widths, or at `width` if there are none.
    heads, causal
        The attention's heads, and whether it hides later tokens.
    feed_forward
        The feed-forward stage's hidden width.
    norm_first, dropout
        Whether LayerNorm precedes each stage or follows its residual sum, and the share of each
        stage's output that is dropped in training.
    final_norm, pooling
        Whether a LayerNorm follows the blocks, and whether the classifier then reads the tokens'
        "mean" or the "last" token.
    compiled
        Use the compiled kernels where they apply. They agree with PyTorch's to rounding.
    """

    def __init__(
        self,
        shapes: Shapes,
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
        glt_widths: tuple[int, ...] = (80, 96, 64, 32),
        max_groups: int = 2,
        heads: int = 1,
        causal: bool = False,
        feed_forward: int = 16,
        norm_first: bool = True,
        dropout: float = 0.0,
        final_norm: bool = True,
        pooling: str = "mean",
        compiled: bool = True,
    ) -> None:
        super().__init__()
        check_choice("embed", embed)
        check_choice("positions", positions)
        check_choice("final_norm", final_norm)
        check_choice("pooling", pooling, ("mean", "last"))
        check_choice("compiled", compiled)
        self.positions, self.pooling, self.compiled = positions, pooling, compiled
        self.design = Design(
            depth=depth,
            width=width,
            local_window=local_window,
            cell=cell,
            local_linear=local_linear,
            glt_widths=glt_widths,
            max_groups=max_groups,
            heads=heads,
            causal=causal,
            feed_forward=feed_forward,
            norm_first=norm_first,
            dropout=dropout,
        )
        self.windows = Windows(shapes, window, stride, rescale)
        cells = self.windows.features
        if not embed and width != cells:
            raise ValueError(f"without embed, a window is a token: set width to {cells}")
        self.embedding = nn.Linear(cells, width) if embed else nn.Identity()
        self.blocks = self.design.weights()
        self.norm = nn.LayerNorm(width) if final_norm else nn.Identity()
        self.head = nn.Linear(width, classes)

    def forward(self, inputs: Mapping[str, Tensor]) -> Tensor:
        x = self._embed(inputs)
        if self._compiles(x):
            from recognizers.light.compiled import Blocks  # Numba is slow to import

            x = Blocks.apply(self.design, x.float(), *map(self.blocks.get, self.design.shapes()))
        else:
            for block in self._blocks():
                x = block(x)
        x = self.norm(x)
        return self.head(x.mean(0) if self.pooling == "mean" else x[-1])

    def attention(self, inputs: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """Each block's attention weights, (batch, queries, keys)."""
        x, maps = self._embed(inputs), {}
        for number, block in enumerate(self._blocks(), 1):
            x = block(x)
            maps[f"block {number}"] = block.attended.mean(1)
        return maps

    def activations(self, inputs: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """The embedded windows and each block's output, (batch, width, tokens)."""
        x = self._embed(inputs)
        features = {"embedding": x.permute(1, 2, 0)}
        for number, block in enumerate(self._blocks(), 1):
            x = block(x)
            features[f"block {number}"] = x.permute(1, 2, 0)
        return features

    def flops(self) -> int:
        """Twice the multiplications in all matrix products, for one sample."""
        tokens = self.windows.tokens
        embedding = sum(p.numel() for p in self.embedding.parameters() if p.ndim == 2)
        return 2 * (tokens * embedding + self.head.weight.numel()) + self.design.flops(tokens)

    def _embed(self, inputs: Mapping[str, Tensor]) -> Tensor:
        x: Tensor = self.embedding(self.windows(inputs))
        if not self.positions:
            return x
        token, feature = (torch.arange(n, device=x.device) for n in (len(x), x.shape[-1]))
        angles = token[:, None, None] * 1e4 ** -((feature - feature % 2) / len(feature))
        return x + torch.where(feature % 2 == 0, angles.sin(), angles.cos())

    def _compiles(self, x: Tensor) -> bool:
        """Whether the kernels cover this case, with buffers of under about 500 MB."""
        design, weight = self.design, self.head.weight
        return (
            self.compiled
            and (weight.device.type, weight.dtype) == ("cpu", torch.float32)
            and (design.cell, design.norm_first, design.causal) == ("tanh", True, False)
            and not (self.training and design.dropout)
            and design.activations(len(x)) < 3_000_000
            and not (torch.compiler.is_compiling() or torch.jit.is_tracing())
        )

    def _blocks(self) -> Iterator[Block]:
        for weights in zip(*self.blocks.values(), strict=True):
            yield Block(self.design, dict(zip(self.blocks, weights, strict=True)), self.training)
