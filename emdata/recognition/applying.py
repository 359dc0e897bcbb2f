"""What evaluating and predicting share: fitting a cube to a checkpoint, and running it."""

import logging
import os
from dataclasses import replace

import numpy as np
import torch
import xarray as xr
from numpy.typing import NDArray

from emdata.batching.inputs import profile_settings
from emdata.batching.layout import Filter, Layout, Rows
from emdata.batching.samples import Samples, gather
from emdata.cube import conform
from emdata.errors import EmdataError
from emdata.progress import progress
from emdata.recognition.checkpoint import Checkpoint, load
from emdata.recognition.radar import Radar
from emdata.recognition.registry import ModelLike
from emdata.torch import Loader
from recognizers.inference import best_device, infer

CheckpointLike = Checkpoint | str | os.PathLike[str]

log = logging.getLogger(__name__)


def as_checkpoint(checkpoint: CheckpointLike, model: ModelLike | None = None) -> Checkpoint:
    """A checkpoint, given it or its folder. That of a user's own model needs `model`."""
    if not isinstance(checkpoint, Checkpoint | str | os.PathLike):
        raise EmdataError("The first argument is a checkpoint's folder, and the second a cube.")
    return checkpoint if isinstance(checkpoint, Checkpoint) else load(checkpoint, model)


def fit_to(checkpoint: Checkpoint, cube: xr.Dataset, keep: Filter) -> tuple[Layout, Rows]:
    """The rows of `cube` that pass `keep`, with inputs made as they were in training."""
    cube, preprocessing = conform(cube), checkpoint.preprocessing
    checkpoint.radar.check_sweeps(Radar.of(cube))
    if keep.polarization is None and not preprocessing.stack:
        keep = replace(keep, polarization=_known_polarizations(checkpoint, cube))
    layout, rows = preprocessing.select(cube, keep)
    if preprocessing.cells is not None:
        checkpoint.radar.check_profiles(Radar.of(layout.cube))
        window, _, _ = profile_settings(layout.cube)
        if window and preprocessing.window and window != preprocessing.window:
            log.warning(
                f"These profiles have a {window} window and no sweeps to derive them from, and "
                f"the checkpoint was trained with a {preprocessing.window} window."
            )
    return layout, rows


def _known_polarizations(checkpoint: Checkpoint, cube: xr.Dataset) -> list[str]:
    """The cube's polarizations that were trained on or, if there are none, all of them."""
    trained, held = checkpoint.preprocessing.polarizations, cube["polarization"].values.tolist()
    chosen = [name for name in held if name in trained] or held
    if set(held) - set(trained):
        log.warning(
            f"Using {', '.join(chosen)}: the checkpoint was trained on {', '.join(trained)}. "
            "Choose with --polarization."
        )
    return chosen


def usable_samples(checkpoint: Checkpoint, layout: Layout, rows: Rows, memory: float) -> Samples:
    """At least one sample, scaled as in training."""
    inputs, statistics = checkpoint.preprocessing.inputs, checkpoint.preprocessing.statistics
    samples = gather(layout, rows, inputs, statistics=statistics, memory=memory)
    if not len(samples):
        raise EmdataError(
            "Every sample is missing or has no signal. Choose another version or --polarization."
        )
    return samples


def probabilities(
    checkpoint: Checkpoint, samples: Samples, device: torch.device | None = None
) -> NDArray[np.float32]:
    """Of shape (sample, class), in the order of the samples and of the checkpoint's classes."""
    batches = Loader(samples, checkpoint.classes)
    with progress("Classifying", len(batches)) as advance:
        logits, _ = infer(checkpoint.network.to(device or best_device()), batches, advance)
    shares = (logits / (checkpoint.temperature or 1)).softmax(dim=1)
    if undefined := int(shares.isnan().any(dim=1).sum()):
        raise EmdataError(
            f"{checkpoint.model} gives NaN for {undefined:,} of {len(shares):,} samples. Check the "
            "data with `emdata audit`, and the model if it is your own."
        )
    return shares.numpy()
