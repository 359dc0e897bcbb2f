"""The two paths that join the encoders: cross-attention, and global weights."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from recognizers.dual_path.products import fusable, linear, working_type

_KEPT_WEIGHTS = 2**15
"""The compiled attention keeps its weights for the gradient, and PyTorch's does not."""


def _apply(layer: nn.Linear, x: Tensor) -> Tensor:
    return linear(x, layer.weight, layer.bias)


def _norm(layer: nn.LayerNorm, x: Tensor) -> Tensor:
    if not fusable(x, x.shape[-1]):
        return layer(x.to(layer.weight.dtype))
    from recognizers.dual_path.fused.norm import LayerNorm

    return LayerNorm.apply(x.flatten(0, 1), layer.weight, layer.bias, layer.eps).view(x.shape)


class CrossAttention(nn.Module):
    """h = LN(q + MHA(LN q, LN c, LN c)), then LN(h + FFN(h)), over (batch, tokens, width).

    Keys have no bias, which the softmax would cancel. With `one_token` the softmax is always 1,
    so there are no query or key weights at all.
    """

    def __init__(self, width: int, heads: int, feed_forward: int, one_token: bool) -> None:
        super().__init__()
        self.heads, self.one_token = heads, one_token
        if not one_token:
            self.query_norm = nn.LayerNorm(width)
            self.query, self.key = nn.Linear(width, width), nn.Linear(width, width, bias=False)
        self.context_norm = nn.LayerNorm(width)
        self.value, self.mix = nn.Linear(width, width), nn.Linear(width, width)
        self.mixed_norm, self.output_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.hidden, self.output = nn.Linear(width, feed_forward), nn.Linear(feed_forward, width)

    def forward(self, query: Tensor, context: Tensor) -> Tensor:
        query, context = query.to(working_type(query)), context.to(working_type(context))
        context = _norm(self.context_norm, context)
        found = _apply(self.value, context)
        if not self.one_token:
            asked = _apply(self.query, _norm(self.query_norm, query))
            found = self._attend(asked, _apply(self.key, context), found)
        h = _norm(self.mixed_norm, query + _apply(self.mix, found))
        return _norm(self.output_norm, h + _apply(self.output, _apply(self.hidden, h).relu()))

    def weights(self, query: Tensor, context: Tensor) -> Tensor:
        """The attention, (batch, queries, keys), averaged over the heads."""
        if self.one_token:
            return query.new_ones(len(query), 1, 1)
        asked = self._split(self.query(self.query_norm(query)))
        keys = self._split(self.key(self.context_norm(context)))
        return (asked @ keys.mT * keys.shape[-1] ** -0.5).softmax(-1).mean(1)

    def _attend(self, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        if fusable(q, q.shape[2] // self.heads) and q.shape[1] * k.shape[1] <= _KEPT_WEIGHTS:
            from recognizers.dual_path.fused.attention import Attention

            return Attention.apply(q, k, v, self.heads)
        q, k, v = map(self._split, (q, k, v))
        return functional.scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(2)

    def _split(self, x: Tensor) -> Tensor:
        return x.unflatten(-1, (self.heads, -1)).transpose(1, 2)


class Mixture(nn.Module):
    """Mixes summaries by the softmax of logits that start at log(prior + 10⁻⁸)."""

    def __init__(self, priors: Sequence[float], learned: bool) -> None:
        super().__init__()
        logits = (torch.tensor(priors) / sum(priors) + 1e-8).log()
        self.logits: Tensor = nn.Parameter(logits) if learned else nn.Buffer(logits)

    def weights(self) -> Tensor:
        """They sum to 1."""
        return self.logits.softmax(0)

    def forward(self, summaries: Sequence[Tensor]) -> Tensor:
        return (torch.stack(list(summaries), -1) * self.weights()).sum(-1)
