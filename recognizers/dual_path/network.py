"""The dual-path network. Its ablations are options, and choices of inputs."""

import math
from collections.abc import Iterable, Mapping
from itertools import combinations
from typing import cast

import torch
from torch import Tensor, nn

from recognizers.dual_path.base import Network
from recognizers.dual_path.encoders import ProfileEncoder, StatisticsEncoder, SweepEncoder
from recognizers.dual_path.fusion import CrossAttention, Mixture
from recognizers.model import Shapes
from recognizers.options import check_choice, check_count, check_counts, check_number

BRANCHES = ("hrrp", "rcs", "features")


class DualPath(Network):
    """An encoder for each input in `shapes`, two paths that join them, and a classifier.

    Parameters
    ----------
    cross_attention, one_token
        Whether each branch attends to the later ones, and whether it does so with the summaries
        alone, as the paper's equations have it.
    heads, feed_forward
        A cross-attention block's heads and hidden width.
    fusion
        The weights that mix the summaries are "learned" or "fixed". "joined" puts the summaries
        side by side instead, and "none" leaves that path out.
    priors, weight_penalty
        The weights' start, for (hrrp, rcs, features), and λ in the loss's λ(α² + β² + γ²).
    width, summary
        A token's features, and whether a branch's summary is its "last" token or their "mean".
    frame, lstm_widths, lstm_pools, lstm_kernel, peepholes
        The profile's cells in a frame, then each ConvLSTM layer's channels and pooling, their
        kernel, and whether their gates see the memory.
    filters, kernels
        The RCS branch's convolutions.
    statistics_layers
        The depth of the statistics' GRU.
    hidden, dropout
        The classifier's hidden width, and the share of it that is dropped in training.
    """

    def __init__(
        self,
        shapes: Shapes,
        classes: int,
        *,
        cross_attention: bool = True,
        one_token: bool = False,
        heads: int = 4,
        feed_forward: int = 256,
        fusion: str = "learned",
        priors: tuple[float, ...] = (1 / 3, 1 / 3, 1 / 3),
        weight_penalty: float = 0.01,
        width: int = 128,
        summary: str = "last",
        frame: int = 32,
        lstm_widths: tuple[int, ...] = (32, 64),
        lstm_pools: tuple[int, ...] = (2, 4),
        lstm_kernel: int = 3,
        peepholes: bool = True,
        filters: tuple[int, ...] = (64, 128, 256),
        kernels: tuple[int, ...] = (3, 5, 3),
        statistics_layers: int = 2,
        hidden: int = 128,
        dropout: float = 0.3,
    ) -> None:
        super().__init__(shapes)
        check_choice("cross_attention", cross_attention)
        check_choice("one_token", one_token)
        check_choice("peepholes", peepholes)
        check_choice("fusion", fusion, ("learned", "fixed", "joined", "none"))
        check_choice("summary", summary, ("last", "mean"))
        check_count("width", width, 1, 1024)
        check_count("heads", heads, 1, width)
        check_count("feed_forward", feed_forward, 1, 4096)
        check_count("hidden", hidden, 1, 4096)
        check_count("frame", frame, 1, 256)
        check_count("lstm_kernel", lstm_kernel, 1, 15)
        check_count("statistics_layers", statistics_layers, 1, 8)
        check_counts("lstm_widths", lstm_widths, 256)
        check_counts("lstm_pools", lstm_pools, frame, like=lstm_widths)
        check_counts("filters", filters, 1024)
        check_counts("kernels", kernels, 15, like=filters)
        check_number("weight_penalty", weight_penalty)
        check_number("dropout", dropout, below=1)
        if width % heads:
            raise ValueError(f"heads must divide the width of {width}, and {heads} does not")
        if frame % math.prod(lstm_pools):
            raise ValueError(f"the product of lstm_pools must divide the frame of {frame} cells")
        if not all(kernel % 2 for kernel in (lstm_kernel, *kernels)):
            raise ValueError("lstm_kernel and kernels must be odd")

        makers = {
            "hrrp": lambda channels: ProfileEncoder(
                channels, width, frame, lstm_widths, lstm_pools, lstm_kernel, peepholes
            ),
            "rcs": lambda channels: SweepEncoder(channels, width, filters, kernels),
            "features": lambda channels: StatisticsEncoder(channels, width, statistics_layers),
        }
        names = [name for name in BRANCHES if name in shapes]
        self.encoders = nn.ModuleDict({name: makers[name](shapes[name][0]) for name in names})
        self.pairs = list(combinations(names, 2)) if cross_attention else []
        self.blocks = nn.ModuleList(
            CrossAttention(width, heads, feed_forward, one_token) for _ in self.pairs
        )
        self.learns_weights = fusion == "learned" and len(names) > 1
        starts = _priors_of(names, priors)
        mixes, self.joins = fusion in ("learned", "fixed"), fusion == "joined"
        self.mixture = Mixture(starts, self.learns_weights) if mixes else None
        if not (paths := len(self.pairs) + mixes + self.joins * len(names)):
            raise ValueError("fusion 'none' needs cross_attention, and two inputs or more")
        self.one_token, self.summary, self.weight_penalty = one_token, summary, weight_penalty
        self.hidden = nn.Linear(paths * width, hidden)
        self.dropout = nn.Dropout(dropout)
        self.head = nn.Linear(hidden, classes)

    def forward(self, inputs: Mapping[str, Tensor]) -> Tensor:
        tokens = self._encode(inputs)
        pairs = self._pairs(tokens).values()
        paths = [block(*pair).mean(1) for block, pair in zip(self.blocks, pairs, strict=True)]
        if self.joins:
            paths.extend(map(self._summarize, tokens.values()))
        elif self.mixture is not None:
            paths.append(self.mixture([self._summarize(x) for x in tokens.values()]))
        return self.head(self.dropout(self.hidden(torch.cat(paths, 1)).relu()))

    def penalty(self) -> Tensor:
        """λ(α² + β² + γ²), where the weights are learned."""
        if self.mixture is None or not self.learns_weights:
            return self.head.weight.new_zeros(())
        return self.weight_penalty * self.mixture.weights().square().sum()

    def tracked(self) -> dict[str, float]:
        """Each branch's fusion weight, where several are mixed."""
        if self.mixture is None or len(self.encoders) == 1:
            return {}
        weights = zip(self.encoders, self.mixture.weights().tolist(), strict=True)
        return {f"{name} weight": weight for name, weight in weights}

    def attention(self, inputs: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """Each block's attention weights, (batch, queries, keys)."""
        blocks = cast(Iterable[CrossAttention], self.blocks)
        pairs = zip(self._pairs(self._encode(inputs)).items(), blocks, strict=True)
        return {name: block.weights(*pair) for (name, pair), block in pairs}

    def activations(self, inputs: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """Each encoder's and each block's tokens, (batch, width, tokens)."""
        tokens = self._encode(inputs)
        pairs = zip(self._pairs(tokens).items(), self.blocks, strict=True)
        tokens |= {name: block(*pair) for (name, pair), block in pairs}
        return {name: x.mT for name, x in tokens.items()}

    def _encode(self, inputs: Mapping[str, Tensor]) -> dict[str, Tensor]:
        return {name: encoder(inputs[name]) for name, encoder in self.encoders.items()}

    def _summarize(self, tokens: Tensor) -> Tensor:
        return tokens[:, -1] if self.summary == "last" else tokens.mean(1)

    def _pairs(self, tokens: Mapping[str, Tensor]) -> dict[str, tuple[Tensor, Tensor]]:
        """Each block's query and context."""
        if self.one_token:
            tokens = {name: self._summarize(x).unsqueeze(1) for name, x in tokens.items()}
        return {f"{a} ← {b}": (tokens[a], tokens[b]) for a, b in self.pairs}


def _priors_of(names: list[str], priors: tuple[float, ...]) -> list[float]:
    if not isinstance(priors, tuple | list) or len(priors) != len(BRANCHES):
        raise ValueError(f"priors must list 3 numbers, for {', '.join(BRANCHES)}, not {priors!r}")
    for prior in priors:
        check_number("each of priors", prior, below=1e6)
    chosen = [priors[BRANCHES.index(name)] for name in names]
    if not sum(chosen):
        raise ValueError(f"priors must be above 0 for one of {', '.join(names)}")
    return chosen
