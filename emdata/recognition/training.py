"""From a cube to a checkpoint."""

import logging
import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from emdata.batching.inputs import with_inputs
from emdata.batching.layout import Filter, select
from emdata.batching.samples import DEFAULT_MEMORY, Samples, gather
from emdata.cube import PARTS, classes, conform
from emdata.curation.splits import split
from emdata.errors import EmdataError
from emdata.execution import progress
from emdata.options import choice, valid_seed, whole_number
from emdata.provenance import step_of
from emdata.recognition.checkpoint import Checkpoint, check_destination, fresh_folder, save
from emdata.recognition.evaluation import Evaluation, score_samples
from emdata.recognition.exposure import Exposure
from emdata.recognition.radar import Radar
from emdata.torch import MAX_BATCH_SIZE, Loader
from emdata.wording import some
from recognizers.inference import best_device
from recognizers.models import DEFAULT_MODEL, MODELS
from recognizers.training import default_batch_size, default_epochs, fit

MAX_EPOCHS = 10_000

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
    model: str = DEFAULT_MODEL,
    epochs: int | None = None,
    batch_size: int | None = None,
    seed: int = 0,
    out: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    polarization: str | Sequence[str] | None = None,
    scr: ArrayLike | None = None,
    snr: ArrayLike | None = None,
    stack: bool = False,
    memory: float = DEFAULT_MEMORY,
) -> Run:
    """Train on a cube's training part, save the best epoch by validation, and score the test part.

    A cube without a split gets the default one, whatever `seed` is.

    Parameters
    ----------
    epochs, batch_size
        By default they follow from the number of training samples.
    seed
        Sets the first weights and the order of the batches.
    out, overwrite
        The checkpoint's folder, by default a new one under ./runs, and whether a checkpoint that
        is there may be replaced.
    polarization, scr, snr, stack, memory
        As for `emdata.torch.Dataset`.
    """
    model, epochs, batch_size, seed = checked_options(model, epochs, batch_size, seed)
    folder = fresh_folder(model) if out is None else Path(out)
    check_destination(folder, overwrite)
    cube = conform(cube)
    if model == "resnet" and not {"scattering", "hrrp"} & set(cube.data_vars):
        model = "resnet-rcs"  # without phase there are no profiles
    names = classes(cube)
    if len(names) < 2:
        raise EmdataError(
            f"The data has one class, {names[0]}, and a recognizer needs two. Add ships with "
            "`emdata ingest --into`, or give them other labels."
        )

    keep = Filter(polarization, scr, snr)
    training, validation, test = _parts(
        _with_split(cube), MODELS[model].inputs, keep, stack, memory
    )
    _check_classes(training, names)
    epochs = epochs or default_epochs(len(training))
    batch_size = batch_size or default_batch_size(len(training))
    if not len(validation):
        log.warning("The validation part is empty, so the last epoch's weights are kept.")

    device = best_device()
    network = MODELS[model].build(training.shapes, len(names), seed).to(device)
    batches = Loader(training, names, batch_size=batch_size, shuffle=True, seed=seed)
    with progress(f"Training {model}", epochs * len(batches)) as advance:
        history = fit(
            network, batches, Loader(validation, names), epochs=epochs, seed=seed, advance=advance
        )

    checkpoint = Checkpoint(
        model=model,
        network=network,
        shapes=training.shapes,
        classes=names,
        preprocessing=training.preprocessing,
        radar=Radar.of(training.layout.cube),
        exposure=Exposure.of(training.layout, np.union1d(training.rows, validation.rows)),
        dataset=step_of(cube).id,
        training={
            "seed": seed,
            "epochs": epochs,
            "batch_size": batch_size,
            "device": device.type,
            "parameters": sum(weights.numel() for weights in network.parameters()),
            "samples": {"train": len(training), "validation": len(validation)},
            **_levels(training),
            "kept_epoch": history.kept,
            "history": [asdict(epoch) for epoch in history.epochs],
        },
    )
    save(checkpoint, folder, overwrite)
    return Run(folder, checkpoint, score_samples(checkpoint, test, test.left_out))


def checked_options(
    model: str, epochs: int | None, batch_size: int | None, seed: int
) -> tuple[str, int | None, int | None, int]:
    """Those of `train`'s options that can be checked without the data."""
    if epochs is not None:
        epochs = whole_number("epochs", epochs, 1, MAX_EPOCHS)
    if batch_size is not None:
        batch_size = whole_number("batch-size", batch_size, 2, MAX_BATCH_SIZE)
    return choice("model", model, MODELS), epochs, batch_size, valid_seed(seed)


def _with_split(cube: xr.Dataset) -> xr.Dataset:
    if "split" in cube.variables:
        return cube
    try:
        cube = split(cube)
    except EmdataError as error:
        raise EmdataError(
            "The data has no split, and the default one does not suit it, so run `emdata split` "
            f"first. {error}"
        ) from None
    log.warning(f"The data has no split. Using the default one, by {cube['split'].attrs['by']}.")
    return cube


def _parts(
    cube: xr.Dataset, inputs: tuple[str, ...], keep: Filter, stack: bool, memory: float
) -> list[Samples]:
    """The training, validation and test samples, from one pass over the cube."""
    layout, rows = select(with_inputs(cube, inputs), keep, stack)
    parts = layout.parts(rows)
    used, training = rows[parts != PARTS["unused"]], rows[parts == PARTS["train"]]
    samples = gather(layout, used, inputs, training=training, memory=memory)
    parts = layout.parts(samples.rows)
    return [samples.where(parts == PARTS[name]) for name in ("train", "validation", "test")]


def _check_classes(training: Samples, names: Sequence[str]) -> None:
    counts = np.bincount(training.labels(names), minlength=len(names))
    if empty := [name for name, count in zip(names, counts, strict=True) if not count]:
        raise EmdataError(
            f"The training part has no usable sample of {some(empty)}: all are missing, have no "
            "signal, or lie in other parts. Choose another --polarization, split in another way, "
            "or leave those ships out."
        )


def _levels(samples: Samples) -> dict[str, list[float]]:
    who = samples.layout.identities(samples.rows)
    return {f"{n}_db": np.unique(who[n][np.isfinite(who[n])]).tolist() for n in ("scr", "snr")}
