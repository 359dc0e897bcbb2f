"""One epoch: a pass over the training batches, and the scores after it."""

import math
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy
from torch.nn.modules.batchnorm import _BatchNorm
from torch.optim.swa_utils import update_bn

from recognizers.descent import Descent
from recognizers.inference import Advance, Batches, device_of, moved
from recognizers.weights import copied

_NORMALIZING_BATCHES = 12
_STEPS_BETWEEN_CHECKS = 64  # a check waits for the GPU


class DivergedError(ValueError):
    """The loss or the weights are no longer finite."""


@dataclass(frozen=True)
class Epoch:
    """One pass over the training batches, numbered from 1.

    `loss` and `accuracy` are means over the pass. A network with its own loss has no `accuracy`.
    """

    number: int
    loss: float
    validation_loss: float | None
    validation_accuracy: float | None
    accuracy: float | None = None
    tracked: Mapping[str, float] = field(default_factory=dict)

    @property
    def merit(self) -> tuple[float, float]:
        """The validation accuracy, with the lower loss breaking ties."""
        return self.validation_accuracy or 0.0, -(self.validation_loss or 0.0)


@dataclass(frozen=True)
class Pass:
    """The mean loss and accuracy in training, and the first few batches' inputs."""

    loss: float
    accuracy: float | None
    first_inputs: list[dict[str, Tensor]]


def train_epoch(
    network: nn.Module,
    training: Batches,
    descent: Descent,
    first_step: int,
    *,
    label_smoothing: float,
    bfloat16: bool,
    advance: Advance,
) -> Pass:
    """Take a step for each batch of (inputs, labels, angles)."""
    network.train()
    device = device_of(network)
    own_loss, penalty = getattr(network, "loss", None), getattr(network, "penalty", None)
    total, correct, samples = torch.zeros((), device=device), torch.tensor(0, device=device), 0
    first_inputs: list[dict[str, Tensor]] = []
    for step, (inputs, labels, angles) in enumerate(training, first_step):
        advance(1)
        if len(labels) == 1:  # Batch normalization is undefined on one sample.
            continue
        inputs, labels = moved(inputs, device), labels.to(device)
        if len(first_inputs) < _NORMALIZING_BATCHES:
            first_inputs.append(dict(inputs))
        with torch.autocast(device.type, torch.bfloat16) if bfloat16 else nullcontext():
            if own_loss is None:
                logits = network(inputs).float()
                loss = cross_entropy(logits, labels, label_smoothing=label_smoothing)
                correct += (logits.argmax(dim=1) == labels).sum()
            else:
                loss = own_loss(inputs, labels, angles.to(device))
            if penalty is not None:
                loss = loss + penalty()
        descent.step(loss, step)
        total.add_(loss.detach(), alpha=len(labels))
        samples += len(labels)
        if step % _STEPS_BETWEEN_CHECKS == 0:
            check_finite("The training loss", total.item())
    if not samples:
        raise ValueError("Training needs a batch of two samples or more.")
    check_finite("The training loss", total.item())
    accuracy = int(correct) / samples if own_loss is None else None
    return Pass(total.item() / samples, accuracy, first_inputs)


def renormalize(network: nn.Module, inputs: list[dict[str, Tensor]]) -> None:
    """Take the batch normalizations' statistics anew. Running ones lag, which ruins a short run.

    They stay as they were if a layer sees the same in every sample, having been trained on varied
    ones. It would otherwise magnify rounding errors.
    """
    layers = [layer for layer in network.modules() if isinstance(layer, _BatchNorm)]
    before = [copied(layer.state_dict()) for layer in layers]
    update_bn(inputs, network)
    if any(x.running_var is not None and x.running_var.max() < x.eps for x in layers):
        for layer, state in zip(layers, before, strict=True):
            layer.load_state_dict(state)


def scores_of(logits: Tensor, labels: Tensor) -> tuple[float, float]:
    """The plain cross-entropy and the accuracy of validation samples."""
    loss = cross_entropy(logits, labels).item()
    check_finite("The validation loss", loss)
    return loss, int((logits.argmax(dim=1) == labels).sum()) / len(labels)


def check_finite(what: str, value: float) -> None:
    """Raise `DivergedError` for a NaN or an infinity."""
    if not math.isfinite(value):
        raise DivergedError(f"{what} became {value}.")
