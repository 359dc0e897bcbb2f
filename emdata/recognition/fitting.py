"""Fitting a network to a cube's samples, and the record of how that went."""

import json
import logging
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import torch
from torch import nn

from emdata.batching.samples import Samples
from emdata.cube import classes
from emdata.errors import EmdataError
from emdata.progress import progress
from emdata.recognition.memory import check_step
from emdata.recognition.plan import Plan
from emdata.torch import Loader
from recognizers.calibration import fit_temperature
from recognizers.complexity import flops, parameter_count
from recognizers.epoch import DivergedError, scores_of
from recognizers.inference import infer, moved
from recognizers.training import State, fit

log = logging.getLogger(__name__)


def fitted(
    network: nn.Module,
    plan: Plan,
    training: Samples,
    validation: Samples,
    resume: State | None,
    after_epoch: Callable[[State], None],
) -> dict[str, Any]:
    """Fit `network`, and tell how, ready for JSON."""
    names, settings = classes(training.layout.cube), plan.settings
    epochs, batch_size = (settings.epochs, settings.batch_size) if settings else (0, None)
    if settings and not len(validation):
        log.warning("The validation part is empty, so the last epoch's weights are kept.")
    if plan.origin and not any(hasattr(network, hook) for hook in ("prepare", "solve")):
        _try_out(network, plan, training, len(names))
    check_step(network, plan, training)
    batches = Loader(
        training, names, batch_size=batch_size, shuffle=True, seed=plan.seed, angles=True
    )
    try:
        with progress(f"Training {plan.name}", (epochs or 1) * len(batches)) as advance:
            history = fit(
                network,
                batches,
                Loader(validation, names, angles=True),
                settings,
                seed=plan.seed,
                bfloat16=plan.precision == "bfloat16",
                advance=advance,
                resume=resume,
                after_epoch=after_epoch,
            )
    except (DivergedError, EmdataError):
        raise
    except ValueError as error:
        raise EmdataError(f"Cannot train {plan.name}: {error}") from error
    facts = {
        "seed": plan.seed,
        "epochs": epochs if history.epochs else 0,
        "epochs_run": len(history.epochs),
        "kept_epoch": history.kept,
        "batch_size": batch_size,
        "device": plan.device.type,
        "threads": torch.get_num_threads(),
        "precision": plan.precision,
        "seconds": history.seconds,
        "cpu_seconds": history.cpu_seconds,
        "parameters": parameter_count(network),
        "flops": flops(network, training.shapes),
        "samples": {"train": len(training), "validation": len(validation)},
        "options": dict(plan.options),
        "settings": settings and asdict(settings),
        "history": [asdict(epoch) for epoch in history.epochs],
    }
    return json.loads(json.dumps(facts))  # lists for tuples, as a loaded checkpoint has them


def calibrate(network: nn.Module, validation: Samples) -> tuple[float | None, dict[str, Any]]:
    """The temperature, and the finished network's validation scores before it is applied."""
    temperature = loss = accuracy = None
    if len(validation):
        logits, labels = infer(network, Loader(validation, classes(validation.layout.cube)))
        loss, accuracy = scores_of(logits, labels)
        temperature = fit_temperature(logits, labels)
    return temperature, {"validation_loss": loss, "validation_accuracy": accuracy}


@torch.no_grad()
def _try_out(network: nn.Module, plan: Plan, training: Samples, classes: int) -> None:
    """Tell a user at once if their network does not map a batch to logits."""
    inputs, _ = next(iter(Loader(training, [], batch_size=3)))
    shapes = {name: tuple(tensor.shape) for name, tensor in inputs.items()}
    wanted = min(3, len(training)), classes
    problem = f"{plan.name} must map a dict of tensors, here {shapes}, to logits {wanted}"
    try:
        logits = network.eval()(moved(inputs, plan.device))
    except Exception as error:
        raise EmdataError(f"{problem}. It raised {type(error).__name__}: {error}") from error
    if not isinstance(logits, torch.Tensor) or logits.shape != wanted:
        gave = tuple(logits.shape) if isinstance(logits, torch.Tensor) else type(logits).__name__
        raise EmdataError(f"{problem}. It gave {gave}.")
