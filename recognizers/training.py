"""Fitting a network. Only the validation batches choose which epoch's weights are kept."""

import copy
import math
from dataclasses import dataclass

import torch
from torch import nn
from torch.nn.functional import cross_entropy
from torch.optim.swa_utils import update_bn

from recognizers.inference import Advance, Batches, device_of, infer, moved

LEARNING_RATE = 5e-3
WEIGHT_DECAY = 0.05
LABEL_SMOOTHING = 0.05
_WARM_UP = 0.15
_NORMALIZING_BATCHES = 12


@dataclass(frozen=True)
class Epoch:
    """One pass over the training batches, numbered from 1."""

    number: int
    loss: float
    validation_loss: float | None
    validation_accuracy: float | None


@dataclass(frozen=True)
class History:
    """Every epoch, and the number of the one whose weights were kept."""

    epochs: tuple[Epoch, ...]
    kept: int


def default_epochs(samples: int) -> int:
    """Enough epochs to show the network about 150,000 samples, but from 5 to 40."""
    return min(max(math.ceil(150_000 / samples), 5), 40)


def default_batch_size(samples: int) -> int:
    """Smaller batches for small data, which needs the steps."""
    return 16 if samples < 500 else 32 if samples < 4000 else 64


def fit(
    network: nn.Module,
    training: Batches,
    validation: Batches | None,
    *,
    epochs: int,
    seed: int = 0,
    advance: Advance = lambda _: None,
) -> History:
    """Train `network` where it is, with AdamW on a warm-up and cosine schedule.

    It ends with the weights of the best validation accuracy, the lower loss breaking ties, or
    with the last weights if there is no validation. `seed` drives the network's own randomness.
    """
    optimizer = torch.optim.AdamW(
        network.parameters(), LEARNING_RATE, weight_decay=WEIGHT_DECAY, fused=True
    )
    steps = epochs * len(training)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: _rate(step, steps))
    history: list[Epoch] = []
    best = None
    with (
        torch.random.fork_rng(devices=range(torch.cuda.device_count())),
        torch.backends.cudnn.flags(enabled=True, deterministic=True),
    ):
        torch.manual_seed(seed)
        for number in range(1, epochs + 1):
            loss = _train_epoch(network, training, schedule, advance)
            history.append(Epoch(number, loss, *_validate(network, validation)))
            if best is None or _merit(history[-1]) >= _merit(best):
                best, weights = history[-1], copy.deepcopy(network.state_dict())
    if best is None:
        raise ValueError("Training needs at least one epoch.")
    network.load_state_dict(weights)
    network.eval()
    return History(tuple(history), best.number)


def _rate(step: int, steps: int) -> float:
    """The share of the full learning rate."""
    warming = min(1.0, (step + 1) / (_WARM_UP * steps))
    return warming * (1 + math.cos(math.pi * step / steps)) / 2


def _train_epoch(
    network: nn.Module,
    training: Batches,
    schedule: torch.optim.lr_scheduler.LRScheduler,
    advance: Advance,
) -> float:
    network.train()
    device = device_of(network)
    total, samples = torch.zeros((), device=device), 0
    first_batches: list[dict[str, torch.Tensor]] = []
    for batch in training:
        inputs, labels = moved(batch[0], device), batch[1].to(device)
        advance(1)
        if len(labels) == 1:  # Batch normalization is undefined on one sample.
            continue
        loss = cross_entropy(network(inputs), labels, label_smoothing=LABEL_SMOOTHING)
        schedule.optimizer.zero_grad()
        loss.backward()
        schedule.optimizer.step()
        schedule.step()
        total += loss.detach() * len(labels)
        samples += len(labels)
        if len(first_batches) < _NORMALIZING_BATCHES:
            first_batches.append(inputs)
    # Running means lag behind the weights, which ruins a short training.
    update_bn(first_batches, network)
    return total.item() / samples


def _validate(network: nn.Module, validation: Batches | None) -> tuple[float | None, float | None]:
    if validation is None or not len(validation):
        return None, None
    logits, labels = infer(network, validation)
    correct = int((logits.argmax(dim=1) == labels).sum())
    return cross_entropy(logits, labels).item(), correct / len(labels)


def _merit(epoch: Epoch) -> tuple[float, float]:
    return epoch.validation_accuracy or 0.0, -(epoch.validation_loss or 0.0)
