"""Classifying samples, whatever their labels."""

import csv
import logging
import math
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike, NDArray

from emdata.batching.layout import Filter
from emdata.batching.samples import DEFAULT_MEMORY
from emdata.errors import EmdataError
from emdata.outputs import inert, written_aside
from emdata.recognition.applying import (
    CheckpointLike,
    as_checkpoint,
    fit_to,
    probabilities,
    usable_samples,
)
from emdata.recognition.devices import find_device
from emdata.recognition.registry import ModelLike
from recognizers.calibration import FEWEST_SAMPLES

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Predictions:
    """`probabilities` of shape (sample, class), and the columns that name each sample.

    Among those, `seen` is True for a look that the checkpoint was trained or validated on.
    `calibrated` tells whether the probabilities were scaled to fit the validation part.
    """

    classes: list[str]
    identities: Mapping[str, np.ndarray]
    probabilities: NDArray[np.float32]
    left_out: Mapping[str, int]
    calibrated: bool = False

    @property
    def predicted(self) -> np.ndarray:
        """The name of each sample's likeliest class."""
        return np.array(self.classes, object)[self.probabilities.argmax(axis=1)]

    def records(self) -> Iterator[dict[str, Any]]:
        """One dict for each sample, with None for an unknown angle or a level not added."""
        columns = {**self.identities, "predicted": self.predicted}
        lists = (column.tolist() for column in columns.values())
        for *values, shares in zip(*lists, self.probabilities, strict=True):
            plain = (None if isinstance(v, float) and math.isnan(v) else v for v in values)
            record = dict(zip(columns, plain, strict=True))
            yield record | {"probabilities": shares.astype(float).round(8).tolist()}

    def summary(self) -> dict[str, Any]:
        """Ready for JSON."""
        return {
            "classes": self.classes,
            "samples": len(self.probabilities),
            "calibrated": self.calibrated,
            "left_out": dict(self.left_out),
            "predictions": list(self.records()),
        }

    def to_csv(self, path: str | os.PathLike[str], overwrite: bool = False) -> None:
        """Write one row for each sample. Text that a spreadsheet would run gets a leading '."""
        path = Path(path)
        check_csv_destination(path, overwrite)
        with (
            written_aside(path, overwrite) as aside,
            aside.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
        ):
            writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
            writer.writerow([*self.identities, "predicted", *(f"p({c})" for c in self.classes)])
            for record in self.records():
                shares = record.pop("probabilities")
                cells = (inert(v) if isinstance(v, str) else v for v in record.values())
                writer.writerow([*cells, *shares])


def predict(
    checkpoint: CheckpointLike,
    cube: xr.Dataset,
    *,
    polarization: str | Sequence[str] | None = None,
    scr: ArrayLike | None = None,
    snr: ArrayLike | None = None,
    memory: float = DEFAULT_MEMORY,
    model: ModelLike | None = None,
    device: str = "auto",
) -> Predictions:
    """Classify every usable sample of a cube with a checkpoint, or the one in a folder.

    The keywords are those of `evaluate`. The cube's labels play no part.
    """
    where, checkpoint = find_device(device), as_checkpoint(checkpoint, model)
    layout, rows = fit_to(checkpoint, cube, Filter(polarization, scr, snr))
    samples = usable_samples(checkpoint, layout, rows, memory)
    identities = layout.identities(samples.rows)
    identities["seen"] = checkpoint.exposure.seen(layout, samples.rows)
    shares = probabilities(checkpoint, samples, where)
    if not (calibrated := checkpoint.temperature is not None):
        log.warning(
            "These probabilities are not calibrated. For that, train again with at least "
            f"{FEWEST_SAMPLES} validation samples."
        )
    return Predictions(checkpoint.classes, identities, shares, samples.left_out, calibrated)


def check_csv_destination(path: Path, overwrite: bool) -> None:
    """Refuse a file that `Predictions.to_csv` could not or should not write."""
    if not path.parent.is_dir() or (path.exists() and not path.is_file()):
        raise EmdataError(f"Cannot write {path}. Name a file in a folder that exists.")
    if path.exists() and not overwrite:
        raise EmdataError(f"{path} exists. Choose another file, or add --overwrite.")
