"""One step down the gradient: the optimizer, its rate, clipping and the weights' average."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import torch
from torch import Tensor

from recognizers.clipping import AutoClip
from recognizers.model import Settings
from recognizers.weights import Tensors, prefixed, under


def rate(settings: Settings, step: int, per_epoch: int, epochs: int) -> float:
    """The learning rate at a step, counted from 0."""
    steps = per_epoch * epochs
    share = min(1.0, (step + 1) / (settings.warm_up * steps)) if settings.warm_up else 1.0
    if settings.schedule == "cosine":
        share *= (1 + math.cos(math.pi * step / steps)) / 2
    elif settings.schedule == "steps":
        share *= 0.25 ** (step // per_epoch * 300 // (80 * epochs))
    return settings.learning_rate * share


class Descent:
    """Moves `weights` as `settings` say, over `epochs` of `per_epoch` steps."""

    def __init__(
        self, weights: list[Tensor], settings: Settings, per_epoch: int, epochs: int
    ) -> None:
        self._weights, self._settings, self._length = weights, settings, (per_epoch, epochs)
        self._optimizer = _optimizer(weights, settings)
        percentile = settings.clip_percentile
        self._clipper = None if percentile is None else AutoClip(percentile)
        self._average = [w.detach().clone() for w in weights] if settings.averaging else []

    def step(self, loss: Tensor, number: int) -> None:
        """Take the step of this number, counted from 0 over all epochs."""
        for weight in self._weights:
            weight.grad = None
        loss.backward()
        if self._clipper:
            self._clipper.clip(self._weights)
        self._optimizer.param_groups[0]["lr"] = rate(self._settings, number, *self._length)
        self._optimizer.step()
        if self._average:
            window = max(1.0, self._settings.averaging * (number + 1))
            with torch.no_grad():
                torch._foreach_lerp_(self._average, self._weights, 1 / window)

    @contextmanager
    def averaged(self) -> Iterator[None]:
        """Let the weights be their average for a while, if one is kept."""
        self._swap()
        try:
            yield
        finally:
            self._swap()

    @torch.no_grad()
    def _swap(self) -> None:
        for weight, average in zip(self._weights, self._average, strict=False):
            held = weight.clone()
            weight.copy_(average)
            average.copy_(held)

    def state(self) -> Tensors:
        """All that `restore` needs. They are not copies."""
        state = prefixed("average", {str(n): tensor for n, tensor in enumerate(self._average)})
        for number, moments in self._optimizer.state_dict()["state"].items():
            state |= prefixed(f"moments/{number}", moments)
        return state | ({"norms": self._clipper.history()} if self._clipper else {})

    def restore(self, state: Mapping[str, Tensor]) -> None:
        """Go on from `state`."""
        for number, average in enumerate(self._average):
            average.copy_(state[f"average/{number}"])
        moments = {
            number: {name: _laid_out(weight, tensor) for name, tensor in own.items()}
            for number, weight in enumerate(self._weights)
            if (own := under(f"moments/{number}", state))
        }
        self._optimizer.load_state_dict(self._optimizer.state_dict() | {"state": moments})
        if self._clipper:
            self._clipper.restore(state["norms"])


def _laid_out(weight: Tensor, moment: Tensor) -> Tensor:
    """A copy of `moment` in `weight`'s memory order, which the fused optimizers take on trust."""
    alike = moment.shape == weight.shape
    return torch.empty_like(weight).copy_(moment) if alike else moment.clone()


def _optimizer(weights: list[Tensor], settings: Settings) -> torch.optim.Optimizer:
    start, decay = settings.learning_rate, settings.weight_decay
    fused = all(weight.is_floating_point() for weight in weights)
    if settings.optimizer != "sgd":
        adam = torch.optim.AdamW if settings.optimizer == "adamw" else torch.optim.Adam
        return adam(weights, start, weight_decay=decay, fused=fused)
    sgd = torch.optim.SGD(weights, start, settings.momentum, weight_decay=decay, fused=fused)
    if settings.momentum:  # the fused step fails if some weights get their first gradient late
        for weight in weights:
            sgd.state[weight]["momentum_buffer"] = torch.zeros_like(weight)
    return sgd
