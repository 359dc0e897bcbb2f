"""From a cube to a checkpoint."""

import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike
from torch import nn

import emdata
from emdata.batching.layout import Filter
from emdata.batching.samples import DEFAULT_MEMORY, Samples
from emdata.cube import classes, conform
from emdata.errors import EmdataError
from emdata.identity import sha256_of
from emdata.provenance import step_of
from emdata.recognition.checkpoint import Checkpoint, save
from emdata.recognition.evaluation import Evaluation, score_samples
from emdata.recognition.exposure import Exposure
from emdata.recognition.fitting import calibrate, fitted
from emdata.recognition.folders import check_destination, clear_leftovers, fresh_folder
from emdata.recognition.memory import within_memory
from emdata.recognition.parts import levels_of, parts_of
from emdata.recognition.plan import Plan
from emdata.recognition.plan import checked_options as checked_options
from emdata.recognition.radar import Radar
from emdata.recognition.record import UNFINISHED
from emdata.recognition.registry import ModelLike
from emdata.recognition.resuming import Keeper
from emdata.units import one_or_several
from recognizers.epoch import DivergedError
from recognizers.models import DEFAULT_MODEL

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Run:
    """A checkpoint, its folder, and its scores on the test part."""

    path: Path
    checkpoint: Checkpoint
    test: Evaluation

    @property
    def accuracy(self) -> float | None:
        """On the test part, or None if that is empty."""
        return self.test.accuracy

    def summary(self) -> dict[str, Any]:
        """Ready for JSON."""
        return {
            **self.test.summary(),
            "path": str(self.path.absolute()),
            "model": self.checkpoint.model,
            "dataset": self.checkpoint.dataset,
            "training": dict(self.checkpoint.training),
        }


def train(
    cube: xr.Dataset,
    *,
    model: ModelLike = DEFAULT_MODEL,
    options: Mapping[str, Any] | None = None,
    epochs: int | None = None,
    batch_size: int | None = None,
    patience: int | None = None,
    seed: int = 0,
    out: str | os.PathLike[str] | None = None,
    resume: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    polarization: str | Sequence[str] | None = None,
    scr: ArrayLike | None = None,
    snr: ArrayLike | None = None,
    stack: bool = False,
    memory: float = DEFAULT_MEMORY,
    device: str = "auto",
    precision: str = "auto",
) -> Run:
    """Train on a cube's training part, save a checkpoint, and score the test part.

    A cube without a split gets the default one, whatever `seed` is.

    Parameters
    ----------
    model
        A name from `emdata.models()`, a `recognizers.model.Model`, a function or class that makes
        a network from (shapes, classes), or "file.py:NAME" or "package.module:NAME" for those.
    options
        The model's own options, and any fields of `recognizers.model.Settings`, by name.
    epochs, batch_size, patience
        By default the model's. `patience` stops after that many epochs with no better validation,
        and keeps the best.
    seed
        Sets the first weights, the order of the batches and all else that is random.
    out, overwrite
        The checkpoint's folder, by default a new one under ./runs, and whether a checkpoint that
        is there may be replaced. If this training was interrupted there, it goes on.
    resume
        As `out`, but the folder must hold this training, unfinished.
    polarization, scr, snr, stack, memory
        As for `emdata.torch.Dataset`.
    device, precision
        "auto", "cpu", "cuda", "cuda:N" or "mps"; and "auto", "float32" or "bfloat16".
    """
    cube = conform(cube)
    plan = checked_options(
        model,
        epochs,
        batch_size,
        seed,
        options=options,
        patience=patience,
        device=device,
        precision=precision,
        cube=cube,
    )
    folder = _folder(plan.name, out, resume)
    check_destination(folder, overwrite)
    keep = Filter(polarization, scr, snr)
    training, validation, test = parts_of(cube, plan.model.inputs, keep, stack, memory)
    if plan.settings:
        plan = plan._replace(settings=plan.settings.for_samples(len(training)))
    elif epochs or batch_size or patience:
        log.warning(f"{plan.name} is solved in one step: it has no epochs or batches to set.")

    dataset, names = step_of(cube).id, classes(cube)
    network = plan.build(training.shapes, len(names)).to(plan.device)
    keeper = Keeper(folder, _identity(plan, network, dataset, training))
    state = keeper.found(overwrite and resume is None)
    if state:
        log.warning(f"Resuming the training in {folder} after epoch {len(state.history.epochs)}.")
    elif plan.settings and out is None:
        log.warning(f"If this is interrupted, repeat the command with --resume {folder}")
    with _resumable(keeper, folder), within_memory(plan):
        facts = fitted(network, plan, training, validation, state, keeper.offer)
        temperature, final = calibrate(network, validation)
        checkpoint = Checkpoint(
            model=plan.name,
            network=network,
            shapes=training.shapes,
            classes=names,
            preprocessing=training.preprocessing,
            radar=Radar.of(training.layout.cube),
            exposure=Exposure.of(training.layout, np.union1d(training.rows, validation.rows)),
            dataset=dataset,
            training={**_filters(keep, training), **final, **facts},
            origin=plan.origin,
            temperature=temperature,
        )
        scores = score_samples(checkpoint, test, test.left_out, plan.device)
        checkpoint = replace(checkpoint, test=scores.summary())
        save(checkpoint, folder, overwrite)
    keeper.discard()
    clear_leftovers(folder)
    return Run(folder, checkpoint, scores)


def _folder(
    model: str, out: str | os.PathLike[str] | None, resume: str | os.PathLike[str] | None
) -> Path:
    if resume is None:
        return fresh_folder(model) if out is None else Path(out).expanduser()
    folder = Path(resume).expanduser()
    if out is not None and Path(out).expanduser().resolve() != folder.resolve():
        raise EmdataError("A training ends in the folder that it resumes from. Leave out --out.")
    if not (folder / UNFINISHED).is_file():
        raise EmdataError(
            f"{folder} holds no unfinished training: it is finished, or stopped within its first "
            "epoch. To start one there, give --out in place of --resume."
        )
    return folder


def _identity(plan: Plan, network: nn.Module, dataset: str, training: Samples) -> dict[str, Any]:
    """All that the weights depend on, but for the machine."""
    layers = {name: weights.shape for name, weights in network.named_parameters()}
    return {
        "the data": dataset[:12],
        "model": plan.name,
        "seed": plan.seed,
        "polarization": training.preprocessing.polarizations,
        "stack": training.preprocessing.stack,
        **levels_of(training),
        **(asdict(plan.settings) if plan.settings else {}),
        **{f"the option {name}": value for name, value in plan.options.items()},
        "the hash of the layers": sha256_of(layers)[:12],
        "precision": plan.precision,
        "the memory for streaming": training.memory if training.held is None else None,
        "emdata": emdata.__version__,
    }


def _filters(keep: Filter, training: Samples) -> dict[str, Any]:
    asked = {name: None if x is None else one_or_several(x) for name, x in vars(keep).items()}
    return {"filters": asked, **levels_of(training)}


@contextmanager
def _resumable(keeper: Keeper, folder: Path) -> Iterator[None]:
    """Leave the last epoch's state after Ctrl-C, and none after a divergence that would recur."""
    try:
        yield
    except KeyboardInterrupt:
        keeper.flush()
        if keeper.holds_state:
            log.warning(f"Interrupted. To go on, repeat the command with --resume {folder}")
        raise
    except DivergedError as error:
        keeper.discard()
        raise EmdataError(
            f"{error} No checkpoint was written. Try a lower --option learning_rate=…, "
            "--option clip_percentile=10 or --precision float32."
        ) from None
