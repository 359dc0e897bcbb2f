"""What a recognizer is: a network, the inputs that it reads, and how it is trained.

A network is an `nn.Module` that maps a dict of (batch, channels, length) tensors to (batch,
classes) logits. It may also have:

`head`
    The module that gives the logits. What enters it is the sample's embedding.
`penalty() -> Tensor`
    Added to the training loss.
`loss(inputs, labels, angles) -> Tensor`
    The training loss, in place of the cross-entropy. `angles` holds each sample's θ and φ in
    degrees, (batch, 2), NaN where unknown. Prediction never sees them.
`prepare(training)`
    Called once before the first epoch, to take statistics from the training batches.
`solve(training, validation)`
    Called after the last epoch, to fit what is not learned by gradients. It keeps the result in
    buffers, whose shapes may depend on the data. `validation` is None if there is none.
`tracked() -> dict[str, float]`
    Values to record after each epoch.
`attention(inputs) -> dict[str, Tensor]`
    Attention weights by name, each (batch, queries, keys) and averaged over any heads.
`activations(inputs) -> dict[str, Tensor]`
    Inner features by name, each (batch, features, positions).
`flops() -> int`
    All the operations for one sample, if PyTorch's counter cannot see some of them.

A batch is `(inputs, labels, angles)`. `training` and `validation` give one epoch of batches each
time that they are iterated. `prepare` and `solve` run without gradients, in evaluation mode and
float32, with the network and the batches on the CPU.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

import torch
from torch import nn
from torch.nn.parameter import is_lazy

Shapes = Mapping[str, tuple[int, int]]
"""Each input's (channels, length)."""

MAX_EPOCHS = 10_000


@dataclass(frozen=True)
class Settings:
    """How a network is trained by gradients.

    Parameters
    ----------
    momentum
        Of "sgd" only.
    schedule
        "cosine" falls to zero. "steps" quarters the rate after each 80/300 of the epochs.
    warm_up
        The share of the steps over which the rate first rises.
    clip_percentile
        Clip each gradient's norm to this percentile of all norms so far (AutoClip).
    epochs, batch_size
        None follows the number of training samples, and `epochs` then also `presentations`:
        about how many samples the network is shown in all.
    patience
        Stop after this many epochs without a better validation score.
    averaging
        Keep a moving average of the weights over about this share of the steps so far, and
        validate and keep that.
    keep
        End with the weights of the "best" epoch by validation, or of the "last".
    mixed_precision
        Whether bfloat16 speeds this network up, on a device that computes in it natively.
    """

    optimizer: Literal["adamw", "adam", "sgd"] = "adamw"
    learning_rate: float = 5e-3
    momentum: float = 0.9
    weight_decay: float = 0.0
    schedule: Literal["cosine", "steps", "constant"] = "cosine"
    warm_up: float = 0.0
    label_smoothing: float = 0.0
    clip_percentile: float | None = None
    epochs: int | None = None
    batch_size: int | None = None
    presentations: int = 150_000
    epoch_range: tuple[int, int] = (5, 40)
    patience: int | None = None
    averaging: float = 0.0
    keep: Literal["best", "last"] = "best"
    mixed_precision: bool = False

    def __post_init__(self) -> None:
        for name, (low, high) in _LIMITS.items():
            if (value := getattr(self, name)) is not None and not low <= value <= high:
                raise ValueError(f"{name} must be from {low:,} to {high:,}, not {value!r}.")
        if not 1 <= self.epoch_range[0] <= self.epoch_range[1] <= MAX_EPOCHS:
            raise ValueError(f"epoch_range must be two rising numbers from 1 to {MAX_EPOCHS:,}.")

    def for_samples(self, samples: int) -> Self:
        """With the epochs and the batch size for this many training samples."""
        fewest, most = self.epoch_range
        epochs = min(max(math.ceil(self.presentations / samples), fewest), most)
        batch_size = 16 if samples < 500 else 32 if samples < 4000 else 64
        return replace(self, epochs=self.epochs or epochs, batch_size=self.batch_size or batch_size)


_LIMITS: dict[str, tuple[float, float]] = {
    "learning_rate": (1e-12, 1_000_000),
    "momentum": (0, 0.9999),
    "weight_decay": (0, 1000),
    "warm_up": (0, 1),
    "label_smoothing": (0, 1),
    "clip_percentile": (0, 100),
    "epochs": (1, MAX_EPOCHS),
    "batch_size": (2, 2**31),
    "presentations": (1, 10**12),
    "patience": (1, MAX_EPOCHS),
    "averaging": (0, 1),
}


@dataclass(frozen=True)
class Model:
    """A recognizer.

    `network(shapes, classes, **options)` makes it. Its keyword-only arguments are the model's
    options, which are numbers, text, booleans or tuples of those. It raises `ValueError` for a
    bad one. `settings` is None if nothing is learned by gradients.
    """

    about: str
    inputs: tuple[str, ...]
    network: Callable[..., nn.Module]
    settings: Settings | None = Settings()
    options: Mapping[str, Any] = field(default_factory=dict)

    def build(self, shapes: Shapes, classes: int, seed: int = 0, **options: Any) -> nn.Module:
        """A network with weights drawn from `seed`. PyTorch's own generator is left as it was."""
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            network = self.network(shapes, classes, **{**self.options, **options})
            if not isinstance(network, nn.Module):
                raise TypeError(f"a model must make an nn.Module, not {type(network).__name__}")
            if any(map(is_lazy, [*network.parameters(), *network.buffers()])):
                network.eval()({name: torch.ones(2, *shape) for name, shape in shapes.items()})
                network.train()
            return network
